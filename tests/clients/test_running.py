"""Handing over, a second opinion, waiting, resuming and notifying in the real clients."""

import shlex
import sys

from ..acting import git, repository, worktree
from ..support import LAUNCHER, wait_for
from .rig import ClientTest
from .terminal import Terminal

GOAL = "Add a retry to the payments client."
LIMIT = "Do not add any dependency."
TEST = (
    "import unittest\n\n\nclass Pay(unittest.TestCase):\n    def test_backoff(self):\n        self.assertEqual(1, 2)\n"
)


class RunningTest(ClientTest):
    def setUp(self):
        super().setUp()
        repository(self.home, {"pay.py": "TRIES = 1\n", "test_pay.py": TEST, "notes.txt": "An okapi.\n"})
        self.machine.install("--allow-messaging")

    def tearDown(self):
        self.assertEqual(self.home.log(), "")

    def row(self, terminal):
        return next(row for row in self.home.json("board") if row["id"] == terminal.id)


class HandingOver(RunningTest):
    def test_claude_dies_on_a_billing_error_and_codex_carries_on(self):
        model = self.claude.model
        self.claude.configure(permissions={"allow": ["Bash"]})
        self.home.program("say", '#!/bin/sh\necho "$1" >> ~/told\n')
        self.home.json("config", "notify", '["say"]')
        tests = model.shell(f"{shlex.quote(sys.executable)} -B -m unittest")
        model.on(GOAL, model.shell("echo 'TRIES = 3' > pay.py"), tests, model.fail("Your credit balance is too low"))
        terminal = self.claude.open()
        terminal.submit(f"{GOAL} {LIMIT}")
        wait_for(lambda: self.row(terminal)["reason"] == "error", "the error")
        wait_for(lambda: "stopped on an error" in self.home.run(["cat", "../told"]).stdout, "the notification")
        spent = len(model.requests)
        Terminal(self.home, [*LAUNCHER, "handoff", terminal.id, "--to", "codex"])
        given = self.codex.model.wait("Carry on with the work").fresh.partition("[agentlink handoff] Handoff")[2]
        self.assertRegex(given, rf"(?si){GOAL} {LIMIT}.*credit balance.*failed o-.*test_backoff.*Uncommitted: pay.py")
        self.assertEqual(len(model.requests), spent)

    def test_claude_takes_over_and_attaches_no_file_that_the_handoff_mentions(self):
        self.codex.model.on(GOAL, self.codex.model.say("Next, see @notes.txt for more."))
        session = self.machine.headless(self.codex, GOAL)
        Terminal(self.home, [*LAUNCHER, "handoff", session, "--to", "claude"])
        given = self.claude.model.wait("Carry on with the work").everything
        self.assertEqual(("notes.txt for more" in given, "An okapi" in given), (True, False))

    def test_resume_reopens_the_same_conversation(self):
        for client, sign in ((self.claude, "❯"), (self.codex, " · ~/")):
            session = self.machine.headless(client, f"Remember the word {client.name}-wombat.")
            terminal = Terminal(self.home, [*LAUNCHER, "resume", session[:13]], cwd=self.home.path)
            terminal.expect(sign)
            self.machine.wait_state(session, "idle")
            terminal.submit("Which word was it?")
            received = client.model.wait("Which word was it?")
            self.assertEqual(received.session, session)
            self.assertIn(f"Remember the word {client.name}-wombat.", received.everything)
            self.machine.wait_reply(session, "Which word was it?")  # or Codex's daemon takes a minute to stop

    def test_claude_resumes_a_session_whose_worktree_is_gone(self):
        session = self.machine.headless(
            self.claude, "Remember the word wombat.", cwd=(side := worktree(self.home, "a"))
        )
        git(self.home, "worktree", "remove", "--force", side)
        terminal = Terminal(self.home, [*LAUNCHER, "resume", session[:13]])
        terminal.expect("Remember the word wombat.")
        self.machine.wait_state(session, "idle")
        terminal.submit("Which word was it?")
        self.assertIn("Remember the word wombat.", self.claude.model.wait("Which word was it?").everything)


