"""A time limit that interrupts whatever the main thread is doing, a blocked read or a runaway regex included."""

from __future__ import annotations

import time

from . import startup

_signal = startup.core_of("signal")


class Overdue(BaseException):
    """Not an Exception, so that nothing on the way out swallows it."""


def _interrupt(number: int, frame: object) -> None:
    raise Overdue("it took too long")


def is_running() -> bool:
    return bool(_signal.getitimer(_signal.ITIMER_REAL)[0])


class Deadline:
    """For `with`. An inner one never outlasts the one around it."""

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
