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
    """One failure. `details` is "shown" if the report has them, "skipped" if the reader had seen them, or ""."""

    __slots__ = ("name", "error", "is_test", "digest", "details")

    def __init__(self, name: str, error: str, detail: list[str], is_test: bool = True) -> None:
        self.name = _kept(name)
        self.error = _kept(error)
        self.is_test = is_test
        self.digest = startup.digest(_VOLATILE.sub("*", "\n".join([name, *detail]))) if detail else ""
        self.details = ""

    @property
    def signature(self) -> str:
        """Return a digest of the name and the error, without folders, line numbers and times, or "" with no error."""
        text = _FOLDERS.sub("", f"{self.name}\n{_LINE_NUMBER.sub('', _VOLATILE.sub('*', self.error))}")
        return startup.digest(text) if self.error else ""


def _kept(text: str) -> str:
    """Return the text as it is stored. It is masked before it is cut, as half a secret would not be recognised."""
    return " ".join(mask(text).replace("\0", " ").split())[:LONGEST]
