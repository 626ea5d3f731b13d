"""Any tool: fold progress and repetition in place, and keep what is rare or reads like a diagnostic."""

from __future__ import annotations

from bisect import bisect
from collections import Counter

from ...startup import lazy
from ..caps import omitted, repeats
from ..lines import ERROR, Pinned, Run, size, trouble
from ..similar import kinds, rough_kinds, shape
from .log_entries import is_entry, is_stamped
from .spec_tree import prune

# How many lines of one kind it takes to fold them. In a failing run they may be a list of offenders.
LEAST_PROGRESS, LEAST_COUNTING, LEAST_OTHER, LEAST_IF_FAILING = 6, 20, 30, 100
LEAST_TICKS = 8
LONG_LINE = 120  # characters
_PROGRESS = lazy(
    r"\++ [a-z]+ (?:-|\S*/)|[\W\d]{0,8}(?:INFO|DEBUG|TRACE|debug)\b"
    r"|\W{0,6}(?:\d+ ?/ ?\d+\b(?!/)|\d+(?:\.\d+)?(?:%|m?s\W*$)"
    r"|(?i:step|epoch|iter\w*|batch|start|get:)\W*\d|(?:CC|CXX|LD|AR|GEN|RUN|Task|ok:)\s"
    r"|(?:\w+: +)?(?!(?i:missing|pending|skipp|ignor|nothing|string|expect|warn|fail))[A-Za-z]{2,}ing\b(?!:))"
    r"|(?:\S*/)?(?:libtool:|cc|c\+\+|g\+\+|gcc|clang\S*|gfortran|ar|javac|install|cp|rm|mkdir) .*-"
    r"|.*(?:\d%[|\]]|\d% +\[|\bETA\b|it/s|\b(?:started|ended|finished|[Dd]one)\.?$)"
)
_DONE = lazy(r"\W{0,6}[A-Za-z]{2,}ed\b")
_PASS = lazy(
    r"\s*(?P<mark>[✓✔√] |ok \d|\[ *(?:OK|PASS|PASSED|ok|pass) *\]|\(pass\) |(?:PASS|PASSED|Passed|OK):? +\S)"
    r"|.*(?:\.\. ?| |:)(?:ok|OK|PASS|PASSED|Passed|\[ ?OK ?\]|✓|✔)(?: +[(\[]?[\d.]+ ?(?:m?s|sec|%)[)\]]?)?\s*$"
    r"|.* s = \.$"
)
_BAD_MARK = lazy(r"not ok|NOT OK|FAIL|ERROR|WARN|[✗✘✕✖×❌⚠]|\d (?:tests?|passed|failed|errors?|warnings?)\b")
_PLACE = lazy(r'\.[A-Za-z]\w{0,5}(?::|\(|"?,? line )\d|^\s*(?:[Ll]ine |L: *)?\d+:\d*\s')
_TABLE_ROW = lazy(r"\S(?:\t|  +| ?[|│] ?|,(?! ))\S.*?(?:\t|  +| ?[|│] ?|,(?! ))\S|^\s*[{\"|│├└+-]")
_CODE = lazy(r"[{}:;,]$|^\s*(?:[<#]|//|[\w.\[\]-]+ ?[=:] ?\S+$|[\w.]+\(.*\)$)|^\s.* ==? ")
_NUMBER = lazy(r"(?<![\w./-])\d{1,9}")
_FINDING = lazy(r"(?i)\b(?:expect|want|got\b|should|must|line \d|differ|!=)")
_HEADING = lazy(r"\s*(?:[=#*>▶►-]{2,}|[#▶►] )|\S.*:$")
_RULE = lazy(r"([-=_*~#─━═⎯.])\1{7,}")


def parse(lines: list[str], run: Run) -> list[str]:
    lines = _fold_passes(lines)
    is_too_long = run.size(lines) > run.budget
    free = [number for number, line in enumerate(lines) if line.strip() and not isinstance(line, Pinned)]
    texts = [lines[number] for number in free]
    shown: dict[int, str | None] = {}
    groups = []
    for kind in kinds(texts, rough_kinds(texts)) if len(texts) >= LEAST_PROGRESS else ():
        group = [free[at] for at in kind]
        if _is_foldable([lines[number] for number in group], run, is_too_long):
            groups.append(group)
    headings = _headings_of_rare_lines(lines, groups)
    for group in groups:
        shown.update(_fold(lines, group, headings, run))
    kept = [line for number, original in enumerate(lines) if (line := shown.get(number, original)) is not None]
    is_report = bool(shown or run.runners or not run.passed or len(free) < len(lines) - lines.count(""))
    return _fold_equal(_long_lines_once(_tidy(kept)) if is_report else kept)


