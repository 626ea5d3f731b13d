"""The tests' own launcher, which stretches agentlink's time limits."""

from .support import LAUNCHER, HomeTest

SLOW_GIT = """
from agentlink.git import run
print(run.git(".", "status").decode())
"""


class Unhurried(HomeTest):
    def run_script(self, code):
        script = self.home.write("script.py", code)
        return self.home.run([*LAUNCHER[:-1], str(script)])

    def test_a_git_call_with_no_limit_of_its_own_is_stretched_too(self):
        self.home.program("git", "#!/bin/sh\nsleep 1.2\necho late\n")
        self.assertEqual(self.run_script(SLOW_GIT).stdout.strip(), "late")
