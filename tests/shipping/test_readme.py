"""The README's commands and its example, and the manual's links."""

import re
import shlex
import shutil
import sys
import unittest

from agentlink import config

from ..acting import repository
from ..stand_ins import ClaudeSession, CodexSession
from ..support import ROOT, HomeTest
from ..team.test_handoff import RECORDER

README = (ROOT / "README.md").read_text("utf-8")
BLOCKS = re.findall(r"(?ms)^```(\w*)\n(.*?)^```", README)
COMMANDS = "".join(text for kind, text in BLOCKS if kind == "sh").splitlines()
INSTALLING = COMMANDS[:2]
IN_A_PROJECT = [line for line in COMMANDS if line.startswith("agentlink ")]
RUN_ELSEWHERE = ["python3 -m unittest", "scripts/demo"]  # this very run, and test_demo.py


class Readme(HomeTest):
    def test_its_commands_can_be_pasted_into_zsh_which_takes_no_comments(self):
        self.assertEqual([line for line in COMMANDS if "#" in line], [])
        self.assertEqual(COMMANDS, [*INSTALLING, *RUN_ELSEWHERE, *IN_A_PROJECT])

    def test_its_commands_work_in_their_order_from_inside_another_project(self):
        repository(self.home, {"cart.py": ""})
        clone = shutil.copytree(ROOT / "agentlink", self.home.path / "o'brien's clone/agentlink").parent
        CodexSession(self).talk("Fix the retry bug.", "It listens on port 8080.")
        self.home.program("codex", "#!/bin/sh\nexit 1\n")
        (self.home.bin / "python3").symlink_to(sys.executable)
        printed = {"install": self.home.run(["sh", "-ec", INSTALLING[0]], cwd=clone).stdout}
        for line in IN_A_PROJECT:
            done = self.home.run(["sh", "-ec", f"{INSTALLING[1]}\n{line}"])
            command = shlex.split(line)[1]
            # With no real client, these two have to report a failure. test_new_user.py shows them succeed.
            self.assertEqual(done.returncode, int(command in ("doctor", "ask")), line + done.stderr)
            printed[command] = done.stdout + done.stderr
        self.assertIn("Use pnpm", self.home.agentlink("memories").stdout)
        self.assertEqual(list(self.home.path.glob(".local/bin/*")), [])
        expected = {"install": "set up for Codex", "doctor": "handshake made", "ask": "fork", "search": "retry bug"}
        expected.update(context="Use pnpm, not npm.", report="report.html", uninstall="Removed agentlink")
        for command, text in expected.items():
            self.assertIn(text, printed[command])

    def test_the_commands_of_its_first_screen_reach_the_session_and_the_client(self):
        repository(self.home, {"cart.py": ""})
        ClaudeSession(self).talk("Fix the retry bug.", "Fixed.").open()
        self.home.program("codex", RECORDER)
        lines = re.findall(r"(?m)\| `agentlink (.*)` \|$", README)
        board, job, _, review = (self.home.agentlink(*shlex.split(line)).stdout for line in lines)
        self.assertEqual(("Fix the retry bug." in board, "It looks right." in review), (True, True))
        self.assertIn("codex-add-tax-rates", job)
        self.assertIn("Fix the retry bug.", (self.home.path / "started").read_text())

    def test_its_example_is_what_the_filter_gives(self):
        before, after = (text for kind, text in BLOCKS if not kind)
        raw = (ROOT / "tests/benchmark/cases/go-test-failures-v/output.txt").read_text("utf-8")
        shown = self.home.agentlink("filter", "--command", "go test -v ./...", "--exit-code", "1", stdin=raw).stdout
        self.assertTrue(raw.startswith(before))
        self.assertEqual(*(re.sub(r"\bo-\w+", "", text) for text in (shown, after)))


class Manual(unittest.TestCase):
    def test_every_setting_is_documented_with_its_default(self):
        page = (ROOT / "agentlink/docs/configuration.md").read_text("utf-8")
        expected = {key: repr(value).lower().replace("'", '"') for key, value in config.DEFAULTS.items()}
        self.assertEqual(dict(re.findall(r"(?m)^\| `([a-z_]+)` \| `(.*?)` \|", page)), expected)

    def test_every_link_leads_somewhere(self):
        for page in (ROOT / "README.md", *ROOT.glob("agentlink/docs/*.md"), *ROOT.glob(".github/*.md")):
            for target, anchor in re.findall(r"\]\(([\w./-]+)(?:#([\w-]+))?\)", page.read_text("utf-8")):
                self.assertTrue((page.parent / target).exists(), (page.name, target))
                if anchor:
                    headings = re.findall(r"(?m)^#+ (.*)", (page.parent / target).read_text("utf-8"))
                    self.assertIn(anchor, [heading.lower().replace(" ", "-") for heading in headings], page.name)
