"""32 processes at once."""

import json
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing

from agentlink.git import projects
from agentlink.store import project

from ..stand_ins import ClaudeSession, pytest_output
from ..support import LAUNCHER, PATIENCE, ROOT, HomeTest
from .events import after_edit, after_pytest

CROWD = range(32)
NEXT_MIGRATION = ("ALTER TABLE outputs ADD COLUMN more TEXT", "CREATE TABLE upgrades AS SELECT 1")
AT_THE_GATE = ["sh", "-c", 'read go; input=$1; shift; exec "$@" < "$input"', "sh"]


class Crowds(HomeTest):
    launcher = LAUNCHER

    def together(self, calls):
        """What each (arguments, input) printed. None may fail, or show an error."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        processes = []
        for n, (arguments, given) in enumerate(calls):
            argv = [*AT_THE_GATE, self.home.write(f"input/{n}", given), *self.launcher, *arguments]
            processes.append(subprocess.Popen(argv, cwd=self.home.project, env=self.home.env, **pipes))
        for process in processes:
            process.stdin.write(b"\n")
            process.stdin.flush()
        results = [process.communicate(timeout=PATIENCE) for process in processes]
        self.assertEqual({(p.returncode, err) for p, (_, err) in zip(processes, results)}, {(0, b"")})
        self.assertEqual(self.home.log(), "")
        return [out.decode() for out, _ in results]

    def column(self, query):
        with closing(sqlite3.connect(*self.home.store.glob("projects/*/project.db"))) as db:
            self.assertEqual(db.execute("PRAGMA integrity_check").fetchall(), [("ok",)])
            return sorted(row[0] for row in db.execute(query))

    def assert_every_output_is_stored_once(self):
        replies = self.together([(["hook", "claude"], after_pytest(self.home, 50 + n, f"s{n}")) for n in CROWD])
        ids = [re.search(r"recall (o-\w+)", reply)[1] for reply in replies]
        self.assertEqual(self.column("SELECT id FROM outputs"), sorted(ids))
        bodies = sorted(pytest_output(50 + n).encode() for n in CROWD)
        self.assertEqual(self.column("SELECT body FROM output_bodies"), bodies)

    def test_hooks_at_a_new_database(self):
        self.assert_every_output_is_stored_once()

    def test_hooks_at_a_database_that_needs_migrating(self):
        with project.connect(projects.key(str(self.home.project))):
            pass
        newer = shutil.copytree(ROOT / "agentlink", self.home.path / "newer/agentlink")
        with (newer / "store/project.py").open("a") as source:
            source.write(f"MIGRATIONS = (*MIGRATIONS, {NEXT_MIGRATION})\n")
        self.launcher = [*LAUNCHER[:-1], newer / "launch.py"]
        self.assert_every_output_is_stored_once()
        self.assertEqual(self.column("PRAGMA user_version"), [len(project.MIGRATIONS) + 1])
        self.assertEqual(self.column("SELECT * FROM upgrades"), [1])

    def test_hooks_that_record_edits(self):
        self.together([(["hook", "claude"], after_edit(self.home, f"part_{n}.py", f"s{n}")) for n in CROWD])
        self.assertEqual(self.column("SELECT path FROM edits"), sorted(f"part_{n}.py" for n in CROWD))

    def test_commands_that_remember_and_tell(self):
        target = ClaudeSession(self).talk("Hello", "Hello").id
        calls = [["remember", f"Shard {n} is cold."] if n % 2 else ["tell", target, f"Notice {n}"] for n in CROWD]
        ids = [json.loads(printed)["id"] for printed in self.together([([*call, "--json"], "") for call in calls])]
        stored = [row["id"] for command in ("memories", "mail") for row in self.home.json(command)]
        self.assertEqual((sorted(stored), len(set(ids))), (sorted(ids), len(CROWD)))
