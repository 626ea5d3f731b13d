"""The command line as a person uses it all day: loose words, waiting, and how much is left."""

import subprocess
import time

from ..acting import Agent, ProjectTest
from ..mcp_client import Client
from ..stand_ins import ClaudeSession, CodexSession
from ..support import LAUNCHER, PATIENCE


class LooseWords(ProjectTest):
    def test_search_takes_bare_words_with_flags_among_them(self):
        session = ClaudeSession(self)
        session.talk("Round the walrus totals.", "Done.")
        for words in (["walrus", "totals"], ["walrus", "--limit", "5", "totals"]):
            self.assertIn(session.id[:8], self.home.agentlink("search", *words).stdout)
        self.assertIn(session.id, self.home.agentlink("--json", "list").stdout)

    def test_days_leaves_older_hits_out(self):
        old = ClaudeSession(self)
        old.user("Feed the walrus.", timestamp="2020-01-02T03:04:05.000Z")
        old.age(400)
        new = ClaudeSession(self)
        new.talk("Wash the walrus.", "Done.")
        self.assertIn(old.id[:8], self.home.agentlink("search", "walrus").stdout)
        found = self.home.agentlink("search", "walrus", "--days", "7").stdout
        self.assertIn(new.id[:8], found)
        self.assertNotIn(old.id[:8], found)

    def test_mail_shows_what_became_of_a_message(self):
        agent = Agent(self)
        agent.prompt("Round the totals.")
        letter = self.home.json("tell", agent.id, "The rate is public.", "--quiet")
        self.home.agentlink("mail", "--cancel", letter["id"])
        self.assertRegex(self.home.agentlink("mail").stdout, rf"(?s)In the last day:.*{letter['id']}.*cancelled")


class Waiting(ProjectTest):
    def test_any_ends_with_the_session_that_needs_its_user(self):
        Agent(self).prompt("Round the totals.")
        self.assertEqual(self.home.agentlink("wait", "any", "--timeout", "0").returncode, 3)
        asking = Agent(self)
        asking.prompt("Change the rate.")
        asking.session.open("waiting")
        done = self.home.agentlink("wait", "any")
        self.assertEqual(done.returncode, 4)
        self.assertIn(asking.id[:8], done.stdout)

    def test_any_does_not_hang_when_nobody_is_at_work(self):
        done = self.home.agentlink("wait", "any")
        self.assertEqual(done.returncode, 1)
        self.assertIn("no other session", done.stderr)

    def test_a_ticket_is_waited_for_until_it_is_settled(self):
        agent = Agent(self)
        agent.prompt("Round the totals.")
        ticket = self.home.json("ask", agent.id, "Which rate?", "--wait", "0")["id"]
        self.assertEqual(self.home.agentlink("wait", ticket, "--timeout", "0").returncode, 3)
        command = [*LAUNCHER, "wait", ticket]
        with subprocess.Popen(command, cwd=self.home.project, stderr=subprocess.PIPE, text=True) as waiting:
            self.addCleanup(waiting.kill)
            self.home.agentlink("mail", "--cancel", ticket)
            self.assertIn("cancelled", waiting.communicate(timeout=PATIENCE)[1])


class WhatIsLeft(ProjectTest):
    def test_the_board_shows_the_context_and_a_reset_that_is_still_to_come(self):
        claude = ClaudeSession(self).open()
        claude.user("Round the totals.")
        counts = {"input_tokens": 5, "cache_read_input_tokens": 41_000, "output_tokens": 95}
        claude.node("assistant", message={"content": [{"type": "text", "text": "Done."}], "usage": counts})
        expected = {claude.id: (41_100, False)}
        for resets_in in (3600, -3600):
            codex = CodexSession(self).open()
            codex.talk("Change the rate.", "Done.")
            limits = {"primary": {"used_percent": 93.0, "resets_at": int(time.time()) + resets_in}}
            codex.event("token_count", info={"last_token_usage": {"total_tokens": 7000}}, rate_limits=limits)
            expected[codex.id] = (7000, resets_in > 0)
        rows = self.home.json("board")
        self.assertEqual({row["id"]: (row["context_tokens"], bool(row["resets_at"])) for row in rows}, expected)
        self.assertRegex(self.home.agentlink("board").stdout, r"7,000 tokens in context, quota resets \d\d:\d\d")

    def test_agents_get_the_outcome_of_a_session_that_is_not_at_work(self):
        agent = Agent(self)
        agent.turn("Round the totals in the cart.", "The totals are now rounded half up.", "cart.py")
        client = Client(self)
        for here in (False, True):
            self.assertIn("outcome: The totals are now rounded half up.", client.call("list_sessions", here=here))
        agent.prompt("Now change the rate.")
        agent.session.open("busy")
        self.assertNotIn("outcome:", client.call("list_sessions"))
