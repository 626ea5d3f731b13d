#!/usr/bin/env python3
"""Time each pattern of the built-in filter rules on long, repetitive lines: scripts/patterns.py"""

from __future__ import annotations

import argparse
import json
import re
import sys
import time
from functools import partial
from pathlib import Path

from harness.box import Failed
from harness.checks import run_all

from agentlink.filters.rulebook import BUILT_IN
from agentlink.filters.treatment import LONGEST_LINE

UNITS = (" ", "a", "1", ".", "a ", "1 ", "a/", "a.o ", "[", "\t", "-")
STARTS = ("", " ", "gcc ", "-- ", "copying ")
LINES = [start + unit * (LONGEST_LINE // len(unit)) + "!" for start in STARTS for unit in UNITS]
MOST_SECONDS = 0.25  # of processor time, for all the lines


def patterns_in(file: Path) -> list[str]:
    found: list[str] = []
    for keys in json.loads(file.read_bytes()).values():
        found += [pattern for key in ("strip", "strip_on_success", "keep", "unique") for pattern in keys.get(key, ())]
        found += [pattern for key in ("replace", "count") for pattern, _ in keys.get(key, ())]
    return found


def seconds_for(pattern: str) -> float:
    search = re.compile(pattern).search
    started = time.process_time()
    for line in LINES:
        search(line)
    return time.process_time() - started


def check(file: Path) -> str:
    seconds, pattern = max(((seconds_for(pattern), pattern) for pattern in patterns_in(file)), default=(0, ""))
    if seconds >= MOST_SECONDS:
        raise Failed(f"{pattern} takes {seconds:.2f} s")
    return f"the slowest pattern takes {seconds * 1000:.1f} ms"


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    sys.exit(run_all({file.name: partial(check, file) for file in sorted(Path(BUILT_IN).glob("*.json"))}))
