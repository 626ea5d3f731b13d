"""Shortens texts, marking every cut, and finds the most detailed summary of a session that fits a token budget."""

from __future__ import annotations

import re

from .. import envelope
from ..work.limits import SENTENCE_END
from ..work.steps import GAP

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# Roughly one token each. It errs on the high side, so that a budget is a ceiling in any script.
_TOKEN = re.compile(r" ?[A-Za-z]{1,10}|\d{1,3}| ?[!-/:-@\[-`{-~]{1,2}| +|\s|.")
_MOST_CHARACTERS_IN_TOKEN = 10
_SHARE_OF_START = 0.6  # of the room, when the middle of a text is cut out
_SMALLEST_SCALE = 0.5
_LARGEST_SCALE = 2.0**22
_GROWTH = 4
_HALVINGS = 6


def tokens(text: str) -> int:
    return len(_TOKEN.findall(text))


def tidied(text: str) -> str:
    """Return the text without blank lines and without the padding of tables."""
    unpadded = re.sub(r"(?<=\S)[ \t]{2,}|(?<=-{3})-+", " ", text)
    return re.sub(r"\n\s*\n", "\n", unpadded).strip()


def start_of(text: str, room: float) -> str:
    """Return `text` cut at the end of a word to about `room` characters, with a mark if anything was cut."""
    if len(text) <= room + len(GAP):
        return text
    whole_words = re.sub(r"\s+\S{0,30}$", "", text[: int(room)])
    return f"{whole_words} {GAP}"


def ends_of(text: str, room: float) -> str:
    """Return the text cut to about `room` characters by dropping its middle, which usually matters least."""
    if len(text) <= room + len(GAP):
        return text
    for_start = int(room * _SHARE_OF_START)
    end = text[len(text) - (int(room) - for_start) :]
    sentences = SENTENCE_END.split(end, maxsplit=1)
    whole_end = sentences[1] if len(sentences) > 1 else end.partition(" ")[2]
    return f"{start_of(text, for_start)} {whole_end}".rstrip()


def section(heading: str, text: str) -> list[str]:
    """Return a heading and the text quoted under it, or nothing if there is no text."""
    return [heading, envelope.quote(text)] if text else []


def fitted(at_scale: Callable[[float], str], most_tokens: int) -> str:
    """Return the longest text from `at_scale(scale)` that fits in `most_tokens`. A larger scale gives more detail."""

    def fits(text: str) -> bool:
        return len(text) <= most_tokens * _MOST_CHARACTERS_IN_TOKEN and tokens(text) <= most_tokens

    # The search starts from the small end, since a text at a scale that is far too large is slow to make.
    low = _SMALLEST_SCALE
    best = at_scale(low)
    while low < _LARGEST_SCALE and fits(text := at_scale(low * _GROWTH)):
        low *= _GROWTH
        best = text
    high = low * _GROWTH
    for _ in range(_HALVINGS if low < _LARGEST_SCALE else 0):
        middle = (low * high) ** 0.5
        if fits(text := at_scale(middle)):
            low = middle
            best = text
        else:
            high = middle
    while not fits(best):  # even the least of each part is too much, so the last lines go
        best = best.removesuffix(f"\n{GAP}").rpartition("\n")[0] + f"\n{GAP}"
    return best
