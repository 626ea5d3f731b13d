"""Gemini CLI without the client: its recorded logs and payloads, and its settings."""

import json
import shlex
import shutil
import subprocess
from unittest import mock

from agentlink import markers
from agentlink.agents import settings, toml
from agentlink.agents.gemini import delivery
from agentlink.agents.routes import Offer
from agentlink.mail import inbox, mailbox
from agentlink.records import Event

from ..imitation import MAC, imitating
from ..support import ROOT, SAMPLES, HomeTest

EXPECTED = json.loads((SAMPLES / "gemini/EXPECTED.json").read_bytes())["sessions"]
ID = "11111111-2222-4333-8444-555555555555"
RULE = "Use pnpm, not npm."
TOUCH = {"$set": {"lastUpdated": "2026-01-02T03:04:05.000Z"}}
SETTINGS = """{
  // mine
  "hooks": {"AfterTool": [{"hooks": [{"type": "command", "command": "lint.sh"}]}]}, // keep
  "ui": {"theme": "Dark"} /* too */
}
"""


def user(id, *texts):
    return {"id": id, "timestamp": "2026-01-02T03:04:05.000Z", "type": "user", "content": [{"text": t} for t in texts]}


def model(id, text, *calls):
    return {**user(id), "type": "gemini", "content": text, "model": "m", "toolCalls": list(calls)}


def call(name, output, **args):
    result = [{"functionResponse": {"response": {"output": output}}}] if output else None
    return {"name": name, "args": args, "status": "success" if output else "scheduled", "result": result}


class Samples(HomeTest):
    def setUp(self):
        super().setUp()
        shutil.copytree(SAMPLES / "gemini/store", self.home.path, dirs_exist_ok=True)

    def test_the_listing(self):
        main = [entry for entry in EXPECTED if entry["kind"] != "subagent"]
        expected = {entry["id"]: (entry["title"] or entry["messages"][0]["text"], entry["cwd"]) for entry in main}
        for _ in range(2):
            self.assertEqual({r["id"]: (r["title"], r["cwd"]) for r in self.home.json("list", "--days", "0")}, expected)

    def test_messages_commands_and_edits(self):
        for entry in EXPECTED:
            with self.subTest(entry["id"]):
                done = self.home.agentlink("read", entry["id"], "--last", "0", "--json")
                said = [{"role": m["role"], "text": m["text"]} for m in json.loads(done.stdout)["messages"]]
                self.assertEqual((said, done.stderr), (entry["messages"], ""))
                read = self.home.json("read", entry["id"], "--last", "0", "--actions")
                ran, edited = ([m["text"] for m in read["messages"] if m.get("action") == a] for a in ("ran", "edited"))
                self.assertEqual((ran, edited), (entry["commands"], entry.get("files_changed", [])))
                self.assertEqual(read["session"]["cwd"], entry["cwd"])
                self.assertEqual([text for text in entry.get("must_not_contain", []) if text in done.stdout], [])

    def test_failures_are_marked(self):
        shown = self.home.agentlink("read", "f3e4b951", "--last", "0", "--actions").stdout
        self.assertRegex(shown, r"(?s)ran \(failed\): python3.*ran: python3.*stopped: interrupted.*stopped: API Error")

    def test_search_finds_what_was_compressed_once_and_nothing_that_was_rewound(self):
        def found(words):
            return [hit["id"] for hit in self.home.json("search", words, "--scope", "sessions", "--all-projects")]

        self.assertEqual((found("subtracted"), found("reviewed"), found("sure")), ([EXPECTED[0]["id"]],) * 2 + ([],))

    def test_every_payload_is_taken_and_none_gets_a_decision(self):
        for path in (SAMPLES / "gemini/hooks").iterdir():
            payload = path.read_text().replace("/home/dev", str(self.home.path))
            done = self.home.agentlink("hook", "gemini", stdin=payload)
            self.assertEqual((done.returncode, done.stderr, '"decision"' in done.stdout), (0, "", False), path.name)
        self.assertEqual(self.home.log(), "")


