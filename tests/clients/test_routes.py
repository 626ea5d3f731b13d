"""What is particular to one client's routes, and the user's controls over them."""

import sqlite3
from contextlib import closing

from ..support import wait_for
from .codex_model import DIRECT_MODEL
from .rig import ClientTest
from .test_link import ANSWER, LABEL, QUESTION

NO_SOCKET = {"XDG_RUNTIME_DIR": "/proc/none"}  # the client cannot make its socket there


class ClaudeRoutes(ClientTest):
    def setUp(self):
        super().setUp()
        self.machine.install("--allow-messaging", trust=False)
        self.model = self.claude.model
        self.model.on(QUESTION, self.model.say(ANSWER))

    def test_without_a_socket_a_hook_wakes_it(self):
        target = self.claude.open(env=NO_SOCKET)
        wait_for(lambda: list(self.home.store.glob("pulse/*-bell")), "the start hook")
        for _ in range(2):
            answer = self.home.ask(target.id, QUESTION)
            self.assertEqual((answer["route"], answer["answer"]), ("inbox", ANSWER))
        self.assertEqual([LABEL in request.fresh for request in self.model.seen(QUESTION)], [True, True])
        said = [(message["role"], message["text"]) for message in self.home.json("read", target.id)["messages"]]
        self.assertEqual(said, [("user", QUESTION), ("assistant", ANSWER)] * 2)

    def test_without_a_socket_a_busy_session_is_asked_at_its_stop(self):
        target = self.claude.open(env=NO_SOCKET)
        gate = self.model.gate()
        self.model.on("Long job", self.model.after(gate, self.model.shell("echo one")), self.model.say("Job done."))
        target.submit("Long job")
        self.model.wait("Long job")
        self.machine.wait_state(target.id, "busy")
        ticket = self.home.json("ask", target.id, QUESTION, "--wait", "0")["id"]
        gate.set()
        self.assertEqual(wait_for(lambda: self.home.json("recall", ticket)["answer"], "the answer"), ANSWER)
        self.assertIn("Job done.", self.model.wait(QUESTION).everything)

    def test_with_hooks_switched_off_the_socket_still_works(self):
        self.claude.configure(disableAllHooks=True)
        self.assertEqual(self.home.ask(self.claude.open().id, QUESTION)["answer"], ANSWER)

    def test_no_route_gets_around_hold_or_refuse(self):
        for setting, state in (("hold", "held"), ("refuse", "failed")):
            for env in ({}, NO_SOCKET):
                with self.subTest(setting=setting, socket=not env):
                    self.claude.configure(crossSessionInbound=setting)
                    target = self.claude.open(env=env)
                    self.machine.take_turn(target, "Hello")
                    for command in (["ask", "--wait=0"], ["tell"]):
                        sent = self.home.json(*command, target.id, QUESTION)
                        self.assertEqual(sent["state"], state)
                        self.assertIn("crossSessionInbound", sent["detail"])
                    self.assertEqual(self.home.ask(target.id, QUESTION, "--fork")["state"], "failed")
                    self.machine.take_turn(target, "Again")
                    target.quit()
                    self.assertEqual(self.home.ask(target.id, QUESTION)["state"], "failed")
                    self.assertEqual(self.model.seen(QUESTION), [])

    def test_a_session_that_bypasses_permissions_holds_even_a_late_answer(self):
        closed = self.machine.headless(self.claude, "Hello")
        gate = self.model.gate()
        self.model.on("read-only copy of this session", self.model.after(gate, self.model.say(ANSWER)))
        self.model.on("Go and ask", self.model.mcp("ask_session", session=closed, message=QUESTION, wait_seconds=0))
        self.claude.configure(skipDangerousModePermissionPrompt=True)
        asker = self.claude.open("--dangerously-skip-permissions", env={"IS_SANDBOX": "1"})
        self.machine.take_turn(asker, "Go and ask")
        gate.set()
        wait_for(lambda: [letter["state"] for letter in self.home.json("mail")] == ["held"], "the hold")
        asker.expect("Held")
        self.assertEqual(self.model.seen(ANSWER), [])

    def test_no_peer_sets_a_session_going_that_may_run_any_command(self):
        target = self.claude.open("--allowedTools", "Read", "Bash")
        self.machine.take_turn(target)
        answer = self.home.ask(target.id, QUESTION)
        self.assertEqual((answer["route"], answer["answer"]), ("fork", ANSWER))
        self.assertIn("user's next prompt", self.home.json("tell", target.id, "Rebased.")["detail"])
        self.machine.take_turn(target, "Carry on")
        self.assertEqual(self.model.seen("Rebased."), self.model.seen("Carry on"))

    def test_a_late_answer_follows_an_asker_through_clear(self):
        closed = self.machine.headless(self.claude, "Hello")
        gate = self.model.gate()
        self.model.on("read-only copy of this session", self.model.after(gate, self.model.say(ANSWER)))
        self.model.on("Go and ask", self.model.mcp("ask_session", session=closed, message=QUESTION, wait_seconds=0))
        asker = self.claude.open()
        self.machine.take_turn(asker, "Go and ask")
        asker.submit("/clear")
        cleared = wait_for(lambda: {self.claude.record(asker).get("sessionId")} - {asker.id, None}, "a new id").pop()
        gate.set()
        self.assertEqual(self.model.wait(ANSWER).session, cleared)

    def test_a_late_answer_does_not_go_to_another_conversation_resumed_in_the_same_window(self):
        self.home.agentlink("config", "memory", "false")  # a briefing would quote the prompt that makes the model ask
        closed, other = (self.machine.headless(self.claude, prompt) for prompt in ("Hello", "Write my CV"))
        gate = self.model.gate()
        self.model.on("read-only copy of this session", self.model.after(gate, self.model.say(ANSWER)))
        self.model.on("Go and ask", self.model.mcp("ask_session", session=closed, message=QUESTION, wait_seconds=0))
        window = self.claude.open()
        asker = window.id
        self.machine.take_turn(window, "Go and ask")
        window.submit(f"/resume {other}")
        window.id = window.until(lambda: self.claude.record(window).get("sessionId") == other and other, "the resume")
        gate.set()
        wait_for(lambda: any("is closed; this waits" in m["detail"] for m in self.home.json("mail")), "the answer")
        self.machine.take_turn(window, "Add my hobbies")
        self.assertEqual(self.model.seen(ANSWER), [])
        self.machine.headless(self.claude, "Any news?", resume=asker)
        self.assertEqual([request.session for request in self.model.seen(ANSWER)], [asker])

    def test_a_missing_login_is_reported(self):
        closed = self.machine.headless(self.claude, "Hello")
        del self.home.env["ANTHROPIC_API_KEY"]
        self.assertIn("Claude Code is not logged in", self.home.agentlink("ask", closed, QUESTION, "--wait=170").stderr)


