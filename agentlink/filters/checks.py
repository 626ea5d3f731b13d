"""What a test run or a build came to."""

from __future__ import annotations

import os

from . import counts
from .commands import read_command
from .lines import ERROR, plural, trouble
from .parsers.table import RUNNERS
from .rulebook import Rulebook
from .shell import Unparsable
from .terminal import visible_lines

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .commands import Reading, Source
    from .findings import Finding
    from .lines import Run

MOST_FINDINGS = 500
_SUMMARY_LINES = 8  # beside the counts of tests, these may tell of a suite that did not load or a missed threshold
_ENDING = 40_000  # characters, which is more than a filtered report has
# These change how a run is reported or when it stops, not which tests it is about.
_MANNER = frozenset("-q -qq -v -vv -vvv -x -s -ra -rA -rf --quiet --silent --verbose --exitfirst".split())
_MANNER_STARTS = ("--tb=", "--color", "--no-color", "--no-header", "--maxfail=", "--durations=", "--nocapture")
_CUT_SHORT = ("\npanic: ", "[build failed]", "[setup failed]", "KeyboardInterrupt", "Interrupted: ", "\nBail out!")


class Check:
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


def read(reading: Reading, run: Run, text: str, short: str, exit_code: int | None) -> Check | None:
    """None where the program was only asked for something, such as its version, or the report is an old one."""
    sources = _checking(reading)
    if all(source.is_content and not source.is_piped for source in sources):
        return None
    runners = run.runners or [source.parser for source in sources if source.parser in RUNNERS]
    tally = counts.read(runners, visible_lines(short[-_ENDING:]) if runners else [])
    check = Check()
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


def _summary(check: Check, tally: counts.Counts, exit_code: int | None) -> str:
    if check.verdict != "failed" or tally.failed:
        return str(tally)
    noun = "failure" if any(finding.is_test for finding in check.findings) else "error"
    cause = plural(len(check.findings), noun) if check.findings else f"exit code {exit_code}"
    return ", ".join(filter(None, [cause, str(tally)]))
