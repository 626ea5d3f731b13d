"""How long to wait for a database that another process has locked.

A queue of writers is worth waiting for and a lock that is stuck is not, so what counts is how long the file
has stood unchanged.
"""

from __future__ import annotations

import time

from .. import deadline, files

_STALL_SECONDS = 10
_HURRIED_STALL_SECONDS = 1.4  # under a deadline, as hooks and the filter are: an agent is waiting
_LONGEST_SECONDS = 60
_PAUSE_SECONDS = 0.005


class Patience:
    """For one statement."""

    _gave_up_at = float("-inf")  # for the whole process: a hook that opens several databases must wait only once

    def __init__(self, path: str) -> None:
        self._path = path
        self._modified = files.modified_at(path)
        self._started = self._moved = time.monotonic()

    def holds(self) -> bool:
        """Whether to try again."""
        now, modified, hurried = time.monotonic(), files.modified_at(self._path), deadline.is_running()
        if modified != self._modified:
            self._modified, self._moved = modified, now
        if hurried and now - Patience._gave_up_at < _STALL_SECONDS:
            return False
        stall = _HURRIED_STALL_SECONDS if hurried else _STALL_SECONDS
        if now - self._moved > stall or now - self._started > _LONGEST_SECONDS:
            Patience._gave_up_at = now
            return False
        time.sleep(_PAUSE_SECONDS)
        return True
