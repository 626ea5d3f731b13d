"""The runner behind `python3 -m unittest` loses no outcome."""

import shutil
import sys

from .support import ROOT, HomeTest

SAMPLES = """
import os
import unittest

class Mixed(unittest.TestCase):
    def test_passes(self):
        pass

    def test_fails(self):
        self.assertEqual(1, 2)

    def test_raises(self):
        raise KeyError("vat")

    def test_skips(self):
        self.skipTest("needs a printer")

    def test_fails_in_part(self):
        for rate in (5, 7):
            with self.subTest(rate=rate):
                self.assertEqual(rate, 5)

class NeverStarts(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        raise OSError("no shop")

    def test_waits_for_its_class(self):
        pass

class Dies(unittest.TestCase):
    def test_ends_its_process(self):
        os._exit(0)
"""


class Runner(HomeTest):
    def run_samples(self, *arguments):
        self.home.write("shop/tests/test_samples.py", SAMPLES)
        for name in ("__init__.py", "parallel.py"):
            shutil.copy(ROOT / "tests" / name, self.home.project / "tests")
        return self.home.run([sys.executable, "-m", "unittest", *arguments])

    def test_each_kind_of_trouble_is_counted_and_shown(self):
        self.home.write("shop/tests/test_broken.py", "import no_such_module\n")
        done = self.run_samples("-v")
        self.assertEqual(done.returncode, 1)
        self.assertIn("Ran 8 tests", done.stderr)
        self.assertIn("FAILED (failures=2, errors=4, skipped=1)", done.stderr)
        for text in ("1 != 2", "'vat'", "needs a printer", "rate=7", "no shop", "ended early", "no_such_module"):
            self.assertIn(text, done.stderr)

    def test_tests_can_be_picked_by_name(self):
        done = self.run_samples("-k", "test_passes")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn("Ran 1 test ", done.stderr)
