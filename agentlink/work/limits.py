"""Finds the sentences in which a user restricts the work, such as "Do not change the API", by English wording."""

from __future__ import annotations

import re

SENTENCE_END = re.compile(r"(?<=[.!?。！？])\s+|\n")
LONGEST = 300  # characters
_NARROWEST_MARGIN = 60  # characters
# A line break before an indented line that continues a sentence and is not a list item.
_WRAP = re.compile(r"(?<=[\w,])\r?\n[ \t]+(?=[a-z])(?![a-z][.)] )")
_FORBIDS = r"(?:do ?n[o’']?t|never|always|no new|avoid)"
_ORDER = re.compile(rf"(?i)^\W*(?:(?:and|but|also|please|just|ok|note)\W+)*(?:{_FORBIDS}|only|keep|stay|stick)\b")
_LIMIT = re.compile(
    rf"(?i)\b(?:(?<!\bi ){_FORBIDS}|must|only|without|keep|instead|make sure|should ?n[o’']?t|stay|stick"
    r"|leave \S.{0,60}? (?:alone|as it is|as is|untouched))\b"
)


def may_hold(text: str) -> bool:
    """Return True if `text` has a word that may restrict the work, such as "never" or "only". A quick first test."""
    return bool(_LIMIT.search(text))


def found_in(typed: str, *, only_orders: bool) -> list[str]:
    """Return the sentences of the prompt `typed` that restrict the work, such as "Do not change the API".

    With `only_orders`, a sentence counts only if it starts with a word such as "never", "only" or "keep".
    """
    pattern = _ORDER if only_orders else _LIMIT
    unwrapped = _WRAP.sub(_unwrap, _without_quotations(typed))
    sentences = (" ".join(each.split()).lstrip("-* ") for each in SENTENCE_END.split(unwrapped))
    return [each for each in sentences if len(each) <= LONGEST and not each.endswith("?") and pattern.search(each)]


def _unwrap(wrap: re.Match[str]) -> str:
    """Return a space if the matched line break only wraps a long line, or else the break unchanged.

    A short line was ended on purpose.
    """
    line_start = wrap.string.rfind("\n", 0, wrap.start()) + 1
    return " " if wrap.start() - line_start >= _NARROWEST_MARGIN else wrap[0]


def _without_quotations(typed: str) -> str:
    """Return a prompt without its fenced code blocks and `>` lines, which are someone else's words."""
    outside_fences = "\n".join(typed.split("```")[::2])
    return "\n".join(line for line in outside_fences.split("\n") if not line.startswith(">"))
