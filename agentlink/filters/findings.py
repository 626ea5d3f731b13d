"""One failing test, or one error of a build, in a form that is the same on another run and in another worktree."""

from __future__ import annotations

from .. import startup
from ..privacy.redact import mask
from ..startup import lazy

LONGEST = 400  # characters of a name or an error
_VOLATILE = lazy(
    r"0x[0-9a-f]{6,}|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b\d{4}-\d\d-\d\d[T ]\d\d:\d\d:[\d.,]+"
    r"|\b\d\d:\d\d:\d\d(?:[.,]\d+)?|\b\d+\.\d+ ?m?s\b|(?<=localhost:)\d{5}\b|(?<=127\.0\.0\.1:)\d{5}\b"
    r"|(?<=/pytest-)\d+|(?<=/tmp)\w{8}\b"
)
_FOLDERS = lazy(r"(?<![\w/.:])(?:file://)?/(?:[\w.@+-]+/)+(?=[\w@+-][\w.@+-]*\.[A-Za-z])")
_LINE_NUMBER = lazy(r"(?<=[A-Za-z])(?::\d+){1,2}\b(?=[:)]|$)|(?<=, line) \d+")


class Finding:
    """One failed test or build error that was found in a command's output.

    `details` is "shown" if the shortened output has its details, "skipped" if the agent had seen them before, or "".
    """

    __slots__ = ("name", "error", "is_test", "digest", "details")

    def __init__(self, name: str, error: str, detail: list[str], is_test: bool = True) -> None:
        self.name = _kept(name)
        self.error = _kept(error)
        self.is_test = is_test
        self.digest = startup.digest(_VOLATILE.sub("*", "\n".join([name, *detail]))) if detail else ""
        self.details = ""

    @property
    def signature(self) -> str:
        """Return a hash that identifies this failure across runs, ignoring folders, line numbers and times.

        It is "" if the failure has no error message.
        """
        text = _FOLDERS.sub("", f"{self.name}\n{_LINE_NUMBER.sub('', _VOLATILE.sub('*', self.error))}")
        return startup.digest(text) if self.error else ""


def _kept(text: str) -> str:
    """Return the text on one line, with secrets masked and then cut short, as half a secret would not be recognised."""
    return " ".join(mask(text).replace("\0", " ").split())[:LONGEST]
