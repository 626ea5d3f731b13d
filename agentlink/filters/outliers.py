"""Among lines of one kind, find those that a number sets apart: a failing status, a rare value, a huge one."""

from __future__ import annotations

from collections import Counter, defaultdict
from itertools import filterfalse

SAMPLE = 100  # lines
STEADY = 12  # a column with no more values than this in the sample holds states, not measurements
CHUNK = 500  # lines handled at a time, so that the copies made of them stay in the processor's cache
HTTP_STATUSES = frozenset(["200", "201", "202", "204", "301", "302", "304", "401", "404"])  # the usual ones
FAILING_STATUSES = frozenset(map(str, range(400, 600)))


def split_by_value(lines: list[str], group: list[int]) -> list[list[int]]:
    if len(group) < 2:
        return [group]
    members = list(map(lines.__getitem__, group))
    sample = [_cells(line) for line in members[:: len(members) // SAMPLE + 1]]
    width = Counter(map(len, sample)).most_common(1)[0][0]
    columns = enumerate(map(set, zip(*(row for row in sample if len(row) == width))))
    odd = _odd_cells(members, width, dict(columns))
    suspects: set[int] = set()
    for value in {value for _, value in odd}:
        suspects.update([number for number, line in zip(group, members) if value in line])
    labels: dict[int, tuple[int, str]] = {}
    for number in suspects:
        cells = _cells(lines[number])
        for place, value in odd:
            if place < len(cells) and cells[place] == value:
                labels[number] = place, value
                if value in FAILING_STATUSES:
                    break  # no other oddity may put it among lines that succeeded
    if not labels:
        return [group]
    parts = defaultdict(list)
    for number in sorted(labels):
        parts[labels[number]].append(number)
    usual = list(filterfalse(labels.__contains__, group))
    return [usual] * bool(usual) + list(parts.values())


def _cells(text: str) -> list[str]:
    return text.replace(",", " ").replace('":', " ").replace("=", " ").replace("}", " ").split()


def _odd_cells(members: list[str], width: int, sampled: dict[int, set[str]]) -> list[tuple[int, str]]:
    steady: dict[int, Counter[str]] = {}
    longest: dict[int, str] = {}
    for place, values in sampled.items():
        if len(values) <= STEADY and any(map(_may_hide_a_change, values)):
            steady[place] = Counter()
        elif len(values) > STEADY and all(value[0].isdigit() and len(value) <= 8 for value in values):
            longest[place] = ""
    for start in range(0, len(members) if steady or longest else 0, CHUNK):
        chunk = members[start : start + CHUNK]
        cells = _cells(" ".join(chunk))
        if len(cells) != width * len(chunk):
            cells = [cell for row in map(_cells, chunk) if len(row) == width for cell in row]
        for place, counts in steady.items():
            column = cells[place::width]
            if column and column.count(column[0]) == len(column):
                counts[column[0]] += len(column)
            else:
                counts.update(column)
        for place in longest:
            if max(map(len, cells[place::width]), default=0) > len(longest[place]):
                longest[place] = max(cells[place::width], key=len)
    odd = [(place, value) for place, counts in steady.items() for value in _rare(counts, len(members))]
    usual = {place: sorted(map(len, sampled[place]))[-3] for place in longest}
    return odd + [(place, value) for place, value in longest.items() if len(value) >= usual[place] + 2]


def _may_hide_a_change(value: str) -> bool:
    """A short value with digits, or a word of the letters that rough kinds ignore, as `dead` and `added` are."""
    if len(value) > 10 or value.count(":") > 1 or value.count("-") > 1:
        return False
    return any(map(str.isdigit, value)) or (value.isalpha() and not value.strip("abcdef"))


def _rare(counts: Counter[str], total: int) -> list[str]:
    if counts.keys() & HTTP_STATUSES and all(len(value) == 3 and "100" <= value < "600" for value in counts):
        return [status for status in counts if status in FAILING_STATUSES]
    if counts["0"] >= 0.8 * total and len(counts) <= 4:  # a count of failures, or an exit code
        return [value for value in counts if value != "0"]
    rare = [value for value, times in counts.items() if times * 25 <= total]
    return rare if len(rare) <= 3 and len(counts) <= 5 else []
