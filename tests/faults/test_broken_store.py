"""Whatever is wrong with the store, hooks change nothing, and tools, commands and `doctor` name the cause."""

import json
import os
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from ..mcp_client import Client
from ..stand_ins import ClaudeSession, pytest_output
from ..support import LAUNCHER, REAL_LIMITS, HomeTest, bound_by_file_modes, make_read_only, skip_aloud
from .events import after_edit, after_pytest, event

FILTER = ["filter", "--command", "pytest", "--exit-code", "0"]
# Moves the folder $1 on to a small disk of its own, fills that, and keeps it mounted until its input ends.
FULL_DISK = """
cp -a "$1" "$1.copy" && mount -t tmpfs -o size=4m,mode=700 none "$1" && cp -a "$1.copy/." "$1" || exit
cat /dev/zero > "$1/filler"; echo ready; read done
"""


class BrokenStore(HomeTest):
    def setUp(self):
        super().setUp()
        self.prefix = []
        self.session = ClaudeSession(self).talk("Which port?", "8080").id
        self.memory = self.home.json("remember", "Round the totals.")["id"]
        self.home.json("tell", self.session, "Hello")
        self.home.json("search", "port")
        self.databases = [*self.home.store.glob("projects/*/project.db"), self.home.store / "mail.db"]

    def agentlink(self, *arguments, stdin=""):
        return self.home.run([*self.prefix, *LAUNCHER, *arguments], stdin=stdin)

    def hooks_change_nothing(self):
        events = [("claude", after_pytest(self.home, 50)), ("claude", after_edit(self.home, "cart.py"))]
        for agent in ("claude", "codex"):
            events += [(agent, event(self.home, name, prompt="Hi")) for name in ("SessionStart", "UserPromptSubmit")]
            events.append((agent, event(self.home, "Stop", last_assistant_message="We decided to use Redis.")))
        for agent, given in events:
            done = self.agentlink("hook", agent, stdin=given)
            self.assertEqual((done.returncode, done.stderr), (0, ""))
            self.assertNotIn("updated", done.stdout)

    def command_names(self, cause, *arguments):
        done = self.agentlink(*arguments)
        self.assertEqual((done.returncode, done.stdout), (1, ""), arguments)
        self.assertRegex(done.stderr, rf"\Aagentlink: (?=.*; ).*(?:{cause}).*\n\Z")

    def tool_names(self, cause, name, **arguments):
        client = Client(self, [*self.prefix, *LAUNCHER])
        self.assertRegex(client.call(name, **arguments), f"^Error: .*(?:{cause})")
        self.assertEqual(client.request("ping")["result"], {})

    def filter_names(self, cause):
        done = self.agentlink(*FILTER, stdin=pytest_output(50))
        self.assertEqual((done.returncode, done.stdout), (0, pytest_output(50)))
        self.assertRegex(done.stderr, cause)

    def doctor_names(self, cause):
        checks = json.loads(self.agentlink("doctor", "--json").stdout)
        own = [check["detail"] for check in checks if not check["ok"] and check["name"] != "hook errors"]
        self.assertRegex("\n".join(own), cause)

    def checks(self, cause):
        long = "word " * 700  # so that it needs new pages
        return [
            self.hooks_change_nothing,
            lambda: self.command_names(cause, "remember", long),
            lambda: self.command_names(cause, "tell", self.session, long),
            lambda: self.tool_names(cause, "remember", text=long),
            lambda: self.tool_names(cause, "tell_session", session=self.session, message=long),
            lambda: self.doctor_names(cause),
        ]

    def assert_all_name(self, cause):
        for check in self.checks(cause):
            check()

    def assert_reading_works(self):
        self.assertIn("Round the totals.", self.agentlink("recall", self.memory).stdout)
        for arguments in (["list"], ["read", self.session], ["search", "totals"], ["context"], ["mail"], ["export"]):
            done = self.agentlink(*arguments)
            self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn(self.session, self.agentlink("search", "port", "--scope", "sessions", "--json").stdout)

    def test_a_full_disk(self):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        argv = ["sh", "-c", 'exec unshare -rm "$@"', "sh", "sh", "-c", FULL_DISK, "sh", self.home.store]
        with subprocess.Popen(argv, env=self.home.env, **pipes) as holder:
            if not holder.stdout.readline():
                skip_aloud(self, "the test of a full disk needs `unshare -rm`")
            self.prefix = ["nsenter", f"--target={holder.pid}", "-U", "-m", "--preserve-credentials"]
            self.prefix += ["env", "-C", str(self.home.project)]
            self.assert_all_name("disk is full")
            self.filter_names("disk is full")
            self.command_names("No space left", "config", "filter", "false")
            self.assert_reading_works()
            self.home.run([*self.prefix, "rm", self.home.store / "filler"])
            self.assertEqual(self.agentlink("remember", "There is room again.").returncode, 0)

    def test_a_read_only_store(self):
        self.prefix = bound_by_file_modes(self)
        make_read_only(self.home.store)
        self.assert_all_name("read-only|Permission denied")
        self.assertEqual(os.listdir(self.home.path / "tmp"), [])  # no hook could ever empty a spool
        self.command_names("read-only|Permission denied", "config", "filter", "false")
        self.assert_reading_works()

    def test_a_home_that_is_missing_or_read_only(self):
        self.prefix = bound_by_file_modes(self)
        folder = self.home.path / "locked"
        folder.mkdir(0o500)
        self.home.env["CLAUDE_CONFIG_DIR"] = str(self.home.path / ".claude")
        for home in (folder, folder / "gone"):
            self.home.env["HOME"] = str(home)
            self.assert_all_name("cannot write to the store")
            self.filter_names("no store")
        self.assertEqual(os.listdir(folder), [])

    def test_a_file_where_the_store_should_be(self):
        self.home.env["AGENTLINK_HOME"] = str(self.home.write("file", "mine"))
        self.assert_all_name("AGENTLINK_HOME")
        self.assertEqual((self.home.path / "file").read_text(), "mine")

    def test_databases_that_stay_locked(self):
        self.home.env.update(REAL_LIMITS)
        locks = [sqlite3.connect(path, isolation_level=None) for path in self.databases]
        for lock in locks:
            self.addCleanup(lock.close)
            lock.execute("BEGIN EXCLUSIVE")
        with ThreadPoolExecutor(8) as pool:  # each waits a while before it gives up
            for running in [pool.submit(check) for check in (*self.checks("busy"), lambda: self.filter_names("busy"))]:
                running.result()
        self.assertNotIn("took too long", self.home.log())
        for lock in locks:
            lock.close()
        self.assert_reading_works()

    def test_a_newer_format(self):
        for path in self.databases:
            with closing(sqlite3.connect(path)) as db:
                db.execute("PRAGMA user_version = 999")
        before = [path.read_bytes() for path in self.databases]
        self.assert_all_name("newer agentlink")
        self.filter_names("newer agentlink")
        self.assertEqual([path.read_bytes() for path in self.databases], before)

    def test_a_broken_config(self):
        for text, cause in (('{"exclude": [', "config.json.*line 1"), ('{"exclude": "private"}', "exclude in .*json")):
            self.home.write(".agentlink/config.json", text)
            self.assert_all_name(cause)
            self.filter_names(cause)

    def test_damaged_databases_are_set_aside_whole_and_never_replace_an_earlier_one(self):
        sound = [path.read_bytes() for path in self.databases]
        spoilt = []
        for damage in (
            lambda data: b"junk" * 100,
            lambda data: data[: len(data) // 2],
            lambda data: data[:4096] + b"\xff" * (len(data) - 4096),
            lambda data: data.replace(b"CREATE TABLE", b"CREATE \xff\xfeBLE"),
        ):
            for path, data in zip(self.databases, sound):
                spoilt.append(damage(data))
                path.write_bytes(spoilt[-1])
            done = self.agentlink("hook", "claude", stdin=after_pytest(self.home, 50))
            self.assertEqual((done.returncode, done.stderr, "updated" in done.stdout), (0, "", False))
            self.command_names("damaged and is set aside", "tell", self.session, "Hello again")
            self.assertEqual(self.agentlink("remember", "A new start.").returncode, 0)
        self.assertEqual(sorted(path.read_bytes() for path in self.home.store.rglob("*.damaged-*")), sorted(spoilt))
        self.doctor_names("set aside as damaged")

    def test_a_damaged_or_newer_index_costs_nothing_but_time(self):
        index = self.home.store / "index.db"
        with closing(sqlite3.connect(index)) as db:
            db.execute("PRAGMA user_version = 999")
        for data in (index.read_bytes(), b"junk" * 100):
            index.write_bytes(data)
            self.assert_reading_works()


class OneProject(HomeTest):
    def test_its_damaged_database_leaves_the_others_on_the_board(self):
        blog = self.home.write("blog/post.md", "").parent
        self.home.agentlink("remember", "Posts are in Markdown.", cwd=blog)
        for folder, request in ((blog, "Fix the link"), (self.home.project, "Round the totals")):
            ClaudeSession(self, folder).talk(request, "Done.").open()
        next(self.home.path.glob(".agentlink/projects/blog-*/project.db")).write_bytes(b"not a database" * 100)
        done = self.home.agentlink("board", "--all")
        self.assertIn("Round the totals", done.stdout)
        self.assertIn("blog is left out", done.stderr)
