"""Finds and stores "pitfalls": a command that could not run, with what then made it work.

An example is `npm test` failing with "jest: not found", and working after `npm install`. Such an error is called a
refusal here. If a file was edited in between, no workaround is stored.
"""

from __future__ import annotations

from copy import copy

from .. import shell, startup
from ..records import FAILED, RAN, seconds_at
from ..startup import lazy
from ..text import clip
from . import capture, lessons, safeguards, signs, symptoms, table
from .lessons import Lesson

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ..records import Entry
    from ..store.database import Database
    from ..work.steps import Steps
    from ..work.turn import Turn
    from .record import Memory
    from .symptoms import Symptom

_STEPS_FOLLOWED = 8  # how many commands after a failure are searched for a retry
_LONGEST_QUOTED = 140
# A command is a retry if the words that it has in common with the failed command make up both these shares.
_MOST_OF_SHORTER = 0.8  # of the shorter command's words
_MUCH_OF_REFUSED = 0.4  # of the failed command's words
_LONGEST_ERROR = 180
_WORDS_THAT_NAME = 4  # the program and its subcommands are among a command's first words
_QUOTED_WORD = lazy(r"""(?:['"`]|: (?=-))([\w:.-]+)""")
_WORD = lazy(r"[\w:@-]+")
_FOLDERS = lazy(r"(?<!\S)[/~]\S*/")
_SETS_UP = lazy(r"\b(?:install|ci|build|generate|sync|tidy|download|fetch|up)\b")
_ONLY_ASKS = lazy(r"(?:^| )(?:--help|-h|help|--version|which|type|command -v)(?: |$)")
_CHANGE_OF_FOLDER = lazy(r"cd [^\s;&|]+")
_OUTSIDE_SANDBOX = "It ran outside the sandbox, which takes the user's approval: ask for that."


class _CommandRun:
    """One run of a shell command line, with whether it worked and any error such as "command not found"."""

    def __init__(self, turn: Turn, entry: Entry) -> None:
        self.turn = turn
        self.entry = entry
        self.at = seconds_at(entry.at) or turn.ended
        self.commands = symptoms.commands_in(entry.text)
        self.refusal = symptoms.refusal(entry.text, entry.result, entry.state == FAILED)
        self.has_worked = entry.state == RAN and not self.refusal

    @property
    def names_failures(self) -> bool:
        """Return True if the output names failing tests or errors."""
        return bool(symptoms.failures(self.entry.text, self.entry.result, self.entry.state == FAILED))


class _Way:
    """A workaround for the failed command `refused`: a changed command, a setup step first, or leaving the sandbox.

    `worked` is the changed command or the setup step, or "" for leaving the sandbox.
    """

    def __init__(self, refused: str, runs: list[_CommandRun], worked: str = "", *, is_setup: bool = False) -> None:
        self.refused = refused
        self.runs = runs  # the runs that show the workaround; the last got past the error
        self.worked = worked
        self.is_setup = is_setup

    def sentence(self, worked: str) -> str:
        if not self.worked:
            return _OUTSIDE_SANDBOX
        if self.is_setup:
            return f"It {self.outcome} after `{worked}`."
        return f"Then `{worked}` {self.outcome}."

    @property
    def outcome(self) -> str:
        last = self.runs[-1]
        return "worked" if last.has_worked and not last.names_failures else "got past that error"


def record(db: Database, turns: list[Turn], get_steps: Callable[[], Steps]) -> list[Memory]:
    """Store each command that could not run in `turns` with what worked instead, and return those memories.

    Commands that succeeded are recorded too, so that outdated warnings can be dropped. `get_steps` returns the filter
    that removes private text.
    """
    runs = _runs(turns)
    stored = []
    passes = {}
    for at, run in enumerate(runs):
        if run and run.refusal:
            way = _way_past(run, run.refusal.text, runs[at + 1 : at + 1 + _STEPS_FOLLOWED])
            stored.append(_store(db, run, run.refusal, way, get_steps))
        elif run and run.has_worked and not run.entry.left_sandbox and "||" not in run.entry.text:
            for command in run.commands:
                passes[startup.digest(command)] = run.at
                passes[_digest_in_sandbox(command, run.turn.agent)] = run.at
    if passes:
        lessons.note_passes(db, turns[0].session, passes)
    return [memory for memory in stored if memory]


