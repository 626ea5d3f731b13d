"""OpenCode without the client: the database that it wrote, its settings, and our plugin's payloads."""

import json
import os
import sqlite3
import subprocess
from contextlib import closing

from agentlink import agents
from agentlink.agents.opencode import database
from agentlink.sessions import directory

from ..mcp_client import Client
from ..support import SAMPLES, HomeTest

EXPECTED = {one["id"]: one for one in json.loads((SAMPLES / "opencode/EXPECTED.json").read_bytes())["sessions"]}
MAIN, FORK, SUBAGENT, HEADLESS, FAILED, KILLED = EXPECTED
FILE = ".local/share/opencode/opencode.db"


class WithSamples(HomeTest):
    def setUp(self):
        super().setUp()
        with closing(sqlite3.connect(self.home.write(FILE, ""))) as db:
            db.executescript((SAMPLES / "opencode/opencode.sql").read_text("utf-8"))

    def sql(self, statement, *values):
        with closing(sqlite3.connect(self.home.path / FILE)) as db, db:
            db.execute(statement, values)

    def add_message(self, session, at, message, *parts):
        self.sql("INSERT INTO message VALUES (?, ?, ?, ?, ?)", f"m{at}", session, at, at, json.dumps(message))
        for n, part in enumerate(parts):
            self.sql(
                "INSERT INTO part VALUES (?, ?, ?, ?, ?, ?)", f"p{at}{n}", f"m{at}", session, at, at, json.dumps(part)
            )

    def rows(self):
        return {row["id"]: row for row in self.home.json("list", "--days", "0")}


class Samples(WithSamples):
    def test_the_listing(self):
        expected = {id: (one["title"], one["cwd"]) for id, one in EXPECTED.items() if id != SUBAGENT}
        expected[FAILED] = ("Deploy it.", "/home/dev/scratch")  # in place of the client's placeholder
        for _ in range(2):
            rows = self.rows()
            self.assertEqual({id: (row["title"], row["cwd"]) for id, row in rows.items()}, expected)
            self.assertEqual({row["state"] for row in rows.values()}, {"closed"})
        self.assertEqual({id for id in rows if directory.look_up("opencode", id).headless}, {HEADLESS, FAILED})

    def test_messages_commands_and_edits(self):
        for id, entry in EXPECTED.items():
            with self.subTest(id):
                said = self.home.json("read", id, "--last", "0")["messages"]
                self.assertEqual(
                    [(m["role"], m["text"], "peer" in m) for m in said],
                    [(m["role"], m["text"], "peer_marker" in m) for m in entry["messages"]],
                )
                done = self.home.json("read", id, "--last", "0", "--actions")["messages"]
                ran = [m for m in done if m.get("action") == "ran"]
                self.assertEqual([m["text"] for m in ran], [one["command"] for one in entry["commands"]])
                for message, one in zip(ran, entry["commands"]):
                    if one["exit"] is not None:
                        self.assertEqual(bool(message.get("failed")), bool(one["exit"]))
                self.assertEqual(sorted(m["text"] for m in done if m.get("action") == "edited"), entry["files_changed"])
                words = [m["text"] for m in done if "action" not in m]
                self.assertEqual([text for text in entry.get("must_not_contain", []) if text in str(words)], [])

    def test_an_answer_in_a_dialog_and_the_reason_for_a_stop_come_with_the_actions(self):
        self.assertIn("Commit now? → No", self.home.agentlink("read", MAIN, "--actions").stdout)
        self.assertIn("scripted failure", self.home.agentlink("read", FAILED, "--actions").stdout)

    def test_search_follows_an_undo_a_growing_message_and_a_deletion(self):
        def found(words):
            return [hit["id"] for hit in self.home.json("search", words, "--scope", "sessions", "--all-projects")]

        self.assertEqual((found("subtracted"), found("discount"), found("sure")), ([MAIN], [FORK], []))
        self.sql("UPDATE session SET revert = NULL, time_updated = time_updated + 1 WHERE id = ?", MAIN)
        self.assertEqual(found("sure"), [MAIN])
        self.sql("UPDATE part SET data = replace(data, 'Timing it.', 'Timing the okapi.')")
        self.sql("UPDATE message SET time_updated = time_updated + 100000 WHERE session_id = ?", KILLED)
        self.assertEqual(found("okapi"), [KILLED])
        self.sql("DELETE FROM session WHERE id = ?", KILLED)
        self.assertEqual(found("okapi"), [])

    def test_reading_changes_nothing_and_damage_hides_no_other_session(self):
        before = (self.home.path / FILE).read_bytes()
        self.assertTrue(self.home.json("stats", "--replay", "--days", "0"))
        self.assertEqual((len(self.rows()), (self.home.path / FILE).read_bytes()), (5, before))
        self.sql("UPDATE part SET data = '{' WHERE data LIKE '%It sums the prices%'")
        done = self.home.agentlink("read", MAIN, "--last", "0")
        self.assertIn("Nothing is left.", done.stdout)
        self.assertTrue(done.stderr)
        self.home.write(FILE, "not a database" * 100)
        self.copy_samples()
        self.assertEqual({row["agent"] for row in self.rows().values()}, {"claude", "codex"})
        self.assertRegex(self.home.agentlink("doctor").stdout, r"FIX +opencode sessions +cannot read")

    def test_a_forks_database_has_one_session_and_no_token(self):
        self.sql("CREATE TABLE account AS SELECT 'token-of-the-user' access_token")
        copy = self.home.path / "a #1?.db"
        database.copy_session(database.file(), FORK, "/tmp", str(copy))
        self.assertEqual(
            [text for text in (b"token-of-the-user", b"Stage the change") if text in copy.read_bytes()], []
        )
        self.assertIn(b"Try a discount", copy.read_bytes())


