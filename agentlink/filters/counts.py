"""How many tests ran and failed, by the runner's own account. A passing run comes here, so no pattern is used."""

from __future__ import annotations

from .. import fast
from .lines import plural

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


def read(runners: list[str], lines: list[str]) -> Counts:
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
    return _labelled(line, " in " in line and fast.load("filters.parsers.pytest").is_counts(line.strip("= ")))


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
