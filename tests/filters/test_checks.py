"""Verdicts, counts and failures, read from the captured outputs."""

import json
import unittest

from agentlink.filters.findings import Finding
from agentlink.filters.shorten import shorten

from ..support import ROOT
from .test_shorten import PASSING_RUN

FOLDERS = [*(ROOT / "tests/benchmark/cases").iterdir(), *(ROOT / "tests/filters/fixtures").iterdir()]
CASES = {folder.name: folder for folder in FOLDERS}
# case: its summary, and the first failure's name and a part of its error
FAILING = {
    "pytest-fails": ("4 failed, 44 passed", "tests/test_audit.py::TestAudit::test_empty", "max() arg is an empty"),
    "unittest-fails": ("4 failed, 44 passed", "test_empty (tests.test_audit.TestAudit.test_empty)", "ValueError"),
    "jest-3-failures": ("3 failed, 164 passed", "__tests__/routing.test.js › route › falls back", "TypeError"),
    "vitest-fails": ("2 failed, 22 passed", "spec/audit.test.mjs > audit > adds nothing", "Reduce of empty"),
    "mocha-fails": ("2 failed, 22 passed", "audit adds nothing", "Reduce of empty"),
    "node-test-fails": ("2 failed, 22 passed", "adds nothing", "Reduce of empty"),
    "rspec-fails": ("2 failed, 22 passed", "Cart totals the coupons", "expected: 6 got: 5"),
    "cargo-test-fails": ("2 failed, 22 passed", "tests::adds_cart", "left: 3 right: 2"),
    "go-test-fails": ("2 packages failed, 4 packages passed", "TestAuditRefund", "Total = -1, want 3"),
}


def load(name):
    case = json.loads((CASES[name] / "case.json").read_bytes())
    return case["command"], (CASES[name] / "output.txt").read_bytes().decode(errors="replace"), case["exit_code"]


class Checks(unittest.TestCase):
    def test_each_runner_gives_its_counts_and_names_every_failure(self):
        for name, (summary, test, error) in FAILING.items():
            with self.subTest(name):
                check = shorten(*load(name)).check
                self.assertEqual((check.outcome, check.summary, check.is_whole), ("failed", summary, True))
                self.assertTrue(check.findings[0].name.startswith(test), check.findings[0].name)
                self.assertIn(error, check.findings[0].error)

    def test_details_that_were_seen_go_and_every_name_stays(self):
        for name in FAILING:
            with self.subTest(name):
                first = shorten(*load(name))
                again = shorten(*load(name), was_seen=lambda command, digest: True)
                self.assertLess(len(again.text), len(first.text))
                self.assertEqual([found.name for found in first.check.findings if found.name not in again.text], [])

    def test_no_failing_run_is_read_as_passed_even_when_a_pipe_hides_its_exit_code(self):
        failing = [load(name) for name in CASES if load(name)[2]]
        self.assertGreater(len(failing), 100)
        for command, text, code in failing:
            lines = text.splitlines(keepends=True)
            runs = [(command, text, code), (command, text, None), (f"{command} | head -12", "".join(lines[:12]), 0)]
            runs += [(f"{command} | tail -{count}", "".join(lines[-count:]), 0) for count in (2, 5, 30)]
            for run in runs:
                check = shorten(*run).check
                self.assertNotEqual(check and check.outcome, "passed", (run[0], run[2]))

    def test_a_run_that_broke_off_or_was_cut_is_not_whole(self):
        for name in ("pytest-collection-error", "go-test-panic", "cargo-build-errors"):
            self.assertFalse(shorten(*load(name)).check.is_whole, name)
        ending = load("pytest-12-failures")[1].splitlines(keepends=True)
        self.assertFalse(shorten("pytest | tail -5", "".join(ending[-5:]), 0).check.is_whole)
        self.assertTrue(shorten("pytest | tail -14", "".join(ending[-14:]), 0).check.is_whole)

    def test_a_chain_is_judged_only_by_what_its_checks_came_to(self):
        passing = PASSING_RUN
        for command, text, code, outcome in (
            ("mypy .; pytest", "a.py:1: error: bad  [misc]\n" + passing, 0, "unknown"),
            ("ruff format --check; pytest", "Would reformat: a.py\n" + passing, 0, "unknown"),
            ("pytest && ruff format --check | tail", passing + "Would reformat: a.py\n", 0, "unknown"),
            ("pytest a; pytest b", "ERROR: file or directory not found: a\n" + passing, 0, "unknown"),
            ("go test ./...; pytest", "zsh: command not found: go\n" + passing, 0, "unknown"),
            ("pytest && git push", passing + "error: failed to push some refs\n", 1, "unknown"),
            ("pytest; cat old.log", "Killed\n" + passing, 0, "unknown"),
            ("pytest; gh run view 1 --log", "Killed\n" + passing, 0, "unknown"),
            ("cat old.log && pytest", load("pytest-fails")[1] + passing, 0, "passed"),
            ("pytest > new.log; tail -500 new.log", passing, 0, "passed"),
            ("mypy . && pytest | tail -500", "Success: no issues found\n" + passing, 0, "passed"),
            ("pytest a; pytest b", passing + passing, 0, "passed"),
            ("pytest && git push", load("pytest-fails")[1], 1, "failed"),
            ("git pull && make", "Killed\n", 137, "failed"),
        ):
            self.assertEqual(shorten(command, text, code).check.outcome, outcome, command)

    def test_gos_packages_are_not_added_to_another_runners_tests(self):
        check = shorten("go test ./... && pytest", "ok  \tshop\t0.1s\n" + load("pytest-fails")[1], 1).check
        self.assertEqual(check.summary, "4 failed, 44 passed, 1 package passed")

    def test_a_report_in_a_log_and_a_version_are_no_checks(self):
        self.assertIsNone(shorten(*load("gh-run-log-failed")).check)
        self.assertIsNone(shorten("pytest --version", "pytest 8.3.2\n", 0).check)

    def test_a_signature_ignores_only_what_differs_between_runs_and_worktrees(self):
        def signature(error, name="test_a"):
            return Finding(name, error, []).signature

        error = "a_test.go:{}: <Cart at 0x{}> in /home/{}/cart.py after {}s: got {}"
        usual = signature(error.format(12, "7f4f67ad9bd0", "shop", "0.31", 4))
        self.assertEqual(signature(error.format(15, "7f0000ad9bd0", "work/coupons", "1.20", 4)), usual)
        self.assertNotEqual(signature(error.format(12, "7f4f67ad9bd0", "shop", "0.31", 3)), usual)
        self.assertNotEqual(signature("KeyError: 'a'", "test_b"), signature("KeyError: 'a'"))
        self.assertEqual(signature(""), "")
