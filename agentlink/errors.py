"""Expected failures. Each message is one line that names the cause and the fix."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

OUT_OF_MEMORY = "there is too little memory for that; ask for less at once, or raise the limit"


def nearest(word: str, names: Iterable[str]) -> str:
    """Return a hint in brackets, if `word` looks like a typo for one of `names`."""
    close = __import__("difflib").get_close_matches(word.lower()[:100], list(names), 1)  # slow, and seldom needed
    return f" (did you mean {close[0]}?)" if close else ""


class AgentlinkError(Exception):
    """A failure that the user or the model can act on."""


class UsageError(AgentlinkError):
    """An argument is missing, malformed or out of range."""


class ChoiceError(AgentlinkError):
    """A name could mean several things, which are given one to a line."""

    def __init__(self, problem: str, choices: list[str]) -> None:
        self.problem = problem
        self.lines = [f"  {choice}" for choice in choices]
        super().__init__("\n".join([problem, *self.lines]))


class StoreError(AgentlinkError):
    """The store cannot be used."""


class ReadOnlyStore(StoreError):
    """The store may be sound, but this process cannot write to it, as inside a client's sandbox."""


class NoSession(AgentlinkError):
    """No session that may be shown has this name."""
