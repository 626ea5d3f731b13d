"""`filter`, `search`, `recall` and `stats`."""

import json
import os
import re
import sqlite3
import stat
from contextlib import closing
from unittest import mock

from agentlink import config, paths
from agentlink.outputs import collector, cut, recall, spool
from agentlink.outputs.output import Output

from ..mcp_client import Client
from ..stand_ins import pytest_output
from ..support import HomeTest

FILTER = ("filter", "--command", "pytest -v", "--exit-code", "0")


class OutputTest(HomeTest):
    def store(self, raw, command=FILTER):
        printed = self.home.agentlink(*command, stdin=raw if isinstance(raw, bytes) else raw.encode()).stdout
        return re.search(rb"\[agentlink: recall (o-[a-z0-9]+) .*\]\n\Z", printed)[1].decode()

    def found(self, *arguments, **options):
        return [hit["id"] for hit in self.home.json("search", *arguments, **options)]

    def sql(self, statement):
        with closing(sqlite3.connect(next(self.home.store.glob("projects/*/project.db")))) as db, db:
            return db.execute(statement).fetchall()


class Stored(OutputTest):
    def test_recall_gives_the_bytes_a_range_or_the_matches(self):
        raw = pytest_output(50).encode().replace(b"total_7 ", b"total_7\xff\r\x1b[0m ")
        id = self.store(raw)
        self.assertEqual(self.home.agentlink("recall", id, stdin=b"", cwd="/").stdout, raw)
        self.assertEqual(self.home.agentlink("recall", id, "--lines", "2-3").stdout, "collected 50 items\n\n")
        self.assertRegex(
            self.home.agentlink("recall", id, "--grep", r"_4[89]\b").stdout, r"\A52: .*_48 .*\n53: .*_49 .*\n\Z"
        )
        for flags, code in (
            (["--grep", "("], 2),
            (["--lines", "9-2"], 2),
            (["--lines", "x"], 2),
            (["--lines", "999-"], 1),
        ):
            done = self.home.agentlink("recall", id, *flags)
            self.assertEqual((done.returncode, done.stderr.count("\n")), (code, 1))

    def test_the_tool_pages_through_everything(self):
        raw = pytest_output(700, "é" * 30_000)
        client = Client(self)
        id = self.store(raw)
        arguments = {}
        whole = ""
        while True:
            text = client.call("recall", id=id, **arguments).partition("\n")[2]
            self.assertLess(len(text.encode()), 25_000)
            more = re.search(r'\n\[more: recall\(id=".*", lines="(.*)"(?:, offset=(\d+))?\)\]\Z', text)
            if not more:
                break
            whole += text[: more.start()] + ("" if more[2] else "\n")
            arguments = {"lines": more[1], "offset": int(more[2] or 0)}
        self.assertEqual(whole + text + "\n", raw)

    def test_an_output_is_stored_with_its_commit_masked_and_owner_only(self):
        git = ["git", "-c", "user.name=Dev", "-c", "user.email=dev@example.com"]
        for command in (["init", "-q"], ["commit", "--allow-empty", "-qm."], ["pack-refs", "--all"]):
            self.home.run([*git, *command])
        raw = pytest_output(50, "error: bad DB_PASSWORD=hunter22")
        command = "API_TOKEN=hunter23 pytest -v"
        done = self.home.agentlink("filter", "--command", command, "--exit-code", "1", stdin=raw)
        self.assertIn("hunter22", done.stdout)
        stored = self.home.json("recall", re.search(r"o-\w+", done.stdout)[0])
        self.assertEqual(stored["text"], raw.replace("hunter22", "[masked]"))
        self.assertEqual(stored["commit"], self.home.run(["git", "rev-parse", "HEAD"]).stdout.strip())
        for path in [self.home.store, *self.home.store.rglob("*")]:
            self.assertEqual(stat.S_IMODE(path.stat().st_mode) & 0o077, 0, path)
            self.assertFalse(path.is_file() and b"hunter2" in path.read_bytes())
        self.assertEqual(self.home.run(["git", "status", "--porcelain"]).stdout, "")

    def test_any_query_is_text(self):
        id = self.store(
            pytest_output(50, 'src/app.py don\'t a::b 数据库连接失败 \x1b[31mretrying\x1b[0m "quoted" NEAR(x')
        )
        for query in (
            "src/app.py",
            "don't",
            "a::b",
            "连接",
            "retried",
            '"quoted',
            "NEAR(x",
            "otal_1",
            "::",
            "don't zebra",
        ):
            self.assertEqual(self.found(query), [id], query)
        self.assertEqual(self.found("zebra*"), [])
        self.assertEqual(self.found("retrying", cwd="/"), [])
        self.assertEqual(self.found("retrying", "--all-projects", cwd="/"), [id])

    def test_of_a_large_log_the_distinct_lines_are_indexed_and_the_rest_is_still_found(self):
        lines = [f"2026-01-02T03:04:05Z INFO served order {n} in {n % 97}ms\n" for n in range(30_000)]
        lines[17_000] = "2026-01-02T03:04:05Z ERROR ledger checksum mismatch\n"
        id = self.store("".join(lines), ("filter", "--command", "kubectl logs api", "--exit-code", "0"))
        self.assertLess(self.sql("SELECT length(text) FROM knowledge")[0][0], 1000)
        self.assertEqual([hit["text"] for hit in self.home.json("search", "checksums")], [lines[17_000].strip()])
        self.assertEqual(self.found("order 12345"), [id])

    def test_a_small_test_output_is_stored_though_not_cut_and_other_small_ones_are_not(self):
        self.assertEqual(self.home.agentlink(*FILTER, stdin="1 passed, okapi").stdout, "1 passed, okapi")
        self.home.agentlink("filter", "--command", "echo", "--exit-code", "0", stdin="okapi\n")
        self.assertEqual(len(self.found("okapi")), 1)

    def test_what_cannot_be_stored_is_not_cut(self):
        raw = pytest_output(50)
        self.store(raw)
        self.sql("PRAGMA user_version = 99")
        self.home.write("small/config.json", {"outputs_max_mb": 0.001})
        self.home.write("bad/config.json", "{")
        for store in (self.home.store, self.home.write("file", ""), self.home.path / "small", self.home.path / "bad"):
            done = self.home.agentlink(*FILTER, stdin=raw, AGENTLINK_HOME=str(store))
            self.assertEqual((done.returncode, done.stdout), (0, raw))
            self.assertIn("was not filtered", done.stderr)

    def test_the_switches(self):
        raw = pytest_output(50)
        self.assertEqual(self.home.agentlink(*FILTER, stdin=raw, AGENTLINK_RAW="1").stdout, raw)
        for command in ("AGENTLINK_RAW=1 pytest", "python3 -m agentlink recall o-1"):
            self.assertEqual(self.home.agentlink("filter", "--command", command, stdin=raw).stdout, raw)
        for setting in ({"filter": False}, {"exclude": [str(self.home.project)]}):
            self.home.write(".agentlink/config.json", setting)
            self.assertEqual(self.home.agentlink(*FILTER, stdin=raw).stdout, raw)
        self.assertFalse((self.home.store / "projects").exists())

    def test_old_outputs_are_pruned_by_size_and_age_and_still_count(self):
        self.home.agentlink("config", "outputs_max_mb", "0.01")
        ids = [self.store(pytest_output(50, word)) for word in ("okapi", "zebra", "tapir")]
        self.assertIn("has been pruned", self.home.agentlink("recall", ids[0]).stderr)
        self.assertEqual((self.found("okapi"), self.found("zebra")), ([], [ids[1]]))
        self.home.agentlink("config", "outputs_max_mb", "100")
        self.sql("UPDATE outputs SET created_at = created_at - 15 * 86400")
        self.home.agentlink("courier", "tidy")
        self.assertEqual((self.found("passed"), self.home.json("stats")[0]["outputs"]), ([], 3))

    def test_savings_count_against_what_would_have_been_shown_less_recalls(self):
        shown = self.home.agentlink(*FILTER, stdin=pytest_output(5000)).stdout
        recalled = self.home.agentlink("recall", re.search(r"o-\w+", shown)[0], "--lines", "1-10").stdout
        figures = {"unfiltered": 30_000, "shown": len(shown), "recalled": len(recalled)}
        saved = 30_000 - len(shown) - len(recalled)
        self.assertEqual(self.home.json("stats"), [{"command": "pytest", "outputs": 1, **figures, "saved": saved}])

    def test_explain_names_the_rule_and_a_bad_rule_is_reported_and_skipped(self):
        self.home.write(".agentlink/filters/mine.json", {"mine": {"commands": ["pytest"], "strip": ["("]}})
        done = self.home.agentlink(*FILTER, "--explain", stdin=pytest_output(50))
        self.assertIn("50 passed", done.stdout)
        self.assertRegex(done.stderr, r'(?s)mine\.json.*strip.*rule "pytest"')
        self.assertIn("mine.json", next(c["detail"] for c in self.home.json("doctor") if c["name"] == "filter rules"))