def _digest_in_sandbox(command: str, agent: str) -> str:
    """Return a hash of a command and its client, since what one client's sandbox forbids may work in another."""
    return startup.digest(f"{agent} {command}")


def _runs(turns: list[Turn]) -> list[_CommandRun | None]:
    """Return the shell commands in `turns` that ran to their end, oldest first, with None for each file edit."""
    found: list[_CommandRun | None] = []
    for turn in turns:
        for entry in turn.steps:
            if entry.action == "edited" and entry.state == RAN:
                found.append(None)
            elif entry.action == "ran" and entry.state in (RAN, FAILED):
                found.append(_CommandRun(turn, entry))
    return found


def _suspects(commands: list[str], error: str) -> list[str]:
    """Return the `commands` that contain the first word quoted in the message `error`, or else all of them."""
    quoted = set(_QUOTED_WORD.findall(error)[:1])
    return [command for command in commands if quoted.intersection(command.split())] or commands


def _way_past(run: _CommandRun, error: str, following: list[_CommandRun | None]) -> _Way | None:
    """Return the workaround for the failed `run` that the `following` commands show, or None if that is unclear.

    A None in `following` stands for a file edit, which ends the search.
    """
    suspects = _suspects(run.commands, error)
    between: list[_CommandRun] = []
    for later in following:
        if not later:
            return None
        pairs = [(ours, theirs) for ours in suspects for theirs in later.commands if _is_retry(ours, theirs, error)]
        if pairs and not later.refusal and _has_got_past(later, pairs):
            return _way(run, later, pairs, between)
        if any(map(safeguards.is_dangerous, later.commands)) or shell.may_write(later.entry.text, ""):
            return None  # that may be what cured it
        if later.has_worked and not symptoms.only_looks(later.entry.text):
            between.append(later)
    return None


def _has_got_past(later: _CommandRun, pairs: list[tuple[str, str]]) -> bool:
    """Return True if the retry `later` got past the first error. `pairs` are (failed command, its retry).

    A changed command that failed for an unknown reason does not count, as it may be another wrong guess.
    """
    is_unchanged = any(ours == theirs for ours, theirs in pairs)
    return later.has_worked or is_unchanged or later.entry.left_sandbox or later.names_failures


def _words(command: str) -> set[str]:
    return set(_WORD.findall(_FOLDERS.sub("", command)))


def _is_retry(refused: str, later: str, error: str) -> bool:
    """Return True if the command `later` is another try at the command `refused`, which failed with `error`."""
    if _is_respelled(refused.split(), later.split(), error):
        return True
    # `gh pr list` is no way to run `gh issue list`.
    dropped = _plain_words(refused) - _plain_words(later) - _words(error)
    if dropped and _plain_words(later) - _plain_words(refused):
        return False
    ours = _words(refused)
    theirs = _words(later)
    if not ours or not theirs or _ONLY_ASKS.search(later):
        return False
    shorter = min(len(ours), len(theirs))
    needed = max(min(2, len(ours)), _MOST_OF_SHORTER * shorter, _MUCH_OF_REFUSED * len(ours))
    return len(ours & theirs) >= needed


def _plain_words(command: str) -> set[str]:
    """Return the words that name a command's program and subcommands."""
    words = [word for word in command.split() if "=" not in word and word != "env"][:_WORDS_THAT_NAME]
    return {word for word in words if word.replace("-", "").isalpha() and not word.startswith("-")}


def _is_respelled(refused: list[str], later: list[str], error: str) -> bool:
    """Return True if two commands differ only in the program that `error` names, as `python x` and `python3 x` do."""
    is_same_but_first = len(refused) > 1 and refused[1:] == later[1:]
    return is_same_but_first and refused[0] in error and not symptoms.only_looks(" ".join(later))


