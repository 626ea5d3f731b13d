"""Analyses a group of similar output lines, to find what varies among them and which lines are outliers."""

from __future__ import annotations

import os
from collections import Counter

from ..startup import lazy

MOST_ODD = 3  # if more lines than this are unusual, none counts as an outlier
MOST_COLUMNS = 6
MOST_READ = 20_000  # lines of one kind: more would take too long
SPIKE = 8  # times the usual distance between neighbours
NEIGHBOURS = 10  # on each side
USUAL_SHARE = 0.8
RISING_SHARE = 0.95  # of the steps of a count towards a total
USUAL_JUMP_RANK = 2 / 3  # where the usual jump is, among the nearby ones in order of size
# Clock times, ids in fields, versions, rates, bars, and sizes and times in brackets say nothing about the outcome.
_INCIDENTAL = lazy(
    r"(?<!\d)(?:\d{4}[-/]\d\d[-/]\d\dT?|\d\d?:\d\d(?::\d\d)?(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?)"
    r"|(?<=[=\[#])(?=[0-9-]{0,64}[a-f])[0-9a-f-]{7,}\b"
    r"|(?<![\w.])(?:v\d+\.[\w.+-]+|\d+\.\d+\.\d+\b(?!\.\d)[\w.+-]*|[\d.]+ ?(?:[kKMG]i?B|it)/s|[\d.]+s/it)"
    r"|\([\d.]+ ?(?:[mµ]?s|[kKMG]i?B|bytes)\)|[#=━█░▒▏▎▍▌▋▊▉>.]{2,}"
)
_NUMBER = lazy(
    r"(?<![\w.-])(-?\d+(?:\.\d+)?(?:e[-+]?\d+)?)( ?(?:[mµn]?s|sec|seconds|[kKMG]i?B)\b|%|/\d+)?(?![\w/-]|\.\w)"
)
_REHEARSED = lazy(r"(?i)\bwould\b|\bdry[- _]?run\b")
_CLOCK_OR_DURATION = lazy(
    r"(?<!\d)(?:\d{4}[-/]\d\d[-/]\d\d[T ])?\d\d?:\d\d:\d\d(?:[.,]\d+)?|(?<![\w.])[\d.]+ ?(?:[mµn]?s|sec|seconds)\b"
)
_DIGITS = lazy(r"\d+")
_PATH = lazy(r"(?<!\S)[^\s/.]*[/.]\S*\w")


class Column:
    """The numbers at one position in a group of similar lines, such as 1, 2, 3 in `epoch 1`, `epoch 2`, `epoch 3`."""

    def __init__(self, cells: list[tuple[str, str]]) -> None:
        self.values = [float(number) for number, _ in cells]
        self.unit = cells[0][1]
        self.has_fractions = any("." in number for number, _ in cells)
        self.steps = [after - before for before, after in zip(self.values, self.values[1:])]

    @property
    def is_time(self) -> bool:
        return self.unit.endswith(("s", "sec"))

    @property
    def is_counter(self) -> bool:
        """Return True if the numbers only count progress: they rise in even steps, or towards a total as in `3/10`."""
        if self.unit.startswith(("%", "/")):
            return sum(step >= 0 for step in self.steps) >= RISING_SHARE * len(self.steps)
        step, times = Counter(self.steps).most_common(1)[0]
        is_even = step > 0 and times >= USUAL_SHARE * len(self.steps) and max(self.steps) <= SPIKE * step
        return is_even and not self.has_fractions and not self.is_time

    def skips(self) -> set[int]:
        """Return the indexes of the values on both sides of each gap in a counter, such as 3 and 7 in 1, 2, 3, 7, 8.

        The set is empty if there are many gaps, or if the numbers have a unit.
        """
        usual = Counter(self.steps).most_common(1)[0][0]
        gaps = [at for at, step in enumerate(self.steps) if step != usual]
        if self.unit or len(gaps) > MOST_ODD:
            return set()
        return {at + side for at in gaps for side in (0, 1)}

    def extremes(self) -> set[int]:
        """Return the indexes of the lowest and the highest value."""
        return {self.values.index(min(self.values)), self.values.index(max(self.values))}

    def spikes(self) -> set[int]:
        """Return the indexes of the values on both sides of each jump that is much larger than the jumps near it."""
        jumps = list(map(abs, self.steps))
        found = {}
        for at in sorted(range(len(jumps)), key=jumps.__getitem__)[-4 * NEIGHBOURS :]:
            nearby = sorted(jumps[max(at - NEIGHBOURS, 0) : at + NEIGHBOURS + 1])
            if jumps[at] > SPIKE * nearby[int(len(nearby) * USUAL_JUMP_RANK)]:
                found[at] = jumps[at]
        largest = sorted(found, key=found.__getitem__)[-2 * MOST_ODD :]
        return {at + side for at in largest for side in (0, 1)}


