"""The index from inside: its steps, its life without FTS5, and what it forgets."""

import random
import sqlite3
from contextlib import closing
from unittest import mock

from agentlink.api import search
from agentlink.sessions import erasure, helpers, indexer, transcript
from agentlink.store import fulltext

from ..stand_ins import ClaudeSession, CodexSession
from ..support import HomeTest
from .test_search import AWKWARD


class IndexTest(HomeTest):
    def find(self, query, **options):
        return search.find(query, "sessions", str(self.home.project), True, 0, **options)

    def found(self, query, **options):
        return [hit.id for hit in self.find(query, **options).hits]

    def sql(self, statement):
        with closing(sqlite3.connect(self.home.store / "index.db")) as db:
            return db.execute(statement).fetchall()

    def stored(self):
        return b"".join(path.read_bytes().lower() for path in self.home.store.rglob("*") if path.is_file())


class Cores(IndexTest):
    def setUp(self):
        super().setUp()
        kinds = [ClaudeSession, CodexSession] * 55
        self.ids = [kind(self).talk(f"Hello {n}", f"An okapi, number {n}.").id for n, kind in enumerate(kinds)]

    def build(self):
        """Search once on three cores, and return how many sessions this process read."""
        reading = mock.patch.object(transcript, "newest_first", wraps=transcript.newest_first)
        with mock.patch("agentlink.system.machine.core_count", return_value=3), reading as read:
            self.assertCountEqual(self.found("okapi", seconds=None), self.ids)
        self.assertEqual((self.sql("SELECT count(*) FROM messages"), self.home.log()), ([(220,)], ""))
        return len({call.args[0].id for call in read.call_args_list})

    def test_a_large_history_is_shared_out(self):
        self.assertLess(self.build(), 45)

    def test_what_helpers_leave_undone_is_done_all_the_same(self):
        with mock.patch.object(helpers.paths, "own_command", return_value=["false"]):
            self.assertEqual(self.build(), 110)


class Steps(IndexTest):
    def test_out_of_time_it_answers_from_the_newest_and_says_what_is_left(self):
        sessions = [ClaudeSession(self).talk("Hello", "An okapi.").age(days) for days in range(5)]
        first = self.find("okapi", seconds=0)
        self.assertEqual([hit.id for hit in first.hits], [sessions[0].id])
        self.assertIn("not fully indexed yet: 5 sessions", first.text())
        for _ in range(20):
            last = self.find("okapi", seconds=0)
        self.assertEqual((len(last.hits), last.warnings), (5, []))

    def test_progress_is_reported_for_a_large_history_only(self):
        for _ in range(5):
            CodexSession(self).talk("Hello", "An okapi.")
        seen = []
        with mock.patch.object(indexer, "_BATCH_CHARACTERS", 14):
            for _ in range(2):
                self.find("okapi", progress=lambda *counts: seen.append(counts))
        self.assertEqual(seen, [(1, 5), (2, 5), (3, 5), (4, 5)])

    def test_only_what_was_added_is_read(self):
        session = ClaudeSession(self)
        for n in range(20):
            session.talk(f"Prompt {n}", "Yes.")
        CodexSession(self).talk("Hello", "Yes.")
        self.find("okapi")
        session.talk("An okapi", "Seen.")
        read = []
        newest_first = transcript.newest_first
        spy = lambda *given: (read.append(entry.text) or entry for entry in newest_first(*given))  # noqa: E731
        with mock.patch.object(transcript, "newest_first", spy):
            self.assertEqual(self.found("okapi"), [session.id])
        self.assertEqual(read, ["Seen.", "An okapi", "Yes."])

    def test_however_it_is_interrupted_it_ends_up_holding_the_history(self):
        rng = random.Random(3)
        claude = ClaudeSession(self)
        codex = CodexSession(self)
        leaves = [claude.talk("Start", "Yes.").leaf]
        codex.talk("Start", "Yes.")
        for n in range(150):
            if len(leaves) > 2 and rng.random() < 0.2:
                del leaves[-2:]
                claude.leaf = leaves[-1]
                codex.event("thread_rolled_back", num_turns=2)
            leaves.append(claude.talk(f"Claude {n}", f"Yes {n}.").leaf)
            codex.talk(f"Codex {n}", f"No {n}.")
            for _ in range(rng.choice((0, 1, 1, 5))):
                self.find("start", seconds=0)
            if n % 30 == 29:
                self.find("start")
                said = [self.home.json("read", session.id, "--last", "0")["messages"] for session in (claude, codex)]
                expected = [(message["text"],) for messages in said for message in messages]
                self.assertCountEqual(self.sql("SELECT text FROM messages"), expected)


