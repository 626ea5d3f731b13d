"""Shortens Mocha's output to its totals and failures, dropping the list of passing tests."""

from __future__ import annotations

from ...startup import lazy
from ..lines import Pinned, Run
from .failures import Failure, assemble
from .spec_tree import TICKS, prune

_COUNTS = lazy(r" +\d+ (?:passing \(.*\)|failing|pending)$")
_FAILURE = lazy(r"  \d+\) ")
_LISTED = lazy(r"\d+\) ")


def parse(lines: list[str], run: Run) -> list[str]:
    counts = next((n for n, line in enumerate(lines) if _COUNTS.match(line)), len(lines))
    starts = [n for n in range(counts, len(lines)) if _FAILURE.match(lines[n])]

    def is_noise(text: str) -> bool:
        return text.startswith(TICKS) or bool(starts and _LISTED.match(text))

    tree = prune(lines[:counts], is_noise, has_counts=counts < len(lines))
    first_failure = starts[0] if starts else len(lines)
    ending = lines[counts:first_failure]
    parts: list[str | Failure] = [*tree, *(Pinned(line.strip()) if _COUNTS.match(line) else line for line in ending)]
    for start, end in zip(starts, [*starts[1:], len(lines)]):
        block = lines[start:end]
        title_end = next((n + 1 for n, line in enumerate(block) if line.endswith(":")), 1)
        # The stack ends a report. What follows it is another program's.
        last = max((n + 1 for n, line in enumerate(block) if line.startswith("  ")), default=0)
        name = " ".join(line.strip() for line in block[:title_end]).removesuffix(":")
        parts += [Failure(name, _detail(block[title_end:last])), *block[last:]]
    return assemble(parts, run)


def _detail(lines: list[str]) -> list[str]:
    """Return a failure's detail lines, without Mocha's diff if Node's `assert` message already has the same diff."""
    if "+ actual - expected" in lines and "      + expected - actual" in lines:
        start = lines.index("      + expected - actual")
        end = next((n for n in range(start, len(lines)) if lines[n].startswith("      at ")), len(lines))
        if not any("Lines skipped" in line for line in lines):
            lines = lines[:start] + lines[end:]
    return [line.removeprefix("     ") for line in lines]
