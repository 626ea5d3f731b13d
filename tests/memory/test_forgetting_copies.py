"""What is forgotten also leaves the messages and the stored outputs that quote it."""

from ..acting import Agent, ProjectTest, holders, repository
from ..stand_ins import pytest_output

NOTE = "The staging door code is zanzibar."


class Copies(ProjectTest):
    def exchange(self, answer, folder=None):
        asker, asked = Agent(self, "codex", folder), Agent(self, "claude", folder)
        for agent in (asker, asked):
            agent.turn("Look around.", "Done.")
        id = self.home.json("ask", asked.id, "What is the code?", "--wait", "0", CODEX_THREAD_ID=asker.id)["id"]
        self.home.json("tell", "--reply-to", id, answer, CLAUDE_CODE_SESSION_ID=asked.id)
        self.home.json("recall", id, CODEX_THREAD_ID=asker.id)
        return id

    def test_a_memory(self):
        question = self.exchange(f"Easy. {NOTE}")
        self.home.agentlink("filter", "--command", "pytest", "--exit-code", "0", stdin=pytest_output(50, NOTE))
        (output,) = self.home.json("search", "zanzibar", "--scope", "outputs")
        self.home.json("forget", self.remember(NOTE))
        self.assertEqual(holders(self.home, "zanzibar"), [])
        self.assertEqual(self.home.json("recall", question)["answer"], "Easy. [forgotten].")
        self.assertEqual(self.home.json("recall", output["id"])["text"], pytest_output(50, "[forgotten]"))

    def test_a_project(self):
        self.exchange(NOTE)
        kept = self.exchange("Elsewhere.", repository(self.home, {"a": ""}, "other"))
        self.home.json("forget", "--project", "--yes")
        self.assertEqual(holders(self.home, "zanzibar"), [])
        self.assertEqual(self.home.json("recall", kept)["answer"], "Elsewhere.")
