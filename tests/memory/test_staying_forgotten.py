"""Nothing that happens later brings forgotten text back, and a wrong clock loses and hides nothing."""

import os
import sys
import time

from agentlink.git import projects
from agentlink.mail import mailbox
from agentlink.records import iso_time
from agentlink.store import database, project

from ..acting import Agent, ProjectTest, commit, holders
from ..mcp_client import Client
from ..stand_ins import ClaudeSession, pytest_output
from ..support import ROOT

DECISION = "We decided to keep the Hollowbrook ledger in Postgres because the auditors need row history."
PRIVATE = "Draft the Hollowbrook merger terms for the board."
YEAR = 365 * 86400


class Later(ProjectTest):
    def forget(self, text):
        self.home.json("forget", self.remember(text))

    def test_learn_from_a_session_a_commit_and_a_document_that_it_had_not_read(self):
        ClaudeSession(self).talk("Pick a database for the ledger.", f"The schema is in place. {DECISION}")
        self.home.write("shop/AGENTS.md", f"# Ledger\n{DECISION}\n")
        commit(self.home, message=f"Add the ledger\n\n{DECISION}")
        self.forget(DECISION)
        self.home.json("learn")
        self.assertEqual(holders(self.home, "Hollowbrook"), [])
        self.assertIn("Add the ledger\n\n[forgotten].", self.texts("commit"))

    def test_hooks_outputs_messages_and_imports(self):
        self.forget(DECISION)
        agent = Agent(self)
        agent.turn(f"Write this down. {DECISION}", f"The schema is in place. {DECISION}", "notes.md")
        agent.prompt(DECISION)
        agent.spawn(DECISION).edit("plan.md", "")
        agent.fail(DECISION)
        self.home.agentlink("filter", "--command", f"pytest -k '{DECISION}'", stdin=pytest_output(50, DECISION))
        question = self.home.json("ask", Agent(self).id, f"Is this so? {DECISION}", "--wait=0")["id"]
        self.home.json("tell", "--reply-to", question, DECISION)
        imported = self.home.json("import", "-", stdin=f'{{"kind": "rule", "text": "Mind this: {DECISION}"}}')
        self.assertEqual((imported["forgotten"], holders(self.home, "Hollowbrook")), (1, []))
        self.assertEqual(self.home.json("recall", self.remember(DECISION))["text"], DECISION)

    def test_a_copy_that_is_cut_short_but_not_a_sentence_that_only_opens_alike(self):
        self.forget(DECISION)
        Agent(self).turn(f"Note that {'very ' * 46}soon {DECISION}", "Noted.")
        self.assertRegex(self.texts("task")[0], r"soon \[forgotten\]\n")
        Agent(self).turn(alike := "We decided to keep the Hollowbrook ledger in a drawer, so build one.", "Built.", "a")
        self.assertIn(alike, self.texts("task")[1])

    def test_a_title_when_its_session_is_waited_for_or_goes_on(self):
        drafter = Agent(self)
        coder = Agent(self)
        drafter.turn(PRIVATE, "Drafted.")
        coder.turn("Set the door code hunter2 in the settings.", "Set.")
        self.forget(PRIVATE)
        self.forget("hunter2")
        for agent in (drafter, coder):
            agent.turn("Add a logo to the page.", "Added.")
        self.assertNotIn("Hollowbrook", Client(self).call("read_session", session=drafter.id, last_n=1, wait_seconds=1))
        self.home.json("learn")
        self.assertNotRegex(self.home.agentlink("list").stdout, "Hollowbrook|hunter2")
        self.assertEqual(holders(self.home, "hunter2"), [])

    def test_a_task_that_the_first_release_stored_with_an_editors_block(self):
        prompt = f"<ide_opened_file>cart.py</ide_opened_file> {PRIVATE}"
        ClaudeSession(self).talk(prompt, "Drafted.")
        self.forget(prompt)
        (self.home.store / "forgotten").unlink()  # that release kept no hash of a single sentence of this
        with project.connect(projects.key(str(self.home.project))) as db:
            database.put_state(db, project.HAS_OLD_TASKS, 1)  # as the migration marks such a store
        self.home.json("learn", "--from", "transcripts")
        self.assertEqual(self.texts("task"), [])

    def test_what_killed_forks_have_left(self):
        left = [".agentlink/clients/gemini/fork/copies/1/session.jsonl", "tmp/agentlink-fork-1/fork.db"]
        files = [self.home.write(name, PRIVATE) for name in (*left, "tmp/other/notes")]
        self.home.json("forget", "--project", "--yes")
        self.assertEqual([file.exists() for file in files], [False, False, True])

    def test_a_projects_messages_under_way_and_a_courier_that_comes_too_late(self):
        target = Agent(self)
        id = self.home.json("tell", target.id, PRIVATE)["id"]
        self.home.json("forget", "--project", "--yes")
        self.assertNotIn("Hollowbrook", target.prompt("Go on."))
        with mailbox.opened() as box:
            self.assertEqual(box.change_if_pending(id, state="answered", answer=PRIVATE).state, "failed")
        self.assertEqual((self.home.json("mail"), holders(self.home, "Hollowbrook")), ([], []))


