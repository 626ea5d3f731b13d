"""Copilot CLI without the client: the logs that it wrote, its settings, and its hooks' payloads."""

import json
import os
import shutil
import subprocess
from unittest import mock

from agentlink import agents
from agentlink.agents.copilot import events, hooks
from agentlink.mail import dispatch
from agentlink.system import descriptors

from ..mcp_client import Client
from ..support import SAMPLES, HomeTest, wait_for

RECORDED = json.loads((SAMPLES / "copilot/EXPECTED.json").read_bytes())
EXPECTED = {one["id"]: one for one in RECORDED["sessions"]}
MAIN, PARENT, FORK, HEADLESS = EXPECTED
(SUBAGENT,) = EXPECTED[MAIN]["subagents"]
RULE = "Use pnpm, not npm."


def spoken(messages):
    return [(message["role"], message["text"]) for message in messages]


class WithSamples(HomeTest):
    def setUp(self):
        super().setUp()
        shutil.copytree(SAMPLES / "copilot/store", self.home.path, dirs_exist_ok=True)

    def file(self, session, name="events.jsonl"):
        return self.home.path / ".copilot/session-state" / session / name

    def log(self, session, kind, **data):
        with self.file(session).open("a") as file:
            file.write(json.dumps({"type": kind, "data": data, "timestamp": "2027-01-01T00:00:00.000Z"}) + "\n")

    def rows(self):
        return {row["id"]: row for row in self.home.json("list", "--days", "0")}

    def fire(self, name, session=PARENT, env=None, **fields):
        if name == "agentStop":
            self.log(session, "hook.start", input={"timestamp": 1})
        payload = json.dumps({"sessionId": session, "timestamp": 1, "cwd": str(self.home.project), **fields})
        done = self.home.agentlink("hook", "copilot", name, stdin=payload, **(env or {}))
        self.assertEqual((done.returncode, self.home.log()), (0, ""))
        return json.loads(done.stdout or "{}")


class Samples(WithSamples):
    def test_the_listing(self):
        expected = {id: (one["title"], one["cwd"], one["branch"], "closed") for id, one in EXPECTED.items()}
        for _ in range(2):
            found = {id: (row["title"], row["cwd"], row["branch"], row["state"]) for id, row in self.rows().items()}
            self.assertEqual(found, expected)

    def test_messages_commands_and_edits(self):
        for entry in (*EXPECTED.values(), SUBAGENT):
            with self.subTest(entry["id"]):
                said = self.home.json("read", entry["id"], "--last", "0")["messages"]
                self.assertEqual(spoken(said), spoken(entry["messages"]))
                done = self.home.json("read", entry["id"], "--last", "0", "--actions")["messages"]
                self.assertEqual([m["text"] for m in done if m.get("action") == "ran"], entry.get("commands", ["ls"]))
                edited = [m["text"] for m in done if m.get("action") == "edited"]
                self.assertEqual(edited, entry.get("files_changed", []))
                self.assertEqual([text for text in entry.get("must_not_contain", []) if text in str(said)], [])

    def test_failures_stops_and_the_users_words_in_dialogs_come_with_the_actions(self):
        answer = {"responseKind": "ask_user", "message": "Which?", "content": {"colour": "red"}}
        self.log(MAIN, "human_response.recorded", response=answer)
        self.log(MAIN, "permission.completed", result={"feedback": "Keep that file."})
        self.log(MAIN, "user.message", content="A shell has ended.", source="system")
        text = self.home.agentlink("read", MAIN, "--last", "0", "--actions").stdout
        self.assertRegex(text, r"(?s)ran \(failed\).*ran: python3.*interrupted.*scripted failure.*Which\? → red.*Keep")
        self.assertIn("\n  notified: A shell has ended", text)

    def test_search_follows_a_rewind_and_finds_a_forks_copy_once(self):
        def found(words):
            return [hit["id"] for hit in self.home.json("search", words, "--scope", "sessions", "--all-projects")]

        self.assertEqual((found("Called"), found("reviewed")), ([PARENT], [MAIN]))
        log = self.file(MAIN).read_text()
        self.file(MAIN).write_text(log[: log.rindex("\n", 0, log.index("Have it reviewed")) + 1])
        self.log(MAIN, "user.message", content="Feed the okapi." + " " * len(log))
        self.assertEqual((found("okapi"), found("reviewed"), found("subtracted")), ([MAIN], [], [MAIN]))

    def test_a_name_in_each_form_that_the_client_writes(self):
        for written, name in (("'It''s: #1'", "It's: #1"), ('"a\\tb"', "a\tb"), ("|-\n  one: a\n\n  b", "one: a b")):
            self.file(MAIN, "workspace.yaml").write_text(f"id: x\nname: {written}\nuser_named: true\n")
            self.assertEqual(events.workspace(events.folder(MAIN)), {"id": "x", "name": name, "user_named": "true"})

    def test_reading_changes_nothing_and_damage_hides_no_other_session(self):
        before = self.file(MAIN).read_bytes()
        self.assertTrue(self.home.json("stats", "--replay", "--days", "0"))
        self.assertEqual(self.file(MAIN).read_bytes(), before)
        self.file(MAIN).write_bytes(before.replace(b'"Counted."', b'"\xff') + b'{"type":"user.mes')
        self.file(FORK).write_bytes(b"\xff\n")
        done = self.home.agentlink("read", MAIN, "--last", "0")
        self.assertEqual(("Still nothing." in done.stdout, bool(done.stderr)), (True, True))
        self.assertEqual(set(self.rows()), set(EXPECTED) - {FORK})