def _fold_passes(lines: list[str]) -> list[str]:
    """Fold any runner's list of passing tests. The last stays, as it may be a conclusion or where a crash came."""
    passes = [line for line in lines if not isinstance(line, Pinned) and _is_pass(line)]
    if len(passes) < LEAST_TICKS:
        return lines
    noise = {line.strip() for line in passes}
    last = len(lines) - 1 - lines[::-1].index(passes[-1])
    before = prune(lines[:last], noise.__contains__, has_counts=True)
    return [*before, Pinned(omitted(len(passes) - 1, "passing line")), Pinned(lines[last]), *lines[last + 1 :]]


def _is_pass(line: str) -> bool:
    """Tell whether a line reports a pass. A test's name may speak of errors, but not the text before a final `ok`."""
    match = _PASS.match(line)
    return bool(match and not _BAD_MARK.search(line) and (match["mark"] or not trouble(line)))


def _is_foldable(group: list[str], run: Run, is_too_long: bool) -> bool:
    line = group[0]
    if len(group) < LEAST_PROGRESS:
        return False
    if is_too_long and len(group) >= LEAST_OTHER and size(group) > run.budget // 2:
        return True
    if level := trouble(line):
        return level != ERROR and (len(set(group)) == 1 or len(group) >= LEAST_OTHER) and not _PLACE.search(line)
    if _is_progress(line):
        return True
    # The rest may be the rows of an answer, or code. Only what reads like a sentence is folded.
    is_row = _PLACE.search(line) or _CODE.search(line) or (_TABLE_ROW.search(line) and not _DONE.match(line))
    has_words = any(word.isalpha() for word in shape(line))
    least = LEAST_COUNTING if is_stamped(line) or _counts_up(group) else LEAST_OTHER if run.passed else LEAST_IF_FAILING
    return has_words and not is_row and len(group) >= least


def _counts_up(group: list[str]) -> bool:
    """Tell whether the first number goes up by one from line to line, as in a loop that reports each round."""
    numbers = [int(match[0]) for match in map(_NUMBER.search, group[:LEAST_COUNTING]) if match]
    steps = sum(after - before == 1 for before, after in zip(numbers, numbers[1:]))
    return steps >= LEAST_COUNTING - 3 and not _FINDING.search(group[0])


def _is_progress(line: str) -> bool:
    return is_entry(line) or bool(_PROGRESS.match(line) and not _PLACE.search(line))


def _headings_of_rare_lines(lines: list[str], groups: list[list[int]]) -> set[int]:
    """Return the folded lines that must stay because a line that is not folded stands under them."""
    spaced = [group for group in groups if all(after - before > 1 for before, after in zip(group, group[1:]))]
    # Where the same few kinds take turns, the one that comes first opens each round.
    headings = [group for group in spaced if group is spaced[0] or _HEADING.match(lines[group[0]])]
    folded = {number for group in groups for number in group} if headings else set()
    rare = [number for number, line in enumerate(lines) if number not in folded and line.strip()] if headings else []
    return {group[at - 1] for group in headings for number in rare if (at := bisect(group, number))}


def _fold(lines: list[str], group: list[int], headings: set[int], run: Run) -> dict[int, str | None]:
    """Return what to show in the place of each line of a kind. The last one stands for those that go."""
    first = lines[group[0]]
    level = trouble(first)
    if level == ERROR or not (level or run.passed or _is_progress(first)):  # they may be findings: show several
        is_routine = not level and (is_stamped(first) or _counts_up([lines[n] for n in group[:LEAST_COUNTING]]))
        opening = 1 if is_routine else max(run.budget // (3 if level else 12) // len(first), 5)
    else:
        opening = int(len(group) >= LEAST_OTHER)
    gone = [n for n in group[opening:-1] if n not in headings and not _leads_to_error(lines, n, first)]
    mark = repeats([lines[number] for number in (*gone, group[-1])])
    return {**dict.fromkeys(gone), group[-1]: lines[group[-1]] + mark} if gone else {}


def _leads_to_error(lines: list[str], number: int, first: str) -> bool:
    """Tell whether an error with no place follows this line. Such an error is often about the step before it."""
    following = lines[number + 1]
    if isinstance(following, Pinned) or following[:6] == first[:6] or following[-6:] == first[-6:]:
        return False
    return trouble(following) == ERROR and not _PLACE.search(following) and not trouble(first)


def _tidy(lines: list[str]) -> list[str]:
    """Drop blank lines, and draw rules short."""
    tidied = [line if isinstance(line, Pinned) else _RULE.sub(r"\1\1\1", line.rstrip()) for line in lines]
    return [line for line in tidied if line.strip(" -=_─━═⎯")]


def _long_lines_once(lines: list[str]) -> list[str]:
    """Show a repeated long line once, such as each worker's warning. An error stays with each test it explains."""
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
            count, line = end - start, lines[start]
            kept += [f"{line} [x{count}]"] if count >= 4 and line.strip() else lines[start:end]
            start = end
    return kept