class SessionTest(HomeTest):
    """This process plays the client."""

    def setUp(self):
        super().setUp()
        self.home.write(".gemini/tmp/shop/.project_root", str(self.home.project))
        self.path = self.home.write(f".gemini/tmp/shop/chats/session-1-{ID[:8]}.jsonl", "")
        self.append({"sessionId": ID})

    def append(self, *records):
        with self.path.open("a") as file:
            file.writelines(json.dumps(record, separators=(",", ":")) + "\n" for record in records)

    def say(self, *records):
        self.append(*(line for record in records for line in (record, TOUCH)))

    def said(self, *flags):
        return [message["text"] for message in self.home.json("read", ID, "--last", "0", *flags)["messages"]]

    def fire(self, name, **fields):
        done = self.hook("gemini", name, ID, transcript_path=str(self.path), **fields)
        self.assertEqual(self.home.log(), "")
        return json.loads(done.stdout)["hookSpecificOutput"] if done.stdout else {}

    def prompt(self, id, text="Go on"):
        context = self.fire("BeforeAgent", prompt=text).get("additionalContext", "")
        self.say(user(id, text, f"<hook_context>{context}</hook_context>"))
        return context

    def compress(self, *kept):
        thanks = {**user("c2", "Got it. Thanks for the additional context!"), "type": "gemini"}
        self.append(user("c1", "A summary."), thanks, *kept, {"$patch": {"removeIds": ["u1"]}}, TOUCH)

    def state(self):
        return self.home.json("read", ID)["session"]["state"]


class Reading(SessionTest):
    def test_a_rewind_to_a_turn_that_compression_copied_takes_the_original_too(self):
        self.say(user("u1", "Add okapis"), model("m1", "Added."), user("u2", "Add quaggas"), model("m2", "Done."))
        self.compress(user("c3", "Add quaggas"))
        self.assertEqual(self.said(), ["Add okapis", "Added.", "Add quaggas", "Done."])
        self.append({"$rewindTo": "c3"})
        self.assertEqual(self.said(), ["Add okapis", "Added."])

    def test_a_prompt_that_the_model_refused_was_still_said(self):
        self.say(user("u1", "Add okapis"))
        self.append({"$rewindTo": "u1"})
        self.assertEqual(self.said(), ["Add okapis"])

    def test_attached_files_and_the_editors_notes_are_not_the_users_words(self):
        attached = ("Explain @a.py", "\n--- Content from referenced files ---", "\nContent from @a.py:\n", "x = 1")
        self.say(user("u0", "Here is the user's editor context as a JSON object."), user("u1", *attached))
        self.assertEqual(self.said(), ["Explain @a.py"])

    def test_task_lists_and_answers_in_dialogs(self):
        todos = [{"description": "Read", "status": "completed"}, {"description": "Skip", "status": "cancelled"}]
        asking = call("ask_user", '{"answers":{"0":"Redis"}}', questions=[{"question": "Which store?"}])
        self.say(user("u1", "Add a cache"), model("m1", "", call("write_todos", "ok", todos=todos), asking))
        self.assertEqual(self.said("--actions"), ["Add a cache", "- [x] Read", "Which store? → Redis"])

    def test_a_half_written_copy_hides_nothing_and_an_empty_twin_is_no_second_session(self):
        self.say(user("u1", "Add okapis"), model("m1", "Added."))
        with self.path.open("a") as file:
            file.write('{"id":"m1","type":"gem')
        self.home.write(f".gemini/tmp/shop/chats/session-2-{ID[:8]}.jsonl", json.dumps({"sessionId": ID}) + "\n")
        self.assertEqual((self.said(), len(self.home.json("list"))), (["Add okapis", "Added."], 1))


