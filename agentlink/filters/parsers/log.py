"""Summarises a long log: similar entries are grouped, and each group is shown as one example with a count.

Errors come first, then warnings, then the rest.
"""

from __future__ import annotations

from collections import Counter
from itertools import filterfalse

from ..caps import cap_size, repeats
from ..lines import ERROR, WARNING, Pinned, Run, cut_middle, plural, size
from ..series import Series, is_rehearsal
from ..similar import SAMPLE, kinds, rough_kinds, shape
from .log_entries import body, continuations, severity, status_class
from .traces import fold_frames

SHORT_LOG = 2_500  # characters: a shorter log is left as it is
COMMON_KINDS = 8  # of the routine kinds that repeat, this many are shown
RARE = 3  # a kind with no more entries than this is an event, not routine
MOST_MEASURED = 5_000  # entries of one kind: more are a server's routine, and slow to read one by one
TROUBLE_SHARE = 2 / 3  # of the room that is left, for errors and then for warnings
ROUTINE_SHARE = 1 / 5
RESERVED = 1_000  # characters for the headings and the last line
RESERVED_SHARE = 4  # but at most a quarter of the budget
HEADINGS = {ERROR: "errors", WARNING: "warnings", 0: "other"}


class Kind:
    """A group of similar log entries: the line index at which each starts, their count, and their severity."""

    __slots__ = ("entries", "count", "severity")

    def __init__(self, lines: list[str], entries: list[int], continued: dict[int, list[int]]) -> None:
        self.entries = entries
        self.count = len(entries)
        more = [body(lines[number]) for number in continued.get(entries[0], ())]
        has_trace = any(line.startswith(("Traceback ", "\tat ", "    at ", "goroutine ")) for line in more)
        later_severity = ERROR if has_trace else max(map(severity, more), default=0)
        self.severity = severity(lines[entries[0]]) or later_severity


