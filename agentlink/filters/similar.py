"""Sort lines into kinds: those that differ only in times, numbers, ids, paths or one name.

A log may have millions of lines, so the first pass is made of bulk operations, and patterns see one line of each
rough kind.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from itertools import chain, count, filterfalse, repeat
from operator import itemgetter

from ..startup import lazy
from .lines import trouble

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    Place = tuple[int, int, str, str]


FLOOD = 40  # fewer errors than this are each a kind, even if they differ only in a name
MANY_NAMES = 6  # a place that holds this many different words holds a name, not a state
_ROUGH = b"0123456789abcdef.-"  # without these, numbers, hashes and UUIDs all read the same
_SEPARATORS = str.maketrans("=,\"'()[]{}|;", " " * 12)
_VARIABLE = lazy(r"(?<!\S)(?:[^\s\d/\\@.]*(?:[\d/\\@]|\.\w)\S*|Jan|Feb|Mar|Apr|May|Ju[nl]|Aug|Sep|Oct|Nov|Dec)(?!\S)")
_FILLER = lazy(r"[.#*━█░▒─>-]{3,}")
USUAL_SHARE = 0.8
RARITY = 25  # a value is rare in at most one line of this many
SAMPLE = 100  # lines
STEADY = 12  # a column with no more values than this in the sample holds states, not measurements
CHUNK = 500  # lines handled at a time, so that the copies made of them stay in the processor's cache
HTTP_STATUSES = frozenset(["200", "201", "202", "204", "301", "302", "304", "401", "404"])  # the usual ones
FAILING_STATUSES = frozenset(map(str, range(400, 600)))


def rough_kinds(lines: list[str]) -> list[list[int]]:
    """Group the numbers of lines that are equal but for digits and hashes, in order of first appearance."""
    groups = defaultdict(list)
    for start in range(0, len(lines), CHUNK):
        keys = "\n".join(lines[start : start + CHUNK]).encode(errors="replace").translate(None, _ROUGH).split(b"\n")
        for number, key in enumerate(keys, start):
            groups[key].append(number)
    return list(groups.values())


def shape(line: str) -> tuple[str, ...]:
    """Return the line's words, with `*` for each number, path or id."""
    return tuple(_VARIABLE.sub("*", _FILLER.sub(" ", line).translate(_SEPARATORS)).split())


def kinds(lines: list[str], rough: list[list[int]]) -> list[list[int]]:
    """Return groups of the numbers of similar lines, made by merging the `rough` groups that have the same wording.

    A line with an unusual value or spelling is put in a separate group.
    """
    by_shape = defaultdict(list)
    for group in rough:
        line = lines[group[0]]
        # Trouble that a shape would hide, as in `java.io.IOException:` or `job-7:failed`, is part of it.
        low = line.lower()
        level = trouble(line) if "err" in low or "fail" in low or "exception" in low or "warn" in low else 0
        by_shape[(str(level), *shape(line), "")].append(group)
    names = _names({words: sum(map(len, groups)) for words, groups in by_shape.items()})
    merged: dict[object, list[list[int]]] = defaultdict(list)
    for words, groups in by_shape.items():
        general = tuple("*" if word in names.get(place, ()) else word for place, word in _places(words))
        merged[words[0], general] += groups
    parts = [
        part for groups in merged.values() for one in _odd_spellings(groups) for part in _split_by_value(lines, one)
    ]
    return sorted(parts, key=itemgetter(0))


def _places(words: tuple[str, ...]) -> Iterator[tuple[Place, str]]:
    """Yield (context, word) for each inner word. The context is the word count, the position and both neighbours."""
    return zip(zip(repeat(len(words)), count(), words, words[2:]), words[1:])


def _names(shapes: dict[tuple[str, ...], int]) -> dict[Place, set[str]]:
    """Return the words that vary from line to line as names of users or files do, by their position in a line."""
    seen: dict[Place, dict[str, int]] = defaultdict(dict)
    example = {}
    for words, lines in shapes.items():
        for place, word in _places(words):
            counts = seen[place]
            counts[word] = counts.get(word, 0) + lines
            example[place] = words
    names = {}
    for place, counts in seen.items():
        counts.pop("*", 0)
        sizes = sorted(counts.values())
        if len(sizes) < MANY_NAMES or (sum(sizes) < FLOOD and trouble(" ".join(example[place]))):
            continue
        if sizes[-1] < USUAL_SHARE * sum(sizes):  # where one word has nearly all, the others are exceptions
            least = 3 if sizes[3] >= 20 else 0  # and so are a few rare words among common ones
            names[place] = {word for word, lines in counts.items() if lines >= least and not _is_state(word)}
    return names


def _is_state(word: str) -> bool:
    return (word.isupper() and word.isalpha()) or bool(trouble(word))


def _odd_spellings(groups: list[list[int]]) -> list[list[int]]:
    """Merge groups of line numbers into one, but keep apart a few very rare ones, such as a log's one odd path."""
    rare = [group for group in groups if len(group) <= 2]
    total = sum(map(len, groups))
    if len(rare) > 3 or total < 100 * len(rare):
        rare = []
    usual = [group for group in groups if len(group) > 2] if rare else groups
    return [usual[0] if len(usual) == 1 else sorted(chain.from_iterable(usual)), *rare]


def _split_by_value(lines: list[str], group: list[int]) -> list[list[int]]:
    """Split a group of similar lines, setting apart those with a failing status, a rare value or a huge number."""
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
    return [usual, *parts.values()] if usual else list(parts.values())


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
    """Return True for a short value with digits, or a hex-like word such as `dead`, which `rough_kinds` ignores."""
    if len(value) > 10 or value.count(":") > 1 or value.count("-") > 1:
        return False
    return any(map(str.isdigit, value)) or (value.isalpha() and not value.strip("abcdef"))


def _rare(counts: Counter[str], total: int) -> list[str]:
    if counts.keys() & HTTP_STATUSES and all(len(value) == 3 and "100" <= value < "600" for value in counts):
        return [status for status in counts if status in FAILING_STATUSES]
    if counts["0"] >= USUAL_SHARE * total and len(counts) <= 4:  # a count of failures, or an exit code
        return [value for value in counts if value != "0"]
    rare = [value for value, times in counts.items() if times * RARITY <= total]
    return rare if len(rare) <= 3 and len(counts) <= 5 else []
