"""Runs the test classes side by side, each in a process of its own, and reports them as one ordinary run."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
PROCESSES = CORES + 1  # tests spend some of their time waiting
SLOW_PACKAGES = ("tests.clients", "tests.shipping", "tests.faults")


class ParallelSuite(unittest.TestSuite):
    def run(self, result):
        by_class = defaultdict(list)
        for test in _tests_in(self):
            if type(test).__module__ == "unittest.loader":  # it stands for a module that could not be imported
                test.run(result)
            else:
                by_class[type(test)].append(test)

        pool = ThreadPoolExecutor(PROCESSES)
        shown = set()
        try:
            runs = {pool.submit(_run_apart, tests): tests for tests in sorted(by_class.values(), key=_slow_first)}
            for run in as_completed(runs):
                outcomes, printed = run.result()
                if printed not in shown:  # many classes give the same reason to skip
                    shown.add(printed)
                    sys.stderr.write(printed)
                for test in runs[run]:
                    _report(test, outcomes[test.id()], result)
                if result.shouldStop:
                    break
        finally:
            pool.shutdown(cancel_futures=True)
        return result


def _tests_in(suite):
    for member in suite:
        if isinstance(member, unittest.TestSuite):
            yield from _tests_in(member)
        else:
            yield member


def _slow_first(tests):
    """Return a sort key that starts the long classes early, so that none runs alone at the end."""
    is_slow = tests[0].id().startswith(SLOW_PACKAGES)
    return not is_slow, -len(tests)


def _run_apart(tests):
    """Run the tests in a new process. Return their outcomes by id, and what the process printed."""
    ids = [test.id() for test in tests]
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "outcomes.json")
        log = Path(folder, "log")  # not a pipe, which a process that a test leaves behind would hold open
        with log.open("wb") as output:
            command = [sys.executable, "-m", "tests.parallel", str(report), *ids]
            code = subprocess.call(command, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        printed = log.read_text("utf-8", "replace")
        if code or not report.exists():
            return dict.fromkeys(ids, [("error", f"Its process ended early, with exit code {code}.")]), printed
        return json.loads(report.read_bytes()), printed


def _report(test, outcomes, result):
    result.startTest(test)
    for kind, text in outcomes:
        if kind == "skip":
            result.addSkip(test, text)
        elif kind == "failure":
            result.addFailure(test, (AssertionError, AssertionError(text), None))
        else:
            result.addError(test, (RuntimeError, RuntimeError(text), None))
    if not outcomes:
        result.addSuccess(test)
    result.stopTest(test)


def _outcomes_of(ids):
    """Run the tests here. Return a list of (kind, text) for each id, which is empty if that test passed."""
    result = unittest.TestResult()
    unittest.defaultTestLoader.loadTestsFromNames(ids).run(result)
    surprises = [(test, "It was expected to fail.") for test in result.unexpectedSuccesses]
    by_kind = {"failure": result.failures + surprises, "error": result.errors, "skip": result.skipped}
    outcomes = {id: [] for id in ids}
    for kind, found in by_kind.items():
        for test, text in found:
            id, _, subtest = test.id().partition(" ")
            # Any other id is that of a step such as `setUpClass`, which concerns every test.
            for concerned in [id] if id in ids else ids:
                outcomes[concerned].append((kind, text if kind == "skip" else f"{subtest}\n{text}"))
    return outcomes


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(json.dumps(_outcomes_of(sys.argv[2:])))
