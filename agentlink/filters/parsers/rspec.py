"""Shortens RSpec's output to its failures and totals.

RSpec's documentation format lists passing examples with no tick, so they are recognised by their indentation.
"""

from __future__ import annotations

from ...startup import lazy
from ..lines import Pinned, Run, indent
from .failures import Failure, assemble, block_end

_COUNTS = lazy(r"\d+ examples?, \d+ failures?")
_FAILURE = lazy(r"  \d+\) (.*)")
_RERUN = lazy(r"rspec (\S+) # (.*)")
SECTIONS = ("Failures:", "Pending: ", "Finished in ", "An error occurred ")


def parse(lines: list[str], run: Run) -> list[str]:
    if not any(map(_COUNTS.match, lines)):
        return lines
    at = next((n for n, line in enumerate(lines) if line.startswith(SECTIONS)), 0)
    parts: list[str | Failure] = [*_without_tree(lines[:at])]
    places = {match[2]: match[1] for match in map(_RERUN.match, lines) if match}
    reported = set()
    in_failures = False
    while at < len(lines):
        line = lines[at]
        at += 1
        in_failures = in_failures or line == "Failures:"
        if in_failures and (failure := _FAILURE.match(line)):
            start = at
            at = block_end(lines, at, 2)
            reported.add(failure[1])
            parts.append(Failure(f"FAILED {places.get(failure[1], '#')} {failure[1]}", lines[start:at]))
        elif (rerun := _RERUN.match(line)) and rerun[2] in reported:
            continue
        elif line not in ("Failures:", "Failed examples:") and not line.startswith("Finished in "):
            parts.append(Pinned(line) if _COUNTS.match(line) else line)
    return assemble(parts, run)


def _without_tree(lines: list[str]) -> list[str]:
    """Return RSpec's output without its indented list of examples and its progress dots."""
    kept = []
    in_tree = False
    for before, line, following in zip(["", *lines], lines, [*lines[1:], ""]):
        starts_tree = not before and bool(line) and not indent(line) and indent(following) == 2
        in_tree = starts_tree or (in_tree and bool(line))
        is_entry = in_tree and line.startswith("  ") and indent(line) % 2 == 0
        if not (starts_tree or is_entry or not line.strip(".F*")):
            kept.append(line)
    return kept
