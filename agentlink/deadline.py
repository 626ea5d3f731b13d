"""A time limit that interrupts whatever the main thread is doing, a blocked read or a runaway regex included."""

from __future__ import annotations

import os
import time

from . import startup

_signal = startup.core_of("signal")


class Overdue(BaseException):
    """Raised when a `Deadline` expires. It derives from BaseException, so that `except Exception` cannot swallow it."""


def _interrupt(number: int, frame: object) -> None:
    raise Overdue("it took too long")


class Deadline:
    """A context manager that raises `Overdue` if its block runs for longer than `seconds`.

    Deadlines can be nested. An inner deadline never extends the outer one.
    """

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds

    def __enter__(self) -> None:
        self._started = time.monotonic()
        self._outer: float = _signal.getitimer(_signal.ITIMER_REAL)[0]
        self._handler = _signal.signal(_signal.SIGALRM, _interrupt)
        _signal.setitimer(_signal.ITIMER_REAL, min(self._seconds, self._outer or self._seconds))

    def __exit__(self, *exception: object) -> None:
        left = 0.0  # which turns the timer off
        if self._outer:
            elapsed = time.monotonic() - self._started
            left = max(0.001, self._outer - elapsed)
        _signal.setitimer(_signal.ITIMER_REAL, left)
        _signal.signal(_signal.SIGALRM, self._handler)


def ending_with_us(script: str) -> str:
    """Wrap the Python source `script` so that a child process running it exits when this process dies.

    The child polls its parent's pid, so this also works if this process is killed.
    """
    return f"""
import os, signal
signal.signal(signal.SIGALRM, lambda *_: os.getppid() == {os.getpid()} or os._exit(1))
signal.setitimer(signal.ITIMER_REAL, 0.2, 0.2)
{script}
signal.setitimer(signal.ITIMER_REAL, 0)
"""