def parse(lines: list[str], run: Run) -> list[str]:
    total = run.size(lines)
    if total < SHORT_LOG:
        return lines
    rough = rough_kinds(lines)
    continued = continuations(lines, rough)
    found = [Kind(lines, entries, continued) for entries in _entry_kinds(lines, rough, continued)]
    found = [kind for kind in found if kind.entries[0] in continued or lines[kind.entries[0]].strip()]
    if len(found) > len(lines) // 2 and total <= run.budget:
        return lines
    kept = [f"[{len(lines)} lines folded by kind; one entry stands for each]"]
    room = run.budget - min(RESERVED, run.budget // RESERVED_SHARE)
    for level, heading in HEADINGS.items():
        of_level = [kind for kind in found if kind.severity == level]
        if of_level:
            share = TROUBLE_SHARE if level else ROUTINE_SHARE
            section = _section(lines, of_level, continued, int(room * share))
            kept += [f"{heading}:", *section]
            room -= size(section)
    if not any(line.startswith(lines[-1][:200]) for line in kept) and lines[-1][:1].strip():
        kept += ["last line:", cut_middle(lines[-1], 200)]
    return list(map(Pinned, kept))


def _entry_kinds(lines: list[str], rough: list[list[int]], continued: dict[int, list[int]]) -> list[list[int]]:
    """Group a log's similar entries, and return each group as a list of the line indexes at which its entries start.

    `continued` maps the first line of each multi-line entry, such as one with a stack trace, to its other lines. Such
    entries are grouped only if all their lines are similar. `rough` is the result of `similar.rough_kinds`.
    """
    if not continued:
        return kinds(lines, rough)
    long_kinds: dict[tuple[object, ...], list[int]] = {}
    taken = {number for start, rest in continued.items() for number in (start, *rest)}
    rough_kind = {number: at for at, group in enumerate(rough) for number in taken.intersection(group)}
    shapes: dict[int, tuple[str, ...]] = {}
    for start, rest in continued.items():
        key: list[object] = []
        for number in (start, *rest):
            if rough_kind[number] not in shapes:
                shapes[rough_kind[number]] = shape(lines[number])
            is_python_frame = 'File "' in lines[number]
            key.append(rough_kind[number] if is_python_frame else shapes[rough_kind[number]])
            if "tatus" in lines[number] or "HTTP/" in lines[number]:
                key.append(status_class(lines[number]))
        long_kinds.setdefault(tuple(key), []).append(start)
    single = [left for group in rough if (left := list(filterfalse(taken.__contains__, group)))]
    return sorted([*kinds(lines, single), *long_kinds.values()])


def _section(lines: list[str], found: list[Kind], continued: dict[int, list[int]], room: int) -> list[str]:
    """Return the lines of one section of a log summary, such as "errors", in about `room` characters.

    `found` has the section's groups of similar entries. Each is shown as an example entry, in log order. If not all
    fit, the most common and the rarest groups are preferred.
    """
    common = sorted((kind for kind in found if kind.count > RARE), key=lambda kind: -kind.count)
    rare = [kind for kind in found if kind.count <= RARE]
    less_common = common[COMMON_KINDS:][::-1]
    if not found[0].severity and len(lines) > 1_000:
        less_common = [kind for kind in less_common if kind.count * 200 < len(lines)]
    shown: dict[int, list[str]] = {}
    left_out = sum(kind.count for kind in found)
    for kind in [*common[:COMMON_KINDS], *_by_novelty(lines, rare), *less_common]:
        text = _show(lines, kind, continued, with_all=len(found) <= 10)
        room -= size(text)
        if room < 0 and shown:
            break
        shown[kind.entries[0]] = text
        left_out -= kind.count
    section = [line for first in sorted(shown) for line in shown[first]]
    if left_out:
        section.append(f"[… {plural(left_out, 'line')} of {plural(len(found) - len(shown), 'more kind')} omitted]")
    return section


def _by_novelty(lines: list[str], rare: list[Kind]) -> list[Kind]:
    """Sort groups of rare log entries so that those with the most unusual words come first. Ties go to the latest."""
    words = [set(shape(lines[kind.entries[0]][:400])) for kind in rare]
    uses = Counter(word for own in words for word in own)
    novelty = [min(sum(uses[word] <= RARE for word in own), 4) for own in words]
    return [rare[at] for at in sorted(range(len(rare)), key=lambda at: (-novelty[at], -at))]


def _show(lines: list[str], kind: Kind, continued: dict[int, list[int]], with_all: bool) -> list[str]:
    first = kind.entries[0]
    if with_all and kind.severity and kind.count <= RARE and first not in continued:
        return [part for number in kind.entries for part in _entry(lines[number], [], kind)]
    head, *rest = _entry(lines[first], [body(lines[number]) for number in continued.get(first, ())], kind)
    entries = [lines[number] for number in kind.entries]
    return [head + repeats(entries), *rest, *_notable(entries)]


def _notable(entries: list[str]) -> list[str]:
    """Return the outliers and the last entry of a group of similar log entries that contain measurements.

    Return [] if the entries contain no varying decimal numbers, such as `loss=0.31`.
    """
    if not RARE < len(entries) <= MOST_MEASURED or status_class(entries[0]):
        return []
    if not Series(entries[:SAMPLE]).has_fractions:
        return []
    places = {*Series(entries).standing_out(), len(entries) - 1} - {0}
    return [cut_middle(entries[at], 160) for at in sorted(places)]


def holds_results(lines: list[str]) -> bool:
    """Return True if a log has results that a summary would lose: measurements, per-item values or a dry run's plan."""
    for kind in kinds(lines, rough_kinds(lines)):
        entries = [lines[number] for number in kind]
        if len(entries) > RARE and not status_class(entries[0]):
            series = Series(entries)
            if is_rehearsal(entries[0]) or series.has_fractions or (series.has_names and series.has_results):
                return True
    return False


def _entry(line: str, more: list[str], kind: Kind) -> list[str]:
    if kind.severity and len(line) > 600 and "\\n" in line:  # a stack trace inside a JSON string
        line, *inner = line.replace('\\"', '"').replace("\\t", "\t").split("\\n")
        more = inner + more
    rest = [cut_middle(part, 400) for part in fold_frames(more, marked=True) if part.strip()]
    if kind.severity == ERROR:
        limit = 700
    elif kind.severity or kind.count <= RARE:
        limit = 300
    else:
        limit = 160
    rest_limit = 2_500 if kind.severity else 800
    return [cut_middle(line, limit), *cap_size(rest, rest_limit)]
