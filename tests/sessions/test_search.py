"""`search` over transcripts, and its one list with memory, outputs and questions."""

import json
import re
import shutil
import subprocess
import time

from agentlink.mail import mailbox

from ..mcp_client import Client
from ..stand_ins import ClaudeSession, CodexSession, pytest_output
from ..support import LAUNCHER, HomeTest, bound_by_file_modes, make_read_only

AWKWARD = {
    "src/net/retry_policy.py": "The cause is in src/net/retry_policy.py, line 4.",
    'NEAR(a b) AND "open': 'It chokes on NEAR(a b) AND "open quotes.',
    "text:* OR ^x": "Try text:* OR ^x as the filter.",
    "100%_done": "The flag is 100%_done now.",
    "'); DROP TABLE messages;--": "Bobby is '); DROP TABLE messages;-- again.",
    "<=>": "Use the <=> operator.",
    "重试错误": "我们讨论了支付的重试错误和超时。",
    "kubelet": "重启kubelet之后好了",
    "Ошибка": "Ошибка в кэше",
}


class SearchTest(HomeTest):
    def found(self, *arguments, **options):
        return [hit["id"] for hit in self.home.json("search", *arguments, **options)]


class Sessions(SearchTest):
    def test_a_question_finds_the_sessions_of_both_clients_and_the_exact_phrase_first(self):
        apart = ClaudeSession(self).talk("A bug: we keep retrying", "Fixed.")
        exact = CodexSession(self).talk("Hello", "The retry bug is in the pool. " + "More words here. " * 30)
        ClaudeSession(self).talk("This session discussed a bug in the font", "Yes.")
        self.assertEqual(self.found("which session discussed the retry bug?"), [exact.id, apart.id])
        self.assertIn("Nothing has all the words", self.home.agentlink("search", "font okapi").stdout)
        self.assertEqual(self.found("okapi"), [])

    def test_a_hit_names_the_call_and_the_command_that_open_it(self):
        client = Client(self)
        for word, session in (("okapi", ClaudeSession(self)), ("zebra", CodexSession(self))):
            for n in range(40):
                session.talk(f"Where is the {word}?" if n == 7 else f"Prompt {n}", f"Answer {n}.")
            call = re.search(r'read_session\(session="(.+?)", before=(\d+)\)', client.call("search", query=word))
            command = re.search(r"agentlink (read .*)", self.home.agentlink("search", word).stdout)[1]
            for text in (
                client.call("read_session", session=call[1], before=int(call[2])),
                self.home.agentlink(*command.split()).stdout,
            ):
                self.assertIn(f"[user] Where is the {word}?\n[assistant] Answer 7.", text)
                self.assertNotIn("Answer 39", text)

    def test_it_follows_what_is_added_rewound_rewritten_and_deleted(self):
        claude = ClaudeSession(self).talk("First", "Yes.")
        codex = CodexSession(self).talk("First", "Yes.")
        self.assertEqual(self.found("okapi"), [])
        fork_point = claude.leaf
        both = {session.talk("An okapi", "Seen.").id for session in (claude, codex)}
        self.assertEqual(set(self.found("okapi")), both)
        claude.leaf = fork_point
        codex.event("thread_rolled_back", num_turns=1)
        for session in (claude, codex):
            session.talk("A zebra", "Seen.")
        self.assertEqual((self.found("okapi"), set(self.found("zebra")), set(self.found("first"))), ([], both, both))
        codex.path.write_text(codex.path.read_text().replace("First", "Tapir"))
        claude.path.unlink()
        self.assertEqual((self.found("first"), self.found("tapir")), ([], [codex.id]))

    def test_copied_history_is_found_once_in_the_session_that_said_it(self):
        self.copy_samples()
        shared = 0
        for agent in ("claude", "codex"):
            rows = self.home.json("list", "--agent", agent, "--days", "0")
            holders = {}
            for row in rows:
                for message in self.home.json("read", row["id"], "--last", "0")["messages"]:
                    holders.setdefault((message["at"], message["text"]), []).append(row["id"])
            for (at, text), ids in holders.items():
                if len(ids) > 1 and sum(other == text for _, other in holders) == 1:
                    shared += 1
                    hits = self.home.json("search", text[:200], "--all-projects")
                    self.assertEqual(len([hit for hit in hits if hit["at"] == at]), 1, text)
        self.assertGreater(shared, 3)

    def test_a_fork_stands_in_for_its_deleted_parent(self):
        parent = ClaudeSession(self)
        fork = ClaudeSession(self)
        parent.user("An okapi", session_id=parent.id)
        shutil.copy(parent.path, fork.path)
        fork.leaf = parent.leaf
        fork.talk("A zebra", "Yes.").age(1)
        self.assertEqual((self.found("okapi"), self.found("zebra")), ([parent.id], [fork.id]))
        parent.path.unlink()
        self.assertEqual(self.found("okapi"), [fork.id])

    def test_whatever_a_query_holds_it_is_text(self):
        sessions = {query: ClaudeSession(self).talk("Go", text) for query, text in AWKWARD.items()}
        for query, session in sessions.items():
            hits = self.home.json("search", query)
            self.assertEqual([(hit["id"], hit["text"]) for hit in hits], [(session.id, AWKWARD[query])], query)
        self.assertEqual(self.found("哪个会话讨论了重试错误？"), [sessions["重试错误"].id])
        client = Client(self)
        for query in ('"', "*", "(((", "\\", "a\0b", "\ud800", "é" * 5000, "x " * 3000, "? ? ?", "is the a?"):
            reply = client.request("tools/call", name="search", arguments={"query": query})
            self.assertFalse(reply["result"].get("isError"), query)
        self.assertEqual(self.home.log(), "")

    def test_a_project_includes_its_worktrees_even_removed_ones(self):
        self.home.write("shop/.git/HEAD", "ref: refs/heads/main\n")
        self.home.write("shop/.git/worktrees/w/HEAD", "ref: refs/heads/w\n")
        self.home.write("shop/.git/worktrees/w/commondir", "../..\n")
        tree = self.home.write("w/.git", f"gitdir: {self.home.project}/.git/worktrees/w\n").parent
        ours = CodexSession(self, tree).talk("okapi", "Yes.")
        theirs = ClaudeSession(self, "/blog").talk("okapi", "No.")
        self.assertEqual(self.found("okapi"), [ours.id])
        shutil.rmtree(tree)
        self.assertEqual(self.found("okapi"), [ours.id])
        self.assertEqual(set(self.found("okapi", "--all-projects")), {ours.id, theirs.id})

    def test_the_question_that_the_caller_is_working_on_does_not_find_itself(self):
        other = ClaudeSession(self).talk("The okapi bug", "Yes.")
        caller = CodexSession(self).open()
        caller.talk("A zebra", "Yes.").user("Which session discussed the okapi bug?")
        as_caller = {"CODEX_THREAD_ID": caller.id}
        self.assertEqual(self.found("okapi bug", **as_caller), [other.id])
        self.assertIn("(busy, you)", self.home.agentlink("search", "zebra", **as_caller).stdout)

    def test_many_first_searches_at_once_agree(self):
        ids = {ClaudeSession(self).talk(f"okapi {n}", "Yes.").id for n in range(40)}
        command = [*LAUNCHER, "search", "okapi", "--limit", "0", "--json"]
        options = {"cwd": self.home.project, "env": self.home.env, "stdout": subprocess.PIPE}
        for process in [subprocess.Popen(command, **options) for _ in range(6)]:
            self.assertCountEqual([hit["id"] for hit in json.loads(process.communicate()[0])], ids)
        self.assertEqual(self.home.log(), "")


