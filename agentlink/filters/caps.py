"""Drop lines to meet a limit, the least telling first, and mark each gap with its size."""

from __future__ import annotations

from .lines import ERROR, Pinned, cut_middle, is_outright_failure, plural, reported_trouble, size, trouble

MARKER_SIZE = 26
ENDING = 8  # lines: tools put their summary last
ENDING_SHARE = 3  # the ending takes at most a third of a limit on lines
CLIPPED_LINE = 400  # characters that a line keeps where the whole does not fit
JUDGED_START = 300  # characters of a line that are searched for trouble
ERRORS_IN_CONTEXT = 5
LINES_AFTER_ERROR = 7
_NO_DIGITS = dict.fromkeys(range(ord("0"), ord("9") + 1))


def omitted(count: int, noun: str = "line") -> str:
    return f"[… {plural(count, noun)} omitted]"


def repeats(lines: list[str]) -> str:
    """Return the suffix for a line shown in place of all `lines`: ` [x5]` if they are equal, else ` [+4 similar]`."""
    if len(lines) < 2:
        return ""
    if lines.count(lines[0]) == len(lines):
        return f" [x{len(lines)}]"
    return f" [+{len(lines) - 1} similar]"


def select(lines: list[str], chosen: set[int]) -> list[str]:
    """Return the chosen lines, with a marker for each gap."""
    kept: list[str] = []
    previous = -1
    for number in [*sorted(chosen), len(lines)]:
        if number > previous + 1:
            kept.append(omitted(number - previous - 1))
        kept += lines[number : number + 1]
        previous = number
    return kept


def head_and_tail(lines: list[str], head: int, tail: int) -> list[str]:
    """Keep the first and last lines, and the errors and warnings between them."""
    if len(lines) <= head + tail + 1:
        return lines
    middle = range(head, len(lines) - tail)
    return select(lines, {n for n, line in enumerate(lines) if n not in middle or trouble(line)})


def cap_lines(lines: list[str], limit: int) -> list[str]:
    """Return at most `limit` lines: the most important ones, such as errors, and a marker for each gap."""
    if len(lines) <= limit:
        return lines
    ending = min(ENDING, limit // ENDING_SHARE)
    return _best(lines, costs=[1] * len(lines), marker_cost=1, budget=limit, ending=ending)


def cap_size(lines: list[str], budget: int, ending: int = ENDING) -> list[str]:
    """Return the most telling lines that fit in `budget` characters."""
    if size(lines) > budget:
        lines = [cut_middle(line, CLIPPED_LINE) for line in lines]
    if size(lines) <= budget:
        return lines
    return _best(lines, [len(line) + 1 for line in lines], MARKER_SIZE, budget, ending)


def cap_end(entries: list[list[str]], budget: int, noun: str) -> list[str]:
    """Return the lines of the first entries that fit in `budget` characters, and a count of the entries left out."""
    kept: list[str] = []
    for number, entry in enumerate(entries):
        budget -= size(entry)
        if budget < 2 * MARKER_SIZE and number:
            return [*kept, Pinned(omitted(len(entries) - number, "more " + noun))]
        kept += entry
    return kept


def _best(lines: list[str], costs: list[int], marker_cost: int, budget: int, ending: int) -> list[str]:
    """Return the most telling lines whose costs fit in the budget, with a marker for each gap."""
    chosen = {-1, len(lines)}  # the two ends count as chosen, so that a gap beside them is priced like any other
    budget -= marker_cost
    for group in _by_importance(lines, ending):
        for number in group:
            if number in chosen:
                continue
            chosen_neighbours = len(chosen & {number - 1, number + 1})
            new_gaps = 1 - chosen_neighbours
            cost = costs[number] + new_gaps * marker_cost
            if cost > budget:
                break
            budget -= cost
            chosen.add(number)
    return select(lines, chosen - {-1, len(lines)})


def _by_importance(lines: list[str], ending: int) -> list[list[int]]:
    """Return groups of line numbers, from the most telling to the least."""
    count = len(lines)
    pinned = [n for n, line in enumerate(lines) if isinstance(line, Pinned)]
    levels = [reported_trouble(line[:JUDGED_START]) for line in lines]
    errors = [n for n, level in enumerate(levels) if level == ERROR]
    errors.sort(key=lambda n: not is_outright_failure(lines[n][:JUDGED_START]))
    # The first errors are read with their context; the rest are worth more as a list.
    context: list[int] = []
    for error in errors[:ERRORS_IN_CONTEXT]:
        context += range(max(error - 1, 0), min(error + 1 + LINES_AFTER_ERROR, count))
    # A flood of one error must not crowd out another.
    first_of_kind = set({lines[n].translate(_NO_DIGITS): n for n in reversed(errors)}.values())
    unlike = [n for n in errors if n in first_of_kind]
    warnings = [n for n, level in enumerate(levels) if level]
    ends = [n for pair in zip(range(count), reversed(range(count))) for n in pair]
    # A CI job marks where it failed, and its last lines only tidy up.
    if marked := sorted(n for n in errors if lines[n].startswith("##[error]")):
        lead = [*range(marked[-1], -1, -1)][:ending]
        return [marked[-ending:], unlike[:ending], lead, pinned, context, unlike, errors, warnings, ends]
    last_lines = ends[1 : 2 * ending : 2]
    return [last_lines, unlike[:1], pinned, [0], context, unlike, errors, warnings, ends]
