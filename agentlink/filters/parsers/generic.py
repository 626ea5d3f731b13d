"""Shortens the output of any tool by collapsing repetitive lines that are clearly progress or logging.

All other lines are kept in their order, since they may be what the command was run for.
"""

from __future__ import annotations

from bisect import bisect
from collections import Counter
from itertools import groupby

from ...startup import lazy
from ..caps import omitted, repeats
from ..lines import ERROR, Pinned, Run, size, trouble
from ..series import MOST_READ, Series, is_rehearsal, only_counts, only_times_differ, standing_out
from ..similar import kinds, rough_kinds, shape
from .log_entries import is_entry
from .spec_tree import prune

# How many lines of one kind it takes to fold them.
LEAST_PROGRESS = 6
LEAST_MANY = 30  # warnings that differ, or rows that do not fit
LEAST_LONG_SERIES = 100  # a shorter one is cheap to read, and may have been run for its values
LEAST_TICKS = 8
LEAST_EQUAL = 4  # identical lines in a row
LONG_LINE = 120  # characters
OPENING_SHARE = 3  # rows that do not fit keep this part of the budget: a third
_BUILD_COMMAND = lazy(
    r"(?:\S*/)?(?:libtool:|cc|c\+\+|g\+\+|gcc|clang\S*|gfortran|ar|javac) .*-|(?:\S*/)?(?:install|mkdir) -[cdmp] "
    r"| *(?:CC|CXX|LD|AR|GEN) +\S*[./]\S*$|\[ RUN +\] |> Task :|Get:\d+ |ok: \["
)
# Verbs of routine work. What was added, removed, moved or sent is what the reader checks, so those are not here.
_WORKING = lazy(
    r"(?i)[\W\d]{0,16}(?:[\w-]+(?::| [–|]) +)?(?:analy[sz]|build|bundl|check|collect|compil|compress|comput|configur"
    r"|convert|download|extract|fetch|generat|index|install|link|load|pars|poll|prepar|process|pull|read|render"
    r"|resolv|retry|runn|scann|start|test|transform|unpack|verify|wait|writ)ing\b(?!:)"
)
# The verbs above that build tools use. After any other verb, a short list of names may be the wanted result.
_TOOLING = lazy(r"(?i)(?:build|bundl|collect|compil|download|fetch|link|pull|resolv|unpack)ing\b|Checking \S+ v\d")
_ROUND = lazy(
    r"(?i)\b(?:step|epoch|iter(?:ation)?|batch)\W{0,3}\d|^\W{0,6}(?:\d+ ?/ ?\d+\b(?!/)|\d+(?:\.\d+)?%[|\]])"
    r"|\d%\||\d% +\[|\bETA\b|it/s|^\W{0,6}(?:progress|start)\W{0,6}\d"
)
_LOGGED = lazy(r"\++ [a-z]+ (?:-|\S*/)|[\W\d]{0,8}(?:INFO|DEBUG|TRACE|debug)\b")
_MEASUREMENT = lazy(r"[=: ]\d+\.\d+(?![\d.]| ?(?:[mµ]?s|sec))")
_PASS = lazy(
    r"\s*(?P<mark>[✓✔√] |ok \d|\[ *(?:OK|PASS|PASSED|ok|pass) *\]|\(pass\) |(?:PASS|PASSED|Passed|OK):? +\S)"
    r"|.*(?:\.\. ?| |:)(?:ok|OK|PASS|PASSED|Passed|\[ ?OK ?\]|✓|✔)(?: +[(\[]?[\d.]+ ?(?:m?s|sec|%)[)\]]?)?\s*$"
    r"|.* s = \.$"
)
_OF_TESTS = lazy(r"(?i)(?<![a-z])(?:test|specs?\b)|\b\d+ (?:pass|fail|scenarios|examples|assertions)|^\s*ok \d")
_BAD_MARK = lazy(r"not ok|NOT OK|FAIL|ERROR|WARN|[✗✘✕✖×❌⚠]|\d (?:tests?|passed|failed|errors?|warnings?)\b")
_PLACE = lazy(r'\.[A-Za-z]\w{0,5}(?::|\(|"?,? line )\d|^\s*(?:[Ll]ine |L: *)?\d+:\d*\s')
_TABLE_ROW = lazy(r"\S(?:\t|  +| ?[|│] ?|,(?! ))\S.*?(?:\t|  +| ?[|│] ?|,(?! ))\S|^\s*[{\"|│├└+-]")
_CODE = lazy(r"[{}:;,]$|^\s*(?:[<#]|//|[\w.\[\]-]+ ?[=:] ?\S+$|[\w.]+\(.*\)$)|^\s.* ==? ")
_FINDING = lazy(r"(?i)\b(?:expect|want|got\b|should|must|line \d|differ|!=)")
_HEADING = lazy(r"\s*(?:[=#*>▶►-]{2,}|[#▶►] )|\S.*:$")
_RULE = lazy(r"([-=_*~#─━═⎯.])\1{7,}")


