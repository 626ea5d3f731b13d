"""Compares versions of a file with `git diff`, to find merge conflicts and to map line numbers between versions."""

from __future__ import annotations

import os
import re
import tempfile

from . import run

_HEADING = re.compile(rb"(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")


class Hunk:
    """One hunk of a diff: the lines in the range `old` became those in `new`. Ranges are 0-based and may be empty."""

    def __init__(self, heading: re.Match[bytes]) -> None:
        self.old = _span(heading[1], heading[2])
        self.new = _span(heading[3], heading[4])


def _span(first: bytes, count: bytes | None) -> range:
    size = 1 if count is None else int(count)
    start = int(first) - 1 if size else int(first)  # an empty span is named after the line before it
    return range(start, start + size)


def _compared(before: bytes, after: bytes, context: int) -> bytes:
    """Return the output of `git diff` for two texts, with `context` lines around each change.

    Git runs in a temporary folder, because a repository's configuration could make it start other programs.
    """
    with tempfile.TemporaryDirectory(prefix="agentlink-diff-") as folder:
        for name, text in (("a", before), ("b", after)):
            with open(os.path.join(folder, name), "wb") as file:
                file.write(text.replace(b"\r\n", b"\n"))
        plain = ("--no-ext-diff", "--no-textconv", "--no-color", "--text", "--inter-hunk-context=0")
        as_a_merge = ("--histogram", "--no-indent-heuristic")
        return run.git(folder, "diff", "--no-index", *plain, *as_a_merge, f"-U{context}", "a", "b", worst_status=1)


def between(before: bytes, after: bytes) -> list[Hunk]:
    return [*map(Hunk, _HEADING.finditer(_compared(before, after, 0)))]


def unified(before: bytes, after: bytes) -> str:
    """Return the unified diff from `before` to `after`, without the `---` and `+++` header lines."""
    printed = _compared(before, after, 3)
    first_hunk = _HEADING.search(printed)
    return printed[first_hunk.start() :].decode(errors="replace") if first_hunk else ""


def is_binary(text: bytes | None) -> bool:
    return b"\0" in (text or b"")[:8000]  # git's own test


def conflicts(base: bytes | None, mine: bytes | None, theirs: bytes | None) -> list[range] | None:
    """Return the 0-based line ranges of `mine` that would conflict with `theirs` in a three-way merge from `base`.

    Return None if the whole file conflicts, as a binary file does. An argument is None if the file does not exist in
    that version.
    """
    if mine == theirs or base in (mine, theirs):
        return []
    if base is None or mine is None or theirs is None or any(map(is_binary, (base, mine, theirs))):
        return None
    own_lines = mine.split(b"\n")
    other_lines = theirs.split(b"\n")

    def clash(own: Hunk, other: Hunk) -> bool:
        touches = own.old.start <= other.old.stop and other.old.start <= own.old.stop  # as git has it
        is_same_place = (own.old.start, own.old.stop) == (other.old.start, other.old.stop)
        is_same_text = own_lines[own.new.start : own.new.stop] == other_lines[other.new.start : other.new.stop]
        return touches and not (is_same_place and is_same_text)

    others = between(base, theirs)
    return [own.new for own in between(base, mine) if any(clash(own, other) for other in others)]


def line_before(before: bytes, after: bytes, line: int) -> int:
    """Map the 1-based `line` of the text `after` to its number in `before`. Return 0 if the line is new or changed."""
    shift = 0
    for hunk in between(before, after):
        if line - 1 in hunk.new:
            return 0
        if hunk.new.stop < line:
            shift = hunk.old.stop - hunk.new.stop
    return line + shift
