"""Clips, counts, lists and dates the small pieces of text that results are made of."""

from __future__ import annotations

import time

from . import envelope

RESULT_BYTES = 24_000  # under every client's limit for a tool's result; Codex cuts the middle out above 40 KB
_MOST = 3
_LONGEST = 110


def shared_start(texts: list[str]) -> str:
    """Return the longest text that all these begin with. Python 3.15 deprecates `os.path.commonprefix`."""
    first = min(texts, default="")
    last = max(texts, default="")
    return next((first[:at] for at, character in enumerate(first) if character != last[at]), first)


def clip(text: str, most: int) -> str:
    """Return `text` on one line of at most `most` characters. A cut falls between words and is marked."""
    line = " ".join(text[: most * 4].split())
    if len(line) <= most and not text[most * 4 :].strip():
        return line
    start = line[: most - 1]
    return (start.rpartition(" ")[0] if " " in start[-20:] else start) + "…"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def ago(seconds: float, now: float = 0) -> str:
    age = max(0, (now or time.time()) - seconds)
    for length, unit in ((86400, "d"), (3600, "h"), (60, "min")):
        if age >= length:
            return f"{int(age // length)} {unit} ago"
    return "just now"


def shown(text: str, longest: int = _LONGEST) -> str:
    """Return a name from a command's output in a form that cannot pass for a note of ours or a client's tag."""
    if len(text) > longest:  # a test's name begins with its file and ends with its case
        half = longest // 2
        text = f"{text[:half]}…{text[1 - half :]}"
    line = "".join(character if character.isprintable() else " " for character in text)
    return envelope.defuse(line)


def listed(names: list[str], most: int = _MOST) -> str:
    names = list(dict.fromkeys(names))
    return ", ".join(map(shown, names[:most])) + (f" and {len(names) - most} more" if len(names) > most else "")
