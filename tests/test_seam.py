"""A new client takes one folder, and what depends on the operating system stays in two places."""

import ast
import json
import re
import shutil
import sqlite3
import time
import unittest
from contextlib import closing

from . import toy_client
from .mcp_client import Client
from .support import LAUNCHER, ROOT, HomeTest

PACKAGE = ROOT / "agentlink"
NOT_ON_WINDOWS = set(
    """fcntl pwd grp termios resource select getuid geteuid st_uid fork forkpty posix_spawn posix_spawnp setsid
    start_new_session kill killpg waitpid WNOHANG setitimer getitimer alarm pthread_sigmask sigwait sigwaitinfo SIGALRM
    SIGHUP SIGKILL SIGPIPE SIGQUIT O_NONBLOCK O_NOFOLLOW O_DIRECTORY dir_fd fchmod pread pwrite AF_UNIX getpgrp
    tcgetpgrp sched_getaffinity""".split()
)
FIRST = "ses_0aXkQ9zz"
SECOND = "ses_0bYmR8yy"


def platform_names(source):
    """What a module takes from `os`, `signal` and their like, by import, attribute or keyword."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (node.module, *(alias.name for alias in node.names))
        elif isinstance(node, ast.keyword) and node.arg != "fork":
            yield node.arg
        elif isinstance(node, ast.Attribute):
            if node.attr.startswith("st_") or re.fullmatch(r"_?(os|signal|socket)", ast.unparse(node.value)):
                yield node.attr


class Platform(unittest.TestCase):
    def test_calls_that_windows_lacks_are_only_in_system_and_deadline(self):
        found = {
            path.relative_to(PACKAGE).as_posix(): names
            for path in PACKAGE.rglob("*.py")
            if (names := NOT_ON_WINDOWS & set(platform_names(path.read_text("utf-8"))))
        }
        self.assertEqual({path.partition("/")[0] for path in found}, {"system", "deadline.py"}, found)


class ThirdClient(HomeTest):
    def setUp(self):
        super().setUp()
        package = shutil.copytree(PACKAGE, self.home.path / "copy/agentlink")
        toy_client.add_to(package)
        self.launcher = [*LAUNCHER[:-1], str(package / "launch.py")]
        self.home.write(".toy/toy.db", "")
        self.sql("CREATE TABLE said (session, cwd, at, role, text)")
        self.say(FIRST, "Round the okapi prices.", "They are in cents now.")
        self.say(SECOND, "Fix the retry bug.", "It was the timeout.")

    def sql(self, statement, *values):
        with closing(sqlite3.connect(self.home.path / ".toy/toy.db")) as db, db:
            db.execute(statement, values)

    def say(self, session, *texts):
        for role, text in zip(("user", "assistant"), texts):
            self.sql(
                "INSERT INTO said VALUES (?, ?, ?, ?, ?)", session, str(self.home.project), time.time(), role, text
            )

    def json(self, *arguments):
        done = self.home.run([*self.launcher, *arguments, "--json"])
        self.assertTrue(done.stdout, done.stderr)
        return json.loads(done.stdout)

    def found(self, words):
        return [hit["id"] for hit in self.json("search", words, "--scope", "sessions")]

    def test_its_sessions_are_listed_and_read(self):
        self.assertEqual([row["id"] for row in self.json("list", "--agent", "toy")], [SECOND, FIRST])
        for name in (FIRST, FIRST[:9], "toy:okapi"):
            self.assertEqual(self.json("read", name)["messages"][-1]["text"], "They are in cents now.")

    def test_the_index_follows_what_is_added_rewound_and_deleted(self):
        self.assertEqual(self.found("okapi"), [FIRST])
        self.say(SECOND, "Now the quagga.", "Done.")
        self.assertEqual(self.found("quagga"), [SECOND])
        self.sql("DELETE FROM said WHERE rowid > 4")
        self.assertEqual((self.found("quagga"), self.found("timeout")), ([], [SECOND]))
        self.sql("DELETE FROM said WHERE session = ?", FIRST)
        self.assertEqual(self.found("okapi"), [])
        self.assertNotIn(b"Round the okapi", (self.home.store / "index.db").read_bytes())

    def test_its_hooks_brief_it_and_show_it_open_and_a_message_is_refused_at_once(self):
        self.json("remember", "Use pnpm, not npm.", "--kind", "rule")
        event = {"session_id": FIRST, "cwd": str(self.home.project), "hook_event_name": "begin"}
        self.assertIn("Use pnpm", self.home.run([*self.launcher, "hook", "toy"], stdin=json.dumps(event)).stdout)
        self.assertEqual([row["id"] for row in self.json("list", "--running")], [FIRST])
        for command in ("ask", "tell"):
            receipt = self.json(command, FIRST, "Which port?")
            self.assertEqual(receipt["state"], "failed")
            self.assertIn("no way to reach its client", receipt["detail"])
        self.assertEqual(self.home.log(), "")

    def test_without_its_folder_it_costs_no_word_and_none_of_its_code_but_its_facts(self):
        shutil.rmtree(self.home.path / ".toy")

        def imported(*arguments, stdin=""):
            done = self.home.run([self.launcher[0], "-X", "importtime", *self.launcher[1:], *arguments], stdin=stdin)
            self.assertNotRegex(done.stdout, r"(?i)\btoy\b")
            return set(re.findall(r"agents\.(toy(?:\.[a-z]+)?)", done.stderr))

        event = {"session_id": "s", "cwd": "/", "hook_event_name": "PostToolUse"}
        self.assertEqual(imported("hook", "claude", stdin=json.dumps(event)), set())
        hello = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {}}
        self.assertEqual(
            imported(stdin=f"{json.dumps(hello)}\n{json.dumps({**hello, 'method': 'tools/list'})}\n"), {"toy"}
        )
        for command in (["list"], ["search", "okapi"], ["doctor"], ["install", "--print"], ["uninstall"]):
            self.assertLessEqual(imported(*command), {"toy"})

    def test_the_lists_of_clients_have_it(self):
        self.assertEqual(self.json("config", "toy_command"), "")
        self.assertIn(FIRST, Client(self, self.launcher).call("list_sessions", agent="toy"))
