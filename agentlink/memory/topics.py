"""Finds what a text is about, as the stems of its distinctive words.

This runs for every prompt, so it avoids importing `re`.
"""

from __future__ import annotations

from math import log

from .. import words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

_MOST_STEMS = 200
_MOST_ISSUE_DIGITS = 6
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
# Words that any task in any project may have.
_GENERIC = frozenset(
    """all any each every both other another same more less many much few one two first last next new now currently
    current still already again just only even not no yes ok need needs needed must may might get gets see look take
    give put keep try run ran work works working done change changes changed update updated implement implementation
    create created check review help sure think know way thing things something anything everything good better right
    well also instead actually really maybe following below above after before up out over off down back between
    code file files repo repository project codebase line lines function issue problem plan step steps context summary
    details detail commit commits push pr branch main please thanks pass passes passing tests test report find show
    tell want wants wanted should seems seem able possible existing caveat latest doesn didn isn
    wonder thoughts question guess understand explain idea ideas feel great okay mind mean lot
    md txt src com committed committing""".split()
)
_GENERIC_STEMS = set(map(words.stem, _GENERIC))


def stems(text: str) -> list[str]:
    """Return the stems of a text's distinctive words, with repeats. A URL gives only its issue number, as "#12"."""
    found = []
    plain = text
    if "#" in text or "://" in text:
        pieces = text.split()
        for piece in pieces:
            if "://" in piece or piece[0] == "#":
                end = _last_name(piece)
                if end.isdigit() and len(end) <= _MOST_ISSUE_DIGITS:
                    found.append(f"#{end}")
        plain = " ".join(piece for piece in pieces if "://" not in piece)
    for word in words.each_telling(plain):
        stem = words.stem(word)
        is_generic = stem in _GENERIC_STEMS and _is_generic(word, stem)
        if not (is_generic or stem.isdigit()) and (len(stem) > 1 or not stem.isascii()):
            found.append(stem)
    return found


def _is_generic(word: str, stem: str) -> bool:
    """Return True if `word` is too common to mark a topic, as "current" and "change" are.

    Its `stem` alone cannot tell, since "currency" and "changelog" have the same stems.
    """
    roots = (words.without_ending(other) for other in _GENERIC if other.startswith(stem))
    return word in _GENERIC or words.without_ending(word) in roots


def _last_name(address: str) -> str:
    """Return the last segment of a URL or reference, such as "12" for "#12" or "https://host/issues/12"."""
    return address.lstrip("#").partition("#")[0].rstrip("/.,:;)>?").rpartition("/")[2]


def named_paths(text: str, paths: Iterable[str]) -> set[str]:
    """Return those of `paths` that `text` mentions, in full or by their last parts, such as the file's name."""
    return {
        path for path in paths if (name := path.rpartition("/")[2]) and name in text and _is_named(path, name, text)
    }


def _is_named(path: str, name: str, text: str) -> bool:
    parts = text.split(name)
    for before, after in zip(parts, parts[1:]):
        given = "/" + before[len(before.rstrip(_NAME_CHARACTERS + "./")) :] + name
        is_whole = not after.startswith(tuple(_NAME_CHARACTERS))
        is_plain_word = given[1:].isalpha() and given.islower()  # "deploy" need not be bin/deploy
        if is_whole and not is_plain_word and (f"/{path}".endswith(given) or given.endswith(f"/{path}")):
            return True
    return False


def weighed(found: list[str]) -> dict[str, float]:
    """Return {stem: weight} for the word stems `found`, where the weight is 1 + ln(number of occurrences)."""
    counts = dict.fromkeys(found, 0)
    for stem in found:
        counts[stem] += 1
    return {stem: 1 + log(count) for stem, count in counts.items()}


def profile(text: str, paths: list[str]) -> tuple[str, str]:
    """Return (stems, weights) that describe the topic of `text` and the file `paths`, for storing.

    `stems` has the main word stems, joined by spaces. `weights` has one digit for each stem.
    """
    in_paths = stems(" ".join(paths))
    weights = weighed([*stems(text), *in_paths, *dict.fromkeys(in_paths)])
    main = sorted(weights, key=lambda stem: -weights[stem])[:_MOST_STEMS]
    return " ".join(main), "".join(str(min(9, round(weights[stem] * 2))) for stem in main)