class Open(WithSamples):
    def hold(self, session, *flags, working=True):
        """Stand in for the client's process. With `working` None it has no terminal."""
        process = subprocess.Popen(["/bin/sh", "-c", "read line", *flags], stdin=subprocess.PIPE)
        self.addCleanup(process.communicate)
        for earlier in self.file(session).parent.glob("inuse.*"):
            earlier.unlink()
        lock = self.file(session, f"inuse.{process.pid}.hold").open("w")
        self.addCleanup(lock.close)
        descriptors.try_lock(lock.fileno())
        listed = json.loads((self.home.path / ".copilot/open-sessions-state.json").read_text())
        if working is not None:
            self.home.write(".copilot/open-sessions-state.json", {**listed, session: {"working": working}})

    def offer(self, id):
        (session,) = agents.presence("copilot").open_sessions(agents.transcripts("copilot").sessions(id), id)
        return dispatch.offer_of(session)

    def test_states(self):
        self.file(MAIN, "inuse.1.hold").touch()
        self.hold(PARENT)
        self.hold(FORK, working=False)
        self.hold(HEADLESS, working=None)
        self.assertEqual([self.rows()[id]["state"] for id in EXPECTED], ["closed", "busy", "idle", "busy"])
        for state, kind, data in (
            ("waiting", "permission.requested", {"requestId": "r"}),
            ("busy", "permission.completed", {"requestId": "r", "toolCallId": "a"}),
            ("waiting", "tool.execution_start", {"toolCallId": "b", "toolName": "ask_user"}),
            ("busy", "abort", {}),
        ):
            self.log(PARENT, kind, **data)
            self.assertEqual(self.rows()[PARENT]["state"], state)

    def test_every_way_to_do_without_approvals_rules_out_a_peers_turn(self):
        self.fire("userPromptSubmitted", prompt="Go on.")
        for flags in (
            ["--yolo"],
            ["--allow-all-tools"],
            ["--allow-tool=write,shell"],
            ["--allow-tool", "shell(bash:*)"],
        ):
            self.hold(PARENT, *flags)
            self.assertIn("ask_unsandboxed", self.offer(PARENT).unguarded)
        self.hold(PARENT, "--allow-tool=shell(git:*)")
        self.assertFalse(self.offer(PARENT).unguarded)
        self.home.write(".copilot/settings.json", '// mine\n{"defaultPermissionMode": "allow-all", /* brave */} // yes')
        self.assertTrue(self.offer(PARENT).unguarded)
        for mode in ("off", "on", "off"):
            self.log(PARENT, "session.permissions_changed", allowAllPermissionMode=mode)
            self.assertEqual(bool(self.offer(PARENT).unguarded), mode == "on")
        self.fire("userPromptSubmitted", prompt="Go on.", env={"COPILOT_ALLOW_ALL": "true"})
        self.assertTrue(self.offer(PARENT).unguarded)
        self.home.json("config", "ask_unsandboxed", "true")
        self.assertFalse(self.offer(PARENT).unguarded)

    def test_a_session_on_the_users_own_provider_is_not_forked_to_github(self):
        self.home.program("copilot", '#!/bin/sh\ntouch "$HOME/started"\n')
        receipt = self.home.json("ask", MAIN, "Which port?")
        self.assertEqual((receipt["state"], (self.home.path / "started").exists()), ("failed", False))
        self.assertIn("would go to GitHub", receipt["detail"])

    def test_a_session_held_with_github_is_not_forked_to_the_askers_own_provider(self):
        self.home.program("copilot", '#!/bin/sh\necho "${COPILOT_PROVIDER_BASE_URL:-GitHub}"\n')
        self.log(MAIN, "session.usage_record", usage={"isByok": False})
        receipt = self.home.json("ask", MAIN, "Which port?", COPILOT_PROVIDER_BASE_URL="http://localhost")
        self.assertEqual(receipt["answer"], "GitHub")

    def test_a_fork_is_left_to_the_asker_by_a_hooks_courier_which_has_no_keys(self):
        self.home.env.update(COPILOT_PROVIDER_BASE_URL="http://localhost", COPILOT_PROVIDER_TYPE="anthropic")
        self.home.program("copilot", "#!/bin/sh\necho Port 8080.\n")
        self.hold(PARENT)
        self.fire("userPromptSubmitted", prompt="Go on.")
        id = self.home.json("ask", PARENT, "Which port?", "--wait", "0")["id"]
        self.hold(PARENT, working=False)
        self.home.agentlink("courier", "once", COPILOT_HOOK_DIR="/", COPILOT_PROVIDER_BASE_URL="")
        self.assertNotIn("failed", self.home.agentlink("recall", id).stdout)
        wait_for(lambda: "Port 8080." in self.home.agentlink("recall", id).stdout, "the fork's answer")

    def test_a_fork_gets_the_accounts_name_and_no_token_hook_or_trust(self):
        login = {"lastLoggedInUser": {"login": "dev"}, "copilotTokens": {"dev": "t"}, "trustedFolders": ["/"]}
        self.home.write(".copilot/config.json", f"// managed\n{json.dumps(login)}")
        self.home.write(".copilot/settings.json", {"model": "m", "hooks": {"sessionStart": []}, "experimental": True})
        self.home.program("copilot", '#!/bin/sh\ncd "$COPILOT_HOME"; cat *.json; echo " $COPILOT_ALLOW_ALL"\n')
        self.log(MAIN, "session.usage_record", usage={"isByok": False})
        answer = self.home.json("ask", MAIN, "Which port?", COPILOT_ALLOW_ALL="true")["answer"]
        self.assertEqual(answer.replace(" ", ""), '{"lastLoggedInUser":{"login":"dev"}}{"model":"m"}false')

    def test_only_a_question_gets_a_turn_and_its_answer_is_that_turns_last_message(self):
        self.hold(PARENT)
        self.fire("userPromptSubmitted", prompt="Go on.")
        self.home.json("tell", PARENT, "Lunch is at noon.")
        self.assertEqual(self.fire("agentStop"), {})
        id = self.home.json("ask", PARENT, "Which port?", "--wait", "0")["id"]
        self.assertEqual(self.fire("agentStop", agentId="a", parentAgentId=PARENT), {})
        reply = self.fire("agentStop")
        self.assertEqual((reply["decision"], "Lunch" in reply["reason"]), ("block", False))
        self.log(PARENT, "user.message", content=reply["reason"])
        for words, calls in (("Let me look.", [{}]), ("Port 8080.", [])):
            self.assertNotIn("Let me look", self.home.agentlink("recall", id).stdout)
            self.log(PARENT, "assistant.message", content=words, toolRequests=calls)
            self.log(PARENT, "assistant.turn_end")
        self.assertIn("Port 8080.", self.home.agentlink("recall", id).stdout)

        (session,) = agents.transcripts("copilot").sessions(PARENT)
        for n, (kind, why) in enumerate({"user.message": "also served", "abort": "interrupted"}.items()):
            self.log(PARENT, "user.message", content=f"[agentlink q-{n}] And the host?")
            self.log(PARENT, kind, content="Never mind that.")
            self.assertIn(why, agents.delivery("copilot").trace(session, f"[agentlink q-{n}]", 0).text)

    def test_a_subagents_shell_counts_as_its_session_and_another_clients_server_does_not(self):
        self.hold(MAIN)
        os.environ["COPILOT_AGENT_SESSION_ID"] = SUBAGENT["id"]
        caller = agents.presence("copilot").caller
        self.assertEqual([caller(meta) for meta in (None, {"progressToken": 1}, {"threadId": "t"})], [MAIN, MAIN, ""])

    def test_a_resumed_session_is_open_while_its_server_lives(self):
        self.home.env["COPILOT_AGENT_SESSION_ID"] = MAIN
        server = Client(self)
        self.assertRegex(server.call("list_sessions", days=0), rf"{MAIN[:13]}.*idle")
        server.close()
        self.assertEqual(self.rows()[MAIN]["state"], "closed")