class SecondOpinion(RunningTest):
    def review(self, asker, reviewer, *steps):
        reviewer.model.on("Review this", *steps, reviewer.model.say("The retry never sleeps."))
        call = asker.model.mcp("ask_session", session=f"new:{reviewer.name}", message="Review this", wait_seconds=110)
        asker.model.on(GOAL, call)
        terminal = asker.open()
        self.home.write("shop/pay.py", "TRIES = 3\n")
        terminal.submit(f"{GOAL} {LIMIT}")
        self.assertRegex(reviewer.model.wait("Review this").fresh, rf"(?s){LIMIT}.*-TRIES = 1\n\+TRIES = 3")
        self.assertRegex(asker.model.wait("The retry never sleeps.").fresh, r"read-only.*used \d+ tokens")
        self.assertEqual((self.home.project / "pay.py").read_text(), "TRIES = 3\n")
        self.assertEqual([row["id"] for row in self.home.json("list")], [terminal.id])
        return reviewer.model.results("Review this", len(steps))

    def test_a_new_codex_reads_and_cannot_write(self):
        model = self.codex.model
        read, _ = self.review(self.claude, self.codex, model.shell("cat notes.txt"), model.shell("echo x > pay.py"))
        self.assertIn("An okapi", read)

    def test_a_new_codex_and_a_fork_keep_to_the_users_profile(self):
        model = self.codex.model
        settings = self.home.path / ".codex/config.toml"
        session = self.machine.headless(self.codex, GOAL, "-s", "danger-full-access")
        self.home.write("shop/notes.txt", "An okapi, changed.\n")
        profile = '[permissions.own]\nextends = ":workspace"\n[permissions.own.filesystem.":workspace_roots"]\n'
        chosen = 'sandbox_mode = "danger-full-access"\ndefault_permissions = "own"\n'
        settings.write_text(f'{chosen}{settings.read_text()}\n{profile}"." = "write"\n"notes.txt" = "deny"\n')
        for target, question in (("new:codex", "Review this"), (session, "Look again")):
            model.on(question, model.shell("cat pay.py notes.txt 2>&1; echo x > pay.py"), model.say("Seen."))
            self.assertEqual(self.home.json("ask", target, question, "--wait=100")["answer"], "Seen.")
            self.assertRegex(model.results(question)[0], "(?s)TRIES = 1.*notes.txt: Permission denied")
            self.assertNotIn("An okapi", model.wait(question).everything)
            self.assertEqual((self.home.project / "pay.py").read_text(), "TRIES = 1\n")

    def test_a_new_claude_reads_only_what_it_may_and_cannot_write(self):
        model = self.claude.model
        project = self.home.project
        self.claude.configure(permissions={"allow": ["Bash", "Write"], "deny": ["Read(./test_pay.py)"]})
        files = (project / "notes.txt", project / "test_pay.py", self.home.write("private.txt", "A tapir."))
        steps = [model.tool("Read", {"file_path": str(path)}) for path in files]
        steps += [
            model.shell("echo x > pay.py"),
            model.tool("Write", {"file_path": f"{project}/new.py", "content": ""}),
        ]
        read, *refused = self.review(self.codex, self.claude, *steps)
        self.assertIn("An okapi", read)
        self.assertNotRegex("".join(refused), "test_backoff|A tapir")
        self.assertFalse((project / "new.py").exists())


class Waiting(RunningTest):
    def test_each_waits_for_the_other_and_is_woken(self):
        for waiter, worker in ((self.claude, self.codex), (self.codex, self.claude)):
            gate = worker.model.gate()
            job = f"Long job of {worker.name}"
            order = f"Wait for {worker.name}"
            worker.model.on(job, worker.model.after(gate, worker.model.say(f"{worker.name} has migrated it.")))
            working = worker.open()
            waiting = waiter.open()
            working.submit(job)
            worker.model.wait(job)
            waiter.model.on(order, waiter.model.mcp("read_session", session=working.id, wait_seconds=1))
            self.machine.take_turn(waiting, order)
            self.assertIn("Your ticket is q-", waiter.model.results(order)[0])
            gate.set()
            woken = waiter.model.wait("is over: this session has ended its turn")
            self.assertEqual((woken.session, f"{worker.name} has migrated it." in woken.fresh), (waiting.id, True))
            self.assertEqual(sum(request.session == working.id for request in worker.model.requests), 1)

    def test_the_board_and_notify_say_what_claude_waits_for(self):
        self.home.program("say", '#!/bin/sh\necho "$1" >> ~/told\n')
        self.home.json("config", "notify", '["say"]')
        model = self.claude.model
        options = [{"label": label, "description": ""} for label in ("Red", "Blue")]
        question = {"question": "Which?", "header": "Colour", "multiSelect": False, "options": options}
        for prompt, step, reason, words in (
            ("Make it", model.shell("touch made"), "approval", "needs an approval"),
            ("Paint it", model.tool("AskUserQuestion", {"questions": [question]}), "question", "has a question"),
        ):
            model.on(prompt, step)
            (terminal := self.claude.open()).submit(prompt)
            model.wait(prompt)
            found = self.home.json("wait", terminal.id)
            self.assertEqual((found["state"], found["reason"]), ("waiting", reason))
            wait_for(lambda words=words: words in self.home.run(["cat", "../told"]).stdout, "the notification")
        self.assertFalse((self.home.project / "made").exists())
