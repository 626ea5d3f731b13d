"""Searches what was said in every session. Each session gives one hit: its best message."""

from __future__ import annotations

import time
from functools import cache

from .. import log
from ..errors import AgentlinkError, ReadOnlyStore, StoreError
from ..records import Damage
from ..words import composed
from . import index, indexer, transcript
from .index import END, Bookmark

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..records import Session
    from ..store.database import Database
    from ..store.query import Query
    from .directory import Directory

_FOLLOWING = 2  # messages after a hit that reading it should show too: a prompt is best read with its answer


class SessionHit:
    """Holds the message of one session that best matches a query."""

    def __init__(self, session: Session, tier: int, position: int, role: str, at: str, text: str) -> None:
        self.session = session
        self.tier = tier  # 0 has every word, 1 some
        self.position = position
        self.before = position + 1  # where to read back from
        self.role = role  # user, assistant, peer or subagent
        self.at = at
        self.text = text
        self.origin = ""


class Search:
    """Runs one query over the messages of all sessions.

    The latest prompt of the session `caller`, and all after it, is skipped, or the query would find itself.
    """

    def __init__(
        self, query: Query, directory: Directory, coverage: indexer.Coverage, caller: Session | None, since: str = ""
    ) -> None:
        self.unread: list[Session] = []  # not searched in full, for lack of time
        self.is_indexing = True  # so another search would get further
        self.trouble = ""  # why the index could not be used
        self._query = query
        self._coverage = coverage
        self._damage = directory.damage
        self._sessions = [session for session in directory.everything() if session.path]
        self._since = since  # an ISO time
        self._caller = (caller.agent, caller.id) if caller else None

    def run(self, limit: int, seconds: float | None, progress: indexer.Progress | None) -> list[SessionHit]:
        stop_at = float("inf") if seconds is None else time.monotonic() + seconds
        try:
            with index.connect() as db:
                builder = indexer.Indexer(db, self._coverage, self._damage)
                self.unread = builder.update(self._sessions, stop_at, progress)
                return self._look_up(db, self._sessions, limit)
        except StoreError as error:
            if not isinstance(error, ReadOnlyStore):
                self.trouble = str(error)
                log.trouble("index", error)
        self.is_indexing = False
        self.unread = []
        return self._without_writing(limit, stop_at, progress)

    def _without_writing(self, limit: int, stop_at: float, progress: indexer.Progress | None) -> list[SessionHit]:
        """Return hits without updating the index: from the index where it is current, and else from the transcripts."""
        behind = self._sessions
        indexed = []
        try:
            if not self.trouble:
                with index.connect(write=False) as db:
                    late = indexer.outdated(db, self._sessions, self._coverage)[0]
                    indexed = self._look_up(db, list(set(self._sessions) - set(late)), limit)
                    behind = late
        except StoreError as error:
            self.trouble = str(error)
        found = [*indexed]
        for done, session in enumerate(behind):
            if done and time.monotonic() >= stop_at:
                self.unread += behind[done:]
                break
            found += self._scan(session, stop_at)
            if progress and done % 100 == 99:
                progress(done + 1, len(behind))
        once = {hit.origin: hit for hit in sorted(found, key=lambda hit: hit.session.updated_at, reverse=True)}
        best = [hit for hit in found if once[hit.origin] is hit]
        best = [hit for hit in best if not hit.tier] or best
        return sorted(best, key=lambda hit: -self._query.closeness(hit.text))[: limit or None]

    def _scan(self, session: Session, stop_at: float) -> list[SessionHit]:
        """Search one transcript without the index, and return its best matching message in a list, or []."""
        mark = Bookmark.blank(session)
        best = []
        best_rank = (False, 0.0, True)
        try:
            self._coverage.describe(mark, session)
            if not self._coverage.covers(mark):
                return []
            end = self._end_for(session)
            later: list[int] = []
            for entry in transcript.newest_first(session, Damage(), False):
                later = [*later[-_FOLLOWING:], entry.position]
                if entry.position < end and entry.at >= self._since and self._query.closeness(composed(entry.text)):
                    (text,) = self._coverage.texts_of(mark, [entry])
                    rank = (self._query.has_every_word(text), self._query.closeness(text), not entry.inherited)
                    if rank > best_rank:
                        tier = 0 if rank[0] else 1
                        hit = SessionHit(session, tier, entry.position, indexer.speaker(entry), entry.at, text)
                        hit.origin = index.identity(entry)[0]
                        hit.before = later[0] + 1
                        best = [hit]
                        best_rank = rank
                if time.monotonic() >= stop_at:
                    self.unread.append(session)
                    break
        except (OSError, ValueError, AgentlinkError):
            self._damage.files.append(session.path)
        return best

    def _end_for(self, session: Session) -> int:
        """Return the position at which to stop searching a session: the caller's latest prompt, or else the end."""
        if (session.agent, session.id) != self._caller or session.state == "closed":
            return END
        said = transcript.newest_first(session, Damage(), False)
        prompts = (entry for entry in said if entry.role == "user" and not entry.is_aside)
        return next((prompt.position for prompt in prompts), END)

    def _look_up(self, db: Database, among: list[Session], limit: int) -> list[SessionHit]:
        """Search the index, and return the best message of each matching session in `among`, up to `limit` (0: all)."""
        by_path = {session.path: session for session in among}

        @cache
        def covered(number: int) -> tuple[Session, int] | None:
            mark = index.numbered(db, number)
            if mark and (session := by_path.get(mark.path)) and self._coverage.covers(mark):
                return session, self._end_for(session)
            return None

        found: dict[int, SessionHit] = {}
        seen: set[str] = set()
        for tier, adds, rows in index.searches(db, self._query):
            if found and len(found) == limit:
                break
            if found and not adds:
                continue
            for number, holder, position, origin in rows:
                if origin not in seen and (known := covered(holder)):
                    seen.add(origin)
                    session, end = known
                    if holder not in found and position < end:
                        hit = SessionHit(session, tier, *index.message(db, number))
                        if hit.at < self._since:
                            continue
                        found[holder] = hit
                        hit.origin = origin
                        hit.before = index.position_after(db, holder, position, _FOLLOWING) + 1
                        if len(found) == limit:
                            break
            rows.close()
        return list(found.values())
