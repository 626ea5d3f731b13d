"""How many tests ran and failed, by the runner's own account. A passing run comes here, so no pattern is used."""

from __future__ import annotations

import os

from .. import startup
from ..shell import Unparsable
from .commands import read_command
from .lines import ERROR, plural, trouble, visible_lines
from .parsers.table import RUNNERS
from .rulebook import Rulebook

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .commands import Reading, Source
    from .findings import Finding
    from .lines import Run


_PASSED = ("passed", "passing", "pass", "xpassed")
_FAILED = ("failed", "failing", "fail", "failure", "failures", "error", "errors", "cancelled")
_NOT_RUN = ("skipped", "pending")
_PUNCTUATION = str.maketrans(",;|()=:", " " * 7)


class Counts:
    """Go counts no tests, so there these are packages."""

    __slots__ = ("passed", "failed", "unit")

    def __init__(self) -> None:
        self.passed = self.failed = 0
        self.unit = ""

    def __str__(self) -> str:
        amounts = ((self.failed, "failed"), (self.passed, "passed"))
        return ", ".join(f"{plural(n, self.unit) if self.unit else n} {word}" for n, word in amounts if n)


def read_counts(runners: list[str], lines: list[str]) -> Counts:
    counts = Counts()
    for runner in dict.fromkeys(runners):
        for line in lines:
            passed, failed = _COUNTERS[runner](line.strip())
            counts.passed += passed
            counts.failed += failed
    counts.passed = max(counts.passed, 0)
    counts.unit = "package" if "go-test" in runners else ""
    return counts


def _sum(line: str, labels: tuple[str, ...], label_first: bool = False) -> int:
    words = line.translate(_PUNCTUATION).split()
    pairs = zip(words[1:], words) if label_first else zip(words, words[1:])
    return sum(int(number) for number, label in pairs if label in labels and number.isdecimal() and len(number) < 10)


def _labelled(line: str, is_counts: bool) -> tuple[int, int]:
    return (_sum(line, _PASSED), _sum(line, _FAILED)) if is_counts else (0, 0)


def _pytest(line: str) -> tuple[int, int]:
    return _labelled(line, " in " in line and startup.load("filters.parsers.pytest").is_counts(line.strip("= ")))


def _unittest(line: str) -> tuple[int, int]:
    """One line has the total, and a later one all that did not pass."""
    if line.startswith("Ran "):
        return _sum(line, ("test", "tests")), 0
    if not line.startswith(("OK (", "FAILED (")):
        return 0, 0
    line = line.replace("expected failures", "skipped").replace("unexpected successes", "failures")
    failed = _sum(line, _FAILED, label_first=True)
    return -failed - _sum(line, _NOT_RUN, label_first=True), failed


def _mocha(line: str) -> tuple[int, int]:
    return _labelled(line, line.partition(" ")[2].partition(" (")[0] in ("passing", "failing"))


def _node(line: str) -> tuple[int, int]:
    is_counts = line.startswith(("# ", "ℹ ")) and line[2:].startswith(("tests ", "pass ", "fail ", "cancelled "))
    return (_sum(line, _PASSED, True), _sum(line, _FAILED, True)) if is_counts else (0, 0)


def _rspec(line: str) -> tuple[int, int]:
    if not line.partition(" ")[2].startswith(("example, ", "examples, ")):
        return 0, 0
    failed = _sum(line, _FAILED)
    return _sum(line, ("example", "examples")) - failed - _sum(line, _NOT_RUN), failed


def _go(line: str) -> tuple[int, int]:
    words = line.split()
    return (words[0] == "ok" and not line.endswith("to run]"), words[0] == "FAIL") if len(words) > 2 else (0, 0)


_COUNTERS = {
    "pytest": _pytest,
    "unittest": _unittest,
    "jest": lambda line: _labelled(line, line.startswith("Tests: ")),
    "vitest": lambda line: _labelled(line, line.startswith("Tests  ")),
    "mocha": _mocha,
    "node-test": _node,
    "cargo-test": lambda line: _labelled(line, line.startswith("test result: ")),
    "go-test": _go,
    "rspec": _rspec,
}


# What a test run or a build came to.

