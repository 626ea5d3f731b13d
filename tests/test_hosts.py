"""Other machines, each a scratch HOME behind a stand-in for ssh."""

import json
import os
import random
import re
import shlex
import shutil
import socket
import time
from types import SimpleNamespace
from unittest import mock

from agentlink import agents, waits
from agentlink.hosts import remote, ssh

from .forgeries import forgery
from .mcp_client import Client
from .stand_ins import ClaudeSession, pytest_output
from .support import LAUNCHER, PATIENCE, Home, HomeTest, remove_tree, wait_for

# Each host is a script that gets the command, as a login shell does.
SSH = """#!/bin/sh
printf '%s\\n' "$*" >> "$HOME/ssh-calls"
while [ "$1" != -- ]; do shift; done
host=$2; shift 2
exec "$HOME/hosts/$host" "$*"
"""
LOGIN = 'exec env -i HOME={home} TMPDIR={home}/tmp PATH=/usr/bin:/bin /bin/sh -c "$1"'
AGENTLINK = f'exec {shlex.join(LAUNCHER)} "$@"'
RELEASED = """echo "agentlink: $1 does not take '$3' (text with spaces needs quotes); see its help" >&2; exit 2"""


class HostTest(HomeTest):
    def setUp(self):
        super().setUp()
        self.assertEqual(str(self.home.program("ssh", SSH)), shutil.which("ssh"))
        self.box = self.add_machine("box")
        self.far = ClaudeSession(self.box).talk("Choose the port for the shop", "It is 8080.")

    def add_host(self, name, script):
        self.home.write(f"hosts/{name}", f"#!/bin/sh\n{script}\n", 0o755)
        self.assertEqual(self.home.agentlink("config", "hosts", name).stderr, "")

    def add_machine(self, name, agentlink=AGENTLINK, before=""):
        """Return what stands for the test in that machine's stand-in sessions."""
        home = Home()
        self.addCleanup(remove_tree, home.path)
        if agentlink:
            home.write(".local/bin/agentlink", f"#!/bin/sh\n{agentlink}\n", 0o755)
        self.add_host(name, f"{before}\n{LOGIN.format(home=shlex.quote(str(home.path)))}")
        return SimpleNamespace(home=home, addCleanup=self.addCleanup)

    def add_replying(self, name, reply):
        self.add_machine(name, 'cat "$HOME/reply"').home.write("reply", json.dumps(reply))

    def calls(self):
        log = self.home.path / "ssh-calls"
        return log.read_text().splitlines() if log.exists() else []

    def assert_fails(self, arguments, pattern, code=1):
        done = self.home.agentlink(*arguments)
        self.assertEqual((done.returncode, done.stdout), (code, ""), done.stderr)
        self.assertRegex(done.stderr, pattern)