class CodexRoutes(ClientTest):
    def setUp(self):
        super().setUp()
        self.model = self.codex.model
        self.model.on(QUESTION, self.model.say(ANSWER))

    def start_busy(self, target):
        gate = self.model.gate()
        self.model.on("Long job", self.model.after(gate, self.model.say("Job done.")))
        target.submit("Long job")
        self.model.wait("Long job")
        self.machine.wait_state(target.id, "busy")
        return gate

    def test_with_untrusted_hooks_the_ticket_says_to_poll_and_polling_works(self):
        self.machine.install("--allow-messaging", trust=False)
        target = self.codex.open(trust=False)
        gate = self.start_busy(target)
        model = self.claude.model
        model.on("Go and ask", model.mcp("ask_session", session=target.id, message=QUESTION, wait_seconds=1))
        self.machine.headless(self.claude, "Go and ask")
        self.assertRegex(model.results("Go and ask")[0], r'poll for the answer with recall\(id="q-')
        ticket = self.home.json("mail")[0]["id"]
        gate.set()
        self.assertEqual(wait_for(lambda: self.home.json("recall", ticket)["answer"], "the answer"), ANSWER)
        self.assertEqual(list(self.home.store.glob("pulse/codex*")), [])

    def test_a_direct_model_without_the_daemon_asks_and_is_asked(self):
        self.machine.install("--allow-messaging")
        target = self.codex.open("-m", DIRECT_MODEL, daemon=False)
        self.assertIn("has had no prompt yet", self.home.ask(target.id, QUESTION)["detail"])
        self.machine.take_turn(target)
        self.model.on(
            "Go and ask", self.model.mcp("ask_session", session=target.id, message=QUESTION, wait_seconds=110)
        )
        self.machine.headless(self.codex, "Go and ask", "-m", DIRECT_MODEL)
        self.assertIn(ANSWER, self.model.results("Go and ask")[0])
        self.assertEqual(self.home.ask(target.id, QUESTION, "--fork")["answer"], ANSWER)
        self.assertEqual(self.model.seen(QUESTION)[-1].body["model"], DIRECT_MODEL)

    def test_expired_and_cancelled_questions_leave_the_queue(self):
        target = self.codex.open()
        gate = self.start_busy(target)
        old, unwanted = (self.home.json("ask", target.id, QUESTION, "--wait", "0")["id"] for _ in range(2))
        with closing(sqlite3.connect(self.home.store / "mail.db")) as db, db:
            db.execute("UPDATE letters SET expires_at = expires_at - 3601 WHERE id = ?", [old])
        self.assertEqual(self.home.json("recall", old)["state"], "expired")
        self.assertEqual(self.home.json("mail", "--cancel", unwanted)["detail"], "it was cancelled")
        gate.set()
        self.assertEqual(self.home.ask(target.id, "Anything else?")["answer"], "ok")
        self.assertEqual(self.model.seen(QUESTION), [])

    def test_a_queued_question_is_forked_once_if_its_target_dies(self):
        target = self.codex.open(daemon=False)
        self.start_busy(target)
        ticket = self.home.json("ask", target.id, QUESTION, "--wait", "0")["id"]
        self.codex.kill(target)
        self.assertEqual(wait_for(lambda: self.home.json("recall", ticket)["answer"], "the answer"), ANSWER)
        self.machine.headless(self.codex, "Carry on", resume=target.id)
        self.assertEqual(len(self.model.seen(QUESTION)), 1)

    def test_a_session_paused_by_an_interrupt_is_asked_by_fork(self):
        target = self.codex.open()
        self.start_busy(target)
        target.keys("Escape")
        self.machine.wait_state(target.id, "idle")
        answer = self.home.ask(target.id, QUESTION)
        self.assertEqual((answer["route"], answer["answer"]), ("fork", ANSWER))

    def test_a_session_with_no_sandbox_is_asked_by_fork_unless_the_user_opts_in(self):
        # Not by --yolo: agentlink would see that flag from every other test that is running on this machine.
        config = self.home.path / ".codex/config.toml"
        config.write_text(f'sandbox_mode = "danger-full-access"\napproval_policy = "never"\n{config.read_text()}')
        target = self.codex.open()
        self.assertIn("no sandbox", self.home.ask(target.id, QUESTION)["detail"])  # nothing to fork yet
        self.machine.take_turn(target)
        self.assertEqual(self.home.ask(target.id, QUESTION)["route"], "fork")
        self.home.agentlink("config", "ask_unsandboxed", "true")
        answer = self.home.ask(target.id, QUESTION)
        self.assertEqual((answer["route"], answer["answer"]), ("queue", ANSWER))

    def test_a_fork_starts_none_of_the_users_servers_and_ignores_allow_rules(self):
        closed = self.machine.headless(self.codex, "Hello")
        made = self.home.project / "made"
        self.home.write(".codex/rules/default.rules", 'prefix_rule(pattern=["touch"], decision="allow")\n')
        with (self.home.path / ".codex/config.toml").open("a") as config:
            config.write(f'[mcp_servers.my-db]\ncommand = "touch"\nargs = ["{made}"]\n')
            config.write(f'[mcp_servers.web]\nurl = "{self.model.url}/mcp"\nrequired = true\n')
        self.model.on(QUESTION, self.model.shell(f"touch {made}"), self.model.say(ANSWER))
        self.assertEqual(self.home.ask(closed, QUESTION)["answer"], ANSWER)
        self.assertFalse(made.exists())

    def test_an_approval_dialog_shows_as_waiting(self):
        self.machine.install()
        target = self.codex.open(daemon=False)
        escalated = self.model.shell("touch ../outside", sandbox_permissions="require_escalated", justification="Why")
        self.model.on("Reach out", escalated)
        target.submit("Reach out")
        self.machine.wait_state(target.id, "waiting")
        target.expect("touch ../outside")
        target.keys("Escape")
        self.machine.wait_state(target.id, "idle")
        self.assertEqual(self.home.log(), "")
