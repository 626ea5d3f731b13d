"""Formats failed tests in the same way for every test runner: each test's name, and the details of the first few."""

from __future__ import annotations

from ...startup import lazy
from ..caps import cap_size, select
from ..findings import Finding
from ..lines import Pinned, Run, cut_middle, indent, plural, size
from . import name_lists
from .traces import fold_frames

DETAILED = 5
LONG_DIFF = 25  # lines
LONGEST_DETAIL = 3_000  # characters for one failure
RESERVED = 1_500  # characters for the lines that are not failures
# Parts of the budget.
CROWDED_SHARE = 1 / 3  # names that take more are grouped
LEAST_DETAILS_SHARE = 1 / 3
LEAST_NAMES_SHARE = 1 / 4
MESSAGES_SHARE = 2 / 3  # a report that is smaller gives every failure's message
_MESSAGE = lazy(r"(?i)error|exception|assert|expect|panic|want|!=")
_CHANGE = lazy(r" +(?:E +)?[-+] (?! ?where | ?and |expected -|actual -)")
_OUTCOME = lazy(r"^(?:--- FAIL:|FAILED(?: \S+:\d+(?= )| #)?|FAIL:?|ERROR:?|not ok(?: \d+)?(?: -)?|[✖⚠●]|\d+\)) ")
_VALUE = lazy(r"(?i)(?:expected|received|actual|left|right)(?: \w+)?: +\S|got: ")
_LOCATION = lazy(r'\.\w{1,5}(?::|", line )\d')


class Failure:
    __slots__ = ("name", "detail", "message", "finding")

    def __init__(self, name: str, detail: list[str], message: str = "") -> None:
        self.name = name
        self.detail = [line.rstrip() for line in fold_frames(detail, marked=False) if line.strip()]
        self.message = message  # one line to stand for the detail
        self.finding = Finding(_test_name(name), _error(self), self.detail)


def assemble(parts: list[str | Failure], run: Run) -> list[str]:
    """Turn a test parser's mix of plain lines and `Failure` objects into the final output lines.

    All the failures become one report, placed where the first failure was. They are also added to `run.findings`.
    """
    failures = [part for part in parts if isinstance(part, Failure)]
    run.findings += [failure.finding for failure in failures]
    lines: list[str] = []
    for part in parts:
        if isinstance(part, str):
            lines.append(part)
        elif part is failures[0]:
            lines += map(Pinned, _report(failures, run))
    return lines


def block_end(lines: list[str], start: int, depth: int) -> int:
    """Return the index of the first non-blank line, from `start` on, that is indented by at most `depth` characters."""
    while start < len(lines) and (not lines[start].strip() or indent(lines[start]) > depth):
        start += 1
    return start


