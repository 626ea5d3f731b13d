import sys

from ..support import ROOT, HomeTest


class Kills(HomeTest):
    def test_a_few_kills_in_each_kind_of_work_lose_nothing(self):
        done = self.home.run([sys.executable, ROOT / "scripts/kills.py", "--points", "20"], timeout=900)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertEqual(done.stdout.count(" 4 kills"), 5)
