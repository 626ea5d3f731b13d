"""The filter's entry point: choose how to treat an output, and keep the result only if it pays."""

from __future__ import annotations

from .. import startup
from ..shell import Unparsable
from . import caps, pipeline, verdict
from .commands import CommandLine, Source, read_command
from .lines import Run, clip, lazy, size, visible_lines
from .parsers.table import RUNNERS, apply_parser
from .rulebook import Rulebook

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


# Claude Code shows about this many characters of a failing and of a passing command.
FAILING_LIMIT, PASSING_LIMIT = 10_000, 30_000
FAILING_BUDGET, PASSING_BUDGET = 9_000, 25_000  # what a result may take of that
LONGEST_LINE = 2_000  # characters that any pattern is shown
LEAST_SAVING = 0.1  # of the input: for less, the exact text is worth more than the tokens
# For counting tokens: letters become "a", digits "0", white space " " and all else ".".
_CLASSES = b"".join(
    b"a" if byte.isalpha() else b"0" if byte.isdigit() else b" " if byte.isspace() else b"."
    for byte in (bytes([code]) for code in range(256))
)
# parser: (the first line of a run, its last line)
_RUN_BOUNDS = {
    "pytest": (
        lazy(r"=+ test session starts =+$|[.sxXFE]+ +\[ *\d+%\]$"),
        lazy(r"(?:=+ )?\d+ (?:passed|failed|error|skipped).* in [\d.]+s\b"),
    ),
    "unittest": (lazy(r"\w+ \([\w.]+\) \.\.\. |={70}$"), lazy(r"Ran \d+ tests? in ")),
    "jest": (lazy(r" ?(?:PASS|FAIL) +\S"), lazy(r"Tests: +\d")),
    "vitest": (lazy(r" RUN +v\d"), lazy(r" +Tests +\d")),
    "cargo-test": (lazy(r"running [1-9]\d* tests?$"), lazy(r"test result: (?!ok\. 0 passed)")),
}


class Shortened:
    """The filter's result. `text` has no footer, and where `cut` is False it is the input, unchanged."""

    __slots__ = ("text", "cut", "name", "is_check", "steps", "problems", "check")

    def __init__(self, text: str, cut: bool, name: str, is_check: bool, steps: list[str], problems: list[str]) -> None:
        self.text, self.cut, self.name = text, cut, name
        self.is_check, self.steps, self.problems = is_check, steps, problems
        self.check: verdict.Verdict | None = None


def shorten(
    command: str,
    text: str,
    exit_code: int | None,
    user_rules: str | None = None,
    footer_size: int = 45,
    was_seen: Callable[[str, str], bool] | None = None,
) -> Shortened:
    """Cut a command's output to what its reader needs. An `exit_code` of None means unknown or still running.

    `was_seen` tells, for a check's plain command and a finding's digest, whether the reader has those details.
    """
    rulebook = Rulebook(user_rules)
    try:
        command_line = read_command(command, rulebook)
    except Unparsable:
        return Shortened(
            text, False, "unparsed", False, ["unchanged: the command is not understood"], rulebook.problems
        )
    sources = command_line.sources
    rules = [source.rule for source in sources if source.rule]
    run = Run(
        sources[0].words if len(sources) == 1 else [],
        passed=exit_code == 0 and command_line.owns_exit_code,
        budget=PASSING_BUDGET if exit_code == 0 else FAILING_BUDGET,
    )
    if was_seen:
        run.was_seen = lambda digest: was_seen(verdict.plain_command(command_line), digest)
    run.steps += [f'rule "{rule.name}" from {rule.source}' for rule in rules] or ["no rule for this command"]
    short = _shortened(command_line, text, run) if len(text) > 2 * footer_size else text
    cut = _pays(text, short, footer_size)
    if not cut and short is not text:
        run.steps.append("unchanged: the saving would not pay for the footer")
    is_check = bool(run.runners) or any(rule.keys.get("check") for rule in rules)
    name = " + ".join(dict.fromkeys([rule.name for rule in rules] or run.runners)) or "generic"
    result = Shortened(short if cut else text, cut, name, is_check, run.steps, rulebook.problems)
    result.check = verdict.read(command_line, run, text, short, exit_code) if is_check else None
    return result


