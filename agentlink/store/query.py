"""Parses a search query into words, and matches and excerpts text with them. No character has a special meaning."""

from __future__ import annotations

from ..words import composed, has_unspaced, pairs, pieces, without_ending

_LONGEST = 1000
_MOST_WORDS = 30
_PARAPHRASE_WORDS = 4
_SNIPPET = 240
_BEFORE_MATCH = 60  # characters of a snippet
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
    """Reduce a question to its search terms: "which session discussed the retry bug?" gives "retry bug".

    Text that is not a question is returned unchanged.
    """
    words = text.split()
    if len(words) < 3 or not (words[0].lower() in _OPENERS or words[-1].endswith("?")):
        return text
    words[-1] = words[-1].rstrip("?")
    telling = [word for word in words if word and word.lower() not in _FILLERS]
    about = list(telling)
    while about and about[0].lower() in _ASKING:  # only in front: "who fixed the session store?" keeps its noun
        del about[0]
    return " ".join(about or telling) or text


def scan_test(column: str, terms: list[str], *, every_word: bool) -> tuple[str, list[str]]:
    """Return (SQL expression, parameters) that searches `column` for `terms` with LIKE. A value above 0 is a match.

    With `every_word`, all terms must occur. Otherwise the expression counts the terms that do.
    """
    operator = " AND " if every_word else " + "
    tests = operator.join(f"({column} LIKE ? ESCAPE '\\')" for _ in terms)
    escaped = (term.replace("\\", "\\\\").replace("%", "\\%").replace("_", "\\_") for term in terms)
    return tests or "0", [f"%{term}%" for term in escaped]


class Query:
    def __init__(self, text: str) -> None:
        self.text = composed(text[:_LONGEST]).encode(errors="replace").decode().replace("\0", " ").strip()
        typed = self.text.split()[:_MOST_WORDS]
        self.words = [piece for piece in typed if any(map(str.isalnum, piece))]
        self.telling = [word for word in self.words if word.lower() not in _FILLERS] or self.words
        # A long query is probably a paraphrase, so a text that has all of its words may have them by chance.
        self.is_paraphrase = len(self.telling) >= _PARAPHRASE_WORDS
        self.is_tokenizable = bool(self.words) and not has_unspaced(self.text)
        # What a scan looks for: all of the first, or else any of the second.
        self._every = [without_ending(piece) for piece in self.words or typed]
        self._any = [without_ending(part) for word in self.telling for part in pairs(word)][:_MOST_WORDS] or self._every

    def scan(self, column: str, *, every_word: bool) -> tuple[str, list[str]]:
        """Return (SQL expression, parameters) that searches `column` for this query's words with LIKE."""
        return scan_test(column, self._every if every_word else self._any, every_word=every_word)

    def has_every_word(self, text: str) -> bool:
        lower = text.lower()
        return all(term.lower() in lower for term in self._every)

    def closeness(self, text: str) -> float:
        """Score `text`: the fraction of the query's words that it contains, plus 1 if it contains the exact query."""
        lower = text.lower()
        share = sum(term.lower() in lower for term in self._any) / max(1, len(self._any))
        return share + 1 if self.text.lower() in lower else share

    def snippet(self, text: str) -> str:
        """Return a short excerpt of `text`, from the line that contains the most words of the query."""
        words = [word.lower() for word in self.telling]
        word_pieces = [piece for word in words for piece in pieces(word)]
        parts = [without_ending(part) for piece in word_pieces for part in pairs(piece)]
        terms = list(dict.fromkeys([self.text.lower(), *words, *parts[:_MOST_WORDS]]))
        line = max(text.split("\n"), key=lambda line: sum(map(line.lower().__contains__, terms)))
        lower = line.lower()
        last = max(0, len(line) - _SNIPPET)
        starts = [max(0, min(at - _BEFORE_MATCH, last)) for term in terms if (at := lower.find(term)) >= 0]
        start = max(starts or [0], key=lambda at: sum(map(lower[at : at + _SNIPPET].__contains__, terms)))
        opening = "…" if start > 0 else ""
        ending = "…" if start < last else ""
        return opening + line[start : start + _SNIPPET].strip() + ending
