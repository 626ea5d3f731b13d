"""Groups similar lines: those that differ only in timestamps, numbers, ids, paths or a single name.

A log may have millions of lines. For speed, a first pass groups them roughly with bulk string operations, and regexes
then run on only one line of each rough group.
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
    """Group lines that are identical apart from numbers and hex ids, and return each group as a list of line indexes.

    The groups are in order of first appearance.
    """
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
    """Return groups of similar lines, each as a list of line indexes, in order of first appearance.

    `rough` is the result of `rough_kinds`. Its groups are merged where their lines differ only in numbers, paths or a
    name. Outliers, such as one HTTP 500 among many 200s, get a group of their own.
    """
    by_shape = defaultdict(list)
    for group in rough:
        line = lines[group[0]]
        # `shape` turns `java.io.IOException:` and `job-7:failed` into `*`, so the error level goes into the key too.
        low = line.lower()
        may_be_trouble = "err" in low or "fail" in low or "exception" in low or "warn" in low
        level = trouble(line) if may_be_trouble else 0
        by_shape[(str(level), *shape(line), "")].append(group)
    names = _names({words: sum(map(len, groups)) for words, groups in by_shape.items()})
    merged: dict[object, list[list[int]]] = defaultdict(list)
    for words, groups in by_shape.items():
        general = tuple("*" if word in names.get(place, ()) else word for place, word in _places(words))
        merged[words[0], general] += groups
    parts = []
    for groups in merged.values():
        for group in _odd_spellings(groups):
            parts += _split_by_value(lines, group)
    return sorted(parts, key=itemgetter(0))


def _places(words: tuple[str, ...]) -> Iterator[tuple[Place, str]]:
    """Yield (context, word) for each of `words` except the first and the last.

    The context is the tuple (number of words, position, previous word, next word).
    """
    return zip(zip(repeat(len(words)), count(), words, words[2:]), words[1:])


def _names(shapes: dict[tuple[str, ...], int]) -> dict[Place, set[str]]:
    """Find the positions in log lines that hold a varying name, such as a user's, and return the names seen at each.

    `shapes` maps each line pattern, as a tuple of words, to the number of lines that have that pattern.
    """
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
    """Merge `groups` of line indexes into one group, except for up to three tiny groups among very many lines.

    Return the merged group followed by the tiny ones. This keeps a log's one request for an unusual path visible.
    """
    rare = [group for group in groups if len(group) <= 2]
    total = sum(map(len, groups))
    if len(rare) > 3 or total < 100 * len(rare):
        rare = []
    usual = [group for group in groups if len(group) > 2] if rare else groups
    merged = usual[0] if len(usual) == 1 else sorted(chain.from_iterable(usual))
    return [merged, *rare]


def _split_by_value(lines: list[str], group: list[int]) -> list[list[int]]:
    """Split `group`, the indexes of similar lines, into the ordinary lines and groups of outliers.

    An outlier is a line with a failing HTTP status, a rare value or an unusually large number.
    """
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
    """Return (column index, value) for each rare value or unusually large number in the similar lines `members`.

    `width` is the usual number of columns in a line, and `sampled` has the values of each column in a sample of the
    lines.
    """
    steady: dict[int, Counter[str]] = {}
    longest: dict[int, str] = {}
    for place, values in sampled.items():
        if len(values) <= STEADY and any(map(_may_hide_a_change, values)):
            steady[place] = Counter()
        elif len(values) > STEADY and all(value[0].isdigit() and len(value) <= 8 for value in values):
            longest[place] = ""
    if not steady and not longest:
        return []
    for start in range(0, len(members), CHUNK):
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
    """Return True if `value` could be a status that `rough_kinds` ignores, such as `500` or the hex-like `dead`.

    `rough_kinds` groups lines without regard to digits and the letters a to f, so such values need a second look.
    """
    if len(value) > 10 or value.count(":") > 1 or value.count("-") > 1:
        return False
    return any(map(str.isdigit, value)) or (value.isalpha() and not value.strip("abcdef"))


def _rare(counts: Counter[str], total: int) -> list[str]:
    """Return the notable values of one column, given their `counts`: failing HTTP statuses, or values that are rare."""
    if counts.keys() & HTTP_STATUSES and all(len(value) == 3 and "100" <= value < "600" for value in counts):
        return [status for status in counts if status in FAILING_STATUSES]
    if counts["0"] >= USUAL_SHARE * total and len(counts) <= 4:  # a count of failures, or an exit code
        return [value for value in counts if value != "0"]
    rare = [value for value, times in counts.items() if times * RARITY <= total]
    return rare if len(rare) <= 3 and len(counts) <= 5 else []