class Open(WithSamples):
    def show(self, session, program="opencode", **running):
        """Stand in for a terminal and its two plugins."""
        process = subprocess.Popen([program], executable="/bin/cat", stdin=subprocess.PIPE)
        self.addCleanup(process.communicate)
        self.home.write(f".agentlink/clients/opencode/{process.pid}.screen", {"session": session})
        self.home.write(
            f".agentlink/clients/opencode/{process.pid}.running", {"program": "opencode", "sessions": running}
        )
        return process

    def test_states_and_what_rules_out_waking(self):
        self.show(FORK, **{KILLED: "approval"})
        self.show(MAIN)
        self.show(FAILED, program="reused-pid")
        states = {id: row["state"] for id, row in self.rows().items()}
        self.assertEqual([states[id] for id in (FORK, KILLED, MAIN, FAILED)], ["idle", "waiting", "idle", "closed"])
        for session, reason in ((MAIN, "/undo pending"), (KILLED, "no terminal's screen")):
            self.assertIn(reason, self.home.json("tell", session, "Hello.")["detail"])

    def test_a_question_is_left_for_one_process_and_its_answer_is_found_past_a_compaction(self):
        process = self.show(FORK)
        id = self.home.json("ask", FORK, "Which port?", "--wait", "0")["id"]
        (file,) = self.home.store.glob(f"clients/opencode/inbox/{process.pid}.{FORK}.*.json")
        left = json.loads(file.read_text())
        done = {"role": "assistant", "finish": "stop", "time": {"completed": 1}}
        self.assertEqual({"bash", "write", "task", "webfetch"} & set(left["limits"]["tools"]), set())
        question = {"type": "text", "text": left["text"], "metadata": {"agentlink": left["limits"]}}
        at = 2 * 10**12
        self.add_message(FORK, at, {"role": "user"}, question)
        self.add_message(FORK, at + 1, {**done, "summary": True}, {"type": "text", "text": "A summary."})
        self.add_message(FORK, at + 2, {"role": "user"}, {"type": "text", "text": "Continue.", "synthetic": True})
        self.add_message(FORK, at + 3, done, {"type": "text", "text": "Port 8080."})
        self.assertIn("Port 8080.", self.home.agentlink("recall", id).stdout)

        self.add_message(FORK, at + 4, {"role": "user"}, {**question, "text": "[agentlink q-2] And the host?"})
        self.add_message(FORK, at + 5, {"role": "user"}, {"type": "text", "text": "Never mind that."})
        self.add_message(FORK, at + 6, done, {"type": "text", "text": "Fine."})
        (session,) = agents.transcripts("opencode").sessions(FORK)
        self.assertEqual(agents.delivery("opencode").trace(session, "[agentlink q-2]", at).state, "lost")

    def test_only_the_server_that_our_plugin_started_believes_a_callers_name(self):
        self.assertNotRegex(Client(self).call("list_sessions", days=0, _caller=MAIN), r"\byou\b")
        self.home.env["AGENTLINK_OPENCODE_SERVER"] = "1"
        self.assertRegex(Client(self).call("list_sessions", days=0, _caller=MAIN), rf"{MAIN[:13]}.*\byou\b")

    def test_a_command_that_timed_out_keeps_its_text(self):
        output = "tests/test_a.py::test_a PASSED\n" * 200 + "<shell_metadata>\ntimed out\n</shell_metadata>"
        call = {"tool": "bash", "args": {"command": "pytest -v"}, "output": output, "metadata": {"exit": None}}
        self.assertEqual((self.hook("opencode", "after_tool", MAIN, **call).stdout, self.home.log()), ("", ""))


