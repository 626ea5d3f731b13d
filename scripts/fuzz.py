#!/usr/bin/env python3
"""Feed spoilt input to all that agentlink parses: scripts/fuzz.py [--only TARGET...] [--seed N] [--cases N]

It runs in a scratch HOME. No case may hang, end in a traceback or a logged bug, or print invalid UTF-8. A filter
may not lengthen its input, and install followed by uninstall must give the same bytes back. Case N of a target
is always the same input, so `--seed N --cases 1` repeats one.
"""

from __future__ import annotations

import argparse
import sys
from functools import partial
from pathlib import Path

from harness import forked
from harness.box import Box, Failed, require, scratch_folder
from harness.checks import run_all
from harness.client import peer
from harness.fuzzing import Targets
from harness.mutating import Mutator

TARGETS = "requests hooks transcripts shell outputs arguments queries configs rules imports settings".split()
_MOST_SHOWN = 8


def fuzz(scratch: Path, target: str, seeds: range) -> str:
    failures = []
    with peer(Box(scratch)) as client:
        attempt = getattr(Targets(client), target)
        for seed in seeds:
            try:
                attempt(Mutator(f"{target} {seed}"))
            except Failed as error:
                failures.append(f"\n  seed {seed}: {ascii(str(error))[1:-1][:900]}")
    require(not failures, f"{len(failures)} of {len(seeds)} cases" + "".join(failures[:_MOST_SHOWN]))
    return f"{len(seeds)} cases"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=TARGETS, default=TARGETS, metavar="TARGET", help=" ".join(TARGETS))
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="the first case (default 0)")
    parser.add_argument("--cases", type=int, default=1000, metavar="N", help="for each target (default 1000)")
    given = parser.parse_args()
    forked.load_everything()
    with scratch_folder() as scratch:
        seeds = range(given.seed, given.seed + given.cases)
        return run_all({target: partial(fuzz, scratch, target, seeds) for target in given.only})


if __name__ == "__main__":
    sys.exit(main())
