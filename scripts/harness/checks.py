"""Runs a script's checks, and reports each on one line."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping

from .box import Failed


def run_all(checks: Mapping[str, Callable[[], str]]) -> int:
    """A check returns what it saw, or raises Failed. The result is the exit code."""
    failures = 0
    for name, check in checks.items():
        started = time.monotonic()
        try:
            verdict = "ok"
            note = check()
        except Failed as error:
            verdict = "FAIL"
            note = str(error)
            failures = failures + 1
        print(f"{verdict:5}{name:28}{time.monotonic() - started:6.1f} s  {note}", flush=True)
    print(f"{len(checks) - failures} of {len(checks)} checks passed")
    return 1 if failures else 0
