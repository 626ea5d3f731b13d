"""Runs the test classes and the fault scripts side by side: in_parallel.py [PREFIX...]

It fails if any of them fails, or if a test skips.
"""

import os
import subprocess
import sys
import time
import unittest
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

WORKERS = len(os.sched_getaffinity(0)) + 1  # the real-client tests spend much of their time waiting
SCRIPTS = [
    "scripts/fuzz.py --seed 100 --cases 300",
    "scripts/kills.py",
    "scripts/limits.py --short",
    "scripts/patterns.py",
]
# These go first, so that none runs alone at the end.
LONG = ("tests.clients", "tests.shipping", "scripts/", "tests.faults")


def tests_in(suite):
    for test in suite:
        yield from tests_in(test) if isinstance(test, unittest.TestSuite) else [test]


def passes(name):
    started = time.monotonic()
    arguments = name.split() if name in SCRIPTS else ["-m", "unittest", "-v", name]
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    ok = done.returncode == 0 and "\nOK (skipped=" not in done.stderr
    details = "" if ok and name not in SCRIPTS else f"\n{done.stdout}{done.stderr}".rstrip()
    print(f"{'ok' if ok else 'FAIL':5}{time.monotonic() - started:6.1f} s  {name}{details}", flush=True)
    return ok


def main():
    loader = unittest.TestLoader()
    sizes = Counter(test.id().rpartition(".")[0] for test in tests_in(loader.discover(".")))
    if loader.errors:
        return "\n".join(loader.errors)
    names = sorted([*SCRIPTS, *sizes], key=lambda name: ([not name.startswith(kind) for kind in LONG], -sizes[name]))
    names = [name for name in names if name.startswith(tuple(sys.argv[1:]) or "")]
    with ThreadPoolExecutor(WORKERS) as pool:
        failed = [name for name, ok in zip(names, pool.map(passes, names)) if not ok]
    print(f"{sum(sizes[name] for name in names)} tests in {len(names)} jobs; failed: {', '.join(failed) or 'none'}")
    return 1 if failed or not names else 0


sys.exit(main())
