"""Sort lines into kinds: those that differ only in times, numbers, ids, paths or one name.

A log may have millions of lines, so the first pass is made of bulk operations, and patterns see one line of each
rough kind.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from operator import itemgetter

from .lines import lazy, trouble

MANY_NAMES = 6  # a place that holds this many different words holds a name, not a state
SAMPLE = 120
_ROUGH = b"0123456789abcdef.-"  # without these, numbers, hashes and UUIDs all read the same
_SEPARATORS = str.maketrans("=,\"'()[]{}|;", " " * 12)
_VARIABLE = lazy(r"(?<!\S)(?:[^\s\d/\\@.]*(?:[\d/\\@]|\.\w)\S*|Jan|Feb|Mar|Apr|May|Ju[nl]|Aug|Sep|Oct|Nov|Dec)(?!\S)")
_FILLER = lazy(r"[.#*━█░▒─>-]{3,}")
HTTP_STATUSES = frozenset(map(str, [101, *range(200, 207), *range(301, 309), *range(400, 432), 499, *range(500, 505)]))


def rough_kinds(lines: list[str]) -> list[list[int]]:
    """The numbers of the lines, grouped, in order of first appearance."""
    keys = "\n".join(lines).encode(errors="replace").translate(None, _ROUGH).split(b"\n")
    groups = defaultdict(list)
    for number, key in enumerate(keys if lines else ()):
        groups[key].append(number)
    return list(groups.values())


def shape(line: str) -> tuple[str, ...]:
    return tuple(_VARIABLE.sub("*", _FILLER.sub(" ", line).translate(_SEPARATORS)).split())


def kinds(lines: list[str], rough: list[list[int]]) -> list[list[int]]:
    """Merge rough kinds that have one shape; then set apart the lines that are odd among their kind."""
    by_shape = defaultdict(list)
    for group in rough:
        line = lines[group[0]]
        by_shape[shape(line), _level(line)].append(group)
    merged = _merge_names(by_shape)
    parts = [part for groups in merged for whole in _odd_spellings(groups) for part in _odd_values(lines, whole)]
    return sorted(parts, key=itemgetter(0))


def _level(line: str) -> int:
    """Trouble that the shape would hide, as in `java.io.IOException:` or `status:500:error`."""
    return trouble(line[:400]) if "rror" in line or "xception" in line or "ail" in line else 0


def _merge_names(by_shape: dict[tuple[tuple[str, ...], int], list[list[int]]]) -> list[list[list[int]]]:
    merged = []
    by_length: dict[int, dict[tuple[str, ...], list[list[int]]]] = defaultdict(dict)
    for (words, level), groups in by_shape.items():
        if level or not 1 < len(words) <= 60 or trouble(" ".join(words)):
            merged.append(groups)
        else:
            by_length[len(words)][words] = groups
    for length, shapes in by_length.items():
        for place in range(length):
            if len(set(map(itemgetter(place), shapes))) < MANY_NAMES:
                continue
            alike = defaultdict(list)
            for words in shapes:
                alike[(*words[:place], "*", *words[place + 1 :])].append(words)
            for general, members in alike.items():
                if len(members) >= MANY_NAMES and _holds_names(members, shapes):
                    shapes[general] = [group for words in members for group in shapes.pop(words)]
        merged += shapes.values()
    return merged


def _holds_names(members: list[tuple[str, ...]], shapes: dict[tuple[str, ...], list[list[int]]]) -> bool:
    """Where one word has nearly all the lines, the others are exceptions to it."""
    counts = [sum(map(len, shapes[words])) for words in members]
    return max(counts) < 0.8 * sum(counts)


def _odd_spellings(groups: list[list[int]]) -> list[list[int]]:
    """Among a few common spellings, such as a server's usual paths, a rare one is a kind of its own."""
    rare = [group for group in groups if len(group) <= 2]
    total = sum(map(len, groups))
    if len(rare) > 3 or total < 100 * len(rare):
        rare = []
    usual = [group for group in groups if group not in rare]
    return [usual[0] if len(usual) == 1 else sorted(number for group in usual for number in group), *rare]


def _odd_values(lines: list[str], group: list[int]) -> list[list[int]]:
    """Split by HTTP status, and set apart a rare value in a steady column or a huge one in any."""
    if len(group) < 8:
        return [group]
    sample = [_cells(lines[number]) for number in group[:: len(group) // SAMPLE + 1]]
    width = Counter(map(len, sample)).most_common(1)[0][0]
    columns = [set(column) for column in zip(*(row for row in sample if len(row) == width))]
    rows = list(map(str.split, _spaced("\n".join([lines[number] for number in group])).split("\n")))
    uneven = [number for number, row in zip(group, rows) if len(row) != width]
    even = group
    if uneven:
        even, rows = [n for n, row in zip(group, rows) if len(row) == width], [r for r in rows if len(r) == width]
    labels: dict[int, str] = {}
    for place, sampled in enumerate(columns):
        column = list(map(itemgetter(place), rows))
        odd = _odd_in(column, sampled)
        if odd:
            labels.update((number, value) for number, value in zip(even, column) if value in odd)
    if not labels:
        return [group]
    parts = defaultdict(list)
    for number in group:
        parts[labels.get(number)].append(number)
    return list(parts.values())


def _spaced(text: str) -> str:
    return text.replace(",", " ").replace('":', " ").replace("=", " ").replace("}", " ")


def _cells(line: str) -> list[str]:
    return _spaced(line).split()


def _odd_in(column: list[str], sampled: set[str]) -> set[str]:
    if len(sampled) <= 8:
        counts = Counter(column)
        if counts.keys() <= HTTP_STATUSES:
            return {status for status in counts if status >= "400"}
        rare = {value for value, count in counts.items() if count <= 5 and count * 25 <= len(column)}
        is_time = any(value.count(":") > 1 or value.count("-") > 1 for value in counts)
        return rare if len(rare) <= 3 and len(counts) <= 5 and not is_time else set()
    usual = sorted(map(len, sampled))[-3]
    if usual > 8:
        return set()
    longest = max(column, key=len)
    return {longest} if len(longest) >= usual + 2 and longest[0].isdigit() else set()
