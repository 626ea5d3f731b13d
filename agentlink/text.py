"""Small formatting helpers for results: truncation, plurals, lists of names and relative times."""

from __future__ import annotations

import time

from . import envelope

RESULT_BYTES = 24_000  # under every client's limit for a tool's result; Codex cuts the middle out above 40 KB
_MOST = 3
_LONGEST = 110


def shared_start(texts: list[str]) -> str:
    """Return the longest common prefix of `texts`. This replaces `os.path.commonprefix`, which 3.15 deprecates."""
    first = min(texts, default="")
    last = max(texts, default="")
    return next((first[:at] for at, character in enumerate(first) if character != last[at]), first)


def clip(text: str, most: int) -> str:
    """Collapse `text` to one line and truncate it to `most` characters, at a word boundary if possible, adding "…"."""
    line = " ".join(text[: most * 4].split())
    if len(line) <= most and not text[most * 4 :].strip():
        return line
    start = line[: most - 1]
    if " " in start[-20:]:
        start = start.rpartition(" ")[0]
    return start + "…"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def ago(seconds: float, now: float = 0) -> str:
    age = max(0, (now or time.time()) - seconds)
    for length, unit in ((86400, "d"), (3600, "h"), (60, "min")):
        if age >= length:
            return f"{int(age // length)} {unit} ago"
    return "just now"


def shown(text: str, longest: int = _LONGEST) -> str:
    """Return an untrusted name, such as a test's, made safe to show to a model.

    The name is put on one line, shortened in the middle to about `longest` characters, and escaped so that it cannot
    imitate an agentlink note or a client's tag.
    """
    if len(text) > longest:  # a test's name begins with its file and ends with its case
        half = longest // 2
        text = f"{text[:half]}…{text[1 - half :]}"
    line = "".join(character if character.isprintable() else " " for character in text)
    return envelope.defuse(line)


def listed(names: list[str], most: int = _MOST) -> str:
    """Format the distinct `names` as "a, b, c and 2 more", showing at most `most` of them."""
    names = list(dict.fromkeys(names))
    return ", ".join(map(shown, names[:most])) + and_more(len(names) - most)


def and_more(left_out: int) -> str:
    """Return the ending of a list that lacks `left_out` items, such as " and 2 more", or "" if it lacks none."""
    return f" and {left_out} more" if left_out > 0 else ""
