"""Groups a session's turns (a prompt and the work done for it) by request, and decides how each request came out.

This module does no I/O. Summaries, handoffs and reports only format its result, so they agree. A hook sees just one
turn, so `memory.capture` stores each request, and builds the same `WorkAccount` from what it stored.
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
    """The result of a task: the opening of the agent's final message, and any warning near the end of that message."""

    def __init__(self, text: str = "", caveat: str = "") -> None:
        self.text = text
        self.caveat = caveat


class Request:
    """One thing that a session was asked to do, with the turns (prompts and their work) spent on it.

    `task` is the request's one-line title, or "" for work that was done before anything was asked.
    """

    def __init__(self, task: str) -> None:
        self.task = task
        self.turns: list[Turn] = []
        self.files: list[str] = []
        self.shipped: list[Shipment] = []
        self.unfinished = ""  # why the work stopped early, or ""
        # These two come from the stored task, when its earlier turns are not in `turns`.
        self.earlier_details = ""
        self.earlier_outcome = Outcome()

    def add(self, turn: Turn) -> None:
        """Add `turn` and its changed files, and update `unfinished`. Ignore a turn that serves no task."""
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
        """Return the request's first line or, if that names no subject, the title of its pull request or commit."""
        return self.headline if prompts.has_topic(self.task) else self.details or self.headline

    @property
    def asked_by(self) -> str:
        """Return the name of the other agent that sent this request, or "" if the user made it."""
        return next((turn.sender for turn in self.turns if turn.kind == REQUEST), "")

    @property
    def details(self) -> str:
        """Return the user's prompt beyond its first line, shortened.

        If the first line names no subject, return instead the title of the pull request, commit or branch that the work
        produced.
        """
        if not prompts.has_topic(self.task):
            branch = self.turns[-1].branch if self.turns else ""
            topic = shipping.topic(self.shipped) or self.earlier_details or shipping.topic_of_branch(branch)
            return clip(mask(topic), _REQUEST_CHARACTERS)
        asked = [turn for turn in self.turns if turn.kind == REQUEST]
        return next(filter(None, (_details(self.task, turn.typed) for turn in reversed(asked))), self.earlier_details)

    def outcome(self) -> Outcome:
        """Return the result of the request, taken from the agent's last final message that reports on the work."""
        found = self.earlier_outcome
        for turn in self.turns:
            if turn.answer and _is_result(turn, found):
                text, caveat = prose.outcome(mask(turn.answer[: prompts.READ_CHARACTERS]))
                if text:
                    found = Outcome(f"Proposed a plan: {text}" if turn.is_proposal else text, caveat)
        return found


def _details(task: str, typed: str) -> str:
    """Return the part of the prompt `typed` that follows its title `task`, shortened; "" if it starts otherwise."""
    if prompts.is_plan(typed):
        return clip(prose.flattened(typed.partition("\n")[2]), _REQUEST_CHARACTERS - len(task))
    request = clip(typed, _REQUEST_CHARACTERS)
    start = task.rstrip("…")
    return request[len(start) :].lstrip(" #") if request.startswith(start) else ""


def _is_result(turn: Turn, so_far: Outcome) -> bool:
    """Return True if the agent's final message in `turn` should replace `so_far` as the task's outcome.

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
        # A full report replaces "It has started", but a short remark on a late notification does not replace a report.
        return len(so_far.text) < _SHORTEST_RESULT or len(turn.answer) >= len(so_far.text)
    is_long = len(turn.answer) >= _SHORTEST_RESULT
    return not turn.typed.endswith("?") and (is_long or not so_far.text)


class WorkAccount:
    """A summary of a session's work: its requests, the latest outcome, the files changed and the commits made.

    `requests` are in the order in which they were last worked on. `goal` is the request that was made first.
    """

    def __init__(self, goal: Request, requests: list[Request], other_files: Iterable[str] = ()) -> None:
        self.goal = goal
        self.requests = requests
        self.unfinished = requests[-1].unfinished
        self.latest = requests[-1]
        if self.latest.task.endswith("?") and not self.latest.files and not self.unfinished:  # a side question
            self.latest = next((request for request in reversed(requests) if request.files), self.latest)
        self.outcome = self.latest.outcome()
        newest_first = [path for request in reversed(requests) for path in request.files]
        self.files = list(dict.fromkeys([*newest_first, *other_files]))
        self.shipped = [shipment for request in requests for shipment in request.shipped]


def account(turns: list[Turn], other_files: Iterable[str] = ()) -> WorkAccount | None:
    """Group a session's turns by request and return a summary of the work, or None if nothing was asked or changed.

    `other_files` are further changed files to list, such as those that the session's subagents changed.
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
