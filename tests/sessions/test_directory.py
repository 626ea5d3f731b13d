import os
import subprocess
import sys
import unittest
from unittest import mock

from agentlink.agents.claude import transcripts
from agentlink.sessions.directory import Directory

from ..stand_ins import ClaudeSession, CodexSession
from ..support import LAUNCHER, HomeTest, bound_by_file_modes, skip_aloud


class Listing(HomeTest):
    def states(self, *flags):
        return {row["id"]: row["state"] for row in self.home.json("list", *flags)}

    def test_claudes_registry_is_checked_against_the_process(self):
        live, killed, reused = (ClaudeSession(self).talk("Hi", "Hello") for _ in range(3))
        live.open("waiting")
        killed.open().kill()
        reused.open(procStart="1")
        self.assertEqual(self.states(), {live.id: "waiting", killed.id: "closed", reused.id: "closed"})

    @unittest.skipUnless(sys.platform == "linux", "only Linux has PID namespaces")
    def test_a_sandbox_that_hides_claudes_processes_is_named(self):
        ClaudeSession(self).talk("Hi", "Hello").open(pidDomain="linux:0:pid:[1]").kill()
        command = [*bound_by_file_modes(self), *LAUNCHER, "list"]
        self.assertEqual(self.home.run(command).stderr, "")  # as a container leaves it
        registry = self.home.path / ".claude/sessions"
        registry.chmod(0o500)
        self.addCleanup(registry.chmod, 0o700)
        self.assertIn("this sandbox hides Claude Code's processes", self.home.run(command).stderr)

    def test_codexs_state_is_its_lock_and_last_turn_event(self):
        idle, busy, crashed = (CodexSession(self).talk("Hi", "Hello").open() for _ in range(3))
        for session in (busy, crashed):
            session.user("More")
        crashed.lock.close()
        self.assertEqual(self.states(), {idle.id: "idle", busy.id: "busy", crashed.id: "closed"})

    def test_a_codex_with_no_locks_is_judged_by_its_logs_age(self):
        recent = CodexSession(self).talk("Hi", "Hello")
        old = CodexSession(self).talk("Hi", "Hello").age(16 / 1440)
        self.assertEqual(self.states(), {recent.id: "idle", old.id: "closed"})

    def test_a_running_session_is_listed_however_old_and_an_empty_one_only_while_open(self):
        running = ClaudeSession(self).talk("Hi", "Hello").age(400).open()
        closed = ClaudeSession(self).talk("Hi", "Hello").age(4)
        fresh = CodexSession(self).open()
        CodexSession(self)
        self.assertEqual(set(self.states()), {running.id, fresh.id})
        self.assertEqual(set(self.states("--days", "5")), {running.id, fresh.id, closed.id})
        self.assertEqual(set(self.states("--days", "0", "--running", "--agent", "claude")), {running.id})

    def test_here_is_the_repository_with_its_worktrees_and_not_its_namesake(self):
        git = ["git", "-c", "user.name=Dev", "-c", "user.email=dev@example.com"]
        for command in (["init", "-q"], ["commit", "--allow-empty", "-qm."], ["worktree", "add", "-q", "../tree"]):
            subprocess.run([*git, *command], cwd=self.home.project, check=True)
        folders = ("shop/sub", "tree", "other/shop")
        inside, worktree, _ = (ClaudeSession(self, self.home.path / name).talk("Hi", "Hello") for name in folders)
        self.assertEqual(set(self.states("--here")), {inside.id, worktree.id})

    def test_unreadable_files_stop_nothing_and_are_counted(self):
        good = CodexSession(self).talk("Hi", "Hello")
        self.home.write(f".codex/sessions/2026/01/01/rollout-2026-01-01T00-00-00-{'1' * 36}.jsonl.zst", b"\x28\xb5junk")
        self.home.write(".claude/projects/-x/broken.jsonl", b"\x00\xff not json\n")
        done = self.home.agentlink("list")
        self.assertEqual((done.returncode, done.stdout.count("\n")), (0, 1))
        self.assertIn(good.id[:13], done.stdout)
        self.assertIn("2 transcripts unreadable", done.stderr)
        self.assertRegex(self.home.agentlink("read", "1" * 36).stderr, "cannot read .*zst")

    def test_a_compressed_log_is_read_with_the_zstd_program(self):
        if not os.path.exists("/usr/bin/zstd"):
            skip_aloud(self, "the test of a compressed log needs the zstd program")
        session = CodexSession(self).talk("Hi", "Hello")
        subprocess.run(["zstd", "-q", "--rm", session.path], check=True)
        self.assertEqual([message["text"] for message in self.home.json("read", "Hi")["messages"]], ["Hi", "Hello"])

    def test_an_unchanged_transcript_is_not_opened_again_and_a_changed_one_is(self):
        session = ClaudeSession(self).talk("Hi", "Hello")
        Directory().recent(0, False, "", 0)
        with mock.patch.object(transcripts, "summarise", side_effect=AssertionError):
            self.assertEqual(Directory().recent(0, False, "", 0)[0][0].title, "Hi")
        session.append({"type": "custom-title", "customTitle": "Renamed"})
        self.assertEqual(self.home.json("list")[0]["title"], "Renamed")

    def test_a_damaged_or_unusable_cache_changes_nothing(self):
        session = ClaudeSession(self).talk("Hi", "Hello")
        self.home.write(".agentlink/index.db", "junk" * 100)
        self.assertEqual(list(self.states()), [session.id])
        self.home.env["AGENTLINK_HOME"] = str(self.home.write("file", ""))
        self.assertEqual(list(self.states()), [session.id])

    def test_an_excluded_folder_is_neither_listed_read_asked_nor_cached(self):
        private = ClaudeSession(self, self.home.path / "private/a").talk("Okapi plans", "Hello")
        public = ClaudeSession(self, self.home.path / "private-not").talk("Hi", "Hello")
        self.states()
        self.home.agentlink("config", "exclude", '["~/private"]')
        self.assertEqual(list(self.states()), [public.id])
        for command in (["read", private.id], ["ask", private.id, "Well?"]):
            self.assertIn("no session matches", self.home.agentlink(*command).stderr)
        self.assertNotIn(b"Okapi", (self.home.store / "index.db").read_bytes())

    def test_ids_are_shown_long_enough_to_be_unique(self):
        for end in "12":
            CodexSession(self, id=f"01a2aba9-8d3a-700{end}-bb22-87539263e901").talk("Hi", "Hello")
        shown = sorted(line.split()[0] for line in self.home.agentlink("list").stdout.splitlines())
        self.assertEqual(shown, ["codex:01a2aba9-8d3a-7001", "codex:01a2aba9-8d3a-7002"])

    def test_the_clients_homes_follow_their_variables(self):
        sessions = {ClaudeSession(self).talk("Hi", "Hello").id, CodexSession(self).talk("Hi", "Hello").id}
        for name, variable in ((".claude", "CLAUDE_CONFIG_DIR"), (".codex", "CODEX_HOME")):
            self.home.env[variable] = str(self.home.path / variable)
            os.rename(self.home.path / name, self.home.env[variable])
        self.assertEqual(set(self.states()), sessions)
