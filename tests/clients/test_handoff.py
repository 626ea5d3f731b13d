"""`handoff --to`: each real client's model has all of a long handoff in its first request, and no command line has."""

import os
from contextlib import suppress
from pathlib import Path

from ..stand_ins import ClaudeSession
from ..support import LAUNCHER
from .copilot import Copilot
from .gemini import Gemini
from .opencode import OpenCode
from .rig import ClientTest
from .terminal import Terminal

POINTS = [f"Point {number} is that okapi{number} needs its own rate in the table of regions." for number in range(340)]


def command_lines(pid):
    """Return those of the processes in one terminal."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.getsid(int(process.name)) == pid:
                found.append((process / "cmdline").read_bytes().decode(errors="replace"))
    return found


class Whole(ClientTest):
    def hand_over_to(self, client):
        self.machine.install(trust=client is self.codex)
        source = ClaudeSession(self)
        source.user("Move the rates.\n" + "\n".join(POINTS[:250]))
        source.assistant("\n".join(POINTS[250:]))
        source.fail("You've hit your usage limit.")
        terminal = Terminal(self.home, [*LAUNCHER, "handoff", "claude", "--to", client.name])
        first = client.model.wait("Carry on with the work").fresh
        self.assertEqual([point for point in POINTS if point not in first], [])
        self.assertIn("then do what is left.\n[end of agentlink handoff]", first)
        self.assertEqual(first.count(POINTS[100]), 1)
        lines = command_lines(terminal.pid)
        self.assertEqual((bool(lines), [line for line in lines if "okapi" in line]), (True, []))
        return terminal

    def test_claude_code_whose_keyboard_still_works(self):
        terminal = self.hand_over_to(self.claude)
        terminal.submit("Good morning")
        self.claude.model.wait("Good morning")

    def test_codex(self):
        self.hand_over_to(self.codex)

    def test_opencode(self):
        self.hand_over_to(self.add_client(OpenCode))

    def test_gemini_cli(self):
        self.hand_over_to(self.add_client(Gemini))

    def test_copilot_cli(self):
        self.hand_over_to(self.add_client(Copilot))