class SeveralIds(ProjectTest):
    def test_all_go_or_with_one_unknown_none(self):
        Agent(self).turn(PRIVATE, "Drafted.")
        ids = [self.home.json("memories", "--kind", kind)[0]["id"] for kind in ("task", "summary")]
        ids += [self.remember("Amounts are cents."), self.home.json("tell", Agent(self).id, "Hello")["id"]]
        done = self.home.agentlink("forget", *ids, "m-22222222")
        self.assertEqual((done.returncode, len(self.home.json("memories"))), (1, 3))
        self.assertEqual(self.home.json("forget", *ids)["ids"], ids)
        self.assertEqual((self.home.json("memories"), self.home.json("mail")), ([], []))


class Clocks(ProjectTest):
    def with_clock(self, ahead, *arguments):
        self.home.write(
            "clock/sitecustomize.py", f"import time\nreal = time.time\ntime.time = lambda: real() + {ahead}"
        )
        argv = [sys.executable, "-B", "-m", "agentlink", *arguments]
        done = self.home.run(argv, PYTHONPATH=f"{self.home.path}/clock:{ROOT}")
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def found(self, word):
        return [hit["id"] for hit in self.home.json("search", word, "--scope", "sessions")]

    def test_memories_that_seem_to_be_from_the_future_are_given(self):
        self.with_clock(YEAR, "remember", "Never push to main.", "--kind", "rule")
        self.assertIn("Never push to main.", Agent(self).briefing)
        Agent(self).turn("Add a retry to the payments client.", "It retries three times.", "cart.py")
        self.assertIn("retries three times", self.with_clock(-YEAR, "context"))
        self.assertIn("retries three times", self.with_clock(-YEAR, "context", "--task", "Fix the payments retry"))

    def test_forgetting_a_project_under_a_wrong_clock_ends_its_past_and_no_more(self):
        for ahead, word in ((YEAR, "okapi"), (-YEAR, "zebra")):
            ClaudeSession(self).talk(PRIVATE, "Drafted.")
            self.with_clock(ahead, "forget", "--project", "--yes")
            later = Agent(self)
            later.turn(f"Draw the {word} for the logo.", "Drawn.", "logo.svg")
            self.home.json("learn", "--from", "transcripts")
            self.assertEqual((self.found(word), self.found("Hollowbrook")), ([later.id], []))
            self.assertEqual(self.texts("task"), [f"Draw the {word} for the logo.\nOutcome: Drawn."])
            (self.home.store / "index.db").unlink()
            self.assertIn(later.id[:8], self.with_clock(2 * YEAR, "search", word, "--scope", "sessions"))

    def test_hooks_record_on_after_a_transcript_from_the_future_was_forgotten(self):
        session = ClaudeSession(self)
        session.user(PRIVATE, timestamp=iso_time(time.time() + YEAR))
        os.utime(session.path, (time.time() + YEAR + 1,) * 2)
        self.home.json("forget", "--project", "--yes")
        Agent(self).turn("Draw the logo.", "Drawn.", "logo.svg")
        self.home.json("learn", "--from", "transcripts")
        self.assertEqual(self.texts("task"), ["Draw the logo.\nOutcome: Drawn."])

    def test_search_finds_what_is_said_after_messages_from_the_future_were_forgotten(self):
        session = ClaudeSession(self)
        session.user(PRIVATE, timestamp=iso_time(time.time() + YEAR))
        session.talk("Sign the Hollowbrook terms.", "Signed.")  # the clock has been put right
        self.home.json("forget", "--project", "--yes")
        later = ClaudeSession(self).talk("Draw the okapi for the logo.", "Drawn.")
        self.assertEqual((self.found("okapi"), self.found("Hollowbrook")), ([later.id], []))

    def test_a_leap_of_the_clock_expires_outputs_only_a_week_later(self):
        self.home.agentlink("filter", "--command", "pytest", stdin=pytest_output(50, "okapi"))
        for days, count in ((365, 1), (369, 1), (0, 1), (365, 1), (373, 0)):
            self.with_clock(days * 86400, "courier", "tidy")
            self.assertEqual(len(self.home.json("search", "okapi", "--scope", "outputs")), count, days)
