"""What somebody searches for, taken apart. Whatever it holds, it is text."""

from __future__ import annotations

import re

from .fulltext import stem

_LONGEST = 1000
_MOST_WORDS = 30
_SNIPPET = 240
_OPENERS = frozenset("which what who where when why how did do does has have was were is are".split())
_FILLERS = _OPENERS | frozenset(
    "a an the of to in on at for with about and or it its this that there i we you me us our my be been had any".split()
)
# In a question these say where to look, not what to look for.
_ASKING = frozenset(
    "session sessions conversation conversations chat thread agent anyone someone ever last earlier before "
    "discuss discussed discussing talk talked talking mention mentioned mentions say said work worked working".split()
)


def subject(text: str) -> str:
    """What a question is about: "which session discussed the retry bug?" gives "retry bug". Other text stays."""
    words = text.split()
    if len(words) < 3 or not (words[0].lower() in _OPENERS or words[-1].endswith("?")):
        return text
    words[-1] = words[-1].rstrip("?")
    telling = [word for word in words if word and word.lower() not in _FILLERS]
    about = list(telling)
    while about and about[0].lower() in _ASKING:  # only in front: "who fixed the session store?" keeps its noun
        del about[0]
    return " ".join(about or telling) or text


def _is_unspaced(word: str) -> bool:
    """In Chinese, Japanese, Korean and Thai, what stands between two spaces is more than one word."""
    return any("\u0e00" <= c <= "\u0eff" or "\u2e80" <= c <= "\ud7af" for c in word)


def _parts(word: str) -> list[str]:
    """Of unspaced text every pair of characters, since most of its words are that long."""
    return [word[at : at + 2] for at in range(max(1, len(word) - 1))] if _is_unspaced(word) else [word]


def _like(text: str) -> str:
    return "%" + text.replace("\\", "\\\\").replace("%", "\\%").replace("_", "\\_") + "%"


class Query:
    def __init__(self, text: str) -> None:
        self.text = text[:_LONGEST].encode(errors="replace").decode().replace("\0", " ").strip()
        pieces = self.text.split()[:_MOST_WORDS]
        self.words = [piece for piece in pieces if any(map(str.isalnum, piece))]
        self.telling = [word for word in self.words if word.lower() not in _FILLERS] or self.words
        self.is_tokenizable = bool(self.words) and not any(map(_is_unspaced, self.words))
        # What a scan looks for: all of the first, or else any of the second.
        self._every = [stem(piece) for piece in self.words or pieces]
        self._any = [stem(part) for word in self.telling for part in _parts(word)][:_MOST_WORDS] or self._every

    def scan(self, column: str, *, every_word: bool) -> tuple[str, list[str]]:
        """An SQL expression that needs no index, and its values. It is above 0 for a match, and more for a better."""
        terms = self._every if every_word else self._any
        tests = (" AND " if every_word else " + ").join([f"({column} LIKE ? ESCAPE '\\')"] * len(terms))
        return tests or "0", [_like(term) for term in terms]

    def has_every_word(self, text: str) -> bool:
        lower = text.lower()
        return all(term.lower() in lower for term in self._every)

    def closeness(self, text: str) -> float:
        """The share of the query that is in `text`, plus 1 if it is there word for word."""
        lower = text.lower()
        share = sum(term.lower() in lower for term in self._any) / max(1, len(self._any))
        return share + (self.text.lower() in lower)

    def snippet(self, text: str) -> str:
        """The part of one line that has most of the query."""
        words = [word.lower() for word in self.telling]
        parts = [stem(part) for word in words for found in re.findall(r"\w+", word) for part in _parts(found)]
        terms = list(dict.fromkeys([self.text.lower(), *words, *parts[:_MOST_WORDS]]))
        line = max(text.split("\n"), key=lambda line: sum(map(line.lower().__contains__, terms)))
        lower, last = line.lower(), max(0, len(line) - _SNIPPET)
        starts = [max(0, min(at - _SNIPPET // 4, last)) for term in terms if (at := lower.find(term)) >= 0]
        start = max(starts or [0], key=lambda at: sum(map(lower[at : at + _SNIPPET].__contains__, terms)))
        return "…" * (start > 0) + line[start : start + _SNIPPET].strip() + "…" * (start < last)
