"""Matches what someone typed for a session against the sessions' ids, titles, branches and folders."""

from __future__ import annotations

import os
import time
import unicodedata

from .. import words
from ..errors import AgentlinkError, ChoiceError, UsageError
from ..git import projects
from ..records import Session
from ..text import clip

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

SURE_PREFIX = 8  # from this length on, the start of an id is not also a word
_SHORTEST_PREFIX = 4  # from this length on, the start of an id is no coincidence unless it is all letters
_LAST = "last"
_PHRASE = 3  # this many words of a title are no coincidence
_MOST_LISTED = 8


def _words(text: str) -> list[str]:
    """Return the words in lower case. In a script without spaces, each pair of characters is a word."""
    return words.words(unicodedata.normalize("NFC", text).casefold())


def _title(session: Session) -> str:
    return session.title or session.opening


def _folders(session: Session) -> list[str]:
    """Return the session's folder and its project's main folder."""
    return [session.cwd, projects.root(session.cwd)] if session.cwd else []


def listed(sessions: list[Session]) -> list[str]:
    """Return a line for each of the first few `sessions`, for the user to choose from: open ones first, then newest."""
    in_order = sorted(sessions, key=lambda session: (session.state == "closed", -session.updated_at))
    lines = []
    for session in in_order[:_MOST_LISTED]:
        day = time.strftime("%Y-%m-%d %H:%M", time.localtime(session.updated_at))
        about = f"{session.state}, in {clip(os.path.basename(session.cwd), 40)}"
        lines.append(f'{session.agent}:{session.short_id}  {day}  "{clip(_title(session), 50)}" ({about})')
    if len(sessions) > len(lines):
        lines.append(f"and {len(sessions) - len(lines)} more")
    return lines


class Name:
    """Parses a session name that someone typed, such as "codex:shop", and matches it against sessions.

    `text` is the name without its `CLIENT:` prefix, and is "" if only a client was named.
    """

    def __init__(self, given: str, agent_names: Sequence[str]) -> None:
        prefix, _, rest = (part.strip() for part in given.partition(":"))
        is_client = prefix.lower() in agent_names
        self.agents = [prefix.lower()] if is_client else agent_names
        self.text = rest if is_client else given.strip()
        self._words = _words(self.text)
        if not given.strip():
            raise UsageError("name a session by its id, title, branch or folder")
        if self.text.lower() == "all" or (prefix.lower() == "new" and rest.lower() in agent_names):
            raise UsageError(f"{given.strip()!r} names no single session; list the sessions to see their ids")

    def _starts_id(self, session: Session) -> bool:
        return bool(self.text) and session.id.casefold().startswith(self.text.casefold())

    def sure_ids(self, sessions: list[Session]) -> list[Session]:
        """Return the sessions whose id is this name or, if the name has at least 8 characters, starts with it."""
        whole = [session for session in sessions if session.id == self.text]
        return whole or [session for session in sessions if len(self.text) >= SURE_PREFIX and self._starts_id(session)]

    def _is_path_of(self, session: Session) -> bool:
        return os.path.expanduser(self.text).rstrip("/") in _folders(session)

    def _closeness(self, session: Session) -> int:
        """Return 2 if the name is the session's whole title, branch or folder, 1 if it is some of the words, else 0."""
        fields = [*map(_words, (_title(session), session.branch or "", *map(os.path.basename, _folders(session))))]
        if self._is_path_of(session):
            return 2
        if self.text.startswith(("/", "~/")) or not self._words:
            return 2 if self.text == _title(session) else 0
        if self._words in fields:
            return 2
        is_cut_title = len(self._words) > 1 and f" {' '.join(self._words)}" in f" {' '.join(fields[0])}"
        return int(is_cut_title or any(set(self._words) <= set(field) for field in fields))

    def _is_unmistakable(self, session: Session, rivals: int) -> bool:
        """Return True if the name points to `session` clearly enough to send it a message from another project.

        `rivals` is the number of other sessions that the name also fits.
        """
        if self._is_path_of(session) or self._words in [_words(os.path.basename(f)) for f in _folders(session)]:
            return True
        if self._starts_id(session):
            return len(self.text) >= _SHORTEST_PREFIX and not self.text.isalpha()
        if self._closeness(session) == 2:
            return len(self._words) > 1
        return len(self._words) >= _PHRASE and not rivals and " ".join(self._words) in " ".join(_words(_title(session)))

    def latest(self, sessions: list[Session], project: str, asker: str, *, or_closed: bool) -> Session | None:
        """Resolve the name `last` to the project's most recently active session other than `asker`.

        With `or_closed`, a bare client name such as `codex` also resolves to it, if the project's other `sessions` are
        all closed. Any other name gives None. Raises AgentlinkError if `last` finds no session.
        """
        here = [session for session in sessions if project in _folders(session)[1:] and session.id != asker]
        if self.text.lower() == _LAST and not here:
            raise AgentlinkError("this project has no other session; list the sessions to see those of others")
        is_clients_latest = or_closed and not self.text and all(session.state == "closed" for session in here)
        if self.text.lower() == _LAST or is_clients_latest:
            return max(here, key=lambda session: session.updated_at, default=None)
        return None

    def choose(self, sessions: list[Session], project: str, sender: str | None) -> list[Session]:
        """Return the sessions that best match the name: this project's are preferred, then open, then exact ones.

        `sender` is the id of the session that is sending a message, if any. That session is chosen only if no other
        matches. A sender gets ChoiceError if the name only loosely matches a session in another project.
        """
        here = {session for session in sessions if project in _folders(session)[1:]}
        if self.text:
            by_id = [*filter(self._starts_id, sessions)]
            by_words = [*filter(self._closeness, sessions)]
        else:
            by_id = []
            by_words = [session for session in sessions if session in here and session.state != "closed"]
            if not by_words:
                raise AgentlinkError(f"no {self.agents[0]} session is open in this project; give an id or a title")
        matches = list(dict.fromkeys(by_id + by_words))
        matches = [session for session in matches if session.id != sender] or matches
        ranks = {s: (s not in here, s.state == "closed", -self._closeness(s)) for s in matches if s in by_words}
        first = min(ranks.values(), default=None)
        # A few characters may be both the start of an id and a word, such as "face" or "2024". Then neither wins.
        best = [session for session in matches if session in by_id or ranks[session] == first]
        is_far = len(best) == 1 and best[0] not in here
        if sender is not None and is_far and not self._is_unmistakable(best[0], len(matches) - 1):
            problem = f"nothing was sent: {self.text!r} matches no session in this project."
            raise ChoiceError(f"{problem} To write to another project's, use its id:", listed(matches))
        return best
