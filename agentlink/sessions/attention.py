"""Whether a session is at work or needs its user, for what, and since when."""

from __future__ import annotations

import time
from itertools import islice

from ..errors import AgentlinkError
from ..privacy.forgotten import Tombstones
from ..privacy.redact import mask
from ..records import CONTEXT_ACTIONS, INTERRUPTED, UNFINISHED, Damage, Entry, Session, seconds_at
from ..text import clip
from . import directory, transcript

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_STARTING_SECONDS = 5  # a client still says "idle" for a moment after it has taken a prompt
_ENTRIES_READ = 50
_DOING = {
    "approval": "needs an approval",
    "plan": "has a plan for its user to approve",
    "question": "has a question for its user",
    "dialog": "has a dialog open",
    "error": "stopped on an error",
    INTERRUPTED: "was interrupted",
}
_NEEDS_USER = ("plan", "error")  # whatever its client calls its state


class Attention:
    """`reason` is approval, plan, question, dialog, error, interrupted or "". `detail` is the command, question or
    error.
    """

    def __init__(self, session: Session) -> None:
        self.session, self.state, self.reason, self.detail = session, session.state, "", ""
        try:
            entries = transcript.newest_first(session, Damage(), True)
            ending = [entry for entry in islice(entries, _ENTRIES_READ) if entry.action not in CONTEXT_ACTIONS]
        except AgentlinkError:
            ending = []
        last = ending[0] if ending else Entry("", "", "")
        self.since = session.state_since or seconds_at(last.at) or session.updated_at
        is_prompted = last.role == "user" and not last.is_aside
        self.is_starting = is_prompted and seconds_at(last.at) > time.time() - _STARTING_SECONDS
        if self.state != "busy":
            self._find_reason(last)
        self.last_message = self._clean(_last_words(ending))

    def _clean(self, text: str) -> str:
        return text and Tombstones().scrub(mask(text), self.session.cwd, self.session.updated_at)

    def _find_reason(self, last: Entry) -> None:
        detail = ""
        if last.is_plan:
            self.reason, detail = "plan", last.text.strip().lstrip("# ").partition("\n")[0]
        elif self.state == "waiting":
            self.reason = self.session.waits_for or "approval"
            detail = last.text if self.reason == "approval" and last.state == UNFINISHED else ""
        elif last.action == "stopped":
            self.reason, detail = (INTERRUPTED, "") if last.text == INTERRUPTED else ("error", last.text)
        elif last.role == "assistant" and not last.action and last.text.rstrip("*_ \n").endswith(("?", "？")):
            self.reason, detail = "question", last.text.rstrip().rpartition("\n")[2].rpartition(". ")[2]
        self.detail = clip(self._clean(detail), 200)
        if self.state == "idle" and self.reason in _NEEDS_USER:
            self.state = "waiting"

    @property
    def is_at_work(self) -> bool:
        return self.state == "busy" or (self.state == "idle" and self.is_starting)

    @property
    def words(self) -> str:
        """What holds it up, as words that follow its name; or ""."""
        return _DOING.get(self.reason, "") + (f": {self.detail}" if self.detail else "")

    @property
    def news(self) -> str:
        """What someone who has waited for it is told, as words that follow its name."""
        state = {"busy": "is still busy", "idle": "has ended its turn", "closed": "is closed"}.get(self.state, "")
        return " and ".join(filter(None, (state, self.words)))


def _last_words(ending: list[Entry]) -> str:
    """Return what the model last said in the latest turn."""
    for entry in ending:
        if not entry.action and not entry.is_aside:
            return entry.text if entry.role == "assistant" else ""
    return ""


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