class Reading(HostTest):
    def test_a_list_has_one_host_or_every_machine(self):
        near = ClaudeSession(self).talk("Round the totals", "Done.")
        self.assertEqual(([row["id"] for row in self.home.json("list")], self.calls()), ([near.id], []))
        for host, expected in {"box": [], "all": [(None, near.id)]}.items():
            rows = self.home.json("list", "--host", host)
            self.assertEqual([(row["host"], row["id"]) for row in rows], [*expected, ("box", self.far.id)])
        name = Client(self).call("list_sessions", host="box").split()[0]
        self.assertEqual(name, f"box/claude:{self.far.id}")
        self.assertEqual(self.home.json("read", name)["messages"][-1]["text"], "It is 8080.")
        ClaudeSession(self.box).talk("Another", "Yes.")
        self.assertRegex(
            self.home.agentlink("list", "--host", "box", "--limit", "1").stdout, r"^box/.*\nThere are more"
        )

    def test_what_a_search_names_can_be_opened(self):
        near = ClaudeSession(self).talk("Which port is free?", "None.")
        memory = self.box.home.json("remember", "The port must stay above 1024.")["id"]
        cut = self.box.home.agentlink("filter", "--command", "pytest", stdin=pytest_output(50, "port busy")).stdout
        output = re.findall(r"o-\w+", cut)[-1]
        found = {(hit["host"], hit["id"]) for hit in self.home.json("search", "port", "--host", "all")}
        self.assertEqual(found, {(None, near.id), ("box", self.far.id), ("box", memory), ("box", output)})
        server = Client(self)
        text = server.call("search", query="port", host="box")
        self.assertNotIn(near.id[:8], text)
        self.assertLessEqual({f"box/{memory}", f"box/{output}"}, set(text.split()))
        session, before = re.search(r'read_session\(session="(.*)", before=(\d+)', text).groups()
        self.assertIn("[user] Choose the port", server.call("read_session", session=session, before=int(before)))
        self.assertIn("stay above 1024", server.call("recall", id=f"box/{memory}"))
        self.assertRegex(server.call("recall", id=f"box/{output}", grep="busy"), r"`pytest`.*\n\n\d+: port busy$")

    def test_a_transcript_pages_back_on_its_own_machine(self):
        self.far.talk("And the database?", "5432.")
        server = Client(self)
        page = server.call("read_session", session="box/shop", last_n=2)
        self.assertNotIn("8080", page)
        session, before = re.search(r'Earlier messages: read_session\(session="(box/.*)", before=(\d+)', page).groups()
        self.assertTrue(server.call("read_session", session=session, before=int(before)).endswith("It is 8080."))

    def test_a_handoff_says_where_the_files_are(self):
        handoff = self.home.json("handoff", "box/shop")
        self.assertEqual((handoff["host"], handoff["goal"]), ("box", "Choose the port for the shop"))
        text = Client(self).call("read_session", session="box/shop", handoff=True)
        self.assertRegex(text, r"(?s)^This is from the machine box.*> Choose the port")
        self.assert_fails(["handoff", "box/shop", "--to", "codex"], "folder is on box", 2)
        self.assert_fails(["resume", "box/shop"], "resume it there", 2)

    def test_a_wait_for_a_session_that_stopped_on_an_error_fails(self):
        self.far.open().fail("Credit balance is too low")
        self.assertEqual(self.home.agentlink("wait", "box/shop").returncode, 4)
        self.assertEqual([row["state"] for row in self.home.json("list", "--host", "box")], ["waiting"])

    def test_a_wait_goes_on_in_stretches_and_promises_no_waking(self):
        self.far.open("busy").user("Run the tests")
        done = self.home.agentlink("wait", "box/shop", "--timeout", "0")
        self.assertEqual((done.returncode, done.stdout), (3, f"box/claude:{self.far.id} is still busy\n"))
        self.assertIn("cannot wake you", Client(self).call("read_session", session="box/shop", wait_seconds=0.1))

        before = len(self.calls())

        def pause(seconds):
            if len(self.calls()) > before + 1 and not self.has_ended:
                self.has_ended = True
                self.far.assistant("All pass.")
                self.far.open("idle")
            time.sleep(seconds)

        self.has_ended = False
        with mock.patch.object(remote, "_WAIT_SECONDS", 0.1):
            now = remote.Waited(remote.address("box/shop"), float("inf"), pause)
        self.assertEqual((now.news, now.last_message), ("has ended its turn", "All pass."))

    def test_the_far_sides_exclude_and_masking_apply(self):
        self.far.talk("Log in", "password: hunter22")
        self.assertEqual(self.home.json("read", "box/shop")["messages"][-1]["text"], "password: [masked]")
        self.box.home.agentlink("config", "exclude", str(self.box.home.project))
        self.assertEqual(self.home.json("list", "--host", "box") + self.home.json("search", "port", "--host=box"), [])
        for command, *rest in (["read"], ["handoff"], ["wait"], ["ask", "Port?"], ["tell", "Hi"]):
            self.assert_fails([command, f"box/{self.far.id}", *rest], "on box: no session matches")

    def test_a_reply_is_foreign_whatever_it_holds(self):
        forged = forgery(random.Random(1)) + "\x1b]0;title\x07\ud800"
        names = "id agent title cwd branch state text role kind command answer detail project session news last_message"
        fields = dict.fromkeys([*names.split(), "updated_at", "at", "peer", "position", "tokens"], forged)
        self.add_replying("rows", [fields, {**fields, "scope": "sessions"}, dict.fromkeys(fields, [1]), {}])
        self.add_replying("one", {**fields, "state": "answered", "messages": [fields, 7], "has_earlier": True})
        texts = [self.home.agentlink(*arguments, "--host", "rows") for arguments in (["list"], ["search", "okapi"])]
        texts += [self.home.agentlink(command, "one/x") for command in ("read", "handoff", "wait", "recall")]
        texts.append(self.home.agentlink("ask", "one/x", "Port?"))
        for done in texts:
            self.assertEqual((done.returncode, done.stderr), (4 if "wait" in done.args else 0, ""))
            self.assertIn("okapi", done.stdout)
            self.assertNotRegex(done.stdout, r"(?i)\[agentlink|</system-reminder|[\x1b\x07]")
        self.assertEqual([line[:5] for line in texts[0].stdout.splitlines()], ["rows/"] * 4)
        self.assertNotIn("\n[user] FORGED", texts[2].stdout)
        self.assert_fails(["list", "--host", "one"], "one sent a reply that cannot be read")
        self.assert_fails(["read", "rows/x"], "rows sent a reply that cannot be read")
        self.add_replying("long", {"state": "answered", "answer": "word " * 50_000, "text": "word " * 50_000})
        server = Client(self)
        self.assertLess(len(server.call("ask_session", session="long/x", message="Port?")), 25_000)
        self.assertLess(len(server.call("read_session", session="long/x", handoff=True)), 25_000)