MOST_FINDINGS = 500
_SUMMARY_LINES = 8  # beside the counts of tests, these may tell of a suite that did not load or a missed threshold
_ENDING = 40_000  # characters, which is more than a filtered report has
# These change how a run is reported or when it stops, not which tests it is about.
_MANNER = frozenset("-q -qq -v -vv -vvv -x -s -ra -rA -rf --quiet --silent --verbose --exitfirst".split())
_MANNER_STARTS = ("--tb=", "--color", "--no-color", "--no-header", "--maxfail=", "--durations=", "--nocapture")
_CUT_SHORT = ("\npanic: ", "[build failed]", "[setup failed]", "KeyboardInterrupt", "Interrupted: ", "\nBail out!")


class Verdict:
    def __init__(self) -> None:
        self.command = ""  # without launchers, pipes and flags of manner: equal for a re-run
        self.folder = ""  # where its own `cd` led
        self.verdict = "unknown"  # or "passed" or "failed"; a pipe can hide the exit code
        self.summary = ""  # such as "1 failed, 40 passed"
        self.ran = 0  # tests
        self.is_whole = False  # tests ran to their end, and `findings` names every one that failed
        self.findings: list[Finding] = []


def _checking(reading: Reading) -> list[Source]:
    known = [source for source in reading.sources if source.rule and source.rule.keys.get("check")]
    return known or [source for source in reading.sources if not source.is_answer and not _reads_log(source)]


def _reads_log(source: Source) -> bool:
    """A report in a log, such as CI's, is of a run at another time and place."""
    return source.parser == "log" or any(word in ("log", "logs", "--log", "--log-failed") for word in source.words)


def plain_command(reading: Reading) -> str:
    return " && ".join(map(_plain, _checking(reading)))


def _plain(source: Source) -> str:
    words = [word for word in source.words if word not in _MANNER and not word.startswith(_MANNER_STARTS)]
    return " ".join([*source.variables, *words]).removesuffix(" --")


def command_of(line: str, user_rules: str) -> str:
    """The `command` that a check made by this command line has."""
    try:
        return plain_command(read_command(line, Rulebook(user_rules)))
    except Unparsable:
        return ""


def read(reading: Reading, run: Run, text: str, short: str, exit_code: int | None) -> Verdict | None:
    """None where the program was only asked for something, such as its version, or the report is an old one."""
    sources = _checking(reading)
    if all(source.is_content and not source.is_piped for source in sources):
        return None
    runners = run.runners or [source.parser for source in sources if source.parser in RUNNERS]
    tally = read_counts(runners, visible_lines(short[-_ENDING:]) if runners else [])
    check = Verdict()
    check.command, check.folder = plain_command(reading), os.path.join("", *reading.folders)
    check.ran, check.findings = tally.passed + tally.failed, run.findings[:MOST_FINDINGS]
    tests = sum(finding.is_test for finding in check.findings)
    if run.passed and not tally.failed:
        check.verdict, check.findings, tests = "passed", [], 0  # such as a test that is expected to fail
    elif tally.failed or check.findings or (exit_code and reading.owns_exit_code):
        check.verdict = "failed"
    elif check.ran and not exit_code and _ends_well(text, sources, runners):
        check.verdict = "passed"
    if check.ran and check.verdict != "unknown":
        was_stopped = check.verdict == "failed" and any(sign in text for sign in _CUT_SHORT)
        may_lack_names = bool(tally.unit and tally.failed) and any(source.is_piped for source in sources)
        check.is_whole = tests >= tally.failed and not (was_stopped or may_lack_names)
    check.summary = _summary(check, tally, exit_code if reading.owns_exit_code else None)
    return check


def _ends_well(text: str, sources: list[Source], runners: list[str]) -> bool:
    """With no exit code to go by. Only pytest has its whole verdict on one line, which is enough by itself."""
    has_end = runners == ["pytest"] or all(source.keeps_end for source in sources)
    return has_end and ERROR not in map(trouble, visible_lines(text[-2000:])[-_SUMMARY_LINES:])


def _summary(check: Verdict, tally: Counts, exit_code: int | None) -> str:
    if check.verdict != "failed" or tally.failed:
        return str(tally)
    noun = "failure" if any(finding.is_test for finding in check.findings) else "error"
    cause = plural(len(check.findings), noun) if check.findings else f"exit code {exit_code}"
    return ", ".join(filter(None, [cause, str(tally)]))
