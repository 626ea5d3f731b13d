"""Works out whether a session is working or is waiting for its user, what it is waiting for, and since when."""

from __future__ import annotations

import time
from itertools import islice

from ..errors import AgentlinkError
from ..privacy.forgotten import Tombstones
from ..privacy.redact import mask
from ..records import CONTEXT_ACTIONS, INTERRUPTED, REFUSED, UNFINISHED, Damage, Entry, Session, seconds_at
from ..text import clip
from . import directory, transcript

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_STARTING_SECONDS = 5  # a client still says "idle" for a moment after it has taken a prompt
_ENTRIES_READ = 50
_DETAIL_CHARACTERS = 200
_PHRASE_FOR_REASON = {
    "approval": "needs an approval",
    "plan": "has a plan for its user to approve",
    "question": "has a question for its user",
    "dialog": "has a dialog open",
    "error": "stopped on an error",
    INTERRUPTED: "was interrupted",
    "died": "did not finish its last turn",
    "background": "has a command running in the background",
    "goal": "goes on towards its goal",
}
_STATE_FOR_REASON = {"plan": "waiting", "error": "waiting", "background": "busy", "goal": "busy"}


class Attention:
    """A session's status as shown to people: busy, idle, waiting for its user or closed, and the reason.

    `reason` is a short code such as "approval", "question" or "error", or "" if there is no special reason. `detail` is
    the command, question or error message that the session stopped on.
    """

    def __init__(self, session: Session) -> None:
        self.session = session
        self.state = session.state
        self.reason = ""
        self.detail = ""
        ending = _last_entries(session)
        last = ending[0] if ending else Entry("", "", "")
        self.since = session.state_since or seconds_at(last.at) or session.updated_at
        is_prompted = last.role == "user" and not last.is_aside
        self.is_starting = is_prompted and seconds_at(last.at) > time.time() - _STARTING_SECONDS
        if self.state != "busy":
            self.reason, detail = self._reason(last)
            self.detail = clip(self._clean(detail), _DETAIL_CHARACTERS)
        if self.state == "idle":
            self.state = _STATE_FOR_REASON.get(self.reason, "idle")
        self.last_message = self._clean(_last_reply(ending))

    def _clean(self, text: str) -> str:
        return text and Tombstones().scrub(mask(text), self.session.cwd, self.session.updated_at)

    def _reason(self, last: Entry) -> tuple[str, str]:
        """Return (reason, detail) for why the session is not working, given `last`, its transcript's last entry.

        An example is ("approval", "rm -rf build"). Both are "" if the session simply finished its turn.
        """
        if last.is_plan:
            return "plan", last.text.strip().lstrip("# ").partition("\n")[0]
        if self.state == "waiting":
            reason = self.session.waits_for or "approval"
            is_pending_call = reason == "approval" and last.state == UNFINISHED
            detail = last.text if is_pending_call else ""
            return reason, detail
        if last.action == "stopped":
            return (INTERRUPTED, "") if last.text == INTERRUPTED else ("error", last.text)
        if self.state == "closed" and _is_mid_turn(last):
            return "died", ""
        if last.role == "assistant" and not last.action and last.text.rstrip("*_ \n").endswith(("?", "？")):
            return "question", last.text.rstrip().rpartition("\n")[2].rpartition(". ")[2]
        if self.session.goes_on_for:
            return self.session.goes_on_for, ""
        if self.session.paused or last.state == REFUSED:
            return INTERRUPTED, ""
        return "", ""

    @property
    def is_at_work(self) -> bool:
        return self.state == "busy" or (self.state == "idle" and self.is_starting)

    @property
    def words(self) -> str:
        """Return a phrase to put after the session's name, such as "needs an approval: git push", or "" if none."""
        phrase = _PHRASE_FOR_REASON.get(self.reason, "")
        return f"{phrase}: {self.detail}" if self.detail else phrase

    @property
    def news(self) -> str:
        """Return a phrase such as "has ended its turn", which `agentlink wait` prints after the session's name."""
        state = {"busy": "is still busy", "idle": "has ended its turn", "closed": "is closed"}.get(self.state, "")
        return " and ".join(filter(None, (state, self.words)))


def _last_entries(session: Session) -> list[Entry]:
    """Return the last entries of the session's transcript, newest first."""
    try:
        entries = transcript.newest_first(session, Damage(), True)
        return [entry for entry in islice(entries, _ENTRIES_READ) if entry.action not in CONTEXT_ACTIONS]
    except AgentlinkError:
        return []


def _is_mid_turn(last: Entry) -> bool:
    """Return True if a transcript whose final entry is `last` stops before the model finished its reply."""
    if last.role == "user":
        return not last.text.startswith(("/", "!"))  # the client answers its own commands, such as /exit
    return bool(last.action) or last.is_interim


def _last_reply(ending: list[Entry]) -> str:
    """Return the model's last message in the latest turn, or "" if it has none. `ending` is newest first."""
    for entry in ending:
        if not entry.action and not entry.is_aside:
            return entry.text if entry.role == "assistant" else ""
    return ""


def state_of(session: Session) -> str:
    """Return the session's state as shown to people: "busy", "idle", "waiting" or "closed".

    If the client reports "idle", the transcript is read, because the session may really be waiting for its user or
    running a background command.
    """
    if session.state == "idle" and not session.host:
        return Attention(session).state
    return session.state


def of(agent: str, id: str) -> Attention:
    return Attention(directory.look_up(agent, id) or Session(agent, id))


def wait(session: Session, seconds: float, pause: Callable[[float], object] = time.sleep) -> Attention:
    """Block until the session is no longer busy, for at most `seconds`, and return its status.

    `pause(seconds)` is called to sleep between polls. If it returns True, the wait is cancelled.
    """
    started = time.monotonic()
    while (now := of(session.agent, session.id)).is_at_work:
        elapsed = time.monotonic() - started
        interval = 0.1 if elapsed < 5 else 0.5  # poll more often at first
        if elapsed >= seconds or pause(min(seconds - elapsed, interval)):
            now.state = "busy"
            break
    return now
