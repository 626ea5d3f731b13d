"""What is forgotten also leaves the messages and the stored outputs that quote it, and nothing else does."""

import re
import sqlite3
from contextlib import closing

from agentlink import startup
from agentlink.privacy import forgotten

from ..acting import Agent, ProjectTest, holders, repository
from ..stand_ins import ClaudeSession, pytest_output

NOTE = "The staging door code is zanzibar."


class Copies(ProjectTest):
    def exchange(self, answer, folder=None):
        asker = Agent(self, "codex", folder)
        asked = Agent(self, "claude", folder)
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

    def stored_output(self, printed, command="pytest", **options):
        done = self.home.agentlink("filter", "--command", command, stdin=pytest_output(50, printed), **options)
        return re.search(r"o-\w+", done.stdout)[0]

    def test_text_of_several_lines_in_any_dress_and_any_project(self):
        text = "The door code is on the fridge\nand the alarm word is marzipan"
        other = repository(self.home, {"a": ""}, "other")
        plain = self.stored_output(text)
        for dressed in (text.replace("\n", "\r\n  > "), text.replace("\n", "\\n"), text.replace(" m", " \x1b[1mm")):
            self.stored_output(dressed, f"pytest -k '{text}'", cwd=other)
        self.home.json("forget", self.remember(text))
        self.assertEqual(holders(self.home, "marzipan"), [])
        self.assertEqual(self.home.json("recall", plain)["text"], pytest_output(50, "[forgotten]\n"))

    def test_every_column_of_text(self):
        self.stored_output("")
        id = self.remember(NOTE)
        (path,) = self.home.store.glob("projects/*/project.db")
        addresses = {
            "id",
            "agent",
            "session",
            "actor",
            "cwd",
            "folder",
            "worktree",
            "digest",
            "signature",
            "git_commit",
            "head",
            "heir",
            "heir_agent",
        }
        with closing(sqlite3.connect(path)) as db, db:
            tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE '%index%'"
            for table in {name for (name,) in db.execute(tables)} - {"memories", "state", "sqlite_sequence"}:
                texts = {"TEXT": f"See {NOTE}", "BLOB": NOTE.encode()}
                columns = db.execute(f"PRAGMA table_info({table})").fetchall()
                row = [
                    "x" if name in {*addresses, "stems", "weights"} else texts.get(kind, 99)
                    for _, name, kind, *_ in columns
                ]
                db.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)
        self.home.json("forget", id)
        self.assertEqual(holders(self.home, "zanzibar"), [])

    def test_a_task_whose_summary_was_forgotten_first(self):
        agent = Agent(self)
        agent.turn("Move the billing service to the zanzibar cluster.", "Moved.", "cart.py")
        agent.turn("Round the tax to whole cents in every invoice.", "Rounded.", "tax.py")
        for kind in ("summary", "task"):
            self.home.json("forget", self.home.json("memories", "--kind", kind)[0]["id"])
        self.assertEqual(holders(self.home, "zanzibar"), [])

    def test_an_output_by_its_id(self):
        id = self.stored_output("zanzibar", "pytest -k zanzibar")
        kept = self.stored_output("okapi")
        self.assertEqual(self.home.json("forget", id), {"id": id})
        self.assertEqual(holders(self.home, "zanzibar"), [])
        self.assertEqual(self.home.json("recall", kept)["text"], pytest_output(50, "okapi"))
        self.assertIn("there is no output", self.home.agentlink("forget", id).stderr)

    def test_a_message_by_its_id_answered_or_on_its_way(self):
        answered = self.exchange(NOTE)
        ClaudeSession(self).talk("Tell them", NOTE)
        self.home.json("search", "zanzibar")
        target = Agent(self)
        on_its_way = self.home.json("tell", target.id, "The okapi is in the shed.")["id"]
        for id in (answered, on_its_way):
            self.assertEqual(self.home.json("forget", id), {"id": id})
            self.assertIn("there is no message", self.home.agentlink("forget", id).stderr)
        self.assertEqual((holders(self.home, "zanzibar"), holders(self.home, "okapi")), ([], []))
        self.assertNotIn("okapi", target.prompt("Go on."))

    def test_a_rule_that_somebody_saved_is_named_and_not_reworded(self):
        rule = self.remember(text := "Never push to main on Fridays or holidays.", "--kind", "rule")
        self.assertIn(rule, self.home.agentlink("forget", self.remember("Never push to main on Fridays.")).stdout)
        self.assertEqual(self.texts("rule"), [text])


class Reach(ProjectTest):
    def found(self, word):
        return {hit["id"] for hit in self.home.json("search", word, "--all-projects", "--scope", "sessions")}

    def test_the_commoner_a_text_the_less_far_it_is_erased(self):
        for text, word, left in (
            ("test", "test", ["here", "elsewhere", "later"]),
            ("Use pnpm", "pnpm", ["here", "elsewhere", "later"]),
            ("run the linter", "linter", ["elsewhere", "later"]),
            ("python3", "python3", ["elsewhere", "later"]),
            ("Zq8rT2mXv", "Zq8rT2mXv", []),
            (NOTE, "zanzibar", []),
        ):
            said = {"here": ClaudeSession(self), "elsewhere": ClaudeSession(self, "/blog")}
            for session in said.values():
                session.user(f"Now: {text}, please")
            self.found(word)
            receipt = self.home.agentlink("forget", self.remember(text)).stdout
            self.assertEqual("too common" in receipt, "here" in left, text)
            said["later"] = ClaudeSession(self).talk(f"Again: {text}", "Yes.")
            for _ in ("as it is", "made anew"):
                found = self.found(word)
                self.assertEqual([name for name, session in said.items() if session.id in found], left, text)
                titles = str(self.home.json("list", "--limit", "0"))
                self.assertEqual(f"Again: {text}" in titles, "later" in left, text)
                (self.home.store / "index.db").unlink()

    def test_a_word_that_an_older_release_erased_everywhere_comes_back(self):
        session = ClaudeSession(self).talk("Write a test for it", "The key is Zq8rT2mXv.")
        self.found("test")
        lines = [f"text {startup.digest(word)[:4]} 0 1 {startup.digest(word)}\n" for word in ("test", "zq8rt2mxv")]
        self.home.write(f".agentlink/{forgotten.FILE_NAME}", "".join(lines))
        with closing(sqlite3.connect(self.home.store / "index.db")) as db, db:
            db.execute(
                "UPDATE messages SET text = replace(replace(text, 'test', ?1), 'Zq8rT2mXv', ?1)", ["[forgotten]"]
            )
            db.execute("INSERT INTO messages_index (messages_index) VALUES ('rebuild')")
        self.assertEqual((self.found("test"), self.found("Zq8rT2mXv")), ({session.id}, set()))