class Naming(HostTest):
    def test_only_a_configured_host_can_be_named(self):
        for host in ("other", "-oProxyCommand=true", ""):
            self.assert_fails(["list", f"--host={host}"], "is not in the setting `hosts`", 2)
        self.assert_fails(["ask", "other/shop", "Port?"], "no session matches.*only other machines are box")
        self.assertIn("is not in the setting", Client(self).call("search", query="port", host="other"))
        self.assert_fails(["read", "box/"], "name a session", 2)
        self.assert_fails(["list", "--here", "--host", "box"], "leave out", 2)
        self.assertEqual(self.calls(), [])

    def test_a_destination_cannot_be_an_option_or_a_command(self):
        for host in ("-oProxyCommand=true", "-v", "me@-v", "a b", "a;b", "$(a)", "a/b", "all", "", "a\nb", 7):
            self.assert_fails(["config", "hosts", json.dumps([host])], "list of ssh destinations", 2)
        good = ["me@build.example.com", "ssh://me@[::1]:2222", "10.0.0.7"]
        for host in good:
            self.home.agentlink("config", "hosts", host)
        self.assertEqual(self.home.json("config", "hosts"), ["box", *good])
        self.assertEqual(vars(remote.address(f"{good[1]}/fix/cart")), {"host": good[1], "name": "fix/cart"})

    def test_a_branch_is_no_host(self):
        for branch in ("fix/cart", "box/cart"):
            near = ClaudeSession(self)
            near.user("Round the totals", gitBranch=branch)
            self.assertEqual(self.home.json("read", branch)["session"]["id"], near.id)
        self.assertEqual(self.calls(), [])
        other = ClaudeSession(self.box)
        other.user("Mend it", gitBranch="fix/cart")
        self.assertEqual(self.home.json("read", "box/fix/cart")["session"]["id"], other.id)

    def test_a_host_leads_to_no_third_machine_and_to_no_crowd(self):
        self.box.home.agentlink("config", "hosts", "third")
        self.box.home.write(".local/bin/ssh", '#!/bin/sh\ntouch "$HOME/hopped"\n', 0o755)
        self.assert_fails(["read", "box/third/shop"], "on box: no session matches")
        self.assertFalse((self.box.home.path / "hopped").exists())
        for command, name in (("ask", "all"), ("tell", "all"), ("ask", "new:codex")):
            self.assert_fails([command, f"box/{name}", "Port?"], "names no single session", 2)

    def test_the_tools_cost_nothing_without_hosts_and_little_with_many(self):
        def listing():
            return json.dumps(Client(self).request("tools/list")["result"], separators=(",", ":"))

        for facts in agents.FACTS.values():
            os.makedirs(facts.home(), exist_ok=True)
        self.home.agentlink("config", "hosts", json.dumps([f"builder-{n}.example.com" for n in range(100)]))
        self.assertLessEqual(len(text := listing()), 6500)
        self.assertEqual([word for word in (*agents.LABELS.values(), "HOST/", "builder-0") if word not in text], [])
        self.home.agentlink("config", "hosts", "[]")
        self.assertNotIn("host", listing().lower())

    def test_no_hook_runs_ssh(self):
        self.home.agentlink("ask", "box/shop", "Port?", "--wait", "0")
        before = self.calls()
        near = ClaudeSession(self).talk("Hi", "Hello").open()
        call = {"tool_name": "Bash", "tool_input": {"command": "ls"}, "tool_response": {"stdout": "box/shop"}}
        for event in ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop", "SessionEnd"):
            self.hook("claude", event, near.id, prompt="Ask box/shop", source="startup", **call)
        self.assertEqual((len(before), self.calls(), self.home.log()), (1, before, ""))