class Privacy(SearchTest):
    def test_secrets_are_masked_before_they_are_indexed(self):
        session = ClaudeSession(self).talk("Deploy with API_TOKEN=hunter2hunter2", "-----BEGIN PRIVATE KEY-----")
        session.talk("-----END PRIVATE KEY-----", "The okapi.").talk("-----BEGIN PRIVATE KEY-----", "Fine.")
        self.assertEqual(self.home.json("search", "deploy")[0]["text"], "Deploy with API_TOKEN=[masked]")
        self.assertEqual((self.found("hunter2hunter2"), self.found("okapi")), ([], [session.id]))
        self.assertNotIn(b"hunter2", (self.home.store / "index.db").read_bytes())

    def test_a_folder_that_becomes_excluded_leaves_the_index(self):
        ClaudeSession(self, self.home.path / "private").talk("An okapi", "Yes.")
        self.assertEqual(len(self.found("okapi", "--all-projects")), 1)
        self.home.agentlink("config", "exclude", '["~/private"]')
        self.assertEqual(self.found("okapi", "--all-projects"), [])
        self.assertNotIn(b"okapi", (self.home.store / "index.db").read_bytes())


class WithoutWriting(SearchTest):
    def test_a_read_only_store_gives_fresh_hits(self):
        old = ClaudeSession(self).talk("An okapi", "Yes.")
        grown = CodexSession(self).talk("Hello", "Yes.")
        ClaudeSession(self, self.home.path / "private").talk("A private okapi", "Yes.")
        self.found("okapi", "--all-projects")
        self.home.agentlink("config", "exclude", '["~/private"]')
        grown.talk("The okapi has API_TOKEN=hunter2hunter2", "Yes.")
        make_read_only(self.home.store)
        done = self.home.run([*bound_by_file_modes(self), *LAUNCHER, "search", "okapi", "--all-projects", "--json"])
        hits = {hit["id"]: hit["text"] for hit in json.loads(done.stdout)}
        self.assertEqual(hits, {old.id: "An okapi", grown.id: "The okapi has API_TOKEN=[masked]"})
        self.assertEqual(done.stderr, "")

    def test_a_damaged_index_is_named_and_done_without(self):
        self.copy_samples()
        session = ClaudeSession(self).talk("An okapi", "Yes.")
        self.home.write(".agentlink/index.db", "junk" * 100)
        done = self.home.agentlink("search", "okapi")
        self.assertIn(session.id[:13], done.stdout)
        self.assertIn("was damaged", done.stderr)
        self.assertEqual(self.found("okapi"), [session.id])