class WithoutFts5(IndexTest):
    def test_a_scan_finds_the_same_and_an_able_python_catches_up(self):
        sessions = {query: ClaudeSession(self).talk("Go", text) for query, text in AWKWARD.items()}
        self.find("go")
        with mock.patch.object(fulltext, "available", return_value=False):
            late = CodexSession(self).talk("We were retrying the okapi", "Yes.")
            for query, session in {**sessions, "okapi retries": late}.items():
                self.assertEqual(self.found(query), [session.id], query)
        later = CodexSession(self).talk("A zebra", "Yes.")
        self.assertEqual((self.found("okapi"), self.found("zebra")), ([late.id], [later.id]))


class Forgetting(IndexTest):
    def test_a_text_leaves_the_store_and_stays_out_of_a_new_index(self):
        first = ClaudeSession(self).talk("Note: the **Okapi** code is `quagga`,\nas agreed with the zebra.", "Yes.")
        CodexSession(self).talk("请记住长颈鹿的密码是斑马谢谢", "Yes.")
        self.home.json("list")
        self.assertEqual(self.found("okapi"), [first.id])
        self.home.write(".agentlink/index.db.damaged-1", "the okapi code is quagga")
        erasure.forget_text("The okapi code is quagga, as agreed.")
        erasure.forget_text("长颈鹿的密码")
        for _ in range(2):
            self.assertEqual([word for word in ("okapi", "quagga", "长颈鹿") if word.encode() in self.stored()], [])
            CodexSession(self).talk("Again: the okapi code is quagga, as agreed", "Yes.")
            self.assertEqual((self.found("okapi"), self.found("长颈鹿")), ([], []))
            self.assertEqual([hit.text for hit in self.find("zebra").hits], ["Note: [forgotten] with the zebra."])
            self.home.json("list")
            self.assertNotIn(b"quagga", self.stored())
            (self.home.store / "index.db").unlink()

    def test_a_task_is_forgotten_in_both_the_messages_that_it_was_made_from(self):
        ClaudeSession(self).talk("Move the okapi to its new pen", "I moved the quagga there as well. All done.")
        self.find("okapi")
        erasure.forget_text("Move the okapi to its new pen\nOutcome: I moved the quagga there as well.")
        self.assertEqual([word for word in (b"okapi", b"quagga") if word in self.stored()], [])

    def test_a_text_that_is_forgotten_while_it_is_being_indexed_stays_out(self):
        ClaudeSession(self).talk("The okapi code", "Yes.")
        gather = indexer.Indexer._gather

        def overtaken(*given):
            steps = gather(*given)
            if not (self.home.store / "forgotten").exists():
                erasure.forget_text("okapi code")
            return steps

        with mock.patch.object(indexer.Indexer, "_gather", overtaken):
            self.assertEqual(self.found("okapi"), [])
        self.assertNotIn(b"okapi", self.stored())

    def test_a_project_is_forgotten_up_to_now(self):
        ours = ClaudeSession(self).talk("An okapi", "Yes.")
        theirs = CodexSession(self, "/blog").talk("A zebra", "No.")
        self.home.json("list")
        self.find("okapi")
        erasure.forget_project(str(self.home.project), 0)
        self.assertNotIn(b"okapi", self.stored())
        ours.user("A tapir", timestamp="2999-01-01T00:00:00.000Z")
        self.home.json("list")
        self.assertEqual([self.found(word) for word in ("okapi", "zebra", "tapir")], [[], [theirs.id], [ours.id]])
        self.assertNotIn(b"okapi", self.stored())
