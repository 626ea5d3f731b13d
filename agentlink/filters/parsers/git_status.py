"""Shortens the output of `git status` by grouping files by state and folder, and dropping git's usage hints.

Lines about the branch, and about a merge or rebase in progress, are kept.
"""

from __future__ import annotations

from ...startup import lazy
from ..lines import Pinned, Run
from .paths import by_folder

_ENTRY = lazy(r"\t(?:([a-z ]+): +)?(.*)")
# Hints on how to go on with a merge or a rebase are not in this list.
HINTS = (
    '  (use "git add',
    '  (use "git restore',
    '  (use "git rm',
    '  (use "git reset',
    '  (use "git pu',
    '  (use "git checkout',
)


def parse(lines: list[str], run: Run) -> list[str]:
    kept: list[str] = []
    states: dict[str, list[str]] = {}
    for line in [*lines, ""]:
        if entry := _ENTRY.match(line):
            states.setdefault(entry[1] or "", []).append(entry[2])
            continue
        for state, paths in states.items():
            prefix = f"  {state}: " if state else "  "
            kept += [prefix + row for row in by_folder(paths)]
        states = {}
        if line and not line.startswith(HINTS):
            kept.append(Pinned(line))
    return kept
