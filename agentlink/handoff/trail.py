"""Writes the part of a session's handoff summary that says what was done: reports, files read, tests and steps."""

from __future__ import annotations

from functools import cached_property, partial

from .. import prompts
from ..records import BY_USER, FAILED, RAN, REFUSED, seconds_at
from ..text import clip, count, listed
from ..work.steps import Excerpts, Step
from .fitting import ends_of, section, start_of, tidied

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ..records import Entry
    from ..work.steps import Steps
    from ..work.turn import Turn

MOST_STEPS = 400
_UNTOLD = ("planned", "instructed", "summarised", "stopped")  # other parts of the handoff have these

# How many characters each text gets for each unit of a handoff's scale, if it is the newest.
_FINAL_WORDS = 20
_SUMMARY = 14
_REPORT = 14
_ERROR = 12
_WORDS = 5
_RESULT = 5
_COMMAND = 3
_WRITTEN = 3
_NAMES = 2
# After this many further steps, a text has half its room.
_HALF_LIFE_OF_RESULTS = 3
_HALF_LIFE_OF_STEPS = 15
_SHARE_OF_EARLIER = 0.5  # for the steps of earlier requests

_LEAST = 60  # characters; a step that would get less is left out
_LEAST_COMMAND = 140
_LEAST_WORDS = 240
_RECENT_READS = 5  # older ones are only in the list of files
_LEAST_TOOLS = 4
_SCALE_PER_TOOL = 40
_LEAST_FILES = 8
_SCALE_PER_FILE = 8
_MOST_REFUSALS = 10
_VERBS = {"reported": "a subagent reported", "notified": "the client said", "concluded": "said, to end its turn"}


class _Item:
    """One entry in the history given to the next agent: a tool call, a message or a prompt."""

    def __init__(self, step: Step, is_current: bool, with_result: Callable[[], Step | None] = lambda: None) -> None:
        self.step = step
        self.is_current = is_current  # it is part of the work on the running request
        self._with_result = with_result

    @cached_property
    def result(self) -> Excerpts:
        """Return the tool call's output. It is computed lazily: most are never shown, and masking secrets is slow."""
        return Excerpts(self._with_result() or self.step)


class WorkTrail:
    """Describes what an agent did and said, for the agent that takes over. The current request gets most detail.

    `begin` is the index of that request in `turns`. The messages in `given` are shown elsewhere, so they are left out.
    """

    def __init__(self, turns: list[Turn], begin: int, steps: Steps, given: set[Entry]) -> None:
        self._items: list[_Item] = []  # newest first
        self._reports: list[str] = []  # on the running request, newest first
        self._older = 0  # steps that were not looked at
        for at in reversed(range(len(turns))):
            if len(self._items) < MOST_STEPS:
                self._take_turn(turns[at], steps, given, at >= begin)
            else:
                self._older += len(turns[at].steps)
        summaries = (step for turn in reversed(turns) for step in reversed(turn.steps) if step.action == "summarised")
        summary = next(filter(None, map(steps.shown, summaries)), None)
        self._summary = tidied(summary.text) if summary else ""

    @property
    def has_pass(self) -> bool:
        return any(item.step.has_passed for item in self._items)

    def _take_turn(self, turn: Turn, steps: Steps, given: set[Entry], is_current: bool) -> None:
        for entry in reversed(turn.steps):
            if entry.action in _UNTOLD or (entry.role == "user" and not entry.peer):
                continue
            if len(self._items) >= MOST_STEPS and entry.action != "reported":
                self._older += 1
                continue
            if not (step := steps.shown(entry, with_result=False)):
                continue
            if entry.action in ("", "reported"):
                step.text = tidied(step.text)
            if entry.action == "reported" and is_current:
                if step.text not in self._reports:
                    self._reports.append(step.text)
                continue
            if not entry.action:
                step.action = "a peer said" if entry.peer else "said"
                is_final = entry.text == turn.answer
                if entry in given or not (is_current or is_final):
                    continue
                if is_final:
                    step.action = "concluded"
            self._items.append(_Item(step, is_current, partial(steps.shown, entry)))
        if turn.prompt:
            who = "the user said" if turn.cause == BY_USER else "a peer said"
            typed, pasted = prompts.split(turn.said)
            words = clip(steps.clean(typed[: prompts.READ_CHARACTERS], turn.began), _LEAST_COMMAND)
            if pasted:
                words = f"{words} (with pasted text)".strip()
            self._items.append(_Item(Step(who, words, ""), is_current))

    def _last_runs(self, changed_at: float) -> list[str]:
        """Return a line for the last run of each build, test and script, newest first, such as "passed: pytest"."""
        lines: dict[str, str] = {}
        is_edited_since = False
        for step in (item.step for item in self._items):
            if step.action == "edited" and step.state == RAN:
                is_edited_since = True
            elif step.tools and step.state != REFUSED:
                state = "passed" if step.has_passed else step.state
                when = ""
                if is_edited_since and state != RAN:
                    when = ", before later edits"
                elif step.has_passed and changed_at > seconds_at(step.at):
                    when = ", but files may have changed since"
                lines.setdefault(step.tools, f"{state}{when}: {clip(step.tools, 200)}")
        return list(lines.values())

    def refusal_lines(self) -> list[str]:
        """Return lines that list the actions which the user or their rules refused and did not allow later."""
        refused = []
        allowed = set()
        for item in self._items:
            step = item.step
            if step.state == REFUSED and (step.action, step.text) not in allowed:
                refused.append(f"{step.label}: {clip(step.text, 300)}")
            if step.state in (RAN, FAILED, REFUSED):
                allowed.add((step.action, step.text))
        heading = "The user or their rules refused these, so they did not happen. Do not try them again unasked:"
        return section(heading, _first(refused, _MOST_REFUSALS))

    def finding_lines(self, scale: float) -> list[str]:
        """Return lines that quote the client's last compaction summary and the subagents' reports."""
        heading = "The client's own summary, from when it last compacted the session:"
        lines = section(heading, ends_of(self._summary, max(_LEAST_WORDS, _SUMMARY * scale)))
        most = max(1, int(scale))
        for report in reversed(self._reports[:most]):
            lines += section("A subagent's report:", ends_of(report, max(_LEAST_COMMAND, _REPORT * scale)))
        if len(self._reports) > most:
            lines.append(f"[… {count(len(self._reports) - most, 'earlier report')}]")
        return lines

    def reading_lines(self, changed: list[str], scale: float) -> list[str]:
        read = [path for item in self._items for path in item.step.files_read if path not in changed]
        most = int(_LEAST_FILES + scale / _SCALE_PER_FILE)
        return [f"Files it read, latest first: {listed(read, most)}"] if read else []

    def tool_lines(self, scale: float, changed_at: float) -> list[str]:
        """Return lines that give the last run of each build, test and script, and how it came out.

        `changed_at` is when a file of the worktree last changed; a pass from before then is marked as maybe outdated.
        """
        tools = _first(self._last_runs(changed_at), int(_LEAST_TOOLS + scale / _SCALE_PER_TOOL))
        return section("The last run of each build, test and script, latest first:", tools)

    def step_lines(self, scale: float) -> list[str]:
        told: list[str] = []  # newest first
        left_out = 0
        for age, item in enumerate(self._items):
            text = _worded(item, age, scale)
            if not text:
                if not item.step.only_looks:
                    left_out += 1
                continue
            if left_out:
                told.append(f"[… {count(left_out, 'step')}]")
                left_out = 0
            if told[-1:] != [text]:
                told.append(text)
        if left_out + self._older:
            told.append(f"[… {count(left_out + self._older, 'earlier step')}]")
        has_work = any(item.step.action != "the user said" for item in self._items)
        heading = (
            "What happened, oldest first, without older reads and searches. Lines with | are what a step printed or "
            "wrote, less repeated lines. What it saw in files is left out, so read them yourself:"
        )
        return section(heading, "\n".join(reversed(told))) if has_work else []