def parse(lines: list[str], run: Run) -> list[str]:
    lines = _fold_passes(lines, run)
    free = [number for number, line in enumerate(lines) if line.strip() and not isinstance(line, Pinned)]
    texts = [lines[number] for number in free]
    routine: list[list[int]] = []
    others: list[list[int]] = []
    similar = kinds(texts, rough_kinds(texts)) if len(texts) >= LEAST_PROGRESS else []
    for kind in similar:
        group = [free[at] for at in kind]
        if _is_routine([texts[at] for at in kind]):
            routine.append(group)
        else:
            others.append(group)
    shown: dict[int, str | None] = {}
    headings = _headings_of_rare_lines(lines, routine)
    for group in routine:
        shown.update(_fold(lines, group, headings))
    if size([line for number, line in enumerate(lines) if number not in shown]) > run.budget:
        for group in others:
            shown.update(_trim(lines, group, run.budget))
    kept = [line for number, original in enumerate(lines) if (line := shown.get(number, original)) is not None]
    is_report = bool(shown or run.runners or not run.passed or len(free) < len(lines) - lines.count(""))
    if is_report:
        kept = _long_lines_once(_tidy(kept))
    return _fold_equal(kept)


def _fold_passes(lines: list[str], run: Run) -> list[str]:
    """Return `lines` with the lines of passing tests replaced by a count.

    The last passing line is kept, because it shows how far the run got before a crash.
    """
    passes = [line for line in lines if not isinstance(line, Pinned) and _is_pass(line)]
    if len(passes) < LEAST_TICKS:
        return lines
    if size(lines) <= run.budget and not _is_test_run(lines, passes, run):
        return lines  # each `name: OK` may be the result that was asked for
    noise = {line.strip() for line in passes}
    last = len(lines) - 1 - lines[::-1].index(passes[-1])
    before = prune(lines[:last], noise.__contains__, has_counts=True)
    return [*before, Pinned(omitted(len(passes) - 1, "passing line")), Pinned(lines[last]), *lines[last + 1 :]]


def _is_test_run(lines: list[str], passes: list[str], run: Run) -> bool:
    """Return True if the output seems to be a test run, going by the command's words and by mentions of tests."""
    if run.runners or any(map(_OF_TESTS.search, run.words)):
        return True
    if any(map(_OF_TESTS.search, set(lines).difference(passes))):
        return True
    return sum(1 for line in passes if _OF_TESTS.search(line)) > len(passes) // 2


def _is_pass(line: str) -> bool:
    """Return True if the line reports a passing test, as `✓ adds` or `test_add ... ok` does.

    A line that merely ends in a word like `ok` counts only if it has no error or warning words.
    """
    match = _PASS.match(line)
    if not match or _BAD_MARK.search(line) or _MEASUREMENT.search(line):
        return False
    return bool(match["mark"]) or not trouble(line)


def _is_routine(group: list[str]) -> bool:
    """Return True if the similar lines in `group` are only progress or logging, so that most of them can be dropped."""
    line = group[0]
    if len(group) < LEAST_PROGRESS or is_rehearsal(line):
        return False
    is_logged = is_entry(line) or bool(_LOGGED.match(line))
    if _PLACE.search(line) and not is_logged:
        return False
    if level := trouble(line):
        return level != ERROR and _is_one_warning(group)
    if _BUILD_COMMAND.match(line):
        return True
    is_long = len(group) >= LEAST_LONG_SERIES
    is_round = bool(_ROUND.search(line))
    is_working = bool(_WORKING.match(line))
    if not (is_logged or is_round or is_working):
        return is_long and _is_sentence(line) and only_counts(group)
    series = Series(group[:MOST_READ])
    if series.has_results:
        return is_long and is_round and not series.has_names
    if series.has_states:
        return is_long and is_logged
    if series.has_timings and not is_round:
        return is_long
    if is_long or (is_working and _TOOLING.search(line)):
        return True
    if is_round or is_working:
        return not series.has_names
    return len(set(group)) == 1 or (len(group) >= LEAST_MANY and only_times_differ(group))


def _is_one_warning(group: list[str]) -> bool:
    """Return True if these similar lines all repeat one warning, rather than each giving a result of its own."""
    if len(set(group)) == 1:
        return True
    says_so = "warn" in group[0].lower() or "deprecat" in group[0].lower()
    if not says_so or len(group) < LEAST_MANY:
        return False
    series = Series(group[:MOST_READ])
    return not series.has_results and (len(group) >= LEAST_LONG_SERIES or not series.has_names)