class Series:
    """Analyses two or more similar output lines, to decide whether they are only progress or hold results to keep."""

    def __init__(self, lines: list[str]) -> None:
        texts = [_INCIDENTAL.sub(" ", line) for line in lines]
        self._wordings = [" ".join(_NUMBER.sub(" ", text).split()) for text in texts]
        rows = [_NUMBER.findall(text) for text in texts]
        columns = [Column(list(cells)) for cells in zip(*rows) if len(set(cells)) > 1]
        self._measured = [column for column in columns if not column.is_counter]
        self._counters = [column for column in columns if column.is_counter]

    @property
    def has_names(self) -> bool:
        """Return True if the lines differ in their words, such as files' names, and not only in their numbers."""
        return len(set(self._wordings)) > 1

    @property
    def has_states(self) -> bool:
        """Return True if the lines seem to give a status for each name, as in `web running` and `db stopped`."""
        rows = [_DIGITS.sub("", wording).split() for wording in self._wordings]
        varying = [at for at, words in enumerate(zip(*rows)) if len(set(words)) > 1]
        if len(varying) != 1:
            return bool(varying)
        after = [word.strip(".:") for word in rows[0][varying[0] + 1 :]]
        return any(word.isalpha() and word.lower() not in ("done", "ok") for word in after)

    @property
    def has_timings(self) -> bool:
        """Return True if each line has both a counter and a duration, as in a benchmark's `run 3: 12 ms`."""
        return bool(self._counters) and any(column.is_time for column in self._measured)

    @property
    def has_results(self) -> bool:
        """Return True if the lines contain measured values, and not only counters.

        Durations count as measurements only if the lines also differ in their words, for example by naming different
        files.
        """
        return any(self.has_names or not column.is_time for column in self._measured)

    @property
    def has_fractions(self) -> bool:
        """Return True if the lines contain a varying decimal number that is not a duration, such as `loss 0.31`."""
        return any(column.has_fractions and not column.is_time for column in self._measured)

    def standing_out(self) -> set[int]:
        """Return the indexes of the lines that have a highest, lowest or outlying value, or an unusual path."""
        found = _odd_paths(self._wordings) if self.has_names else set()
        for column in self._counters[:MOST_COLUMNS]:
            found |= column.skips()
        for column in self._measured[:MOST_COLUMNS]:
            if not (column.is_time and max(column.values) <= SPIKE * _median(column.values)):
                found |= column.spikes()
            if column.has_fractions and not column.is_time:
                found |= column.extremes()
        return found


def is_rehearsal(line: str) -> bool:
    """Return True if the line looks like output of a dry run ("would remove …"), which must not be collapsed."""
    return bool(_REHEARSED.search(line))


def standing_out(lines: list[str]) -> set[int]:
    """Return the indexes of the outliers in a group of similar lines. These are kept when the rest are collapsed."""
    return Series(lines).standing_out() if 1 < len(lines) <= MOST_READ else set()


def only_times_differ(lines: list[str]) -> bool:
    """Return True if the lines are identical apart from timestamps and durations."""
    return len({_CLOCK_OR_DURATION.sub("", line) for line in lines}) == 1


def only_counts(lines: list[str]) -> bool:
    """Return True if the lines differ only in counters that go up by one from line to line, allowing a few gaps."""
    if len({_DIGITS.sub("", line) for line in lines}) > 1:
        return False
    varying = [cells for cells in zip(*map(_DIGITS.findall, lines)) if len(set(cells)) > 1]
    for cells in varying:
        gaps = sum(int(after[-9:]) - int(before[-9:]) != 1 for before, after in zip(cells, cells[1:]))
        if gaps > MOST_ODD:
            return False
    return True


def _median(values: list[float]) -> float:
    return sorted(values)[len(values) // 2]


def _odd_paths(lines: list[str]) -> set[int]:
    """Return the indexes of the few lines whose path has a different top folder or file extension from the rest."""
    paths = [match[0] if (match := _PATH.search(line)) else "" for line in lines]
    folders = [path.split("/")[:-1] for path in paths]
    depth = 0  # of the folder that all are in
    while all(len(folder) > depth and folder[depth] == folders[0][depth] for folder in folders):
        depth += 1
    tops = ["".join(folder[depth : depth + 1]) for folder in folders]
    endings = [os.path.splitext(path)[1] for path in paths]
    return _rare(tops) | _rare(endings)


def _rare(values: list[str]) -> set[int]:
    counts = Counter(values)
    rare = {at for at, value in enumerate(values) if counts[value] <= MOST_ODD}
    return rare if len(rare) <= MOST_ODD else set()