def _way(run: _CommandRun, later: _CommandRun, pairs: list[tuple[str, str]], between: list[_CommandRun]) -> _Way | None:
    """Return what changed between the failed `run` and its successful retry `later`, as a workaround.

    `pairs` are (failed command, its retry), and `between` are the commands that ran in between. Return None if the
    change is unclear, or if it bypasses a safeguard, which must not be passed on as advice.
    """
    if later.entry.left_sandbox and not run.entry.left_sandbox:
        refused, again = pairs[-1]
        return None if safeguards.gets_round(again, refused) else _Way(refused, [later])
    added = [command for command in later.commands if command not in run.commands]
    if any(map(safeguards.is_dangerous, added)):
        return None
    for refused, again in pairs:
        if refused not in later.commands and again in added:
            return None if safeguards.gets_round(again, refused) else _Way(refused, [later], again)
    earlier = [command for each in between for command in each.commands]
    setups = [command for command in dict.fromkeys(earlier + added) if _SETS_UP.search(command)]
    moved = _CHANGE_OF_FOLDER.match(later.entry.text)
    if not setups and moved and not run.entry.text.startswith(moved[0]):
        setups = [moved[0]]
    if len(setups) != 1 or safeguards.gets_round(setups[0]):
        return None
    shown_by = [each for each in between if setups[0] in each.commands]
    return _Way(pairs[0][0], [*shown_by, later], setups[0], is_setup=True)


def _store(
    db: Database, run: _CommandRun, refusal: Symptom, way: _Way | None, get_steps: Callable[[], Steps]
) -> Memory | None:
    """Record that `run` failed with the error `refusal`, and return the memory of the workaround `way`, or None.

    Where sessions found different workarounds, the memory keeps the one that worked in the most sessions.
    """
    turn = run.turn
    lesson = Lesson(refusal.signature, turn.agent, turn.session, run.at)
    if way and not way.worked:
        lesson.command = _digest_in_sandbox(way.refused, turn.agent)
    else:
        lesson.command = startup.digest(way.refused if way else run.entry.text)
    memory = capture.memory_of(turn, "pitfall", "")
    if way:
        _describe(memory, run, refusal, way, get_steps())
    memory.files = []
    memory.created_at = run.at
    memory.source = startup.digest(f"pitfall {refusal.signature}")
    if table.was_forgotten(db, memory):
        return None
    stored = None
    if way and memory.text:
        lesson.way = startup.digest(way.worked) if way.worked else lessons.OUTSIDE_SANDBOX
        lesson.needs_setup = way.is_setup
        known = table.from_source(db, memory.source)
        stored = known if known and not _is_best(db, lesson) else table.add(db, memory)
        lesson.memory = stored.id if stored else ""
    lessons.save(db, lesson)
    return stored


def _is_best(db: Database, lesson: Lesson) -> bool:
    """Return True if the workaround in `lesson` has worked in the most sessions for its error; the latest wins ties."""
    others = [each for each in lessons.of(db, lesson.signature) if each.way and each.session != lesson.session]
    known = [lesson, *others]
    ways = [each.way for each in known]
    return max(known, key=lambda each: (ways.count(each.way), each.at)) is lesson


def _shortened(error: str) -> str:
    """Shorten a long error line to the part around its key phrase, such as "permission denied"."""
    start = error.lower().find(signs.refusal_in(error)) - _LONGEST_ERROR // 2
    return clip(f"…{error[start:]}" if start > 0 else error, _LONGEST_ERROR)


def _describe(memory: Memory, run: _CommandRun, refusal: Symptom, way: _Way, steps: Steps) -> None:
    """Write into `memory.text` which command failed, its error, and what worked instead.

    The text stays empty if any of that is private.
    """
    error = steps.clean(refusal.text, run.at)
    shown = steps.shown(run.entry)
    if shown and run.entry.state == FAILED and run.entry.text.startswith(f"{way.refused} && "):
        alone = copy(run.entry)  # nothing after it has run
        alone.text = way.refused
        shown = steps.shown(alone)
    if not shown or not (refusal.is_shells or error in shown.result):
        return
    if not all(steps.shown(each.entry, with_result=False) for each in way.runs):
        return
    error = _shortened(error)
    refused = clip(steps.clean(way.refused, run.at), _LONGEST_QUOTED)
    worked = clip(steps.clean(way.worked, run.at), _LONGEST_QUOTED)
    if refused == worked:  # they differ only beyond the cut
        dropped = [word for word in way.refused.split() if word not in way.worked.split()]
        if not dropped or not set(way.worked.split()) <= set(way.refused.split()):
            return
        without = clip(steps.clean(" ".join(dropped), run.at), _LONGEST_QUOTED)
        memory.text = f'`{refused}` failed with "{error}". It {way.outcome} without `{without}`.'
        return
    memory.text = f'`{refused}` failed with "{error}". {way.sentence(worked)}'
    if worked and not way.is_setup:
        memory.refused = refused
        memory.worked = worked
