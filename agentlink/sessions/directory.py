"""Lists the sessions of every client, and finds a session by its id or name."""

from __future__ import annotations

import time
from bisect import bisect_left
from contextlib import suppress

from .. import agents, config, markers, paths, prompts
from ..agents import accounts
from ..errors import AgentlinkError, ChoiceError, NoSession
from ..git import homes, projects
from ..privacy import exclude
from ..privacy.forgotten import Tombstones
from ..records import Damage, Session
from ..text import shared_start
from . import transcript

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence
    from typing import Any

    from .summary_cache import SummaryCache

_SHORT_ID = 13  # Codex ids from the same minute share their first eight characters


def caption(session: Session) -> str:
    """Return the session's title or, failing that, its first prompt, on one line."""
    return " ".join((session.title or session.opening or "no prompt yet").split())


def gathered(agent: str, id: str = "") -> list[Session]:
    """Return the sessions of the client `agent` from all its configuration folders, or only the session `id`.

    If a session is in several folders, as after a copy, the open copy is taken, or else the newest.
    """
    found: dict[str, Session] = {}
    for account in accounts.every(agent):
        with account:
            known = agents.transcripts(agent).sessions(id)
            known += [s for s in agents.presence(agent).open_sessions(known, id) if not s.path]
        home = "" if account.is_current else account.folder
        for session in known:
            session.home = home
            rival = found.setdefault(session.id, session)
            if rival is not session and _liveliness(session) > _liveliness(rival):
                found[session.id] = session
    return list(found.values())


def _liveliness(session: Session) -> tuple[bool, float]:
    return session.state != "closed", session.updated_at


def _subagents(agent: str, prefix: str) -> list[Session]:
    found: dict[str, Session] = {}
    for account in accounts.every(agent):
        with account:
            for session in agents.transcripts(agent).subagents(prefix):
                found.setdefault(session.id, session)
    return list(found.values())


