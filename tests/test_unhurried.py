"""The tests' own launcher, which stretches agentlink's time limits."""

from .support import LAUNCHER, REAL_LIMITS, ROOT, HomeTest

SLOW_GIT = """
from agentlink.git import run
print(run.git(".", "status").decode())
"""


class Unhurried(HomeTest):
    def run_script(self, code):
        script = self.home.write("script.py", f"import sys\nsys.path.append({str(ROOT)!r})\n{code}")
        return self.home.run([*LAUNCHER[:-1], str(script)])

    def test_a_git_call_with_no_limit_of_its_own_is_stretched_too(self):
        self.home.program("git", "#!/bin/sh\nsleep 1.2\necho late\n")
        self.assertEqual(self.run_script(SLOW_GIT).stdout.strip(), "late")

    def test_with_real_limits_a_git_that_hangs_gets_one_second(self):
        self.home.env.update(REAL_LIMITS)
        self.home.program("git", "#!/bin/sh\nexec sleep 600\n")
        self.assertIn("git took over 1 s", self.run_script(SLOW_GIT).stderr)
