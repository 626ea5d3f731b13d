"""remember, forget, search and recall, as commands and as tools."""

import json
from unittest import mock

from agentlink.api import forget, memories
from agentlink.git import projects
from agentlink.memory import search
from agentlink.store import fulltext
from agentlink.store.query import Query

from ..acting import Agent, ProjectTest, holders, worktree
from ..mcp_client import Client
from ..stand_ins import pytest_output

NOTES = {
    "src/app.py": "The entry point is src/app.py, not main.",
    "don't": "We don't retry on 4xx.",
    "a::b": "Call a::b() first.",
    "数据": "订单数据库使用整数保存金额。",
    "库": "订单数据库使用整数保存金额。",
    'NEAR( "x" AND': 'The parser chokes on NEAR( "x" AND more.',
    "->*": "Members are reached with ->* here.",
    "http date": "parseHTTPDate lives in util.",
    "retrying payment": "Payments are retried twice.",
}


class Commands(ProjectTest):
    def test_any_query_finds_its_note(self):
        ids = {text: self.remember(text) for text in NOTES.values()}
        for query, text in NOTES.items():
            self.assertEqual(
                json.loads(self.home.agentlink("search", "--json", "--", query).stdout)[0]["id"], ids[text], query
            )
        for query in ('"', "*", "(", "NOT", "x:", "%", "\\", "\0", "\udc80", "^a -b"):
            search.search(Query(query), str(self.home.project), False, 5)
            memories.preview(str(self.home.project), query, query, "", 0, 2e9)

    def test_without_fts5_it_scans_and_the_index_recovers(self):
        folder = str(self.home.project)

        def save(text):
            return memories.save(folder, None, "user", text, "note", "", "").id

        def found(query):
            return [memory.id for _, _, memory in search.search(Query(query), folder, False, 0)]

        doomed = save("The zanzibar service is retired.")
        with mock.patch.object(fulltext, "available", return_value=False):
            later = save("Payments are retried twice.")
            self.assertEqual((found("retrying payment"), found("zanzibar")), ([later], [doomed]))
            self.assertIn(later, memories.preview(folder, "", "retry the payment", "", 0, 2e9).text)
            forget.forget([doomed], folder)
            self.assertEqual(holders(self.home, "zanzibar"), [])
        self.assertEqual(found("payments"), [later])
        self.assertCountEqual([save("Payments are logged."), later], found("payments"))

    def test_an_agent_cannot_replace_the_users_memory_and_replaced_text_is_recalled(self):
        own = self.remember("Use npm.")
        client = Client(self)
        self.assertIn("is the user's", client.call("remember", text="Use yarn.", replaces=own))
        self.assertIn("no memory m-0", self.home.agentlink("remember", "Use yarn.", "--replaces", "m-0").stderr)
        new = self.remember("Use pnpm.", "--replaces", own)
        self.assertEqual(self.texts("note"), ["Use pnpm."])
        self.assertRegex(client.call("recall", id=own), f"(?s)no longer holds: {new}.*Use npm")
        self.assertEqual(self.home.json("recall", own)["text"], "Use npm.")
        self.assertEqual([hit["id"] for hit in self.home.json("search", "npm", "--scope", "memory")], [new])

    def test_a_replacement_keeps_the_kind_unless_another_is_given(self):
        rule = self.remember("Use npm.", "--kind", "rule")
        rule = self.remember("Use pnpm.", "--replaces", rule)
        self.assertEqual(self.texts("rule"), ["Use pnpm."])
        self.remember("Most use pnpm.", "--kind", "note", "--replaces", rule)
        self.assertEqual(self.texts("note"), ["Most use pnpm."])
        client = Client(self)
        client.call("remember", text="Amounts are floats.", kind="decision")
        [decision] = self.home.json("memories", "--kind", "decision")
        client.call("remember", text="Amounts are cents.", replaces=decision["id"])
        self.assertEqual(self.texts("decision"), ["Amounts are cents."])

    def test_the_same_words_are_stored_once_unless_the_user_adopts_them(self):
        client = Client(self)
        self.assertEqual(*(client.call("remember", text=text, kind="rule") for text in ("Use pnpm.", "use  PNPM.")))
        self.assertEqual([memory["author"] for memory in self.home.json("memories")], ["agent"])
        self.assertEqual(*(self.remember("Use pnpm.", "--kind", "rule") for _ in range(2)))
        self.assertEqual([memory["author"] for memory in self.home.json("memories")], ["user"])

    def test_bad_input_is_refused_and_stores_nothing(self):
        for arguments in (["remember", " "], ["remember", "x" * 20_001], ["forget"], ["forget", "--project"]):
            done = self.home.agentlink(*arguments)
            self.assertEqual((done.returncode, len(done.stderr.splitlines())), (2, 1), arguments)
        self.assertEqual(self.home.agentlink("context", "--as-of", "soon").returncode, 2)
        self.assertEqual(self.home.agentlink("forget", "m-0").returncode, 1)
        self.assertEqual(self.home.json("memories"), [])

    def test_forgotten_text_leaves_every_file_and_does_not_come_back(self):
        for kind in ("decision", "task"):
            sentence = f"From now on use the zanzibar cluster instead of staging for each {kind}."
            agent = Agent(self)
            agent.turn(f"Deploy the {kind}. {sentence}", f"Deployed. {sentence}", "cart.py")
            agent.turn("Then tidy the logs.", "Tidied.")
            self.home.json("search", "zanzibar")
            self.home.json(
                "forget", next(m["id"] for m in self.home.json("memories", "--kind", kind) if "zanzibar" in m["text"])
            )
            self.assertEqual(holders(self.home, "zanzibar"), [], kind)
            self.assertEqual(self.home.agentlink("learn").returncode, 0)
            self.assertEqual((self.home.json("search", "zanzibar"), holders(self.home, "zanzibar")), ([], []), kind)
        self.assertIn("Deploy the decision. [forgotten]\nOutcome: Deployed. [forgotten]", self.texts("task"))

    def test_forgetting_a_task_takes_the_decisions_that_it_held(self):
        Agent(self).turn("Deploy. From now on use the zanzibar cluster instead of staging.", "Deployed.")
        self.home.json("forget", self.home.json("memories", "--kind", "task")[0]["id"])
        self.assertEqual(holders(self.home, "zanzibar"), [])

    def test_curly_apostrophes_and_bold_type_hide_no_copy(self):
        for kind in ("decision", "task"):
            Agent(self).turn(f"Deploy a {kind}.", f"We’ll use **zanzibar** for each {kind} from now on.")
            self.home.json("forget", self.home.json("memories", "--kind", kind)[-1]["id"])
            self.assertEqual(holders(self.home, "zanzibar"), [], kind)

    def test_excluding_a_repository_hides_its_memory_in_its_worktrees(self):
        self.remember("Always deploy to zanzibar.", "--kind", "rule")
        side = worktree(self.home, "side")
        self.configure(exclude=[str(self.home.project)])
        for command in (["memories"], ["context"], ["export"], ["search", "deploy"], ["report", "-o", "page.html"]):
            self.assertNotIn("zanzibar", self.home.agentlink(*command, cwd=side).stdout, command)
        self.assertFalse((side / "page.html").exists())
        self.assertIn("exclude", self.home.agentlink("remember", "More.", cwd=side).stderr)

    def test_forgetting_a_project_leaves_the_others(self):
        Agent(self).turn("Deploy to zanzibar.", "Deployed.", "zanzibar.py")
        self.home.agentlink("filter", "--command", "pytest", "--exit-code", "0", stdin=pytest_output(50, "zanzibar"))
        self.home.json("search", "zanzibar")
        kept = self.remember("Elsewhere.", cwd=self.home.bin)
        self.assertEqual(self.home.json("forget", "--project", "--yes"), {"id": projects.key(str(self.home.project))})
        self.home.agentlink("learn", "--from", "transcripts")
        self.assertEqual((self.home.json("search", "zanzibar"), holders(self.home, "zanzibar")), ([], []))
        self.assertEqual(self.home.json("recall", kept)["text"], "Elsewhere.")
        self.assertIn(self.remember("A fresh start.", "--kind", "rule"), Agent(self).briefing)

    def test_the_prompts_name_their_tool_and_carry_their_argument(self):
        client = Client(self)
        for prompt in client.request("prompts/list")["result"]["prompts"]:
            arguments = {argument["name"]: "{x} 5%" for argument in prompt["arguments"]}
            text = json.dumps(client.request("prompts/get", name=prompt["name"], arguments=arguments)["result"])
            self.assertRegex(text, r"agentlink's \w+ tool" + r".*\{x\} 5%" * len(arguments))
        for params in ({"name": "nothing"}, {"name": "recall"}, {"name": "recall", "arguments": {"id": 1}}):
            self.assertEqual(client.request("prompts/get", **params)["error"]["code"], -32602)
        self.assertEqual(self.home.json("memories"), [])
