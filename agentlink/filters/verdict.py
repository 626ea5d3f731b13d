"""Determines from its output and exit code whether a test run or a build passed.

This module uses no regexes, so that filtering a passing run does not pay for importing `re`.
"""

from __future__ import annotations

import os

from ..shell import Unparsable
from .commands import read_command, shows_earlier_run
from .lines import ERROR, plural, trouble, visible_lines
from .parsers import pytest
from .parsers.table import RUNNERS
from .rulebook import Rulebook

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .commands import CommandLine, Source
    from .findings import Finding
    from .lines import Run


_PASSED = ("passed", "passing", "pass", "xpassed")
_FAILED = ("failed", "failing", "fail", "failure", "failures", "error", "errors", "cancelled")
_NOT_RUN = ("skipped", "pending")
_PUNCTUATION = str.maketrans(",;|()=:", " " * 7)
MOST_FINDINGS = 500
_SUMMARY_LINES = 8  # beside the counts of tests, these may tell of a suite that did not load or a missed threshold
_ENDING = 40_000  # characters, which is more than a filtered report has
# These change how a run is reported or when it stops, not which tests it is about.
_REPORTING_FLAGS = frozenset("-q -qq -v -vv -vvv -x -s -ra -rA -rf --quiet --silent --verbose --exitfirst".split())
_REPORTING_PREFIXES = ("--tb=", "--color", "--no-color", "--no-header", "--maxfail=", "--durations=", "--nocapture")
_CUT_SHORT = ("\npanic: ", "[build failed]", "[setup failed]", "KeyboardInterrupt", "Interrupted: ", "\nBail out!")


class _Counts:
    """The numbers of passed and failed tests, read from the test runners' summary lines."""

    __slots__ = ("passed", "failed", "_by_unit")

    def __init__(self, runners: list[str], lines: list[str]) -> None:
        self._by_unit = {"": [0, 0], "package": [0, 0]}
        for runner in dict.fromkeys(runners):
            counts = [_COUNTERS[runner](line.strip()) for line in lines]
            unit = "package" if runner == "go-test" else ""
            total = self._by_unit[unit]
            total[0] += max(sum(passed for passed, _ in counts), 0)
            total[1] += sum(failed for _, failed in counts)
        self.passed, self.failed = map(sum, zip(*self._by_unit.values()))

    @property
    def has_failed_package(self) -> bool:
        return bool(self._by_unit["package"][1])

    def __str__(self) -> str:
        parts = []
        for unit, (passed, failed) in self._by_unit.items():
            for count, outcome in ((failed, "failed"), (passed, "passed")):
                if count:
                    amount = plural(count, unit) if unit else str(count)
                    parts.append(f"{amount} {outcome}")
        return ", ".join(parts)


def _sum(line: str, labels: tuple[str, ...], label_first: bool = False) -> int:
    """Return the sum of the numbers in `line` that are followed by one of `labels`, as in `3 failed`.

    With `label_first`, the label comes before the number, as in `failures=3`.
    """
    words = line.translate(_PUNCTUATION).split()
    pairs = zip(words[1:], words) if label_first else zip(words, words[1:])
    return sum(int(number) for number, label in pairs if label in labels and number.isdecimal() and len(number) < 10)


def _labelled(line: str, is_counts: bool) -> tuple[int, int]:
    """Return the (passed, failed) counts in a line such as `1 failed, 40 passed`, or (0, 0) unless `is_counts`."""
    return (_sum(line, _PASSED), _sum(line, _FAILED)) if is_counts else (0, 0)


def _pytest(line: str) -> tuple[int, int]:
    return _labelled(line, " in " in line and pytest.is_counts(line.strip("= ")))


def _unittest(line: str) -> tuple[int, int]:
    """Return what one line of unittest's summary adds to the (passed, failed) counts.

    `Ran N tests` counts all N as passed. The `OK (…)` or `FAILED (…)` line then subtracts the skipped and failed tests,
    so its first number may be negative.
    """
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
    if not is_counts:
        return 0, 0
    return _sum(line, _PASSED, label_first=True), _sum(line, _FAILED, label_first=True)


def _rspec(line: str) -> tuple[int, int]:
    if not line.partition(" ")[2].startswith(("example, ", "examples, ")):
        return 0, 0
    failed = _sum(line, _FAILED)
    return _sum(line, ("example", "examples")) - failed - _sum(line, _NOT_RUN), failed


def _go(line: str) -> tuple[int, int]:
    words = line.split()
    if len(words) > 2 and words[0] == "ok" and words[2].startswith("packages"):
        return _sum(line, ("packages",)), 0
    if len(words) <= 2:
        return 0, 0
    if words[0] == "ok" and not line.endswith("to run]"):
        return 1, 0
    return (0, 1) if words[0] == "FAIL" else (0, 0)


def _swift(line: str) -> tuple[int, int]:
    """Return (0, 0) as the (passed, failed) counts, because Swift's summary counts failed assertions, not tests."""
    return 0, 0


_COUNTERS = {
    "pytest": _pytest,
    "unittest": _unittest,
    "jest": lambda line: _labelled(line, line.startswith("Tests: ")),
    "vitest": lambda line: _labelled(line, line.startswith("Tests  ")),
    "bun-test": lambda line: _labelled(line, line.partition(" ")[2].startswith(("pass,", "fail,"))),
    "mocha": _mocha,
    "node-test": _node,
    "cargo-test": lambda line: _labelled(line, line.startswith("test result: ")),
    "go-test": _go,
    "rspec": _rspec,
    "swift-test": _swift,
}


