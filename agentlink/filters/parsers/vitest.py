"""Shortens Vitest's output to its totals and failures, dropping the list of passing files."""

from __future__ import annotations

from ...startup import lazy
from ..lines import Pinned, Run
from .failures import Failure, assemble
from .spec_tree import TICKS, prune, without_excerpts

NOISE = (*TICKS, "↓ ", "RUN  v", "Start at  ", "Duration  ")
_COUNTS = lazy(r" +(?:Test Files|Tests|Errors|Snapshots|Type Errors)  \S")
_FAILING_FILE = lazy(r"❯ .* \(\d+ tests?\b")


def parse(lines: list[str], run: Run) -> list[str]:
    first = next((n for n, line in enumerate(lines) if line.startswith(" FAIL ")), len(lines))
    has_details = first < len(lines)

    def is_noise(text: str) -> bool:
        is_repeated = text.startswith(("× ", "→ ")) or _FAILING_FILE.match(text) or "⎯ Failed " in text
        return text.startswith(NOISE) or bool(has_details and is_repeated)

    has_counts = any(map(_COUNTS.match, lines))
    parts: list[str | Failure] = [*prune(lines[:first], is_noise, has_counts)]
    names: list[str] = []  # tests that failed alike are listed together, before one report
    body: list[str] = []
    for line in [*lines[first:], "⎯"]:
        if names and (line.startswith("⎯") or _COUNTS.match(line) or (body and line.startswith(" FAIL "))):
            parts += [Failure(name, without_excerpts(body)) for name in names]
            names = []
            body = []
        if line.startswith(" FAIL "):
            names.append("FAIL " + line[6:].strip())
        elif names:
            body.append(line)
        elif not is_noise(line.strip()) and line.strip("⎯[]/0123456789"):
            parts.append(line)
    return [Pinned(line.strip()) if _COUNTS.match(line) else line for line in assemble(parts, run)]