class Hooks(WithSamples):
    def test_it_is_briefed_at_a_prompt_and_again_only_when_it_has_lost_that(self):
        def is_briefed(name="userPromptSubmitted", **fields):
            return RULE in self.fire(name, prompt="Go on.", **fields).get("additionalContext", "")

        self.home.json("remember", RULE, "--kind", "rule")
        self.assertEqual([is_briefed("sessionStart", source="new"), is_briefed()], [False, True])
        self.log(PARENT, "user.message", content="Go on.")
        self.assertFalse(is_briefed())
        self.assertEqual([is_briefed("preCompact"), is_briefed("postToolUse"), is_briefed()], [False, True, False])
        self.file(PARENT).write_text("")
        self.log(PARENT, "session.info", infoType="rewind")
        self.assertTrue(is_briefed())
        self.log(FORK, "session.info", infoType="fork", message='Forked from "Call the server."')
        self.assertFalse(is_briefed("sessionStart", session=FORK, source="resume"))
        self.assertTrue(is_briefed(session=FORK))
        self.log(FORK, "user.message", content="Go on.")
        self.assertFalse(is_briefed(session=FORK))

    def test_the_first_prompt_gets_the_briefing_even_if_the_start_hook_is_slower(self):
        def decode(name):
            return hooks.decode({"sessionId": PARENT, "cwd": str(self.home.project), "hook_event_name": name})

        def late_start():
            """Decode a prompt. The start hook runs only once the prompt's hook waits."""
            with mock.patch("time.sleep", lambda _: decode("sessionStart")):
                return decode("userPromptSubmitted").late_start

        self.file(PARENT).unlink()
        self.assertEqual(late_start(), "startup")
        for opening in ("session.start", "session.shutdown", "session.resume"):
            with self.subTest(opening):
                self.log(PARENT, opening)
                self.assertEqual(late_start(), "startup")
                self.log(PARENT, "user.message", content="Go on.")
                self.assertEqual(late_start(), "")
        self.log(PARENT, "session.info", infoType="fork", message='Forked from "Call the server."')
        self.assertEqual(late_start(), "startup")

    def test_only_a_finished_command_is_cut_and_only_the_clients_own_file_is_read(self):
        passes = "".join(f"tests/test_a.py::test_{n} PASSED\n" for n in range(200)) + "=== 200 passed in 1.00s ===\n"
        ending = "<shellId: 0 completed with exit code 0>"

        def shown(text):
            call = {"toolName": "bash", "toolArgs": {"command": "pytest -v"}, "toolResult": {"textResultForLlm": text}}
            reply = self.fire("postToolUse", env={"COPILOT_LOADER_PID": "7"}, **call)
            return reply.get("modifiedResult", {}).get("textResultForLlm", "")

        def saved(path):
            return shown(f"Output too large to read at once (9 KB). Saved to: {path}\n{passes[:900]}\n{ending}")

        self.home.json("remember", RULE)
        self.assertEqual(shown(passes + "<command with shellId: 0 is still running after 30 seconds.>"), "")
        self.assertIn("200 passed", saved(own := self.home.write("tmp/1-copilot-tool-output-7-ab.txt", passes)))
        (link := own.with_name("2-copilot-tool-output-7-ab.txt")).symlink_to(own)
        others = ("tmp/1-copilot-tool-output-8-ab.txt", "shop/1-copilot-tool-output-7-cd.txt", "tmp/private.txt")
        for path in (link, *(self.home.write(name, passes) for name in others)):
            self.assertNotIn("200 passed", saved(path))

    def test_claude_codes_hook_does_nothing_when_copilot_runs_it(self):
        payload = (SAMPLES / "copilot/claude-style-payload.json").read_text()
        self.home.agentlink("hook", "claude", stdin=payload, COPILOT_PROJECT_DIR="/")
        self.assertFalse(self.home.store.exists())