class Install(HomeTest):
    def snapshot(self):
        found = (path for folder in (".config", ".opencode") for path in (self.home.path / folder).rglob("*"))
        return {str(path.relative_to(self.home.path)): path.read_bytes() for path in found if path.is_file()}

    def succeed(self, *arguments):
        done = self.home.agentlink(*arguments, "--agent", "opencode")
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout

    def test_the_users_files_come_back_byte_for_byte(self):
        self.home.write(".config/opencode/opencode.jsonc", '{"permission": {"agentlink_search": "ask",}, // mine\n}')
        self.home.write(".config/opencode/.npmrc", "registry=http://localhost/")
        self.home.write(".opencode/bin/opencode", "")
        plain = '{\r\n\t"plugin": ["theirs"]\r\n}'
        for text in ("", "{}", "\ufeff" + plain, plain, '{\n  "theme": "x", // mine\n}\n', "{", b"\xff"):
            with self.subTest(text):
                self.home.write(".config/opencode/tui.json", text)
                before = self.snapshot()
                self.assertIn("hold back search", self.succeed("install"))
                after = self.snapshot()
                self.assertEqual(sum(b"terminal_plugin" in data for data in after.values()), 1)
                self.assertEqual(sum(b"fetch-retries=0" in data for data in after.values()), 2)
                self.assertIn("already", self.succeed("install"))
                self.assertEqual(self.snapshot(), after)
                self.succeed("uninstall")
                self.assertEqual(self.snapshot(), before)

    def test_terminal_settings_with_comments_get_the_plugin_and_keep_them(self):
        text = '{\n  // mine\n  "plugin": ["other"] /* too */\n}\n'
        path = self.home.write(".config/opencode/tui.jsonc", text)
        self.succeed("install")
        self.assertRegex(path.read_text(), r'(?s)// mine.*"other",\s+"file://\S*terminal_plugin\.mjs".*/\* too \*/')
        self.succeed("uninstall")
        self.assertEqual(path.read_text(), text)

    def test_what_is_not_ours_to_change_is_left_and_named(self):
        self.home.write(".config/opencode/tui.jsonc", '{"theme": "dark",} // mine')
        self.home.write(".config/opencode/.npmrc", "fetch-retries = 1\n")
        before = self.snapshot()
        self.assertRegex(self.succeed("install"), r'tui\.jsonc is not plain JSON.*add "file://.*terminal_plugin\.mjs"')
        self.assertLessEqual(before.items(), self.snapshot().items())
        self.home.write(".config/opencode/plugins/agentlink.js", "export const Mine = () => ({})")
        self.assertIn("is another plugin", self.home.agentlink("install", "--agent", "opencode").stderr)
        self.succeed("uninstall")
        self.assertTrue((self.home.path / ".config/opencode/plugins/agentlink.js").exists())

    def test_messaging_is_allowed_only_on_request_and_then_stays_so(self):
        self.assertIn("recall, remember.", self.succeed("install"))
        for flags in (["--allow-messaging"], []):
            self.assertIn("remember, ask_session, tell_session.", self.succeed("install", *flags))

    def test_doctor_names_a_projects_folder_that_would_delay_the_start_and_the_self_test_has_the_client(self):
        self.home.program("opencode", "#!/bin/sh\necho 1.19.5\n")
        self.succeed("install")
        os.makedirs(self.home.project / ".opencode")
        os.makedirs((self.home.path / FILE).parent)
        self.assertRegex(self.home.agentlink("doctor").stdout, r"FIX +opencode start .*shop/\.opencode/\.npmrc")
        checks = {check["name"]: check["ok"] for check in self.home.json("doctor", "--self-test")}
        self.assertEqual((checks["opencode hook"], checks["search index"]), (True, True))
