"""Every history on the disk is read once, or said to be left out."""

import json
import sqlite3
import uuid
from contextlib import closing

from agentlink.agents.opencode import database

from ..stand_ins import ClaudeSession, CodexSession
from ..support import HomeTest

PROMPT = "Move the tax table to YAML"
ANSWER = "The table is in tax.yaml now."


class StoresTest(HomeTest):
    def listed(self):
        return sorted(row["id"] for row in self.home.json("list", "--days", "0"))

    def found(self, words=PROMPT):
        return {hit["id"] for hit in self.home.json("search", "--all-projects", "--scope", "sessions", words)}

    def warning(self):
        return self.home.agentlink("list").stderr

    def exclude_something(self):
        self.home.write(".agentlink/config.json", {"exclude": [str(self.home.path / "private")]})


class OpenCode(StoresTest):
    def write(self, name, id):
        path = self.home.write(f".local/share/opencode/{name}", "")
        database.write_example(str(path), id, str(self.home.project), PROMPT)
        return path

    def test_each_database_is_read_and_a_copied_session_counts_once(self):
        self.write("opencode.db", "ses_a")
        self.write("opencode-dev.db", "ses_a")
        self.write("opencode-stable.db", "ses_b")
        self.assertEqual((self.listed(), self.warning()), (["ses_a", "ses_b"], ""))

    def test_what_cannot_be_read_is_named(self):
        with closing(sqlite3.connect(self.write("opencode.db", "ses_a"))) as db:
            db.execute("CREATE TABLE session_v2 AS SELECT 'ses_a' id UNION SELECT 'ses_b'")
        self.home.write(".local/share/opencode/opencode-dev.db", "This is no database.")
        self.assertRegex(self.warning(), "(?s)1 session of OpenCode 2.*opencode-dev.db are left out")


class Copilot(StoresTest):
    def write(self, name):
        said = [
            ("session.start", {}),
            ("user.message", {"content": PROMPT}),
            ("assistant.message", {"content": ANSWER}),
            ("assistant.message", {"content": "I saw no YAML file.", "parentToolCallId": "c1"}),
        ]
        lines = [json.dumps({"type": kind, "data": data}) + "\n" for kind, data in said]
        self.home.write(f".copilot/session-state/{name}", "".join(lines))

    def test_a_log_with_no_folder_is_read_once_and_without_its_subagents_words(self):
        id = str(uuid.uuid4())
        self.write(f"{id}.jsonl")
        self.assertEqual([said["text"] for said in self.home.json("read", id)["messages"]], [PROMPT, ANSWER])
        self.write(f"{id}/events.jsonl")
        self.assertEqual(self.listed(), [id])

    def test_one_that_may_be_of_an_excluded_folder_is_left_out(self):
        self.write(f"{uuid.uuid4()}.jsonl")
        self.exclude_something()
        self.assertEqual(self.listed(), [])
        self.assertIn("1 old session of Copilot CLI left out", self.warning())


class Gemini(StoresTest):
    def test_one_json_object_is_read_unless_it_may_be_of_an_excluded_folder(self):
        id = str(uuid.uuid4())
        said = [{"id": "1", "type": "user", "content": PROMPT}, {"id": "2", "type": "gemini", "content": ANSWER}]
        text = json.dumps({"sessionId": id, "messages": said}, indent=2)
        self.home.write(f".gemini/tmp/shop/chats/session-2026-03-02T10-00-{id[:8]}.json", text)
        self.assertEqual((self.listed(), self.found()), ([id], {id}))
        self.exclude_something()
        self.assertEqual((self.listed(), self.found()), ([], set()))
        self.assertIn("1 old session of Gemini CLI left out", self.warning())
        self.home.write(".gemini/tmp/shop/.project_root", str(self.home.project))
        self.assertEqual((self.listed(), self.warning()), ([id], ""))


class Imports(StoresTest):
    def setUp(self):
        super().setUp()
        self.source = ClaudeSession(self).talk(PROMPT, ANSWER)
        self.copy = CodexSession(self)
        self.copy.event("task_started", turn_id="external-import-turn-1")
        self.copy.event("user_message", message=PROMPT)
        for text in (ANSWER, "<EXTERNAL SESSION IMPORTED>"):
            self.copy.event("agent_message", message=text)
        record = {"source_path": str(self.source.path), "imported_thread_id": self.copy.id}
        self.home.write(".codex/external_agent_session_imports.json", {"records": [record]})

    def test_a_copy_counts_only_for_what_it_adds(self):
        self.assertEqual((self.listed(), self.found()), ([self.source.id], {self.source.id}))
        self.assertEqual(self.home.json("handoff", self.copy.id)["last_message"], ANSWER)
        self.copy.talk("Sort the imports", "Sorted.")
        self.assertEqual(self.listed(), sorted([self.source.id, self.copy.id]))
        self.assertEqual((self.found(), self.found("Sort the imports")), ({self.source.id}, {self.copy.id}))

    def test_it_stands_in_for_an_original_that_is_gone(self):
        self.assertEqual((self.listed(), self.found()), ([self.source.id], {self.source.id}))
        self.source.path.unlink()
        self.assertEqual((self.listed(), self.found()), ([self.copy.id], {self.copy.id}))
