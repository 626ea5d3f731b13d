"""Puts names that came from a command's output into a note of ours."""

from __future__ import annotations

from .. import envelope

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
