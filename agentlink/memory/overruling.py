"""Whether one decision overrules another. Hiding a decision that still holds is worse than showing both."""

from __future__ import annotations

import re

_NAME = r"(?:the |an? |using )?([\w@][\w@./+#-]*)"
_DROPS = (
    r"\b(?:instead of|rather than|not(?: to)? use|don't use|never use|no longer use|stop using|stopped using"
    rf"|dropped|drop|replaced|replace|against|away from) {_NAME}",
    rf"\b(?:switch|migrat|mov)\w* (?:\S+ ){{0,4}}?from {_NAME} to\b",
    rf"\b(?:chose|chosen|picked|prefer|went with) (?:\S+ ){{1,3}}?over {_NAME}",
    rf"\buse (?:\S+ ){{1,4}}?(?:not|never) {_NAME}",
)
_ADOPTS = (
    r"\b(?:use|uses|used|using|chose|chosen|picked|prefer|adopted|(?:go|going|went|stick|stuck) with|opted for"
    rf"|(?:settled|decided|standardi[sz]ed) on|in favou?r of|(?:switch|migrat|mov)\w* (?:\S+ ){{0,6}}?to"
    rf"|replaced \S+ with) {_NAME}"
)
_PLAIN = frozenset(
    "a an the i we i've we've we'll i'll let's you it this that our all any and or but to of in on for from with as at "
    "is are be do don't not no never always only now here please actually ok so going forward everything everywhere "
    "project repo repository codebase instead rather than over use uses used using chose chosen picked prefer adopted "
    "go went stick stuck opted settled decided switch switched migrate migrated move moved replace replaced drop "
    "dropped stop stopped longer favor favour against away decision have will".split()
)


def supersedes(new: str, old: str) -> bool:
    """True if `new` turns down by name what `old` chose, and is not about some other part of the project."""
    new, old = _claim(new), _claim(old)
    dropped, chosen = _dropped(new), _adopted(old)
    if not dropped & chosen:
        return False
    # "Use SQLite instead of Redis for the cache" leaves "Redis for the queue" alone, and "Use Redis" too.
    scope = _words(new) - dropped - _adopted(new)
    old_scope = _words(old) - chosen - _dropped(old)
    return scope == old_scope if scope else not old_scope or _is_sweeping(new)


def _claim(text: str) -> str:
    plain = " ".join(text[:1000].lower().replace("`", "").replace("’", "'").split())
    return re.split(r"\b(?:because|since|so|which|as it|to avoid|to keep)\b|[;—]|\. ", plain)[0].replace(",", "")


def _names(found: list[str]) -> set[str]:
    return {name.rstrip(".").removesuffix("s") for name in found if name.rstrip(".") not in _PLAIN}


def _dropped(claim: str) -> set[str]:
    return _names([name for pattern in _DROPS for name in re.findall(pattern, claim)])


def _adopted(claim: str) -> set[str]:
    return _names(re.findall(_ADOPTS, claim)) - _dropped(claim)


def _words(claim: str) -> set[str]:
    return _names(re.findall(r"[\w@][\w@./+#'-]*", claim))


def _is_sweeping(claim: str) -> bool:
    return bool(re.search(r"\b(?:from now on|going forward|always|never|every(?:where|thing)|no longer)\b", claim))
