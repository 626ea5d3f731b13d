"""Nothing is left running when a client has gone, and nothing grows beside the databases."""

import os
import re
import signal
from contextlib import suppress
from pathlib import Path

from ..mcp_client import Client
from ..stand_ins import ClaudeSession, pytest_output
from ..support import HomeTest, skip_aloud, wait_for
from .events import after_edit, after_pytest, event


class Leftovers(HomeTest):
    def processes(self):
        """Those at work in this test's project, which only its own descendants can be."""
        if not os.path.exists("/proc/self/cwd"):
            skip_aloud(self, "the tests of leftover processes need /proc")
        found = []
        for link in Path("/proc").glob("[0-9]*/cwd"):
            with suppress(OSError):
                if os.readlink(link) == str(self.home.project):
                    found.append(int(link.parent.name))
        return found

    def assert_all_leave(self):
        try:
            wait_for(lambda: not self.processes(), "every process to leave")
        finally:
            for pid in self.processes():
                os.kill(pid, signal.SIGKILL)

    def work(self):
        session = ClaudeSession(self).talk("Which port?", "8080").open("busy")
        self.home.run(["git", "init", "-q"])
        self.home.agentlink("remember", "Round the totals.")
        self.home.agentlink("tell", session.id, "Hello")
        self.home.agentlink("search", "port")
        events = [event(self.home, name, session.id) for name in ("SessionStart", "Stop", "SessionEnd")]
        events[1:1] = [after_pytest(self.home, 50, session.id), after_edit(self.home, "cart.py", session.id)]
        for given in events:
            self.assertEqual(self.home.agentlink("hook", "claude", stdin=given).returncode, 0)
        session.kill()

    def test_what_hooks_start_ends_by_itself_and_leaves_no_journal(self):
        self.work()
        self.assert_all_leave()
        databases = sorted(self.home.store.rglob("*.db*"))
        self.assertEqual([path.name for path in databases], ["index.db", "mail.db", "project.db"])
        for path in databases:  # 2 would be WAL, which is unsafe on a network file system
            self.assertEqual(path.read_bytes()[18:20], b"\1\1")

    def test_the_server_ends_with_its_input_though_a_question_is_waiting(self):
        target = ClaudeSession(self).talk("Hello", "Hello").open("busy")
        client = Client(self)
        for name in ("SessionStart", "UserPromptSubmit"):  # without hooks it would be asked by a fork
            self.hook("claude", name, target.id, permission_mode="default")
        arguments = {"session": target.id, "message": "Which port?", "wait_seconds": 3000}
        client.start("tools/call", name="ask_session", arguments=arguments)
        wait_for(lambda: self.home.json("mail"), "the question")
        self.assertIn("busy", wait_for(lambda: self.home.json("mail")[0]["detail"], "the reason why it waits"))
        self.assertEqual(client.close()[0], 0)
        self.assert_all_leave()

    def test_a_runaway_regex_does_not_outlive_a_killed_server(self):
        output = pytest_output(50, "a" * 100 + "!")
        cut = self.home.agentlink("filter", "--command", "pytest", "--exit-code", "0", stdin=output).stdout
        client = Client(self)
        client.start("tools/call", name="recall", arguments={"id": re.search(r"o-\w+", cut)[0], "grep": "(a+)+$"})

        def is_spinning():
            children = set(self.processes()) - {client.process.pid}
            stats = [Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in children]
            return any(int(fields[11]) > 20 for fields in stats)  # clock ticks of work

        wait_for(is_spinning, "the search")
        client.process.kill()
        self.assert_all_leave()

    def test_the_log_stays_small_whatever_is_written_to_it(self):
        self.home.write(".agentlink/log", ("2020-01-01T00:00:00Z " + "🙂" * 400 + "\n") * 1000)
        self.home.agentlink("hook", "claude")
        self.assertLess((self.home.store / "log").stat().st_size, 140_000)
        self.assertIn("hook:", self.home.log().splitlines()[-1])
