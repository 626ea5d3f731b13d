import sys

from ..support import ROOT, HomeTest


class Reference(HomeTest):
    def test_the_page_is_what_the_program_gives_today(self):
        done = self.home.run([sys.executable, ROOT / "scripts/reference.py", "--check"], timeout=600)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
