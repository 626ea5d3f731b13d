"""Reduce text meant for a terminal to the lines that a terminal would end up showing."""

from __future__ import annotations

from .lines import trouble
from .patterns import lazy

_TO_FIRST_COLUMN = lazy(r"\x1b\[[01]?G")
_ESCAPE = lazy(r"\x1b(?:\[[0-?]{0,64}[ -/]?[@-~]|\][^\x07\x1b\n]{0,2048}(?:\x07|\x1b\\)|[()][0-9A-Z]|[=>78M])")


def visible_lines(text: str) -> list[str]:
    if "\x1b" in text:
        text = _ESCAPE.sub("", _TO_FIRST_COLUMN.sub("\r", text))
    lines = text.split("\n")
    if not lines[-1]:
        lines.pop()
    if "\r" in text:
        lines = [drawn for line in lines for drawn in _last_drawn(line)]
    if "\b" in text:
        lines = [_erase(line) if "\b" in line else line for line in lines]
    return lines


def _last_drawn(line: str) -> list[str]:
    """The final state of a redrawn line, after any error that was drawn over."""
    *earlier, last = [state for state in line.split("\r") if state.strip()] or [""]
    return [*filter(trouble, dict.fromkeys(earlier)), last]


def _erase(line: str) -> str:
    shown: list[str] = []
    for char in line:
        if char != "\b":
            shown.append(char)
        elif shown:
            shown.pop()
    return "".join(shown)