def _worded(item: _Item, age: int, scale: float) -> str:
    """Return the text for one tool call or message, or "" if it is too old to show.

    A larger `scale` gives more detail. `age` is the number of later items, and a greater one gives less.
    """
    step = item.step
    if not item.is_current:
        scale *= _SHARE_OF_EARLIER
    for_result = scale / (1 + age / _HALF_LIFE_OF_RESULTS)
    for_step = scale / (1 + age / _HALF_LIFE_OF_STEPS)
    if not step.state or step.action == "reported":
        return _worded_message(step, age, for_step, item.is_current)
    is_plain_read = step.only_looks and step.files_read and step.state == RAN
    if is_plain_read and age > _RECENT_READS and for_step < _LEAST_WORDS:
        return ""
    room = for_step if step.only_looks else for_step * _COMMAND
    if room < _LEAST and age:
        return ""
    if step.only_looks:
        room_for_result = _NAMES * for_result
    elif step.action == "edited":
        room_for_result = _WRITTEN * for_result
        if room_for_result < _LEAST_COMMAND and step.state == RAN:  # one stray line says nothing
            room_for_result = 0
    else:
        is_bad = step.state == FAILED or item.result.has_trouble
        room_for_result = (_ERROR if is_bad else _RESULT) * for_result + _NAMES * for_step
    command = start_of(" ".join(step.text.split()), max(_LEAST_COMMAND, room))
    label = "looked with" if step.only_looks and step.label == "ran" else step.label
    result = item.result.within(room_for_result) if room_for_result else []
    return "\n  | ".join([f"{label}: {command}", *result])


def _worded_message(step: Step, age: int, for_step: float, is_current: bool) -> str:
    if step.action.endswith(" said") and is_current:
        return f"{step.action}: {clip(step.text, _LEAST_WORDS)}"
    is_long_form = step.action in ("concluded", "reported")
    room = for_step * (_FINAL_WORDS if is_long_form else _WORDS)
    if age and room < (_LEAST_WORDS if is_long_form or not is_current else _LEAST):
        return ""
    words = "\n  ".join(ends_of(step.text, max(_LEAST_WORDS, room)).splitlines())
    return f"{_VERBS.get(step.action, step.action)}: {words}"


def _first(lines: list[str], most: int) -> str:
    more = [f"[… {len(lines) - most} more]"] if len(lines) > most else []
    return "\n".join([*lines[:most], *more])
