"""Small pieces of text that several results use."""

from __future__ import annotations

import time

from . import envelope


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def ago(seconds: float) -> str:
    age = max(0, time.time() - seconds)
    for length, unit in ((86400, "d"), (3600, "h"), (60, "min")):
        if age >= length:
            return f"{int(age // length)} {unit} ago"
    return "just now"


def one_line(text: str, length: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= length else text[: length - 1] + "…"


# Puts names that came from a command's output into a note of ours.

_MOST = 3
_LONGEST = 110


def shown(text: str, longest: int = _LONGEST) -> str:
    """On one line, short, and unable to pass for the start of another note or for a client's own tag."""
    if len(text) > longest:  # a test's name begins with its file and ends with its case
        text = f"{text[: longest // 2]}…{text[1 - longest // 2 :]}"
    line = "".join(character if character.isprintable() else " " for character in text)
    return envelope.defuse(line).replace("[agentlink", "(agentlink")


def listed(names: list[str], most: int = _MOST) -> str:
    names = list(dict.fromkeys(names))
    return ", ".join(map(shown, names[:most])) + (f" and {len(names) - most} more" if len(names) > most else "")
