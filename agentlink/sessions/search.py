"""Searches what was said in every session. Each session gives one hit: its best message."""

from __future__ import annotations

import time
from functools import cache

from .. import log
from ..errors import AgentlinkError, ReadOnlyStore, StoreError
from ..records import Damage
from . import index, indexer, transcript
from .index import END, Mark

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from ..records import Session
    from ..store.database import Database
    from ..store.query import Query
    from .directory import Directory

_FOLLOWING = 2  # messages after a hit that reading it should show too: a prompt is best read with its answer


class Hit:
    def __init__(self, session: Session, tier: int, position: int, role: str, at: str, text: str) -> None:
        self.session = session
        self.tier = tier  # 0 has every word, 1 some
        self.position = position
        self.before = position + 1  # where to read back from
        self.role = role  # user, assistant or peer
        self.at = at
        self.text = text
        self.origin = ""


class Search:
    """`caller` is the session that asks. Its current turn is left out, or the question would find itself."""

    def __init__(self, query: Query, directory: Directory, covered: indexer.Reach, caller: Session | None) -> None:
        self.unread: list[Session] = []  # not searched in full, for lack of time
        self.is_indexing = True  # so another search would get further
        self.trouble = ""  # why the index could not be used
        self._query, self._reach, self._damage = query, covered, directory.damage
        self._sessions = [session for session in directory.everything() if session.path]
        self._caller = (caller.agent, caller.id) if caller else None

    def run(self, limit: int, seconds: float | None, progress: indexer.Progress | None) -> list[Hit]:
        stop_at = float("inf") if seconds is None else time.monotonic() + seconds
        try:
            with index.connect() as db:
                builder = indexer.Indexer(db, self._reach, self._damage)
                self.unread = builder.update(self._sessions, stop_at, progress)
                return self._look_up(db, self._sessions, limit)
        except StoreError as error:
            if not isinstance(error, ReadOnlyStore):
                self.trouble = str(error)
                log.trouble("index", error)
        self.is_indexing, self.unread = False, []
        return self._without_writing(limit, stop_at, progress)

    def _without_writing(self, limit: int, stop_at: float, progress: indexer.Progress | None) -> list[Hit]:
        """The index as far as it is current, and the other transcripts themselves."""
        behind, indexed = self._sessions, []
        try:
            if not self.trouble:
                with index.connect(write=False) as db:
                    late = indexer.behind(db, self._sessions, self._reach)[0]
                    behind, indexed = late, self._look_up(db, list(set(self._sessions) - set(late)), limit)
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

    def _scan(self, session: Session, stop_at: float) -> list[Hit]:
        mark, best, best_rank = Mark.blank(session), [], (False, 0.0, True)
        try:
            self._reach.describe(mark, session)
            if not self._reach.covers(mark):
                return []
            end = self._end_for(session)
            later: list[int] = []
            for entry in transcript.newest_first(session, Damage(), False):
                later = [*later[-_FOLLOWING:], entry.position]
                if entry.position < end and self._query.closeness(entry.text):
                    (text,) = self._reach.texts_of(mark, [entry])
                    rank = (self._query.has_every_word(text), self._query.closeness(text), not entry.inherited)
                    if rank > best_rank:
                        hit = Hit(session, int(not rank[0]), entry.position, indexer.speaker(entry), entry.at, text)
                        hit.origin, hit.before = indexer.identity(entry)[0], later[0] + 1
                        best, best_rank = [hit], rank
                if time.monotonic() >= stop_at:
                    self.unread.append(session)
                    break
        except (OSError, ValueError, AgentlinkError):
            self._damage.files.append(session.path)
        return best

    def _end_for(self, session: Session) -> int:
        """The position from which on its messages are not searched."""
        if (session.agent, session.id) != self._caller or session.state == "closed":
            return END
        prompts = (entry for entry in transcript.newest_first(session, Damage(), False) if entry.role == "user")
        return next((prompt.position for prompt in prompts), END)

    def _attempts(self, db: Database) -> Iterator[tuple[int, bool, tuple[str, list[str]]]]:
        """Each way to match: its tier, whether it adds to the hits of the one before, and its SQL."""
        query = self._query
        if query.is_tokenizable:
            if len(query.words) > 1:
                yield 0, True, index.FULL_TEXT.hits(db, [query.text], every_word=True)
            yield 0, True, index.FULL_TEXT.hits(db, query.words, every_word=True)
        yield 0, False, _scan_for(query, every_word=True)  # finds parts of words, and unspaced text
        if query.is_tokenizable:
            yield 1, False, index.FULL_TEXT.hits(db, query.telling, every_word=False)
        elif query.words:
            yield 1, False, _scan_for(query, every_word=False)

    def _look_up(self, db: Database, among: list[Session], limit: int) -> list[Hit]:
        by_path = {session.path: session for session in among}

        @cache
        def covered(transcript: int) -> tuple[Session, int] | None:
            for mark in index.marks(db, "number = ?", transcript):
                if (session := by_path.get(mark.path)) and self._reach.covers(mark):
                    return session, self._end_for(session)
            return None

        found: dict[int, Hit] = {}
        seen: set[str] = set()
        for tier, adds, (matches, values) in self._attempts(db):
            if found and (not adds or len(found) == limit):
                break
            # The copies of a message have one score, so the original comes first.
            rows = db.run(
                f"""SELECT number, transcript, position, origin FROM ({matches}) CROSS JOIN messages USING (number)
                    ORDER BY score DESC, at DESC, inherited, transcript DESC""",
                *values,
            )
            for number, holder, position, origin in rows:
                if origin not in seen and (known := covered(holder)):
                    seen.add(origin)
                    session, end = known
                    if holder not in found and position < end:
                        found[holder] = _hit(db, session, tier, number)
                        if len(found) == limit:
                            break
            rows.close()
        return list(found.values())


def _scan_for(query: Query, *, every_word: bool) -> tuple[str, list[str]]:
    test, values = query.scan("text", every_word=every_word)
    return f"SELECT number, {test} AS score FROM messages WHERE score > 0", values


def _hit(db: Database, session: Session, tier: int, number: int) -> Hit:
    columns = "transcript, origin, position, role, at, text"
    transcript, origin, *fields = db.rows(f"SELECT {columns} FROM messages WHERE number = ?", number)[0]
    hit = Hit(session, tier, *fields)
    following = "SELECT position FROM messages WHERE transcript = ? AND position >= ? ORDER BY position LIMIT ?"
    hit.origin, hit.before = origin, db.rows(following, transcript, hit.position, _FOLLOWING + 1)[-1][0] + 1
    return hit
