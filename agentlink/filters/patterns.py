"""Regular expressions that cost nothing until they are used.

Importing `re` takes nearly as long as starting Python, and compiling a pattern longer than filtering most outputs.
Recognising a command and shortening a passing test run need neither.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from re import Pattern

MULTILINE = 8  # re.MULTILINE


class _LazyPattern:
    def __init__(self, source: str, flags: int) -> None:
        self.source, self.flags = source, flags

    def __getattr__(self, name: str) -> object:
        value = getattr(__import__("re").compile(self.source, self.flags), name)
        setattr(self, name, value)
        return value


def lazy(source: str, flags: int = 0) -> Pattern[str]:
    return _LazyPattern(source, flags)  # type: ignore[return-value]


def problem_with(source: str, template: str) -> str:
    """What is wrong with a pattern, or with a replacement that refers to its groups. Empty if nothing is."""
    try:
        lazy(source, MULTILINE).sub(template, "")
    except (__import__("re").error, IndexError, OverflowError, RecursionError) as error:
        return f"{source!r}: {error}"
    return ""
