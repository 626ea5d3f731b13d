"""The stores that the real clients wrote read exactly as their EXPECTED.json says."""

import json

from ..support import SAMPLES, HomeTest

CLAUDE = json.loads((SAMPLES / "claude/EXPECTED.json").read_bytes())
CODEX = {entry["id"]: entry for entry in json.loads((SAMPLES / "codex/EXPECTED.json").read_bytes())["sessions"]}


def spoken(messages):
    return [(message["role"], message["text"], message.get("peer")) for message in messages]


class Samples(HomeTest):
    def setUp(self):
        super().setUp()
        self.copy_samples()

    def test_the_listing_has_every_session_but_the_subagent_with_and_without_the_cache(self):
        sessions = {id: entry for id, entry in {**CLAUDE, **CODEX}.items() if entry.get("kind") != "subagent"}
        expected = {id: (entry["title"], entry["cwd"], entry.get("archived", False)) for id, entry in sessions.items()}
        for _ in range(2):
            rows = self.home.json("list", "--days", "0")
            self.assertEqual({row["id"]: (row["title"], row["cwd"], row["archived"]) for row in rows}, expected)
        self.assertTrue((self.home.store / "index.db").exists())

    def test_messages(self):
        subagents = {
            id: {"messages": said} for entry in CLAUDE.values() for id, said in entry.get("subagents", {}).items()
        }
        for id, entry in {**CLAUDE, **CODEX, **subagents}.items():
            with self.subTest(id):
                done = self.home.agentlink("read", id, "--last", "0", "--json")
                self.assertEqual(spoken(json.loads(done.stdout)["messages"]), spoken(entry["messages"]))
                self.assertEqual(done.stderr, "")

    def test_commands_and_edits(self):
        for id, entry in {**CLAUDE, **CODEX}.items():
            with self.subTest(id):
                read = self.home.json("read", id, "--last", "0", "--actions")
                done = {
                    kind: [m["text"] for m in read["messages"] if m.get("action") == kind] for kind in ("ran", "edited")
                }
                self.assertEqual(sorted(done["edited"]), sorted(entry.get("files_changed", [])))
                self.assertEqual(done["ran"], entry.get("commands", done["ran"]))
                self.assertEqual(read["session"]["title"], entry["title"])

    def test_a_failed_command_is_marked_in_both_clients(self):
        for id in ("8f753dad", "01a2aba9-8d3a"):
            lines = self.home.agentlink("read", id, "--last", "0", "--actions").stdout.splitlines()
            runs = [line.partition(":")[0].strip() for line in lines if "test_cart.py" in line and "python3" in line]
            self.assertEqual(runs, ["ran (failed)", "ran"])

    def test_names(self):
        for name, id in {"payments": "a23d23a4", "ORDER data": "d2b77ace", "codex:blog": "01a2abaa-37bb"}.items():
            self.assertTrue(self.home.json("read", name)["session"]["id"].startswith(id))
        for name in ("01a2aba9", "cart-bugfix"):
            done = self.home.agentlink("read", name)
            self.assertEqual(done.returncode, 1)
            self.assertRegex(done.stderr, r"(?s)matches \d sessions.*\n  codex:01a2aba9-8d3a")
            self.assertIn("codex:01a2aba9-b502", done.stderr)
        self.assertIn("no session matches", self.home.agentlink("read", "claude:blog").stderr)

    def test_reading_changes_no_transcript(self):
        def snapshot():
            return {path: path.read_bytes() for path in self.home.path.glob(".c*/**/*") if path.is_file()}

        before = snapshot()
        self.home.json("list")
        self.home.json("read", "payments", "--actions")
        self.assertEqual(snapshot(), before)
