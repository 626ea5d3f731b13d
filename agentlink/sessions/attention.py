"""Whether a session is at work or needs its user, for what, and since when."""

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
_DOING = {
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
_IN_PLACE_OF_IDLE = {"plan": "waiting", "error": "waiting", "background": "busy", "goal": "busy"}


class Attention:
    """Whether a session is working, idle, closed or in need of its user, and why, as shown to people.

    `reason` is a key of `_DOING`, or "". `detail` is the command, question or error that holds it up.
    """

    def __init__(self, session: Session) -> None:
        self.session = session
        self.state = session.state
        self.reason = ""
        self.detail = ""
        ending = _ending(session)
        last = ending[0] if ending else Entry("", "", "")
        self.since = session.state_since or seconds_at(last.at) or session.updated_at
        is_prompted = last.role == "user" and not last.is_aside
        self.is_starting = is_prompted and seconds_at(last.at) > time.time() - _STARTING_SECONDS
        if self.state != "busy":
            self.reason, detail = self._reason(last)
            self.detail = clip(self._clean(detail), _DETAIL_CHARACTERS)
        if self.state == "idle":
            self.state = _IN_PLACE_OF_IDLE.get(self.reason, "idle")
        self.last_message = self._clean(_last_words(ending))

    def _clean(self, text: str) -> str:
        return text and Tombstones().scrub(mask(text), self.session.cwd, self.session.updated_at)

    def _reason(self, last: Entry) -> tuple[str, str]:
        """Return why the session is held up, and a detail, given the last entry of its transcript."""
        if last.is_plan:
            return "plan", last.text.strip().lstrip("# ").partition("\n")[0]
        if self.state == "waiting":
            reason = self.session.waits_for or "approval"
            return reason, last.text if reason == "approval" and last.state == UNFINISHED else ""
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
        """Return what holds the session up, as words to follow its name; or ""."""
        return _DOING.get(self.reason, "") + (f": {self.detail}" if self.detail else "")

    @property
    def news(self) -> str:
        """Return a phrase such as "has ended its turn", to follow the session's name when a wait for it is over."""
        state = {"busy": "is still busy", "idle": "has ended its turn", "closed": "is closed"}.get(self.state, "")
        return " and ".join(filter(None, (state, self.words)))


def _ending(session: Session) -> list[Entry]:
    """Return the last entries of the session's transcript, newest first."""
    try:
        entries = transcript.newest_first(session, Damage(), True)
        return [entry for entry in islice(entries, _ENTRIES_READ) if entry.action not in CONTEXT_ACTIONS]
    except AgentlinkError:
        return []


def _is_mid_turn(last: Entry) -> bool:
    """Return True if a history that ends with this entry lacks its final message."""
    if last.role == "user":
        return not last.text.startswith(("/", "!"))  # the client answers its own commands, such as /exit
    return bool(last.action) or last.is_interim


def _last_words(ending: list[Entry]) -> str:
    """Return what the model last said in the latest turn."""
    for entry in ending:
        if not entry.action and not entry.is_aside:
            return entry.text if entry.role == "assistant" else ""
    return ""


def state_of(session: Session) -> str:
    """Return the session's state as shown to people. For an idle one, its transcript tells if it needs its user."""
    return Attention(session).state if session.state == "idle" and not session.host else session.state


def of(agent: str, id: str) -> Attention:
    return Attention(directory.look_up(agent, id) or Session(agent, id))


def wait(session: Session, seconds: float, pause: Callable[[float], object] = time.sleep) -> Attention:
    """Wait while the session is busy. `pause` sleeps, and returns True if the caller has given up."""
    started = time.monotonic()
    while (now := of(session.agent, session.id)).is_at_work:
        elapsed = time.monotonic() - started
        if elapsed >= seconds or pause(min(seconds - elapsed, 0.1 if elapsed < 5 else 0.5)):
            now.state = "busy"
            break
    return now