class Hooks(SessionTest):
    def setUp(self):
        super().setUp()
        self.home.json("remember", RULE, "--kind", "rule")
        self.assertEqual(self.fire("SessionStart", source="startup"), {})

    def test_memory_comes_with_the_first_prompt_and_again_only_once_it_is_lost(self):
        self.assertEqual([self.prompt("u1").count(RULE), self.prompt("u2")], [1, ""])
        self.append({"$rewindTo": "u2"})
        self.assertEqual(self.prompt("u3"), "")
        self.append({"$rewindTo": "u1"})
        self.assertEqual([self.prompt("u4").count(RULE), self.prompt("u5")], [1, ""])
        self.compress()
        self.assertEqual([self.prompt("u6").count(RULE), self.prompt("u7")], [1, ""])

    def test_a_resume_is_briefed_again_only_if_it_was_compressed_after_its_last_prompt(self):
        self.prompt("u1")
        self.compress(user("c3", "Go on"))
        for id, times in (("u2", 1), ("u3", 0)):
            self.fire("SessionEnd")
            self.assertEqual(self.fire("SessionStart", source="resume"), {})
            self.assertEqual(self.prompt(id).count(RULE), times)

    def test_its_states(self):
        states = []
        self.prompt("u1", "Add okapis")
        self.fire("SessionStart", source="startup")  # late, as under `gemini -i`
        markers.record(Event("gemini", "SessionStart", "start", ID, ""))  # or it is only noted late
        states.append(self.state())
        self.fire("Notification", notification_type="ToolPermission")
        states.append(self.state())
        self.fire("SessionEnd")
        self.assertEqual([*states, self.state()], ["busy", "waiting", "closed"])

    def test_on_a_mac_its_process_is_found_behind_the_hooks_shell_and_until_it_ends(self):
        self.fire("SessionEnd")
        self.say(user("u1", "Add okapis"))
        payload = json.dumps({"session_id": ID, "hook_event_name": "SessionStart"})
        hook = f"echo {shlex.quote(payload)} | {shlex.join(imitating(MAC))} hook gemini || true"
        script = self.home.write("client.sh", f"bash -c {shlex.quote(hook)}; echo started; read line")

        def states():
            return [row["state"] for row in json.loads(self.home.run([*imitating(MAC), "list", "--json"]).stdout)]

        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(["sh", script, "-i", "Run mkdir -p out"], **pipes) as client:
            client.stdout.readline()
            self.assertEqual(states(), ["idle"])  # a headless run would be busy
        self.assertEqual((states(), self.home.log()), (["closed"], ""))

    def test_the_last_message_is_remembered_and_not_all_that_the_turn_said(self):
        self.prompt("u1", "Round the okapi prices to cents")
        edit = {"tool_name": "replace", "tool_input": {"file_path": "cart.py"}, "tool_response": {}}
        self.fire("AfterTool", **edit)
        self.fire("AfterTool", **{**edit, "tool_input": {"file_path": "no.py"}, "tool_response": {"error": {"a": 1}}})
        self.say(model("m1", "Prices are rounded now."))
        self.fire("AfterAgent", prompt_response="Let me look.\nPrices are rounded now.")
        stored = json.dumps(self.home.json("memories"))
        self.assertEqual([text in stored for text in ("rounded now", "cart.py", "Let me", "no.py")], [1, 1, 0, 0])

    def test_only_a_subagent_that_is_known_to_be_local_is_briefed(self):
        def briefed(name):
            given = {"agent_name": name, "prompt": "Find its callers"}
            return RULE in json.dumps(self.fire("BeforeTool", tool_name="invoke_agent", tool_input=given))

        self.assertEqual((briefed("generalist"), briefed("far-away")), (True, False))

    def test_a_command_in_its_shell_is_known_as_its_own_and_an_excluded_folder_sends_nothing(self):
        self.prompt("u1", "Add okapis")
        self.assertIn("that session is you", self.home.agentlink("tell", ID, "Hi", GEMINI_CLI="1").stderr)
        self.home.json("config", "exclude", json.dumps([str(self.home.project)]))
        self.assertIn("`exclude`", self.home.agentlink("tell", ID, "Hi", GEMINI_CLI="1").stderr)
        self.assertEqual(self.home.json("list"), [])

    def test_a_notice_is_delivered_only_once_the_model_has_gone_on_from_it(self):
        self.prompt("u1", "Add okapis")
        notice = self.home.json("tell", ID, "Lunch is at noon.")["id"]
        self.assertIn("Lunch is at noon.", self.prompt("u2"))
        self.append({"$rewindTo": "u2"})
        self.say(user("u3", "Go on"), model("m3", "Done."))
        self.assertEqual([letter["id"] for letter in self.home.json("mail")], [notice])
        self.fire("SessionEnd")
        self.home.json("mail")
        self.fire("SessionStart", source="resume")
        self.assertIn("Lunch is at noon.", self.prompt("u4"))
        self.say(model("m4", "Noted."))
        self.assertEqual(self.home.json("mail"), [])

    def test_a_courier_that_rewords_a_ticket_meanwhile_does_not_cost_the_prompt_its_notice(self):
        self.prompt("u1", "Add okapis")
        notice = self.home.json("tell", ID, "Lunch is at noon.")["id"]

        def offer(session):
            with mailbox.opened() as couriers:
                couriers.change_if_pending(notice, detail="other words")
            return Offer()

        with mock.patch.object(delivery, "offer", offer), mailbox.opened() as box:
            taken = inbox.take(box, Event("gemini", "BeforeAgent", "prompt", ID, ""), 9000)
        self.assertIn("Lunch is at noon.", "".join(taken))

    def test_a_fork_that_fails_says_why_and_leaves_no_copy(self):
        self.prompt("u1", "Add okapis")
        error = json.dumps({"error": {"message": "quota exceeded"}}, indent=2)
        self.home.program("gemini", f"#!/bin/sh\necho 'Warning: {{}}' >&2; echo '{error}' >&2; exit 1\n")
        receipt = self.home.json("ask", ID, "Why?")
        self.assertEqual(receipt["state"], "failed")
        self.assertTrue(receipt["detail"].endswith("Gemini CLI reported an error: quota exceeded"), receipt)
        self.assertEqual([*self.home.store.glob("clients/gemini/fork/copies/*")], [])

    def test_a_new_session_and_its_asker_are_told_that_it_can_open_no_file(self):
        self.home.program("gemini", """#!/bin/sh\ncat > "$HOME/asked"; echo '{"response": "Fine."}'\n""")
        self.assertRegex(self.home.agentlink("ask", "new:gemini", "Review it.").stdout, r"(?s)could open no file.*Fine")
        asked = (self.home.path / "asked").read_text()
        self.assertEqual((asked.count("can open no file"), asked.count("can read")), (1, 0))

    def test_a_fork_with_no_login_says_so_if_the_askers_client_withholds_keys(self):
        self.prompt("u1", "Add okapis")
        self.home.program("gemini", "#!/bin/sh\necho 'Specify GEMINI_API_KEY' >&2; exit 41\n")
        self.assertTrue(self.home.json("ask", ID, "Why?")["detail"].endswith("run `gemini` and log in"))
        for label, variable in (("Gemini CLI", "GEMINI_CLI"), ("Copilot CLI", "COPILOT_AGENT_SESSION_ID")):
            receipt = self.home.json("ask", "new:gemini", f"Why, {label}?", **{variable: "1"})
            self.assertIn(f"{label} keeps the API keys in your environment from its tools", receipt["detail"])


