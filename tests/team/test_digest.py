"""The short form of the stand-up note."""

import unittest
from datetime import date

from agentlink.cli import days
from agentlink.errors import UsageError

from ..acting import Agent, ProjectTest
from ..stand_ins import ClaudeSession, CodexSession

REQUEST = "Make the invoice export stream its rows."


class ByBranch(ProjectTest):
    def digest(self, *flags, **options):
        return self.home.agentlink("digest", *flags, **options).stdout

    def test_a_branchs_sessions_share_two_lines_that_are_called_after_its_pull_request(self):
        first = CodexSession(self, git={"branch": "tax"})
        first.user("look at the tax thing")
        for command, printed in (
            ("git commit -m 'Round by line'", "[tax 3f2a9c1] Round by line"),
            ("gh pr create --title 'Fix tax rounding'", "https://example.com/shop/pull/7"),
        ):
            first.event(
                "item_completed", item={"type": "CommandExecution", "command": command, "aggregated_output": printed}
            )
        first.assistant("Opened.")
        CodexSession(self, git={"branch": "tax"}).talk("fix the formatting please now", "Formatting is clean now.")
        expected = "- Fix tax rounding (tax, Codex)\n  1 commit; opened https://example.com/shop/pull/7.\n"
        self.assertEqual(self.digest().partition("## shop\n\n")[2], expected)
        self.assertEqual(self.digest("--full").count("\n- "), 2)

    def test_work_with_no_commit_gives_each_request_once_its_outcome_and_its_state(self):
        agent = Agent(self)
        agent.turn("Round the totals half up.", "They round half up.", "cart.py")
        agent.prompt(REQUEST)
        agent.fail("Credit balance is too low")
        self.assertIn("  1 file changed. Unfinished: Credit balance is too low.\n", self.digest())
        agent.turn(REQUEST, "All tests pass. It streams now.")
        expected = (
            f"- Round the totals half up; then {REQUEST[:-1]} (main, Claude Code)\n  It streams now. 1 file changed.\n"
        )
        self.assertEqual(self.digest().partition("## shop\n\n")[2], expected)

    def test_outside_a_project_it_covers_them_all(self):
        ClaudeSession(self).talk(REQUEST, "Done.")
        ClaudeSession(self, self.home.path).talk("Tidy my downloads folder.", "Done.")
        for folder in (self.home.path, self.home.bin):
            self.assertIn("invoice export", self.digest("--since", "yesterday", cwd=folder))
        self.assertNotIn("downloads", self.digest())
        self.assertIn("not both", self.home.agentlink("digest", "--days", "2", "--since", "today").stderr)


class Days(unittest.TestCase):
    def test_names_dates_and_mistakes(self):
        wednesday = date(2026, 3, 4)
        for text, day in (("today", 4), ("Yesterday", 3), ("mon", 2), ("2026-03-01", 1)):
            self.assertEqual(days.named(text, wednesday), date(2026, 3, day))
        self.assertEqual(days.named("wednesday", wednesday), date(2026, 2, 25))
        for text in ("", "m", "2026-03-05", "2026-02-30", "0001-01-01"):
            self.assertRaises(UsageError, days.named, text, wednesday)
