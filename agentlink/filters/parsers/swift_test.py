"""Shortens the output of XCTest and Swift Testing to the failures and totals, dropping the tests that passed."""

from __future__ import annotations

from ...startup import lazy
from ..caps import omitted
from ..lines import Pinned, Run, plural
from .failures import Failure, assemble

MOST_UNFINISHED = 5  # Swift Testing starts all its tests at once, so a crash leaves hundreds
# Swift Testing's mark depends on the platform and the terminal, so only the words are relied on.
_MARK = r"(?:[^\w\s]{1,2} +)?"
_XCTEST = lazy(
    r"Test [Cc]ase '(?P<name>.+)' (?P<event>started|passed|failed|skipped)(?:\.$| at \d| on '| \([\d.]+ seconds\))"
)
_TESTING = lazy(
    _MARK + r"Test (?!run |case )(?P<name>.+?)(?: with \d+ test cases?)? "
    r"(?P<event>started(?=\.$)|passed(?= after [\d.]+ seconds\.$)|failed(?= after [\d.]+ seconds)"
    r"|recorded an issue|passed after [\d.]+ seconds with \d+ (?:known issue|warning))"
)
_XCTEST_ISSUE = lazy(r"\S.*:\d+: error: (?P<name>-\[[^\]]+\]|[\w.]+) : ")
_ISSUE_DETAIL = lazy(r"[↳\U00100135±]|\s+\S")
_PROGRESS = lazy(
    r"Test [Ss]uite '.*' (?:started|passed) (?:at|on) |\[\d+/\d+\] Testing \S+$|" + _MARK + r"(?:Test run started\.$"
    r"|Suite .* (?:started|passed after [\d.]+ seconds)\.$|Test case passing \d+ arg.* started\.$|Passing \d+ arg"
    r"|Testing Library Version: |Target Platform: )"
)
_EXECUTED = lazy(r"\s*Executed \d+ tests?, with ")
_WHOLE_RUN = lazy(r"Test Suite '(?:All|Selected) tests' (?:passed|failed) ")
_TOTAL = lazy(_MARK + r"Test run with \d+ tests? |\*\* [A-Z ]+ \*\*$")


class _Report:
    """Reads a Swift test run's output line by line, and collects its failures and the other lines worth keeping."""

    def __init__(self) -> None:
        self.parts: list[str | Failure] = []
        self.passed = 0
        self.unfinished: dict[str, str] = {}  # by test, the line that started it
        self._issues: dict[str, list[str]] = {}  # by failing test
        self._current_issue: list[str] | None = None
        self._serial_test = ""  # XCTest runs one test at a time, so what is printed meanwhile is that test's
        self._printed: list[str] = []
        self._failures_at = 0

    def add(self, line: str) -> None:
        if event := _XCTEST.match(line):
            self._add_xctest_event(event["name"], event["event"], line)
        elif event := _TESTING.match(line):
            self._add_event(event["name"], event["event"], line, line[event.end() :].strip())
        elif self._serial_test:
            self._printed.append(line)
        elif issue := _XCTEST_ISSUE.match(line):
            self._issues_of(issue["name"]).append(line)
        elif self._current_issue is not None and _ISSUE_DETAIL.match(line):
            self._current_issue.append(line)
        else:
            self._current_issue = None
            if _TOTAL.match(line) or _EXECUTED.match(line):
                self.parts.append(Pinned(line.strip()))
            elif not _PROGRESS.match(line):
                self.parts.append(line)

    def finished(self) -> list[str | Failure]:
        """Return the lines to keep, with all the failures inserted at the position of the first failure."""
        self._release_printed()
        failures = [Failure(f"FAILED {name}", detail) for name, detail in self._issues.items()]
        return [*self.parts[: self._failures_at], *failures, *self.parts[self._failures_at :]]

    def _add_xctest_event(self, name: str, event: str, line: str) -> None:
        printed = self._printed if name == self._serial_test else []
        if name != self._serial_test:
            self._release_printed()
        self._printed = []
        self._serial_test = name if event == "started" else ""
        if printed and event != "failed":
            self.parts += [*printed, line]
            self.unfinished.pop(name, None)
            return
        self._add_event(name, event, line, "")
        if printed:
            self._issues_of(name).extend(text.replace(f"{name} : ", "") for text in printed)

    def _release_printed(self) -> None:
        """Keep the "started" line and the output of the running XCTest test, because it never reported a result."""
        if self._serial_test:
            self.parts += [Pinned(self.unfinished.pop(self._serial_test, "")), *self._printed]

    def _add_event(self, name: str, event: str, line: str, issue: str) -> None:
        self._current_issue = None
        if event == "started":
            self.unfinished[name] = line
            return
        self.unfinished.pop(name, None)
        if event == "passed":
            self.passed += 1
            return
        if event.startswith(("skipped", "passed ")):  # it passed with known issues
            self.parts.append(line)
            return
        detail = self._issues_of(name)
        if event != "failed":
            detail.append(issue.removeprefix("at "))
            self._current_issue = detail

    def _issues_of(self, name: str) -> list[str]:
        if not self._issues:
            self._failures_at = len(self.parts)
        return self._issues.setdefault(name, [])


def parse(lines: list[str], run: Run) -> list[str]:
    report = _Report()
    for line in _without_subtotals(lines):
        report.add(line)
    kept = assemble(report.finished(), run)
    if report.passed:
        totals = (at for at, line in enumerate(kept) if _TOTAL.match(line) or _EXECUTED.match(line))
        kept.insert(next(totals, len(kept)), Pinned(omitted(report.passed, "passing test")))
    unfinished = list(report.unfinished.values())
    if unfinished:
        kept.append(Pinned(f"[no outcome is shown for {plural(len(unfinished), 'test')}; the last to start:]"))
        kept += unfinished[-MOST_UNFINISHED:]
    return kept


def _without_subtotals(lines: list[str]) -> list[str]:
    """Return `lines` without each suite's `Executed N tests` line, if the totals of the whole run are present."""
    totals = {at + 1 for at, line in enumerate(lines) if _WHOLE_RUN.match(line)}
    if not totals:
        return lines
    return [line for at, line in enumerate(lines) if at in totals or not _EXECUTED.match(line)]
