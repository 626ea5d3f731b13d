"""A time limit that interrupts whatever the main thread is doing, a blocked read or a runaway regex included."""

from __future__ import annotations

import os
import time

from . import startup

_signal = startup.core_of("signal")


class Overdue(BaseException):
    """A deadline has passed. It is no Exception, so that nothing on the way out swallows it."""


def _interrupt(number: int, frame: object) -> None:
    raise Overdue("it took too long")


class Deadline:
    """Raises Overdue in a `with` block that takes too long. An inner one never outlasts the one around it."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds

    def __enter__(self) -> None:
        self._started = time.monotonic()
        self._outer: float = _signal.getitimer(_signal.ITIMER_REAL)[0]
        self._handler = _signal.signal(_signal.SIGALRM, _interrupt)
        _signal.setitimer(_signal.ITIMER_REAL, min(self._seconds, self._outer or self._seconds))

    def __exit__(self, *exception: object) -> None:
        left = max(0.001, self._outer - (time.monotonic() - self._started)) if self._outer else 0
        _signal.setitimer(_signal.ITIMER_REAL, left)
        _signal.signal(_signal.SIGALRM, self._handler)


def ending_with_us(script: str) -> str:
    """Return a Python script for a child process, changed so that it stops when we end, however that happens."""
    return f"""
import os, signal
signal.signal(signal.SIGALRM, lambda *_: os.getppid() == {os.getpid()} or os._exit(1))
signal.setitimer(signal.ITIMER_REAL, 0.2, 0.2)
{script}
signal.setitimer(signal.ITIMER_REAL, 0)
"""
