"""The board, and what a session is told after compaction or a resume."""

import os
import pty
import signal
import subprocess
from unicodedata import east_asian_width

from ..acting import Agent, ProjectTest, commit, git, repository, worktree
from ..mcp_client import Client
from ..stand_ins import pytest_output
from ..support import LAUNCHER

FAILING = """\
============================= test session starts ==============================
collected 2 items

tests/test_cart.py .F                                                    [100%]

=========================== short test summary info ============================
FAILED tests/test_cart.py::test_refund - assert 350 == 349
========================= 1 failed, 1 passed in 0.10s ==========================
"""


def run_tests(agent, output):
    agent.hook(
        "PostToolUse", tool_name="Bash", tool_input={"command": "pytest | cat"}, tool_response={"stdout": output}
    )


class Board(ProjectTest):
    def test_it_shows_each_open_session_and_those_that_wait_first(self):
        codex = Agent(self, "codex", worktree(self.home, "tax"))
        codex.prompt("Change the rate.")
        codex.edit("tax.py", "RATE = 21\n")
        claude = Agent(self)
        claude.prompt("Round the totals.")
        claude.spawn("Help.").edit("cart.py", "x")
        run_tests(claude, pytest_output(50))
        claude.session.open("waiting")
        Agent(self, folder=repository(self.home, {"a": ""}, "other")).prompt("Elsewhere.")
        self.home.json("tell", codex.id, "The rate is public.")
        rows = self.home.json("board")
        found = [[row[key] for key in ("id", "state", "branch", "task", "files", "unread")] for row in rows]
        expected = [claude.id, "waiting", "main", "Round the totals.", ["cart.py"], 0]
        self.assertEqual(found, [expected, [codex.id, "busy", "tax", "Change the rate.", ["tax.py"], 1]])
        self.assertEqual((rows[0]["last_check"]["verdict"], rows[1]["last_check"]), ("passed", None))
        for text in (self.home.agentlink("board").stdout, Client(self).call("list_sessions", here=True)):
            self.assertRegex(
                text, f"(?s)waiting.*Round the totals.*cart.py.*passed {rows[0]['last_check']['id']}.*busy"
            )

    def test_a_killed_session_stays_only_while_its_work_is_unmerged(self):
        agent = Agent(self, folder=worktree(self.home, "tax"))
        agent.prompt("Change the rate.")
        agent.edit("tax.py", "RATE = 21\n")
        agent.kill()
        self.assertEqual([row["state"] for row in self.home.json("board")], ["closed"])
        commit(self.home, agent.folder)
        git(self.home, "merge", "tax")
        self.assertEqual(self.home.agentlink("board").stdout, "No session is open in this project.\n")

    def test_it_fits_80_columns_and_stored_text_cannot_drive_the_terminal(self):
        agent = Agent(self, folder=worktree(self.home, "分支" * 30))
        agent.prompt("修复\x1b[2J购物车" * 30)
        for number in range(9):
            agent.edit(f"文件夹/文件{number}.py", "x")
        text = self.home.agentlink("board").stdout
        widths = [sum(2 if east_asian_width(c) in "WF" else 1 for c in line) for line in text.splitlines()]
        self.assertTrue(len(widths) == 3 and max(widths) in (79, 80), widths)
        self.assertNotIn("\x1b", text)
        self.assertRegex(text, r"文件8.py, .* \+\d")

    def test_a_terminal_gets_colour_unless_told_not_to_and_watch_restores_it(self):
        Agent(self).prompt("Round the totals.")
        for env, is_coloured in (({}, True), ({"NO_COLOR": "1"}, False)):
            ours, its = pty.openpty()
            options = {"stdout": its, "cwd": self.home.project, "env": {**self.home.env, **env}}
            with subprocess.Popen([*LAUNCHER, "board", "--watch"], **options) as process:
                shown = b""
                while b"Round the totals" not in shown:
                    shown += os.read(ours, 4096)
                process.send_signal(signal.SIGINT)
                while b"\x1b[?1049l" not in shown:
                    shown += os.read(ours, 4096)
            os.close(ours)
            os.close(its)
            self.assertEqual((process.returncode, b"\x1b[36midle" in shown), (130, is_coloured))


class CatchUp(ProjectTest):
    def test_a_session_gets_its_own_state_and_not_the_newest_ones(self):
        own = Agent(self)
        peer = Agent(self, folder=worktree(self.home, "tax"))
        own.prompt("Round the totals.")
        own.edit("cart.py", "x")
        run_tests(own, FAILING)
        peer.prompt("Change the rate.")
        peer.edit("cart.py", "y")
        ticket = self.home.json("ask", peer.id, "Which rate?", "--wait", "0", CLAUDE_CODE_SESSION_ID=own.id)["id"]
        text = own.compact()
        for part in (
            "Your latest task: Round the totals.",
            "Files you changed: cart.py",
            r"Still failing: pytest \(o-\w+\): tests/test_cart.py::test_refund",
            rf'has not answered \({ticket}\): "Which rate\?"',
            rf'{peer.name} \(branch tax\) has since changed cart.py, for: "Change the rate."',
        ):
            self.assertRegex(text, part)
        self.assertEqual(own.hook("SessionStart", source="resume"), "")
        self.configure(memory_tokens=40)
        self.assertLessEqual(len(own.compact()), 160)
        self.configure(memory_tokens=3000, catch_up=False)
        self.assertNotIn("Your latest task", own.compact())

    def test_silence_when_there_is_nothing_to_say(self):
        agent = Agent(self)
        self.assertEqual(agent.briefing + agent.compact() + agent.hook("SessionStart", source="resume"), "")