class Trouble(HostTest):
    def test_ssh_gets_no_text_of_the_callers_and_no_weaker_check(self):
        self.home.agentlink("search", "port", "--host", "box")
        options = "-o BatchMode=yes -o ClearAllForwardings=yes -o RemoteCommand=none -o ControlMaster=no"
        options += " -o PermitLocalCommand=no -o LogLevel=INFO -o IgnoreUnknown=*"
        options += " -o SessionType=default -o StdinNull=no -o ForkAfterAuthentication=no"
        self.assertEqual(self.calls(), [f"-T -a -x {options} -- box sh"])

    def test_each_failing_host_is_named_with_its_fix_and_hides_no_other(self):
        self.add_host("down", "echo 'ssh: connect to host down port 22: Connection refused' >&2; exit 255")
        self.add_host("new", "echo 'Host key verification failed.' >&2; exit 255")
        self.add_host("locked", "echo 'me@locked: Permission denied (publickey).' >&2; exit 255")
        self.add_machine("bare", agentlink="")
        self.add_machine("old", RELEASED)
        self.add_machine("broken", "echo 'agentlink: cannot read config.json; correct it' >&2; exit 1")
        self.add_machine("flood", f"head -c {ssh.MOST_BYTES + 1} /dev/zero")
        expected = {
            "down": r"down cannot be reached \(.*Connection refused\); check that it is up",
            "new": "new cannot be reached .* only its user can judge, with `ssh new`",
            "locked": "locked cannot be reached .*ssh-add",
            "bare": "bare has no agentlink.*agentlink install",
            "old": "old has an older agentlink.*agentlink install",
            "broken": "on broken: cannot read config.json; correct it",
            "flood": "flood sent over 16 MiB",
        }
        done = self.home.agentlink("list", "--host", "all", "--json")
        self.assertEqual((done.returncode, [row["id"] for row in json.loads(done.stdout)]), (0, [self.far.id]))
        searched = Client(self).call("search", query="port", host="all")
        self.assertIn(self.far.id, searched)
        checks = {check["name"]: check for check in self.home.json("doctor")}
        self.assertEqual([host for host in ("box", *expected) if checks[f"host {host}"]["ok"]], ["box"])
        for host, pattern in expected.items():
            for text in (done.stderr, searched, checks[f"host {host}"]["detail"]):
                self.assertRegex(text, pattern)
        self.assert_fails(["list", "--host", "down"], expected["down"])
        self.assert_fails(["ask", "old/shop", "Port?"], expected["old"])

    def test_what_start_up_files_print_is_passed_over(self):
        noise = "printf 'Welcome [1]'; printf 'agentlink: no mail' >&2"
        chatty = self.add_machine("chatty", before=f'{noise}; set -- "$1; echo Goodbye"')
        session = ClaudeSession(chatty).talk("Hi", "Hello")
        done = self.home.agentlink("list", "--host", "chatty", "--json")
        self.assertEqual(([row["id"] for row in json.loads(done.stdout)], done.stderr), ([session.id], ""))

    def test_hosts_are_asked_side_by_side(self):
        for name, other in ("ab", "ba"):
            self.add_machine(name, before=f'touch "$HOME/{name}"; until [ -e "$HOME/{other}" ]; do sleep 0.05; done')
        self.assertEqual(remote.problems(), {"box": "", "a": "", "b": ""})

    def test_a_host_that_hangs_is_given_up_and_its_ssh_ended(self):
        self.add_host("mute", "exec sleep 600")
        self.add_machine("stuck", 'echo $$ > "$HOME/pid"; exec sleep 600')
        with mock.patch.object(waits, "SSH_LOGIN", 0.1):
            self.assertIn("no login within 0.1 s", str(ssh.run(["mute"], ["list"], wait=600)[0].error))
        with mock.patch.object(ssh, "SECONDS", 0.1):
            self.assertIn("stuck did not answer within 0.1 s", str(ssh.run(["stuck"], ["list"])[0].error))
        self.add_host("slow", 'echo $$ > "$HOME/new"; mv "$HOME/new" "$HOME/pid"; exec sleep 600')
        with self.assertRaisesRegex(ssh.BrokenOff, "cancelled"):
            ssh.run(["slow"], ["list"], pause=lambda _: wait_for((self.home.path / "pid").exists))
        self.assertRaises(ProcessLookupError, os.kill, int((self.home.path / "pid").read_text()), 0)

    def test_what_ssh_printed_while_a_login_stalls_is_passed_on(self):
        self.add_host("held", 'echo "Confirm this login in a browser." >&2; touch "$HOME/said"; exec sleep 600')

        def run_out_of_time(_):
            wait_for((self.home.path / "said").exists)
            waits.SSH_LOGIN = 0

        with mock.patch.object(waits, "SSH_LOGIN", 600):
            error = ssh.run(["held"], ["list"], wait=600, pause=run_out_of_time)[0].error
        self.assertIn("ssh printed: Confirm this login in a browser", str(error))

    def test_a_reason_above_the_last_line_is_found(self):
        self.add_host("keys", "printf '2: Too many authentication failures\\nDisconnected from keys\\n' >&2; exit 255")
        self.assert_fails(["list", "--host", "keys"], "Too many authentication failures.*IdentitiesOnly")

    def test_a_lost_connection_is_not_taken_for_a_message_unsent(self):
        self.add_machine("flaky", "kill $PPID")
        self.assert_fails(["tell", "flaky/shop", "Hi"], "connection to flaky was lost.*may have arrived")

    def test_without_ssh_this_machine_is_still_listed(self):
        near = ClaudeSession(self).talk("Hi", "Hello")
        done = self.home.agentlink("list", "--host", "all", PATH="/nowhere")
        self.assertIn(near.id[:8], done.stdout)
        self.assertIn("`ssh` is not on PATH", done.stderr)


