"""Runs the test classes side by side, and fails if any test fails or skips: in_parallel.py [PREFIX...]"""

import os
import subprocess
import sys
import time
import unittest
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

WORKERS = len(os.sched_getaffinity(0)) + 1  # the real-client tests spend much of their time waiting


def tests_in(suite):
    for test in suite:
        yield from tests_in(test) if isinstance(test, unittest.TestSuite) else [test]


def passes(name):
    started = time.monotonic()
    done = subprocess.run([sys.executable, "-m", "unittest", "-v", name], capture_output=True, text=True)
    ok = done.returncode == 0 and "\nOK (skipped=" not in done.stderr
    details = "" if ok else f"\n{done.stdout}{done.stderr}"
    print(f"{'ok' if ok else 'FAIL':5}{time.monotonic() - started:6.1f} s  {name}{details}", flush=True)
    return ok


def main():
    loader = unittest.TestLoader()
    sizes = Counter(test.id().rpartition(".")[0] for test in tests_in(loader.discover(".")))
    if loader.errors:
        return "\n".join(loader.errors)
    # The slow ones first, so that none is left to run alone at the end.
    names = sorted(sizes, key=lambda name: (not name.startswith(("tests.clients", "tests.shipping")), -sizes[name]))
    names = [name for name in names if name.startswith(tuple(sys.argv[1:]) or "")]
    with ThreadPoolExecutor(WORKERS) as pool:
        failed = [name for name, ok in zip(names, pool.map(passes, names)) if not ok]
    print(f"{sum(sizes[name] for name in names)} tests in {len(names)} classes; failed: {', '.join(failed) or 'none'}")
    return 1 if failed or not names else 0


sys.exit(main())