class Spooled(OutputTest):
    def cut_in_sandbox(self, raw, command="pytest -v"):
        self.home.store.mkdir(exist_ok=True)
        output = Output(command, str(self.home.project))
        output.exit_code = 0
        output.body = raw.encode()
        with mock.patch("os.access", lambda path, mode: not path.startswith(str(self.home.store))):
            self.assertIn(output.id.encode(), cut.cut(output, lambda size: size).text)
            self.assertEqual(recall.fetch(output.id, "/")[1].body, raw.replace("hunter22", "[masked]").encode())
            recall.count_recall("", output.id, 100)
        return output.id

    def test_the_next_hook_collects_masks_and_removes_it(self):
        id = self.cut_in_sandbox(pytest_output(50, "DB_PASSWORD=hunter22"))
        (folder,) = spool.folders()
        self.assertEqual(stat.S_IMODE(os.stat(folder).st_mode), 0o700)
        self.hook("claude", "Stop", "s")
        self.assertEqual((os.listdir(folder), self.sql("SELECT id, recalled FROM outputs")), ([], [(id, 100)]))
        self.assertIn("DB_PASSWORD=[masked]", self.home.agentlink("recall", id).stdout)

    def test_no_secret_waits_in_it(self):
        id = self.cut_in_sandbox(pytest_output(50, "DB_PASSWORD=hunter22"), "DB_PASSWORD=hunter22 pytest -v")
        (folder,) = spool.folders()
        with open(f"{folder}/{id}.entry") as entry:
            self.assertNotIn("hunter22", entry.read())

    def test_nothing_in_it_is_trusted(self):
        id = self.store(pytest_output(50))
        folder = self.home.path / "tmp" / paths.spool_name()
        folder.mkdir(0o700)
        private = self.home.write("private", "{}\nprivate words")
        (folder / "o-link.entry").symlink_to(private)
        os.link(private, folder / "o-hard.entry")
        os.mkfifo(folder / "o-fifo.entry")
        (folder / f"{id}.entry").write_text(json.dumps({"cwd": str(self.home.project)}) + "\nforged")
        (folder / "o-odd.entry").write_text(json.dumps({"cwd": 7, "command": "\ud800", "shown": 10**30}) + "\nodd")
        (folder / "BAD id.entry").write_text("{}\nprivate words")
        collector.collect(config.load())
        self.assertEqual((os.listdir(folder), private.read_text()), ([], "{}\nprivate words"))
        self.assertEqual(self.found("private", "--all-projects"), [])
        self.assertEqual(self.home.agentlink("recall", id).stdout, pytest_output(50))
        self.assertEqual(self.home.agentlink("recall", "o-odd").stdout, "odd")