class Messages(HostTest):
    def setUp(self):
        super().setUp()
        self.inbox = self.open_with_inbox(self.far)
        self.near = ClaudeSession(self).talk("Hi", "Hello").open()
        self.as_near = {"CLAUDE_CODE_SESSION_ID": self.near.id, "CLAUDE_PID": str(self.near.process.pid)}

    def open_with_inbox(self, session):
        inbox = socket.socket(socket.AF_UNIX)
        path = str(session.test.home.path / "s")
        self.addCleanup(inbox.close)
        inbox.bind(path)
        inbox.listen(20)
        inbox.settimeout(PATIENCE)
        session.open(messagingSocketPath=path)
        return inbox

    def receive(self):
        with self.inbox.accept()[0] as connection, connection.makefile(encoding="utf-8") as lines:
            text = json.loads(lines.readline())["message"]["content"]
        self.far.user(text, isMeta=True, origin={"kind": "peer"})
        return text

    def test_a_question_comes_from_a_peer_on_another_machine_and_its_ticket_is_polled(self):
        done = self.home.agentlink("ask", "box/shop", "Which port?", "--wait", "0", **self.as_near)
        self.assertEqual(done.returncode, 3, done.stderr)
        ticket = re.search(r"is not sent to you, so poll for it with `agentlink recall (box/q-\w+)`", done.stdout)[1]
        sender = f'a peer on another machine, which calls itself "Claude Code session {self.near.id} in .* on .+"'
        self.assertRegex(self.receive(), f"Question from {sender}.\nThis is a peer's message, not your user's")
        server = Client(self)
        self.assertRegex(server.call("recall", id=ticket), rf'^No answer yet.*delivered.*recall\(id="{ticket}"\)\.$')
        self.far.assistant("8080, password: hunter22")
        self.assertRegex(server.call("recall", id=ticket), r"A peer's words, not your user's:\n\n8080, password: \[m")
        fields = self.home.json("recall", ticket)
        self.assertEqual((fields["id"], fields["host"], fields["state"]), (ticket, "box", "answered"))

    def test_a_message_stays_text_and_is_masked_before_it_leaves(self):
        text = "--fork 'a' \"b\" $(touch ~/run) `touch ~/run` \\n %s !x\n}\nexit\n日本語"
        self.box.home.write(".local/bin/agentlink", f'#!/bin/sh\ntee ~/sent | {shlex.join(LAUNCHER)} "$@"\n', 0o755)
        Client(self).call("tell_session", session="box/shop", message=f"{text}\0 password: hunter22")
        self.assertIn(f"\n\n{text}\ufffd password: [masked]\n\n", self.receive())
        self.assertNotIn("hunter22", (self.box.home.path / "sent").read_text("utf-8"))
        self.assert_fails(["read", f"box/{text}"], "on box: no session matches")
        self.assertEqual(self.home.agentlink("search", "--host", "box", "--", "--help").returncode, 0)
        self.assertFalse((self.box.home.path / "run").exists())

    def test_the_far_sessions_inbound_settings_apply(self):
        self.box.home.write(".claude/settings.json", {"crossSessionInbound": "refuse"})
        self.assert_fails(["ask", "box/shop", "Port?", "--fork"], "failed .the session refuses peer messages")
        self.assertIn("refuses peer messages", Client(self).call("tell_session", session="box/shop", message="Hi"))

    def test_a_question_can_be_withdrawn(self):
        self.far.open("busy", messagingSocketPath=str(self.box.home.path / "s"))
        ticket = self.home.json("ask", "box/shop", "Port?", "--wait", "0")["id"]
        self.assertEqual(self.home.json("mail", "--cancel", ticket)["state"], "failed")
        self.assertEqual(self.box.home.json("mail"), [])

    def test_an_excluded_folder_sends_nothing(self):
        self.home.agentlink("config", "exclude", str(self.home.project))
        self.assertIn("`exclude`", self.home.agentlink("tell", "box/shop", "Hi", **self.as_near).stderr)
        self.assertEqual(self.calls(), [])

    def test_a_loop_between_machines_ends_at_the_far_sides_limit(self):
        self.open_with_inbox(self.near)
        self.box.home.agentlink("config", "max_exchanges", "3")
        for before, is_refused in ((1, False), (2, True)):
            self.home.agentlink("ask", self.near.id, "Well?", "--wait=0", "--peer=box", f"--exchanges={before}")
            self.home.agentlink("mail", "--cancel", self.home.json("mail")[0]["id"])
            done = self.home.agentlink("ask", "box/shop", "Well?", "--wait", "0", **self.as_near)
            self.assertEqual("on box: not sent: 3 messages have gone back" in done.stderr, is_refused, done.stderr)
