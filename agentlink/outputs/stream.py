"""Shortens a running command's output as it arrives on a pipe, while still showing a slow command's progress."""

from __future__ import annotations

import os
import time

from .. import files, waits
from ..system import descriptors, spawning
from . import cut
from .output import LARGEST_BYTES, Output

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

SMALL_PART = 2000  # bytes: a smaller part is printed as it is, and not stored under an id of its own
_PIPE_BYTES = 2**20
_POLL_SECONDS = 0.05
_EXIT_POLL_SECONDS = 0.005  # once the pipe has closed
_DRAIN_SECONDS = 0.02  # to wait for more output after the command has ended


class Stream:
    """Copies a running command's output from the pipe `source` to stdout, shortening it on the way.

    `copy` is called with each chunk of raw bytes that is read. `on_shown` is called after each write to stdout, with
    the number of raw bytes that have been printed or replaced so far. `unfiltered` and `earlier` are passed on to
    `cut.cut`.
    """

    def __init__(
        self,
        output: Output,
        source: int,
        unfiltered: Callable[[int], int],
        copy: Callable[[bytes], None] = lambda data: None,
        on_shown: Callable[[int], None] = lambda count: None,
        earlier: cut.EarlierRuns | None = None,
    ) -> None:
        self._output = output
        self._source = source
        self._unfiltered = unfiltered
        self._copy = copy
        self._on_shown = on_shown
        self._earlier = earlier
        self._body = bytearray()
        self._shown = 0
        self._held_since = 0.0
        self._overflowed = False
        self._open = True

    def follow(self, exit_code: Callable[[], int | None], ends_with_pipe: bool) -> int | None:
        """Filter the output until the command has ended, and return its exit code, or None if that is unknown.

        `exit_code()` returns None while the command runs. This does not wait for the pipe to close, since a background
        child of the command may keep it open for ever. With `ends_with_pipe`, it also stops if the pipe closes first.
        """
        while (code := exit_code()) is None:
            if self._open:
                self._read(_POLL_SECONDS)
            elif ends_with_pipe:
                break
            else:
                time.sleep(_EXIT_POLL_SECONDS)
            if self._held_since and time.monotonic() - self._held_since > waits.HELD_OUTPUT:
                self._show_part()
        drained = 0
        while self._open and drained < _PIPE_BYTES:
            count = self._read(_DRAIN_SECONDS)
            if not count:
                break
            drained += count
        self._finish(code)
        return code

    def _read(self, seconds: float) -> int:
        """Wait up to `seconds` for output on the pipe, read what has arrived, and return the number of bytes read."""
        if not descriptors.can_read(self._source, seconds):
            return 0
        data = os.read(self._source, _PIPE_BYTES)
        self._open = bool(data)
        if self._overflowed:
            files.write_all(1, data)
            return len(data)
        self._body += data
        self._copy(data)
        if data and not self._held_since:
            self._held_since = time.monotonic()
        if len(self._body) > LARGEST_BYTES:  # from here on it is passed through
            self._show(None)
            self._body = bytearray()
            self._overflowed = True
        return len(data)

    def _show(self, short: bytes | None) -> None:
        """Write the shortened text `short` to stdout in place of the buffered output, or the buffer if None."""
        if short is None:
            files.write_all(1, memoryview(self._body)[self._shown :])
        else:
            files.write_all(1, short)
        self._shown = len(self._body)
        self._held_since = 0
        self._on_shown(self._shown)

    def _show_part(self) -> None:
        """Shorten and print the output buffered so far, so that a slow command's progress is visible."""
        whole = self._output
        before = self._shown
        part = Output(whole.command, whole.cwd, whole.agent, whole.session)
        part.body = bytes(memoryview(self._body)[before:])
        part.is_part = True

        def unfiltered(size: int) -> int:
            return self._unfiltered(before + size) - self._unfiltered(before)

        short = cut.cut(part, unfiltered).text if len(part.body) > SMALL_PART else None
        self._show(short)

    def _finish(self, code: int | None) -> None:
        if not self._overflowed:
            self._output.body = bytes(self._body)
            self._output.exit_code = code
            self._output.created_at = time.time()
            self._show(cut.cut(self._output, self._unfiltered, self._shown, self._earlier).text)
        if self._open:
            # Somebody must go on reading, or the child that was left behind would die at its next line.
            spawning.copy_in_background(self._source)
