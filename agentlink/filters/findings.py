"""Describes a failing test or a build error in a form that can be compared across runs and worktrees."""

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
        self.name = _masked_line(name)
        self.error = _masked_line(error)
        self.is_test = is_test
        self.digest = startup.digest(_VOLATILE.sub("*", "\n".join([name, *detail]))) if detail else ""
        self.details = ""

    @property
    def signature(self) -> str:
        """Return a hash that identifies this failure across runs, ignoring folders, line numbers and times.

        Return "" if the failure has no error message.
        """
        error = _LINE_NUMBER.sub("", _VOLATILE.sub("*", self.error))
        text = _FOLDERS.sub("", f"{self.name}\n{error}")
        return startup.digest(text) if self.error else ""


def _masked_line(text: str) -> str:
    """Return `text` on one line, with secrets masked, truncated to `LONGEST` characters.

    Masking comes first, because a secret that was cut in half would no longer be recognised.
    """
    return " ".join(mask(text).replace("\0", " ").split())[:LONGEST]
