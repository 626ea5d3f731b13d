"""Rewrites the Biome linter's findings as `file:line:column: message`, the form that `diagnostics.py` groups."""

from __future__ import annotations

from ...startup import lazy
from ..lines import Run

_HEADING = lazy(r"(\S+?)(?::(\d+:\d+))? +([a-z][\w/-]*)(?: +[A-Z]+)* +━{3,}$")
_MESSAGE = lazy(r"  ([×✖!⚠iℹ]) (.*)")
_EXCERPT = lazy(r" +(>)? *(?:\d+ +){0,2}│(?: |$)| +·+ │")
_SEVERITIES = {"×": "error", "✖": "error", "!": "warning", "⚠": "warning"}


def parse(lines: list[str], run: Run) -> list[str]:
    """Return Biome's output with each finding reduced to its rule name, message, advice and offending source line.

    The diff of a suggested fix is dropped, since `biome --write` can apply it.
    """
    kept: list[str] = []
    place = ""  # of the finding that is being read
    lint = ""
    has_statement = False
    for line in lines:
        if heading := _HEADING.match(line):
            place = f"{heading[1]}:{heading[2]}" if heading[2] else ""
            lint = heading[3] if place else ""
            if not place:
                kept.append(line.rstrip("━ "))
            has_statement = False
        elif not lint:
            kept.append(line)
        elif place and (message := _MESSAGE.match(line)):
            kept.append(f"{place}: {_SEVERITIES.get(message[1], 'info')}: {message[2]} [{lint}]")
            place = ""
        elif excerpt := _EXCERPT.match(line):
            if excerpt[1] and not has_statement:
                kept.append("  > " + line[excerpt.end() :].strip())
                has_statement = True
        elif line.strip():
            kept.append(line)
    return kept
