"""Decides whether an agent wrote a given line of a file, by comparing the line with the text of the agent's edits."""

from __future__ import annotations

from ..records import FAILED, RAN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..records import Entry

_DISTINCTIVE_CHARACTERS = 4  # letters and digits; a line with fewer, such as a bracket, could be anybody's


def _stripped(text: str) -> list[str]:
    """Return a text's lines without their indentation, which a formatter may have changed since."""
    return [line.strip() for line in text.removeprefix("\ufeff").split("\n")]


class Line:
    """One line of a file, to be matched against an agent's edits.

    It is line `number` (from 1) of the file content `now`. `before` is the last committed content without the line.
    """

    def __init__(self, now: bytes, number: int, before: bytes) -> None:
        self._lines = _stripped(now.decode(errors="replace"))
        self._before = set(_stripped(before.decode(errors="replace")))
        self._at = number - 1
        self._text = self._lines[self._at]
        has_words = sum(map(str.isalnum, self._text)) >= _DISTINCTIVE_CHARACTERS
        self.is_distinctive = has_words and self._lines.count(self._text) == 1

    def was_written_by(self, step: Entry) -> bool:
        """Return True if `step` is an edit that produced this line, or a shell command that contains the line."""
        if step.action == "ran":  # as in a here-document
            return step.state in (RAN, FAILED) and self.is_distinctive and self._text in _stripped(step.text)[1:]
        written = _stripped(step.written)
        replaced = _stripped(step.replaced)
        if written.count(self._text) > replaced.count(self._text):
            return self.is_distinctive or self._has_neighbour_in(written)
        # An edit may begin and end in mid-line.
        return self._was_made_by(replaced[0], written[0]) or self._was_made_by(replaced[-1], written[-1])

    def _has_neighbour_in(self, written: list[str]) -> bool:
        """Return True if `written` has this line next to the same non-blank line as the file has."""
        for first in (self._at - 1, self._at):
            pair = self._lines[max(first, 0) : first + 2]
            has_neighbour = len(pair) == 2 and bool(pair[0] if first < self._at else pair[1])
            if has_neighbour and (pair[0], pair[1]) in zip(written, written[1:]):
                return True
        return False

    def _was_made_by(self, old: str, new: str) -> bool:
        """Return True if replacing `old` with `new` turns a line of the file's earlier version into this line."""
        if not old or old == new:
            return False
        return any(old in line and line.replace(old, new) == self._text for line in self._before)
