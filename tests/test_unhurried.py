"""The tests' own launcher, which stretches agentlink's time limits."""

import shutil

from .support import LAUNCHER, ROOT, HomeTest

SLOW_GIT = """
from copied.git import run
print(run.git(".", "status").decode())
"""


class Unhurried(HomeTest):
    def test_it_stretches_the_waits_of_the_copy_that_it_starts(self):
        shutil.copytree(ROOT / "agentlink", self.home.path / "copied")
        script = self.home.write("copied/script.py", SLOW_GIT)
        self.home.program("git", "#!/bin/sh\nsleep 1.2\necho late\n")
        self.assertEqual(self.home.run([*LAUNCHER[:-1], str(script)]).stdout.strip(), "late")
