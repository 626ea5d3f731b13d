"""Formats a long list of failing tests compactly, by grouping names by file and counting those that do not fit."""

from __future__ import annotations

from collections import Counter

from ...startup import lazy
from ..caps import omitted
from ..lines import size

ROW = 380  # characters in a line of names: just under the length at which `caps` truncates a line
FILLED_SHARE = 0.9  # of a budget, that a report with its names may fill
SHRINKING = 0.9  # of the names that are left after each try
MOST_COUNTED = 8  # files or suites
_UNITTEST = lazy(r"(\w+: )(\w+) \(([\w.]+?)(?:\.\2)?\)(.*)")
_OUTCOME = lazy(r"(?:--- FAIL:|FAILED|FAIL|ERROR|not ok|[✖●]) ")


def grouped(names: list[str]) -> list[str]:
    """Return test names joined by file or suite, in rows such as `FAILED tests/a.py::test_one, test_two[x], [y]`."""
    suites: dict[str, list[str]] = {}
    for suite, test in map(_split, names):
        suites.setdefault(suite, []).append(test)
    rows = []
    for suite, tests in suites.items():
        rows.append(suite + tests[0])
        for before, test in zip(tests, tests[1:]):
            function, bracket, case = test.partition("[")
            is_same_function = bracket and before.startswith(function + bracket)
            short = bracket + case if is_same_function else test
            if len(rows[-1]) + len(short) < ROW:
                rows[-1] += ", " + short
            else:
                rows.append(suite + test)
    return rows


def within(names: list[str], room: int) -> list[str]:
    """Return lines that list as many of the test `names` as fit in `room` characters, and then count the rest."""
    shown = len(names)
    while shown and size(grouped(names[:shown]) + _rest(names[shown:])) > room:
        shown = int(shown * SHRINKING)
    return grouped(names[:shown]) + _rest(names[shown:])


def _rest(names: list[str]) -> list[str]:
    if not names:
        return []
    suites = Counter(_OUTCOME.sub("", _split(name)[0]).rstrip(":/.›> ") for name in names)
    places = [f"{suite} ({count})" for suite, count in suites.most_common(MOST_COUNTED) if suite]
    marker = omitted(len(names), "more failing test")
    if not places:
        return [marker]
    if len(suites) > MOST_COUNTED:
        places.append("…")
    return [f"{marker} They are in: {', '.join(places)}"]


def _split(name: str) -> tuple[str, str]:
    """Split a test's full name into its file or suite, and the test's own name."""
    if match := _UNITTEST.match(name):
        return f"{match[1]}{match[3]}.", match[2] + match[4]
    plain = name.partition("[")[0]
    ends = [plain.rfind(mark) + len(mark) for mark in ("::", " › ", " > ", "/") if mark in plain]
    if not ends and (outcome := _OUTCOME.match(name)):
        ends = [outcome.end()]
    at = max(ends, default=0)
    return name[:at], name[at:]
