"""Splits text into words and stems them. Hooks use this module, so it avoids `re`, which is slow to import."""

from __future__ import annotations

_STEM = 5
_ENDINGS = ("ing", "ied", "ies", "ed", "es", "s", "e", "y")
_MOST_COMPOUNDS = 6
_ALIKE = 0.85
_NEGATIONS = ("no", "not", "never", "t", "without")
_PUNCTUATION = bytes([*range(48), *range(58, 65), *range(91, 97), *range(123, 128)])
_BREAKS = bytes.maketrans(_PUNCTUATION, b" " * len(_PUNCTUATION))
_SHAPES = bytes.maketrans(bytes([*range(65, 91), *range(97, 123)]) + b"|", b"A" * 26 + b"a" * 26 + b" ")
_STOP_WORDS = frozenset(
    """a about also am an and are as at be because been being but by can could did do does doing don for from got had
    has have he her here his how i if in into is it its just let lets like ll me most my of on or our please re
    s she should so some such t than that the their them then there these they this those through to us ve very
    via want was we were what when where which while who why will with without would you your fix fixes fixed
    add adds added use uses used using make makes made outcome""".split()
)
_VERDICTS = frozenset("clean compiles done green pass passed passes passing succeeded successful typechecks".split())
_STATUS_WORDS = _VERDICTS.union(
    "all and are both build check checks everything formatting is lint now s test tests three typecheck".split()
)


def _is_unspaced(character: str) -> bool:
    """Tell whether this is Thai, Chinese, Japanese or Korean script, which puts few or no spaces between words."""
    return "\u0e00" <= character <= "\u0eff" or "\u2e80" <= character <= "\ud7af"


def composed(text: str) -> str:
    """Return `text` in Unicode NFC form. This matters because macOS stores accents decomposed in file names."""
    if text.isascii():
        return text
    import unicodedata

    return unicodedata.normalize("NFC", text)


def has_unspaced(text: str) -> bool:
    return not text.isascii() and any(map(_is_unspaced, text))


def pairs(run: str) -> list[str]:
    """Split Chinese or other unspaced text into overlapping pairs of characters. Return any other text as one item."""
    return [run[at : at + 2] for at in range(max(1, len(run) - 1))] if has_unspaced(run) else [run]


def pieces(text: str) -> list[str]:
    """Split `text` into its runs of letters and digits, keeping their case."""
    if text.isascii():
        return text.encode().translate(_BREAKS).decode().split()
    return "".join([character if character.isalnum() else " " for character in text]).split()


def _parts(piece: str) -> list[str]:
    """Split an identifier into lower-case words: `parseHTTPDate` gives parse, http and date.

    Text in a script without spaces, such as Chinese, gives overlapping pairs of characters.
    """
    if piece.isascii() and (piece[1:].islower() or piece.isupper() or piece.isdigit()):
        return [piece.lower()]
    runs = []
    start = 0
    for at in range(1, len(piece)):
        before = piece[at - 1]
        here = piece[at]
        is_hump = here.isupper() and (before.islower() or (before.isupper() and piece[at + 1 : at + 2].islower()))
        if is_hump or _is_unspaced(before) != _is_unspaced(here):
            runs.append(piece[start:at])
            start = at
    parts: list[str] = []
    for run in (*runs, piece[start:]):
        parts += pairs(run.lower())
    return parts


def words(text: str) -> list[str]:
    """Split `text` into lower-case words, at punctuation and inside camel-case names."""
    if not text.isascii():
        return [part for piece in pieces(text) for part in _parts(piece)]
    data = text.encode()
    shape = data.translate(_SHAPES).decode()
    spaced = data.translate(_BREAKS).decode().lower()
    if "aA" in shape or "AAa" in shape:  # as `_parts` does it, but with no look at each letter
        found = []
        start = 0
        for run in shape.replace("aA", "a|A").replace("AAa", "A|Aa").split("|"):
            found += spaced[start : start + len(run)].split()
            start += len(run)
        return found
    return spaced.split()


def telling(text: str) -> list[str]:
    """Return the distinct words of `text` in order, without stop words such as "the"."""
    return [word for word in dict.fromkeys(words(text)) if word not in _STOP_WORDS]


def compounds(text: str) -> list[str]:
    """Return the first few identifiers in `text` that consist of several words, such as `retry_count`."""
    bare = dict.fromkeys(word.strip("`'\"()[],.:;!?") for word in text.split())
    return [word for word in bare if len(word) > 4 and len(words(word)) > 1 and "'" not in word][:_MOST_COMPOUNDS]


def hidden(text: str) -> str:
    """Return the extra terms to index for `text`, which SQLite's tokenizer would miss, joined by spaces.

    These are the parts of camel-case names, and the character pairs of scripts without spaces, such as Chinese.
    """
    return " ".join(" ".join(parts) for piece in dict.fromkeys(pieces(text)) if len(parts := _parts(piece)) > 1)


def without_ending(word: str) -> str:
    """Return an English word without a common ending, so that a search also finds its other forms."""
    for ending in _ENDINGS:
        if word.endswith(ending) and len(word) - len(ending) > 3:
            return word[: -len(ending)]
    return word


def stem(word: str) -> str:
    """Return the first five letters of `word`, as a crude stem for comparing texts."""
    return word[:_STEM]


def each_telling(text: str) -> list[str]:
    """Return the words of `text` in order, including repeats, without stop words such as "the"."""
    return [word for word in words(text) if word not in _STOP_WORDS]


def stems(text: str) -> set[str]:
    return {word[:_STEM] for word in each_telling(text)}


def similarity(first: set[str], second: set[str]) -> float:
    """Return how much two sets of words overlap, from 0 to 1 (their cosine)."""
    return float(len(first & second) / (len(first) * len(second)) ** 0.5) if first and second else 0.0


def is_like_any(words: set[str], others: list[set[str]]) -> bool:
    """Return True if a set in `others` is nearly the same as `words`, and the two differ in no negation or number."""
    size = len(words)
    most_missing = int(size * (1 - _ALIKE))
    sample = set(sorted(words, key=len)[-most_missing - 1 :])
    for other in others:
        if not sample.isdisjoint(other):  # a similar set cannot lack every word of the sample
            shared = len(words & other)
            if shared >= _ALIKE * (size + len(other) - shared):
                if not any(word in _NEGATIONS or word.isdigit() for word in words ^ other):
                    return True
    return False


def without_status(outcome: str) -> str:
    """Strip leading status sentences, such as "All 40 tests pass.", from an agent's final message `outcome`.

    Such sentences do not say what work was done.
    """
    while True:
        first, _, rest = outcome.partition(". ")
        said = {word for word in words(first) if not word.isdigit()}
        if not (rest and said & _VERDICTS and said <= _STATUS_WORDS):
            return outcome
        outcome = rest