def _is_sentence(line: str) -> bool:
    """Return True if the line looks like plain prose, and not like an assertion message, a table row or source code."""
    if _FINDING.search(line) or _CODE.search(line) or _TABLE_ROW.search(line):
        return False
    words = shape(line)
    return len(words) > 1 and any(map(str.isalpha, words))


def _headings_of_rare_lines(lines: list[str], groups: list[list[int]]) -> set[int]:
    """Return the indexes of repetitive lines that must be kept because they give context to an unusual line below.

    For example, of many `Processing FILE:` lines, the last one before a warning is kept. `groups` has the indexes of
    the repetitive lines, grouped by similarity.
    """
    spaced = [group for group in groups if all(after - before > 1 for before, after in zip(group, group[1:]))]
    # Where the same few kinds take turns, the one that comes first opens each round.
    headings = [group for group in spaced if group is spaced[0] or _HEADING.match(lines[group[0]])]
    if not headings:
        return set()
    folded = {number for group in groups for number in group}
    rare = [number for number, line in enumerate(lines) if number not in folded and line.strip()]
    return {group[at - 1] for group in headings for number in rare if (at := bisect(group, number))}


def _fold(lines: list[str], group: list[int], headings: set[int]) -> dict[int, str | None]:
    """Decide how to collapse `group`, the indexes of similar lines, and return a dict from line index to replacement.

    None means that the line is dropped. The group's last line gets a count such as ` [+40 similar]`. Lines that are not
    in the dict stay unchanged; those include outliers and the indexes in `headings`.
    """
    first = lines[group[0]]
    staying = headings | _standing_out(lines, group)
    if len(group) >= LEAST_MANY:
        staying.add(group[0])
    gone = [number for number in group[:-1] if number not in staying and not _leads_to_error(lines, number, first)]
    if not gone:
        return {}
    mark = repeats([lines[number] for number in (*gone, group[-1])])
    return {**dict.fromkeys(gone), group[-1]: lines[group[-1]] + mark}


def _trim(lines: list[str], group: list[int], budget: int) -> dict[int, str | None]:
    """Decide how to truncate `group`, the indexes of similar lines that take over half of `budget` characters.

    Return a dict from line index to replacement: `[… N similar lines omitted]` at the start of each gap, and None for
    the other dropped lines. The first lines, the last line and outliers are kept. The dict is empty if the group is
    small.
    """
    rows = [lines[number] for number in group]
    if len(rows) < LEAST_MANY or size(rows) <= budget // 2:
        return {}
    opening = max(len(rows) * budget // OPENING_SHARE // size(rows), 1)
    staying = {*group[:opening], *_standing_out(lines, group), group[-1]}
    shown: dict[int, str | None] = {}
    for stays, numbers in groupby(group, staying.__contains__):
        gap = list(numbers)
        if not stays:
            shown.update(dict.fromkeys(gap))
            shown[gap[0]] = Pinned(omitted(len(gap), "similar line"))
    return shown


def _standing_out(lines: list[str], group: list[int]) -> set[int]:
    return {group[at] for at in standing_out([lines[number] for number in group])}


def _leads_to_error(lines: list[str], number: int, first: str) -> bool:
    """Return True if `lines[number]` is followed by an error with no file location, and so may show where it arose.

    `first` is the first of the similar lines that `lines[number]` belongs with.
    """
    following = lines[number + 1]
    if isinstance(following, Pinned) or following[:6] == first[:6] or following[-6:] == first[-6:]:
        return False
    return trouble(following) == ERROR and not _PLACE.search(following) and not trouble(first)


def _tidy(lines: list[str]) -> list[str]:
    """Return the lines without blank lines and separators, and with long runs such as `=====` shortened."""
    tidied = [line if isinstance(line, Pinned) else _RULE.sub(r"\1\1\1", line.rstrip()) for line in lines]
    return [line for line in tidied if line.strip(" -=_─━═⎯")]


def _long_lines_once(lines: list[str]) -> list[str]:
    """Return the lines with each repeated long line shown once, with a count. Errors are kept every time."""
    long = Counter(line for line in lines if len(line) > LONG_LINE and not isinstance(line, Pinned))
    repeated = {line: count for line, count in long.items() if count > 1 and trouble(line) != ERROR}
    kept = []
    for line in lines:
        if line not in repeated or isinstance(line, Pinned):
            kept.append(line)
        elif repeated[line]:
            kept.append(f"{line} [x{repeated[line]}]")
            repeated[line] = 0
    return kept


def _fold_equal(lines: list[str]) -> list[str]:
    kept: list[str] = []
    start = 0
    for end in range(1, len(lines) + 1):
        if end == len(lines) or lines[end] != lines[start]:
            count = end - start
            line = lines[start]
            if count >= LEAST_EQUAL and line.strip():
                kept.append(f"{line} [x{count}]")
            else:
                kept += lines[start:end]
            start = end
    return kept
