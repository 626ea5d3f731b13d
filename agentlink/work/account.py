"""The account of a session: what it was asked, and how that came out. It does no I/O, and every view only words it.

`account` makes it from turns. A hook has just one turn, so `memory.capture` stores each request, and makes the same
`WorkAccount` from those.
"""

from __future__ import annotations

from .. import prompts
from ..privacy.redact import mask
from ..records import ASIDE, BY_REPLY, BY_USER, CHORE, INTERRUPTED, REQUEST
from ..sessions import shipping
from ..text import clip
from . import prose

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from ..sessions.shipping import Shipment
    from .turn import Turn

_SHORTEST_RESULT = 120  # a shorter answer, with no file changed, may be no more than "Noted."
_REQUEST_CHARACTERS = 1000  # of a task and its details together
_LONGEST_REASON = 160
_UNASKED = "Work before any request"


class Outcome:
    """How a task came out: the opening of the agent's final message, and any warning that it closed with."""

    def __init__(self, text: str = "", caveat: str = "") -> None:
        self.text = text
        self.caveat = caveat


class Request:
    """One thing that a session was asked to do, with the turns spent on it.

    Its task is "" for work that was done before anything was asked.
    """

    def __init__(self, task: str) -> None:
        self.task = task
        self.turns: list[Turn] = []
        self.files: list[str] = []
        self.shipped: list[Shipment] = []
        self.unfinished = ""  # why the work on it stopped short
        # What is known from turns that are no longer at hand.
        self.earlier_details = ""
        self.earlier_outcome = Outcome()

    def add(self, turn: Turn) -> None:
        if turn.kind == ASIDE:
            return
        self.turns.append(turn)
        self.add_work(turn.files, turn.shipped)
        is_only_news = turn.cause != BY_USER and turn.kind != REQUEST and not turn.has_edits
        if turn.kind == CHORE:
            self.unfinished = ""
        elif turn.stopped != INTERRUPTED or not is_only_news:
            self.unfinished = clip(mask(turn.stopped), _LONGEST_REASON)

    def add_work(self, files: list[str], shipped: list[Shipment]) -> None:
        if files:
            self.files = list(dict.fromkeys([*self.files, *files]))
        self.shipped += shipped

    @property
    def headline(self) -> str:
        return self.task or _UNASKED

    @property
    def title(self) -> str:
        """Return the request's first line or, if that names no subject, a description taken from the work done."""
        return self.headline if prompts.has_topic(self.task) else self.details or self.headline

    @property
    def asked_by(self) -> str:
        """Return the name of the other agent that sent this request, or "" if the user made it."""
        return next((turn.sender for turn in self.turns if turn.kind == REQUEST), "")

    @property
    def details(self) -> str:
        """Return the user's request beyond its first line, shortened.

        If the request names no subject, return the title of its pull request, commit or branch instead.
        """
        if not prompts.has_topic(self.task):
            branch = self.turns[-1].branch if self.turns else ""
            topic = shipping.topic(self.shipped) or self.earlier_details or shipping.topic_of_branch(branch)
            return clip(mask(topic), _REQUEST_CHARACTERS)
        asked = [turn for turn in self.turns if turn.kind == REQUEST]
        return next(filter(None, (_details(self.task, turn.typed) for turn in reversed(asked))), self.earlier_details)

    def outcome(self) -> Outcome:
        """Return the last final message that tells how the task came out."""
        found = self.earlier_outcome
        for turn in self.turns:
            if turn.answer and _is_result(turn, found):
                text, caveat = prose.outcome(mask(turn.answer[: prompts.READ_CHARACTERS]))
                if text:
                    found = Outcome(f"Proposed a plan: {text}" if turn.is_proposal else text, caveat)
        return found


def _details(task: str, typed: str) -> str:
    if prompts.is_plan(typed):
        return clip(prose.flattened(typed.partition("\n")[2]), _REQUEST_CHARACTERS - len(task))
    request = clip(typed, _REQUEST_CHARACTERS)
    start = task.rstrip("…")
    return request[len(start) :].lstrip(" #") if request.startswith(start) else ""


def _is_result(turn: Turn, so_far: Outcome) -> bool:
    """Return True if a turn's answer should replace `so_far` as the task's outcome.

    A bare "Committed." or the reply to "why?" should not.
    """
    if turn.kind == REQUEST or turn.cause == BY_REPLY:
        return True
    if turn.is_mid_turn and not so_far.text:
        return True
    if turn.kind == CHORE:
        return False
    if turn.has_edits:
        return True
    if turn.cause != BY_USER:
        # A report takes the place of "It has started", but a word on a late notification does not take the report's.
        return len(so_far.text) < _SHORTEST_RESULT or len(turn.answer) >= len(so_far.text)
    is_long = len(turn.answer) >= _SHORTEST_RESULT
    return not turn.typed.endswith("?") and (is_long or not so_far.text)


class WorkAccount:
    """The requests that a session was given, and what came of them.

    `requests` are in the order in which they were last worked on, and `goal` is the one that was asked first.
    """

    def __init__(self, goal: Request, requests: list[Request], other_files: Iterable[str] = ()) -> None:
        self.goal = goal
        self.requests = requests
        self.unfinished = requests[-1].unfinished
        self.latest = requests[-1]
        if self.latest.task.endswith("?") and not self.latest.files and not self.unfinished:  # a question on the side
            self.latest = next((request for request in reversed(requests) if request.files), self.latest)
        self.outcome = self.latest.outcome()
        newest_first = [path for request in reversed(requests) for path in request.files]
        self.files = list(dict.fromkeys([*newest_first, *other_files]))
        self.shipped = [shipment for request in requests for shipment in request.shipped]


def account(turns: list[Turn], other_files: Iterable[str] = ()) -> WorkAccount | None:
    """Group turns by request, and return what was asked and what came of it; None if nothing was asked or changed.

    `other_files` were changed too, by subagents.
    """
    by_task: dict[str, Request] = {}
    for turn in turns:
        if turn.kind != ASIDE:
            request = by_task.pop(turn.task) if turn.task in by_task else Request(turn.task)
            request.add(turn)
            by_task[turn.task] = request
    unasked = by_task.pop("", Request(""))
    if not by_task:
        return WorkAccount(unasked, [unasked], other_files) if unasked.files else None
    goal = next(by_task[turn.task] for turn in turns if turn.task in by_task)
    goal.add_work(unasked.files, unasked.shipped)  # work before the first request belongs to that request
    return WorkAccount(goal, list(by_task.values()), other_files)