class OneList(SearchTest):
    def question(self, text, answer, folder, state="answered"):
        id = f"q-{time.time_ns()}"
        sender = {f"sender_{name}": "" for name in ("agent", "id", "home", "process_key", "label")}
        target = {"target_agent": "codex", "target_id": "t1", "target_home": "", "target_process_key": ""}
        with mailbox.opened() as box:
            fields = {"created_at": time.time(), "expires_at": 0, "target_label": "Codex", "target_folder": str(folder)}
            box.add(id=id, kind="question", text=text, answer=answer, state=state, **fields, **sender, **target)
        return id

    def test_every_source_has_its_turn_and_a_scope_picks_one(self):
        sessions = [ClaudeSession(self).talk(f"The okapi {n}", "Yes.").id for n in range(6)]
        memory = self.home.json("remember", "The okapi needs a lock.")["id"]
        self.home.agentlink("filter", "--command", "pytest", "--exit-code", "0", stdin=pytest_output(60, "okapi"))
        question = self.question("Who has the lock?", "The okapi.", self.home.project)
        hits = self.home.json("search", "okapi", "--limit", "4")
        self.assertEqual([hit["scope"] for hit in hits], ["memory", "sessions", "questions", "outputs"])
        self.assertEqual(self.found("okapi", "--scope", "memory"), [memory])
        self.assertCountEqual(self.found("okapi", "--scope", "sessions"), [*sessions, question])
        self.assertCountEqual(self.found("okapi lock"), [memory, question])

    def test_only_answered_questions_of_this_project_and_none_that_is_excluded(self):
        ours = self.question("Where is the okapi?", "Here.", self.home.project)
        theirs = self.question("Where is the okapi?", "There.", "/blog")
        self.question("Where is the okapi?", None, self.home.project, "expired")
        self.question("Where is the okapi?", "Hidden.", self.home.path / "private")
        self.home.agentlink("config", "exclude", '["~/private"]')
        self.assertEqual(self.found("okapi"), [ours])
        self.assertEqual(self.found("okapi", "--all-projects"), [theirs, ours])
