"""Helpers for the parsers of JavaScript test runners, which drop trees of passing tests and trim source excerpts."""

from __future__ import annotations

from ...startup import lazy
from ..caps import omitted
from ..lines import Pinned, indent, trouble

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

TICKS = ("✓ ", "✔ ", "√ ")
_EXCERPT = lazy(r"\s*(>)? *(\d*) ?\|(?: |$)")


def prune(lines: list[str], is_noise: Callable[[str], object], has_counts: bool) -> list[str]:
    """Return `lines` without those for which `is_noise` is true, and without headings left with nothing under them.

    `has_counts` means that the output has the test runner's own totals. If it has not, a first line is added that says
    how many lines were dropped.
    """
    kept: list[str] = []
    below = -1  # the indentation of the next line, if that was dropped
    staying = -1  # the indentation of the next line that stays
    for line in reversed(lines):
        text = line.strip()
        is_heading = bool(text) and indent(line) == below - 2 and not (isinstance(line, Pinned) or trouble(text))
        is_heading &= staying <= indent(line)
        if is_heading or (text and is_noise(text)):
            below = indent(line)
        else:
            below = -1
            staying = indent(line) if text and not isinstance(line, Pinned) else -1
            kept.append(line)
    kept.reverse()
    dropped = len(lines) - len(kept)
    return [omitted(dropped, "progress line"), *kept] if dropped and not has_counts else kept


def without_excerpts(lines: list[str]) -> list[str]:
    """Return the lines with each excerpt of source code reduced to the one line that its `>` or `^` points at."""
    kept = []
    for line, following in zip(lines, [*lines[1:], ""]):
        excerpt = _EXCERPT.match(line)
        if not excerpt or not (excerpt[2] or line.rstrip().endswith("^")):
            kept.append(line)
        elif excerpt[1] or (excerpt[2] and following.strip(" |") == "^"):
            kept.append("    > " + line[excerpt.end() :].strip())
    return kept
