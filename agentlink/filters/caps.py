"""Fits output into a size limit by dropping the least important lines, and notes how many were dropped at each gap."""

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
    """Return the suffix for one line that is shown in place of all of `lines`.

    The suffix is ` [x5]` for five identical lines, ` [+4 similar]` for five lines that differ, and "" for a single
    line.
    """
    if len(lines) < 2:
        return ""
    if lines.count(lines[0]) == len(lines):
        return f" [x{len(lines)}]"
    return f" [+{len(lines) - 1} similar]"


def select(lines: list[str], chosen: set[int]) -> list[str]:
    """Return the lines whose indexes are in `chosen`, with a line such as `[… 3 lines omitted]` for each gap."""
    kept: list[str] = []
    previous = -1
    for number in [*sorted(chosen), len(lines)]:
        if number > previous + 1:
            kept.append(omitted(number - previous - 1))
        kept += lines[number : number + 1]
        previous = number
    return kept


def head_and_tail(lines: list[str], head: int, tail: int) -> list[str]:
    """Return the first `head` and last `tail` lines, plus any error and warning lines between them."""
    if len(lines) <= head + tail + 1:
        return lines
    middle = range(head, len(lines) - tail)
    return select(lines, {n for n, line in enumerate(lines) if n not in middle or trouble(line)})


def cap_lines(lines: list[str], limit: int) -> list[str]:
    """Return at most `limit` lines: the most important, such as errors, and `[… N lines omitted]` for each gap."""
    if len(lines) <= limit:
        return lines
    ending = min(ENDING, limit // ENDING_SHARE)
    return _best(lines, costs=[1] * len(lines), marker_cost=1, budget=limit, ending=ending)


def cap_size(lines: list[str], budget: int, ending: int = ENDING) -> list[str]:
    """Return the most important lines, such as errors, that fit in `budget` characters, with a note for each gap.

    The last `ending` lines are given priority, since tools print their summary last.
    """
    if size(lines) > budget:
        lines = [cut_middle(line, CLIPPED_LINE) for line in lines]
    if size(lines) <= budget:
        return lines
    return _best(lines, [len(line) + 1 for line in lines], MARKER_SIZE, budget, ending)


def cap_end(entries: list[list[str]], budget: int, noun: str) -> list[str]:
    """Return the lines of as many leading `entries` as fit in `budget` characters. Each entry is a list of lines.

    If entries are left out, a last line counts them using `noun`, as in `[… 3 more files omitted]`.
    """
    kept: list[str] = []
    for number, entry in enumerate(entries):
        budget -= size(entry)
        if budget < 2 * MARKER_SIZE and number:
            return [*kept, Pinned(omitted(len(entries) - number, "more " + noun))]
        kept += entry
    return kept


def _best(lines: list[str], costs: list[int], marker_cost: int, budget: int, ending: int) -> list[str]:
    """Return the most important lines that fit in `budget`, with an `[… N lines omitted]` line for each gap.

    `costs` gives each line's cost, and `marker_cost` the cost of one "omitted" line. `ending` is passed on to
    `_by_importance`, which ranks the lines.
    """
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
    """Return lists of line indexes in the order in which lines deserve to be kept, most important first.

    The last `ending` lines and the errors come early, and ordinary lines last. An index may be in several lists.
    """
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
    distinct = [n for n in errors if n in first_of_kind]
    warnings = [n for n, level in enumerate(levels) if level]
    # From both ends towards the middle: first, last, second, second last, and so on.
    inwards = [n for pair in zip(range(count), reversed(range(count))) for n in pair]
    # A CI log marks its failure with `##[error]`, and its last lines are only clean-up.
    if marked := sorted(n for n in errors if lines[n].startswith("##[error]")):
        lead_up = [*range(marked[-1], -1, -1)][:ending]
        return [marked[-ending:], distinct[:ending], lead_up, pinned, context, distinct, errors, warnings, inwards]
    last_lines = inwards[1 : 2 * ending : 2]
    return [last_lines, distinct[:1], pinned, [0], context, distinct, errors, warnings, inwards]
