"""The exceptions for expected failures. Each message is one line that names the cause and the fix."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

OUT_OF_MEMORY = "there is too little memory for that; ask for less at once, or raise the limit"


def nearest(word: str, names: Iterable[str]) -> str:
    """Return a hint such as " (did you mean exclude?)" if `word` looks like a typo for one of `names`, or else ""."""
    close = __import__("difflib").get_close_matches(word.lower()[:100], list(names), 1)  # slow, and seldom needed
    return f" (did you mean {close[0]}?)" if close else ""


class AgentlinkError(Exception):
    """A failure that the user or the model can act on."""


class UsageError(AgentlinkError):
    """An argument is missing, malformed or out of range."""


class ChoiceError(AgentlinkError):
    """Raised when a name is ambiguous. The message lists the candidates, one per line."""

    def __init__(self, problem: str, choices: list[str]) -> None:
        self.problem = problem
        self.lines = [f"  {choice}" for choice in choices]
        super().__init__("\n".join([problem, *self.lines]))


class StoreError(AgentlinkError):
    """Raised when agentlink's data folder, or a database in it, cannot be used."""


class ReadOnlyStore(StoreError):
    """Raised when this process may not write to agentlink's data folder, for example inside a client's sandbox."""


class NoSession(AgentlinkError):
    """Raised when a name matches no session, or only sessions that the user has excluded."""