class Install(HomeTest):
    def setUp(self):
        super().setUp()
        self.settings = self.home.write(".gemini/settings.json", SETTINGS)
        self.policy = self.home.path / ".gemini/policies/agentlink.toml"

    def succeed(self, command, *flags, **env):
        done = self.home.agentlink(command, "--agent", "gemini", *flags, **env)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout

    def load(self):
        return settings.parse("", self.settings.read_text(), comments=True)

    def allowed(self):
        return toml.parse(self.policy.read_text()).data["rule"][0]["toolName"]

    def doctor(self):
        self.home.program("gemini", "#!/bin/sh\necho 0.72.0\n")
        return {check["name"]: check["detail"] for check in self.home.json("doctor") if not check["ok"]}

    def test_twice_is_once_and_uninstall_gives_the_exact_text_back(self):
        self.succeed("install", GEMINI_API_KEY="secret-value")
        text = self.settings.read_text()
        self.assertRegex(text, r'(?s)// mine.*lint\.sh.*// keep\n  "ui": \{"theme": "Dark"\}, /\* too \*/')
        self.assertNotIn("secret-value", text)
        self.assertIn("already set up", self.succeed("install"))
        self.succeed("uninstall")
        self.assertEqual(self.settings.read_text(), SETTINGS)
        self.assertEqual([path.name for path in self.home.path.glob(".gemini/**/*.*")], ["settings.json"])

    def test_the_server_is_given_no_key_unless_its_user_names_one(self):
        self.assertIn("no API key", self.succeed("install"))
        named = self.load()["mcpServers"]["agentlink"]["env"]
        self.assertNotRegex(" ".join(named), "KEY|TOKEN|SECRET|CREDENTIAL")
        self.settings.write_text(self.settings.read_text().replace('"env": {', '"env": {"MY_KEY": "$MY_KEY",'))
        self.succeed("install")
        self.assertEqual(self.load()["mcpServers"]["agentlink"]["env"], {**named, "MY_KEY": "$MY_KEY"})

    def test_a_socket_that_the_client_wrote_down_is_named_and_renewed_once_it_is_gone(self):
        self.succeed("install")
        text = self.settings.read_text()
        socket = self.home.write("agent.sock", "")
        self.settings.write_text(text.replace("$SSH_AUTH_SOCK", str(socket)))
        self.assertNotIn("gemini variables", self.doctor())
        socket.unlink()
        self.assertIn("SSH_AUTH_SOCK; run `agentlink install`", self.doctor()["gemini variables"])
        self.succeed("install")
        self.assertEqual(self.settings.read_text(), text)

    def test_a_comment_that_was_added_since_survives_the_uninstall(self):
        self.succeed("install")
        self.settings.write_text(self.settings.read_text().replace("// mine", "// mine\n  // newer"))
        self.succeed("uninstall")
        self.assertIn("// newer", self.settings.read_text())
        self.assertEqual(self.load(), settings.parse("", SETTINGS, comments=True))

    def test_broken_settings_and_a_policy_of_the_same_name_change_nothing(self):
        self.home.write(".gemini/policies/agentlink.toml", "# mine\n")
        self.assertIn("rename it", self.home.agentlink("install", "--agent", "gemini").stderr)
        self.assertEqual(self.settings.read_text(), SETTINGS)
        self.succeed("uninstall")
        self.assertEqual(self.policy.read_text(), "# mine\n")
        self.settings.write_text('{\n"a": }')
        self.assertIn("line 2", self.home.agentlink("install", "--agent", "gemini").stderr)

    def test_messaging_is_allowed_on_request_and_nothing_that_the_user_holds_back(self):
        rule = '[[rule]]\ntoolName = "mcp_agentlink_search"\ndecision = "deny"\npriority = 0\n'
        self.home.write(".gemini/policies/mine.toml", rule)
        self.assertIn("hold back search", self.succeed("install"))
        self.assertEqual(self.allowed(), ["list_sessions", "read_session", "recall", "remember"])
        self.succeed("install", "--allow-messaging")
        self.succeed("install")
        self.assertEqual(self.allowed()[4:], ["ask_session", "tell_session"])

    def test_hooks_that_were_copied_by_hand_are_not_doubled_and_fail_open(self):
        shutil.copy(ROOT / "hooks/gemini-settings.json", self.settings)
        [group] = self.load()["hooks"]["BeforeAgent"]
        line = group["hooks"][0]["command"].replace("python3", "/gone/python3")
        done = subprocess.run(["bash", "-c", line], capture_output=True)
        self.assertEqual((done.returncode, done.stdout, done.stderr), (0, b"", b""))
        self.succeed("install")
        self.assertEqual({len(groups) for groups in self.load()["hooks"].values()}, {1})

    def test_doctor_names_its_limits_and_what_keeps_it_from_running(self):
        self.succeed("install")
        found = self.doctor()
        self.assertIn("cannot be woken", found["gemini messages"])
        self.assertIn("not possible", found["gemini filter"])
        self.assertIn("does not trust this folder", found["gemini trust"])
        self.assertNotIn("gemini server", found)
        self.home.write(".gemini/trustedFolders.json", {str(self.home.project / "src"): "TRUST_PARENT"})
        self.home.write("shop/.gemini/settings.json", {"hooksConfig": {"enabled": False}, "mcp": {"allowed": ["db"]}})
        found = self.doctor()
        self.assertNotIn("gemini trust", found)
        self.assertIn("hooksConfig.enabled", found["gemini hooks"])
        self.assertIn("mcp.allowed", found["gemini server"])

    def test_another_programs_gemini_folder_is_not_the_client(self):
        self.home.write(".claude/settings.json", {})
        for command in ("install", "doctor"):
            self.assertNotIn("gemini", self.home.agentlink(command).stdout.lower())
        self.assertEqual(self.settings.read_text(), SETTINGS)
