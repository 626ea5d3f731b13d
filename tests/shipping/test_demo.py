import os
import re
import sys

from ..support import ROOT, HomeTest

DEMO = [sys.executable, str(ROOT / "scripts/demo")]


class Demo(HomeTest):
    def shown(self):
        """What each command printed."""
        done = self.home.run(DEMO, timeout=600)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return dict(re.findall(r"(?ms)^\$ agentlink (\w+).*?\n(.*?)^# ", done.stdout))

    def test_it_lists_reads_filters_recalls_and_briefs_and_leaves_nothing_behind(self):
        before = sorted(self.home.path.rglob("*"))
        shown = self.shown()
        self.assertRegex(shown["list"], r"(?s)codex:.*claude:|claude:.*codex:")
        self.assertIn("[assistant] As integer cents.", shown["read"])
        self.assertRegex(shown["delegate"], r"(?s)It changes 1 file: tax.py.*git merge tax")
        self.assertIn("3 failed, 213 passed", shown["filter"])
        self.assertEqual(("PASSED" in shown["filter"], "PASSED" in shown["recall"]), (False, True))
        self.assertIn("Run the tests before you commit.", shown["hook"])
        self.assertIn("total() now rounds", shown["hook"])
        self.assertEqual(sorted(self.home.path.rglob("*")), before)
        self.assertNotEqual(self.shown()["filter"], shown["filter"])  # each run mints its own id

    def test_a_closed_pipe_ends_it_quietly(self):
        done = self.home.run(["sh", "-c", '"$@" | head -n 1', "sh", *DEMO], timeout=600)
        self.assertEqual((done.stderr, os.listdir(self.home.path / "tmp")), ("", []))