def _report(failures: list[Failure], run: Run) -> list[str]:
    budget = run.budget
    groups: dict[tuple[str, ...], list[Failure]] = {}
    unchanged = []
    for failure in failures:
        if failure.detail and run.was_seen(failure.finding.digest):
            failure.finding.details = "skipped"
            unchanged.append(failure)
        else:
            groups.setdefault(tuple(failure.detail), []).append(failure)
    bare = groups.pop((), [])
    detailed = list(groups.values())[:DETAILED]
    rest = [failure for group in list(groups.values())[DETAILED:] for failure in group]
    names_size = sum(len(failure.name) for failure in failures)
    is_crowded = names_size > int(budget * CROWDED_SHARE)
    details_room = max(budget - names_size - RESERVED, int(budget * LEAST_DETAILS_SHARE))
    share = min(details_room // max(len(detailed), 1), LONGEST_DETAIL)
    reports: list[tuple[list[str], list[Failure]]] = []  # lines, and the failures to name after them
    for group in detailed:
        same = [f"  the same in {len(group) - 1} more:"] if len(group) > 1 else []
        reports.append(([group[0].name, *_detail(group[0].detail, share), *same], group[1:]))
        for failure in group:
            failure.finding.details = "shown"
    if rest:
        marker = f"[… details of {len(rest)} more omitted]"
        with_messages = [f"{failure.name} - {cut_middle(_message(failure), 100)}" for failure in rest]
        needed = sum(size(lines) for lines, _ in reports) + size(with_messages)
        fits = needed < int(budget * MESSAGES_SHARE) and not is_crowded
        if fits:
            reports.append(([marker, *with_messages], []))
        else:
            reports.append(([marker], rest))
    reports.append(([], bare))
    if unchanged:
        marker = f"[… details of {plural(len(unchanged), 'unchanged failure')} omitted, as you have seen them]"
        reports.append(([marker], unchanged))
    return _with_names(reports, budget, is_crowded)


def _with_names(reports: list[tuple[list[str], list[Failure]]], budget: int, is_crowded: bool) -> list[str]:
    """Join the sections of a test failure report into one list of lines.

    Each item of `reports` is (lines of text, failures whose test names are to be listed after that text). `is_crowded`
    means that there are very many names. They are then grouped by file, and every list is truncated in the same
    proportion to fit in `budget` characters.
    """
    names = [list(dict.fromkeys(failure.name for failure in failures)) for _, failures in reports]
    rows = [name_lists.grouped(own) if is_crowded else own for own in names]
    used = sum(size(lines) for lines, _ in reports)
    room = max(int(budget * name_lists.FILLED_SHARE) - used, int(budget * LEAST_NAMES_SHARE))
    if is_crowded and (needed := sum(map(size, rows))) > room:
        rows = [name_lists.within(own, size(row) * room // needed) for own, row in zip(names, rows)]
    return [line for (lines, _), own in zip(reports, rows) for line in (*lines, *own)]


def _detail(lines: list[str], budget: int) -> list[str]:
    margin = min(map(indent, lines))
    lines = _without_context([" " + cut_middle(line[margin:], 500) for line in lines])
    if size(lines) > budget:
        places = [n for n, line in enumerate(lines) if _LOCATION.search(line)]
        changes = [n for n, line in enumerate(lines) if _CHANGE.match(line)]
        telling = {0, 1, 2, *places[:4], *places[-2:], *changes[:6]}
        lines = [Pinned(line) if n in telling else str(line) for n, line in enumerate(lines)]
    return cap_size(lines, budget, ending=1)


def _without_context(lines: list[str]) -> list[str]:
    """Return a failure's detail lines with any long expected/actual diff reduced to the lines near its changes."""
    if len(lines) <= LONG_DIFF:
        return lines
    changes = [n for n, line in enumerate(lines) if _CHANGE.match(line)]
    if not changes:
        return lines
    near = {n + step for n in changes for step in range(-2, 3)}
    # An unchanged line of a diff is indented past the column of its plus and minus signs.
    column = min(_text_column(lines[n]) for n in changes)
    wanted = (n in near or _text_column(line) <= column or _LOCATION.search(line) for n, line in enumerate(lines))
    return select(lines, {n for n, is_wanted in enumerate(wanted) if is_wanted})


def _text_column(line: str) -> int:
    return indent(line.replace(" E ", "   ", 1) if line.startswith(" E ") else line)


def _message(failure: Failure) -> str:
    lines = [line.strip() for line in failure.detail]
    values = [line for line in lines if line.startswith(("Expected: ", "Received: ", "left: ", "right: "))]
    return failure.message or ", ".join(values) or next(filter(_MESSAGE.search, lines), lines[0])


def _test_name(heading: str) -> str:
    """Return the test's name from a failure heading, without a prefix such as `FAILED`, `not ok 3 -` or `2)`."""
    return _OUTCOME.sub("", heading)


def _error(failure: Failure) -> str:
    """Return a failed test's error message on one line.

    The expected and actual values are included, because many messages say no more than "not equal".
    """
    if failure.message or not failure.detail:
        return failure.message
    lines = [line.strip() for line in failure.detail]
    values = [line for line in lines if _VALUE.match(line)]
    if not values:
        values = [line.strip() for line in failure.detail if _CHANGE.match(line)]
    said = [line for line in lines if not line.startswith(("at ", "> ", "❯ ", "test at ", "location: ", "panicked at"))]
    at = next((n for n, line in enumerate(said) if _MESSAGE.search(line)), 0)
    explanation = values or said[at + 1 :]
    return " ".join(dict.fromkeys(said[at : at + 1] + explanation[:4]))
