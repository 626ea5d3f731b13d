"""Computes expiry times so that a system clock wrongly set far ahead does not get stored data deleted.

A large forward jump of the clock looks the same as a long holiday, so the skipped time counts towards the age of stored
data only a week later. Each line of the file `pulse/clock.leaps` holds the times before and after one jump. That file's
modification time records when the clock was last read.
"""

from __future__ import annotations

import time

from . import files, paths

_LEAP_SECONDS = 3 * 86400  # more than a weekend
_DOUBT_SECONDS = 7 * 86400
_READING_SECONDS = 3600  # between two readings that are recorded


def expiry(keep_seconds: float) -> float:
    """Return the cutoff time for data that is kept for `keep_seconds`: anything older may be deleted."""
    now = time.time()
    return now - keep_seconds - sum(after - before for before, after in _doubted_leaps(now))


def _doubted_leaps(now: float) -> list[tuple[int, int]]:
    """Return the clock's large forward jumps of the last week, as (before, after), and record the present time."""
    path = paths.store("pulse", "clock.leaps")
    times = [int(word) for word in files.read_text(path).split() if word.isdecimal()]
    leaps = [leap for leap in zip(times[::2], times[1::2]) if 0 <= now - leap[1] < _DOUBT_SECONDS]
    last_reading = files.modified_at(path)
    if last_reading and now - last_reading > _LEAP_SECONDS:
        leaps.append((int(last_reading), int(now)))
    if abs(now - last_reading) > _READING_SECONDS:
        try:
            paths.make_store_folder("pulse")
            files.replace(path, "".join(f"{before} {after}\n" for before, after in leaps).encode())
            files.touch(path, now)
        except OSError:  # on a full disk, pruning is what makes room
            pass
    return leaps
