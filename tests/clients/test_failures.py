"""Known failures and re-run deltas inside the real clients, judged by what the scripted models receive."""

import sys

from ..team.suite import RUN, TESTS, rates
from .rig import ClientTest

MEND = "perl -pi -e s/4/5/ rates.py"


class Failures(ClientTest):
    def setUp(self):
        super().setUp()
        (self.home.bin / "python3").symlink_to(sys.executable)
        self.home.write(".bash_profile", f"PATH={self.home.env['PATH']}\n")  # /etc/profile resets it
        self.home.write("shop/test_cart.py", TESTS)
        self.home.write("shop/rates.py", rates(refund=4, tax=3))
        self.machine.install()
        self.claude.configure(permissions={"allow": ["Bash", "Agent"]})

    def assert_delta(self, result):
        self.assertRegex(result, r"Since the last run \(o-\w+\), 1 fixed: test_refund.*1 still failing: test_tax")
        self.assertIn("1 unchanged failure omitted", result)
        self.assertNotIn("3 != 5", result)

    def test_codex_is_told_of_claudes_fix_and_reruns_lead_with_what_changed(self):
        model = self.claude.model
        spawn = {"description": "Look", "prompt": "Look again", "subagent_type": "general-purpose"}
        model.on("Look again", model.shell(RUN))
        delegate = model.tool("Agent", {**spawn, "run_in_background": False})
        model.on("Mend it", model.shell(RUN), model.shell(MEND), model.shell(RUN), delegate)
        self.machine.headless(self.claude, "Mend it")
        first, _, second, _ = model.results("Mend it", 4)
        self.assertIn("3 != 5", first)
        self.assert_delta(second.replace("\n", " "))
        self.assertIn("3 != 5", model.results("Look again")[0])

        self.home.write("shop/rates.py", rates(refund=4, tax=3))
        model = self.codex.model
        model.on("Try it", *map(model.shell, (RUN, MEND, RUN)))
        self.machine.headless(self.codex, "Try it", "-s", "workspace-write")
        first, _, second = model.results("Try it", 3)
        self.assertIn("3 != 5", first)
        self.assert_delta(second)
        told = r"Known failure, test_refund[^:]*: it went away on \S+ after changes to rates.py \(recall m-\w+ or o-"
        self.assertRegex(model.requests[-1].everything, told)
        self.assertEqual((model.requests[-1].everything.count("Known failure"), self.home.log()), (1, ""))