def _shortened(command_line: CommandLine, text: str, run: Run) -> str:
    sources = command_line.sources
    if len(sources) == 1 and _reads_long_log(sources[0], text):
        return _filter(text, run, lambda lines: apply_parser("auto", lines, run))
    is_chain = len(sources) > 1 or command_line.has_labels
    has_content = any(source.is_answer if is_chain else source.is_content for source in sources)
    if sources and not has_content and not _is_json(text):
        if sources[0].parser == "diff":
            text = text.replace("\r\n", "^M\n")  # a change of line ends has to stay visible
        return _filter(text, run, lambda lines: _apply_rules(command_line, lines, run))
    runners = [source.parser for source in sources if source.parser in RUNNERS and not source.is_content]
    if len(runners) == 1 and (parts := _split_run(runners[0], text)):
        before, report, after = parts
        run.steps.append("only the test run is filtered: the rest is content that was asked for")
        return f"{before}{_filter(report, run, lambda lines: apply_parser(runners[0], lines, run))}{after}"
    run.steps.append("unchanged: this is content that was asked for")
    return text


def _reads_long_log(source: Source, text: str) -> bool:
    """Tell whether this prints a log file that is too long for the client to show. A shorter one is content."""
    if source.words[0] not in ("cat", "tail", "zcat") or len(text) <= PASSING_LIMIT:
        return False
    return any(word.endswith(".log") or ".log." in word or word.startswith("/var/log/") for word in source.words)


def _filter(text: str, run: Run, stages: Callable[[list[str]], list[str]]) -> str:
    lines = visible_lines(text)
    run.steps.append(f"1 escapes and redraws: removed {max(len(text) - run.size(lines), 0):,} characters")
    whole: dict[str, str] = {}
    if max(map(len, lines), default=0) > LONGEST_LINE:
        whole = {clip(line, LONGEST_LINE): line for line in lines if len(line) > LONGEST_LINE}
        lines = [clip(line, LONGEST_LINE) for line in lines]
    last = next((line for line in reversed(lines) if line.strip()), "")
    lines = stages(lines)
    if not any(map(str.strip, lines)):
        lines = [last]  # all of it was progress, so show how far that got
    if whole and size(restored := [whole.get(line, line) for line in lines]) <= run.budget:
        lines = restored
    if run.size(lines) > run.budget:
        if len(text) <= (PASSING_LIMIT if run.budget == PASSING_BUDGET else FAILING_LIMIT):
            run.steps.append("unchanged: a cap would hide what the client has room to show")
            return text
        for finding in run.findings:
            finding.details = finding.details.replace("shown", "")  # the cap may take any of them
        lines = run.record(f"cap of {run.budget:,} characters", lines, caps.cap_size(lines, run.budget))
    return "\n".join(lines).strip("\n") + "\n"


def _apply_rules(command_line: CommandLine, lines: list[str], run: Run) -> list[str]:
    rules = [source.rule for source in command_line.sources if source.rule]
    if len(command_line.sources) == len(rules) == 1 and not command_line.has_labels:
        return pipeline.apply_rule(rules[0], lines, run)
    # Nothing tells whose line is whose, so only the stages that name the lines they drop can run.
    if len(rules) == len(command_line.sources):
        for rule in rules:
            lines = pipeline.strip(rule, lines, run)
    parsers = {source.parser for source in command_line.sources}
    return apply_parser(parsers.pop() or "auto" if len(parsers) == 1 else "auto", lines, run)


def _is_json(text: str) -> bool:
    if text[:80].lstrip()[:1] + text[-80:].rstrip()[-1:] not in ("{}", "[]"):
        return False
    try:
        startup.loads(text)
    except ValueError:
        return False
    return True


def _pays(text: str, short: str, footer_size: int) -> bool:
    saving = len(text) - len(short)
    if saving < max(2 * footer_size, min(LEAST_SAVING * len(text), 2_000)):
        return False
    if saving > 40 * footer_size and len(short) < len(text) // 8:
        return True
    return _tokens(text) - _tokens(short) > 0.7 * footer_size  # an id makes the footer dear: 2 characters a token


def _tokens(text: str) -> int:
    """Count tokens roughly: runs of letters, of digits and of punctuation, and line ends."""
    classes = text.encode(errors="replace").translate(_CLASSES)
    starts = (b" a", b".a", b"0a", b" 0", b".0", b"a0", b" .", b"a.", b"0.")
    return sum(map(classes.count, starts)) + text.count("\n")


def _split_run(parser: str, text: str) -> tuple[str, str, str] | None:
    """Return the text before a test run, the run, and the text after it. Return None unless there is just one run."""
    first, last = _RUN_BOUNDS[parser]
    raw = text.split("\n")
    lines = ["".join(visible_lines(line[:400])[-1:]) for line in raw]
    ends = [number + 1 for number, line in enumerate(lines) if last.match(line)]
    start = next((number for number, line in enumerate(lines) if first.match(line)), len(lines))
    if len(ends) != 1 or start >= ends[0]:
        return None
    begin, end = (sum(map(len, raw[:count])) + count for count in (start, ends[0]))
    return text[:begin], text[begin:end], text[end:]