class Directory:
    """Lists and finds sessions, from a snapshot that the constructor takes. With `id`, holds only that session."""

    def __init__(self, agent_names: Sequence[str] = agents.NAMES, id: str = "") -> None:
        self.damage = Damage()
        self._settings = config.load()
        self._forgotten = Tombstones()
        self._cache: SummaryCache | None = None
        self._agents = agent_names
        self._hidden_until: dict[str, float] = {}  # by folder
        self._names: dict[tuple[str, str], dict[str, str]] = {}  # by client and account
        found: list[Session] = []
        for agent in filter(agents.in_use().__contains__, agent_names):
            found += gathered(agent, id)
            if not id:
                self.damage.left_out += agents.transcripts(agent).left_out()
        self._all = sorted(found, key=lambda session: -session.updated_at)
        self._ids = [] if id else sorted([session.id for session in found])

    def _open_cache(self) -> SummaryCache:
        """Load and return the cache of sessions' titles and folders, which is worth it only for many sessions."""
        from .summary_cache import SummaryCache

        self._cache = SummaryCache(self._forgotten)
        return self._cache

    def _given_title(self, session: Session) -> str:
        """Return the name that the client stores for the session outside its transcript, or ""."""
        key = (session.agent, session.home)
        if key not in self._names:
            with accounts.of(session):
                self._names[key] = agents.transcripts(session.agent).names()
        name = self._names[key].get(session.id, "")
        # Codex may name a thread after its first prompt, which after a handoff only points to another session.
        return "" if name.startswith(prompts.CARRY_ON) else name

    def _shorten(self, id: str) -> str:
        """Return a prefix of `id`, normally 13 characters long, that no other session's id shares."""
        if not self._ids:
            return id
        at = bisect_left(self._ids, id)
        others = [other for other in self._ids[max(0, at - 1) : at + 2] if other != id]
        return id[: max([_SHORT_ID, *(len(shared_start([id, other])) + 1 for other in others)])]

    def _is_private(self, session: Session) -> bool:
        folder = session.cwd
        if folder not in self._hidden_until:
            self._hidden_until[folder] = exclude.hidden_until(folder, self._settings)
            if self._hidden_until[folder]:
                with suppress(OSError):
                    homes.note(folder)  # no hook may have run in this worktree, and it can be removed
        hidden_until = self._hidden_until[folder]
        return bool(hidden_until) and transcript.began_before(session, hidden_until)

    def _described(self, sessions: Iterable[Session], hidden: bool = False) -> Iterator[Session]:
        """Yield the sessions outside excluded folders, each with its title, folder and branch filled in.

        With `hidden`, subagents and empty sessions are yielded too, and an unreadable transcript raises AgentlinkError.
        """
        for session in sessions:
            try:
                if session.path and self._cache:
                    self._cache.fill(session)
                elif session.path:
                    transcript.summarise(session, self._forgotten)
            except (OSError, ValueError) as error:
                if session.path not in self.damage.files:
                    self.damage.files.append(session.path)
                if hidden:
                    raise AgentlinkError(f"cannot read {session.path}: {error}") from None
                if session.state == "closed":
                    continue
            if self._is_private(session):
                if self._cache:
                    self._cache.forget(session)
                continue
            if name := self._given_title(session):
                session.title = transcript.as_title(name, session, self._forgotten)
            session.short_id = self._shorten(session.id)
            # An open session in which nothing was said can be messaged, unless it is a fork of our own.
            fresh = session.state != "closed" and not session.opening
            is_left_out = session.headless if fresh else session.hidden
            if hidden or not is_left_out:
                yield session

    def everything(self) -> list[Session]:
        """Return every session, newest first, including hidden and excluded ones, since no transcript is opened."""
        return self._all

    def described(self, sessions: list[Session]) -> list[Session]:
        """Return those of `sessions` that are not private or hidden, with their title, folder and branch filled in."""
        return [*self._described(sessions)]

    def recent(self, days: float, running_only: bool, project: str, limit: int) -> tuple[list[Session], bool]:
        """Return the open sessions and then the newest closed ones, and whether `limit` left any out.

        A `days` or a `limit` of 0 means no bound.
        """
        since = time.time() - days * 86400 if days else float("-inf")
        closed = [] if running_only else [s for s in self._all if s.state == "closed" and s.updated_at >= since]
        found: list[Session] = []
        more = False
        cache = self._open_cache()
        for session in self._described([s for s in self._all if s.state != "closed"] + closed):
            if not project or (session.cwd and projects.root(session.cwd) == project):
                if limit and len(found) == limit:
                    more = True
                    break
                found.append(session)
        cache.save()
        return found, more

    def find(
        self, name: str, folder: str = "", *, sender: str | None = None, asker: str = "", or_closed: bool = False
    ) -> Session:
        """Return the one session that `name` means, preferring the project of `folder` (default: the current one).

        To find a message's recipient, pass `sender`: the sending session's id, or "" for a person. To find a session to
        read, pass `asker`, the reading session's id. With `or_closed`, a bare client name such as "codex" may mean that
        client's latest closed session in the project.
        """
        from . import names

        wanted = names.Name(name, self._agents)
        among = [session for session in self._all if session.agent in wanted.agents]
        if by_id := wanted.sure_ids(among):
            found = [*self._described(by_id, hidden=len(by_id) == 1)]
        else:
            cache = self._open_cache()
            visible = [*self._described(among)]
            cache.save()
            root = projects.root(folder or paths.current_folder())
            latest = wanted.latest(visible, root, sender or asker, or_closed=or_closed)
            found = [latest] if latest else wanted.choose(visible, root, sender)
        if not found and len(wanted.text) >= names.SURE_PREFIX:
            below = [session for agent in wanted.agents for session in _subagents(agent, wanted.text)]
            found = [*self._described(below, hidden=True)]
        if len(found) > 1:
            raise ChoiceError(f"{name!r} matches {len(found)} sessions; use one of these ids:", names.listed(found))
        if not found:
            unreadable = f" ({len(self.damage.files)} could not be read)" if self.damage.files else ""
            hosts = self._settings["hosts"] if "/" in name else []
            hint = f". The only other machines are {', '.join(hosts)}" if hosts else ""
            raise NoSession(f"no session matches {name!r}{unreadable}; list the sessions to see their ids{hint}")
        return found[0]


def find(name: str, folder: str = "", asker: Session | None = None, *, or_closed: bool = False) -> Session:
    """Return the one session that `name` means, preferring the project of `folder`. See `Directory.find`.

    If `name` is a full id, the other sessions are not listed.
    """
    for agent, facts in agents.FACTS.items():
        if facts.is_whole_id(name) and (directory := Directory([agent], name)).everything():
            return directory.find(name)
    asker = asker or (None if folder else caller(None))
    return Directory().find(name, folder, asker=asker.id if asker else "", or_closed=or_closed)


def look_up(agent: str, id: str, process_key: str = "") -> Session | None:
    """Return the session with this id in its present state, or None.

    If the session is closed, and /clear has started a new one in the client process `process_key`, return the new one.
    """
    session = next(iter(gathered(agent, id)), None)
    if process_key and (not session or session.state == "closed"):
        with accounts.at(agent, session.home if session else ""):
            running = agents.presence(agent).open_sessions([])
        for other in running:
            if other.process_key == process_key and other.id != id and markers.began_by_clearing(agent, other.id):
                return look_up(agent, other.id)
    if session:
        session.short_id = session.id
        try:
            if session.path:
                transcript.summarise(session)
        except (OSError, ValueError):
            pass  # it can be reached without a title
    return session


def caller(meta: dict[str, Any] | None) -> Session | None:
    """Return the session that is making this MCP call or, with `meta` None, running this command."""
    for agent in reversed(agents.in_use()):
        if id := agents.presence(agent).caller(meta):
            return look_up(agent, id) or Session(agent, id)
    return None