class Verdict:
    """The outcome of one test run or build: whether it passed, a summary, and its failures."""

    def __init__(self) -> None:
        self.command = ""  # without launchers, pipes and reporting flags: equal for a re-run
        self.folder = ""  # where its own `cd` led
        self.outcome = "unknown"  # or "passed" or "failed"; a pipe can hide the exit code
        self.summary = ""  # such as "1 failed, 40 passed"
        self.ran = 0  # the number of tests that ran
        self.is_whole = False  # tests ran to their end, and `findings` names every one that failed
        self.findings: list[Finding] = []


def _checking(command_line: CommandLine) -> list[Source]:
    """Return the programs in a command line that are known to run tests, a build or a linter.

    If there are none, return the programs that might do so, such as scripts.
    """
    known = [source for source in command_line.sources if source.rule and source.rule.keys.get("check")]
    return known or [source for source in command_line.sources if not source.is_answer and not _reads_log(source)]


def _reads_log(source: Source) -> bool:
    """Return True if the program prints a log, such as `gh run view --log`, so its test reports are of past runs."""
    words = [word.rpartition("/")[2] for word in source.words] if source.words[0] == "gh" else source.words
    return source.parser == "log" or any(word in ("log", "logs", "--log", "--log-failed") for word in words)


def plain_command(command_line: CommandLine) -> str:
    """Return the test or build commands of a command line in normalised form, so that a rerun can be recognised.

    For example, `uv run pytest -q tests | tail` becomes `pytest tests`.
    """
    return " && ".join(map(_plain, _checking(command_line)))


def _plain(source: Source) -> str:
    words = [word for word in source.words if word not in _REPORTING_FLAGS and not word.startswith(_REPORTING_PREFIXES)]
    return " ".join([*source.variables, *words]).removesuffix(" --")


def command_of(line: str, user_rules: str) -> str:
    """Return the test or build commands in the shell command `line` in normalised form, or "" if it cannot be parsed.

    For example, `uv run pytest -q tests | tail` becomes `pytest tests`. `user_rules` is the folder of the user's filter
    rules.
    """
    try:
        return plain_command(read_command(line, Rulebook(user_rules)))
    except Unparsable:
        return ""


def read(command_line: CommandLine, run: Run, text: str, short: str, exit_code: int | None) -> Verdict | None:
    """Return the outcome and failures of a test run or build, or None if nothing ran, as with `pytest --version`.

    `text` is the original output, and `short` the shortened output.
    """
    sources = _checking(command_line)
    if all(source.is_content and not source.is_piped for source in sources):
        return None
    is_mixed_up = shows_earlier_run(command_line.sources)  # then only the exit code is surely this run's
    runners = run.runners or [source.parser for source in sources if source.parser in RUNNERS]
    if is_mixed_up:
        runners = []
    lines = visible_lines(short[-_ENDING:]) if runners else []
    counts = _Counts(runners, lines)
    verdict = Verdict()
    verdict.command = plain_command(command_line)
    verdict.folder = os.path.join("", *command_line.folders)
    verdict.ran = counts.passed + counts.failed
    verdict.findings = [] if is_mixed_up else run.findings[:MOST_FINDINGS]
    tests = sum(finding.is_test for finding in verdict.findings)
    # In `pytest && git push`, it may be the push that failed.
    has_failing_exit = exit_code and command_line.owns_exit_code and command_line.sources[-1] in sources
    if run.passed and not counts.failed:
        verdict.outcome = "passed"
        verdict.findings = []  # such as a test that is expected to fail
        tests = 0
    elif counts.failed or verdict.findings or has_failing_exit:
        verdict.outcome = "failed"
    elif verdict.ran and not exit_code and _ends_well(text, sources, runners) and _speaks_for_all(sources, lines):
        verdict.outcome = "passed"
    if verdict.ran and verdict.outcome != "unknown":
        was_stopped = verdict.outcome == "failed" and any(sign in text for sign in _CUT_SHORT)
        may_lack_names = counts.has_failed_package and any(source.is_piped for source in sources)
        verdict.is_whole = tests >= counts.failed and not (was_stopped or may_lack_names)
    own_exit_code = exit_code if command_line.owns_exit_code else None
    verdict.summary = _summary(verdict, counts, own_exit_code)
    return verdict


def _ends_well(text: str, sources: list[Source], runners: list[str]) -> bool:
    """Return True if no pipe cut off the end of the output `text`, and its last lines show no error.

    This is used to judge a test run whose exit code is unknown, as after `pytest | tail`.
    """
    has_end = runners == ["pytest"] or all(source.keeps_end for source in sources)
    return has_end and ERROR not in map(trouble, visible_lines(text[-2000:])[-_SUMMARY_LINES:])


def _speaks_for_all(sources: list[Source], lines: list[str]) -> bool:
    """Return True if passing tests prove that every command in `sources` succeeded.

    They do for `mypy && pytest`. They do not for `mypy; pytest`, where mypy may have failed.
    """
    *earlier, last = sources
    if all(source.owns_exit_code for source in earlier):  # the last ran only because these passed
        return not earlier or last.parser in (*RUNNERS, "auto")
    return all(source.parser in RUNNERS for source in sources) and ERROR not in map(trouble, lines)


def _summary(verdict: Verdict, counts: _Counts, exit_code: int | None) -> str:
    if verdict.outcome != "failed" or counts.failed:
        return str(counts)
    noun = "failure" if any(finding.is_test for finding in verdict.findings) else "error"
    cause = plural(len(verdict.findings), noun) if verdict.findings else f"exit code {exit_code}"
    return ", ".join(filter(None, [cause, str(counts)]))