class Install(HomeTest):
    def snapshot(self):
        return {path: path.read_bytes() for path in (self.home.path / ".copilot").rglob("*") if path.is_file()}

    def succeed(self, *arguments):
        done = self.home.agentlink(*arguments, "--agent", "copilot")
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout

    def test_the_users_files_come_back_byte_for_byte(self):
        theirs = '{\r\n\t"mcpServers": {"theirs": {"command": "x"}}\r\n}'
        remarked = '// mine\n{"mcpServers": {/* for work */ "theirs": {"command": "x"}}}'
        for text in (None, "{}", '{"mcpServers": {}}', theirs, remarked):
            with self.subTest(text):
                if text:
                    self.home.write(".copilot/mcp-config.json", text)
                    hooks = {"agentStop": [{"bash": "say done"}]} if text == theirs else {}
                    self.home.write(".copilot/hooks/agentlink.json", {"version": 1, "hooks": hooks})
                before = self.snapshot()
                self.assertRegex(self.succeed("install"), r"(?s)search, recall\.\n.*keeps no allow rules")
                after = self.snapshot()
                self.assertIn("already", self.succeed("install"))
                self.assertEqual(self.snapshot(), after)
                self.succeed("uninstall")
                self.assertEqual(self.snapshot(), before)

    def test_with_no_python_each_hook_succeeds_in_silence(self):
        for (entry,) in agents.setup("copilot").hook_groups(["/gone/python3", "hook", "copilot"]).values():
            done = self.home.run(["bash", "-c", entry["bash"]], stdin="{}")
            self.assertEqual((done.returncode, done.stdout, done.stderr), (0, "", ""))

    def test_doctor_names_what_switches_it_off_and_the_self_test_has_the_client(self):
        self.home.program("copilot", "#!/bin/sh\necho 1.0.102\n")
        self.succeed("install")
        self.assertRegex(self.home.agentlink("doctor").stdout, r"(?s)none has fired yet.*cannot be woken")
        self.home.write(".copilot/settings.json", {"disableAllHooks": True, "disabledMcpServers": ["agentlink"]})
        self.assertRegex(self.home.agentlink("doctor").stdout, r"(?s)copilot server +it is switched off.*disableAllH")
        checks = {check["name"]: check["ok"] for check in self.home.json("doctor", "--self-test")}
        self.assertEqual((checks["copilot hook"], checks["search index"]), (True, True))
