"""Prints results, warnings and progress, replacing control characters so that text cannot drive the terminal."""

from __future__ import annotations

import os
import time

from .. import envelope, files, startup

_REDRAW_SECONDS = 0.1
_LINE_SECONDS = 5
_ERASE = "\r\x1b[K"


def text(*lines: str) -> None:
    files.write_all(1, (envelope.printable("\n".join(lines)) + "\n").encode(errors="replace"))


def data(value: object) -> None:
    files.write_all(1, startup.dumps(value).encode() + b"\n")


def warn(*problems: str) -> None:
    for problem in problems:
        files.write_all(2, f"agentlink: {envelope.printable(' '.join(problem.split()))}\n".encode(errors="replace"))


def aside(*lines: str) -> None:
    """Print lines to stderr, so that the user sees them but they stay out of piped output."""
    files.write_all(2, (envelope.printable("\n".join(lines)) + "\n").encode(errors="replace"))


def can_redraw(descriptor: int) -> bool:
    return os.isatty(descriptor) and os.environ.get("TERM") != "dumb"


class ProgressLine:
    """Shows progress on stderr: as one line that is redrawn on a terminal, or otherwise as a new line every 5 s."""

    def __init__(self) -> None:
        self._in_place = can_redraw(2)
        self._next = 0.0

    def __enter__(self) -> ProgressLine:
        return self

    def __exit__(self, *error: object) -> None:
        if self._in_place and self._next:
            files.write_all(2, _ERASE.encode())

    def show(self, what: str, done: int, total: int) -> None:
        if done == total or time.monotonic() >= self._next:
            self._next = time.monotonic() + (_REDRAW_SECONDS if self._in_place else _LINE_SECONDS)
            line = f"Reading {what}: {done} of {total}"
            files.write_all(2, (_ERASE + line if self._in_place else f"{line}\n").encode())


class Waiting:
    """Shows a counter such as "Waiting for the answer: 12 s" on stderr, if that is a terminal, in a `with` block."""

    def __init__(self, what: str) -> None:
        self._what = what
        self._began = time.monotonic()
        self._seconds_shown = 0

    def __enter__(self) -> Waiting:
        return self

    def __exit__(self, kind: object, *error: object) -> None:
        if self._seconds_shown:
            files.write_all(2, _ERASE.encode())
            if kind is KeyboardInterrupt:
                warn("stopped waiting; `agentlink mail` shows the message's id, and `agentlink wait ID` waits again")

    def pause(self, seconds: float) -> None:
        waited = int(time.monotonic() - self._began)
        if waited > self._seconds_shown and can_redraw(2):
            self._seconds_shown = waited
            files.write_all(2, f"{_ERASE}Waiting for {self._what}: {waited} s (Ctrl-C stops waiting)".encode())
        time.sleep(seconds)
