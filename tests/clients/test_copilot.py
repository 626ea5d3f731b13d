"""The real Copilot CLI beside the real Claude Code. Judged by what the scripted models receive."""

import re
import shutil

from ..support import LAUNCHER, ROOT, wait_for
from .copilot import Copilot
from .rig import ClientTest
from .terminal import Terminal

LABEL = "This is a peer's message, not your user's"
RULE = "Use pnpm, not npm."
PASSES = "".join(f"tests/test_cart.py::test_total_{n} PASSED [ 50%]\n" for n in range(3000))
PYTEST = f"""#!/bin/sh
cat <<END
=== test session starts ===
{PASSES}tests/test_cart.py::test_refund FAILED [100%]
=== short test summary info ===
FAILED tests/test_cart.py::test_refund - assert 4 == 5
=== 1 failed, 3000 passed in 1.20s ===
END
exit 1
"""


class CopilotTest(ClientTest):
    def setUp(self):
        super().setUp()
        self.copilot = self.add_client(Copilot)
        self.model = self.copilot.model

    def ask(self, session, question, *flags):
        return self.home.json("ask", session, question, "--wait", "120", *flags)


class Headless(CopilotTest):
    def test_memory_the_filter_the_users_rules_collisions_subagents_and_the_tools(self):
        home = self.home
        model = self.model
        claude = self.claude.model
        home.run(["git", "init", "-q"])
        home.program("pytest", PYTEST)
        self.machine.install_copy(trust=False)
        home.json("remember", RULE, "--kind", "rule")
        cart = str(home.project / "cart.py")
        claude.on("Add the cart", claude.tool("Write", {"file_path": cart, "content": "a\n"}))
        peer = self.machine.headless(self.claude, "Add the cart module.", "--permission-mode", "acceptEdits")
        task = {"agent_type": "explore", "name": "look", "description": "Look", "prompt": "Find its callers"}
        model.on("Find its callers", model.say("Only the checkout calls it."))
        model.on(
            "Fix the refund",
            model.shell("pytest -v"),
            model.mcp("recall", lambda request: {"id": re.findall(r"recall (o-\w+)", request.fresh)[0], "grep": "_7 "}),
            model.shell("git push"),
            model.shell("npm test"),
            model.tool("edit", {"path": cart, "old_str": "a", "new_str": "b"}),
            model.mcp("list_sessions", here=True),
            model.tool("task", {**task, "mode": "sync"}),
            model.mcp("tell_session", session=peer, message="Hello."),
            model.say("Refunds are rounded to whole cents now."),
        )
        rules = ("--allow-tool=shell(pytest)", "--allow-tool=write", "--deny-tool=shell(git push)")
        session = self.machine.headless(self.copilot, "Fix the refund rounding in the cart.", *rules)

        subagent = next(request for request in model.requests if "Find its callers" in str(request.messages[0]))
        self.assertEqual((model.wait("Fix the refund").everything.count(RULE), subagent.everything.count(RULE)), (1, 1))
        cut, recalled, denied, unlisted, edited, board, _, told = model.results("Fix the refund", 8)
        self.assertRegex(cut, r"(?s)test_refund.*recall o-\w+ for all 3005 lines.*\n<shellId: .* exit code 1>\Z")
        self.assertLess(len(cut), 500)
        self.assertIn("test_total_7 PASSED", recalled)
        self.assertIn("denied due to the following rules", denied)
        self.assertEqual(["Permission denied" in text for text in (unlisted, told)], [True, True])
        self.assertRegex(edited, r"(?s)\[agentlink.*cart\.py.*Add the cart")
        self.assertRegex(board, rf"{session[:13]}.*\byou\b")
        remembered = home.agentlink("memories").stdout
        self.assertIn("rounded to whole cents", remembered)
        self.assertRegex(remembered, r"Find its callers.*Only the checkout")
        self.assertEqual(self.machine.state(session), "closed")
        self.assertIn(session, [hit["id"] for hit in home.json("search", "refund rounding", "--scope", "sessions")])
        checks = [check for check in home.json("doctor") if check["name"].startswith("copilot")]
        self.assertEqual(([check for check in checks if not check["ok"]], home.log()), ([], ""))

        # A resumed session still has its briefing, once.
        model.on("Carry on.", model.say("Nothing is left."))
        self.machine.headless(self.copilot, "Carry on.", resume=session)
        self.assertEqual(model.wait("Carry on.").everything.count(RULE), 1)

        # A new session gives a second opinion, and can read only this folder.
        reads = (model.tool("view", {"path": str(path)}) for path in (cart, home.write("private.txt", "okapi")))
        model.on("Is it right?", *reads, model.say("It is."))
        self.assertEqual(self.ask("new:copilot", "Is it right?", "--about", session)["answer"], "It is.")
        self.assertEqual([text[:17] for text in model.results("Is it right?", 2)], ["b\n", "Permission denied"])
        self.assertEqual([tool["name"] for tool in model.wait("Is it right?").body["tools"]], ["view", "grep", "glob"])

        # A hook that fails would deny every tool.
        shutil.rmtree(self.machine.package)
        model.on("Test it again", model.shell("pytest"))
        self.machine.headless(self.copilot, "Test it again.", *rules)
        self.assertIn("test_total_0 PASSED", model.results("Test it again")[0])


class InTerminal(CopilotTest):
    def test_it_asks_claude_code_and_is_asked_when_busy_idle_and_closed(self):
        home = self.home
        model = self.model
        claude = self.claude.model
        machine = self.machine
        machine.install("--allow-messaging", trust=False)
        home.json("remember", RULE, "--kind", "rule")
        peer = self.claude.open()
        terminal = self.copilot.open("--allow-tool=agentlink")
        gate = model.gate()
        session = terminal.id

        # It asks, and stays busy. A notice joins its turn, but Claude Code's question waits for a turn of its own.
        claude.on("Which port?", claude.say("Port 8080."))
        asking = model.mcp("ask_session", session=peer.id, message="Which port?", wait_seconds=120)
        model.on("Set up the proxy", asking, model.after(gate, model.shell("echo hi")), model.say("The proxy is up."))
        terminal.submit("Set up the proxy for the shop")
        self.assertIn("Port 8080.", model.results("Set up the proxy")[0])
        self.assertIn(f"Copilot CLI session {session}", claude.wait("Which port?").fresh)
        machine.wait_state(session, "busy")
        machine.wait_state(peer.id, "idle")
        home.json("tell", session, "The schema has changed.")
        model.on("Which host?", model.shell("touch by-peer"), model.say("Host db1."))
        claude.on("Go and ask", claude.mcp("ask_session", session="copilot", message="Which host?", wait_seconds=100))
        peer.submit("Go and ask")
        wait_for(lambda: "once its turn allows" in str(home.json("mail")), "the question to wait")
        gate.set()
        self.assertIn("The schema has changed.", model.results("Set up the proxy", 2)[1])
        self.assertIn("The proxy is up.", model.wait("Which host?").everything)
        self.assertIn(LABEL, model.wait("Which host?").fresh)

        # In that turn its user is asked as ever.
        machine.wait_state(session, "waiting")
        waiting = home.json("wait", session)
        self.assertEqual((waiting["reason"], "touch by-peer" in waiting["detail"]), ("approval", True), waiting)
        self.assertFalse((home.project / "by-peer").exists())
        terminal.expect("1. Yes")
        terminal.until(lambda: model.seen("<shellId: 1") or terminal.keys("Enter"), "the approval to be taken")
        self.assertIn("Host db1.", claude.results("Go and ask")[0])
        wait_for(lambda: "The proxy is up" in home.agentlink("memories").stdout, "its first turn to be remembered")

        # Idle, it answers by fork, and a notice waits for its user's next prompt. So does its briefing after /compact.
        machine.wait_state(session, "idle")
        model.on("Which animal?", model.say("An okapi."))
        answer = self.ask(session, "Which animal?")
        self.assertEqual((answer["route"], answer["answer"]), ("fork", "An okapi."), answer)
        self.assertIn("next prompt", home.json("tell", session, "Lunch is at noon.")["detail"])
        summary = model.say("<overview>A proxy was set up.</overview>")
        model.on("", summary)
        terminal.submit("/compact")
        wait_for(lambda: "session.compaction_complete" in self.copilot.log(session), "the compaction")
        model.scripts.pop(0)
        terminal.submit("/allow-all on")
        terminal.expect("Allow All for this session")
        model.on("Tidy up", model.after(gate := model.gate(), model.say("Tidied.")))
        terminal.submit("Tidy up the proxy in @notes.txt, please")
        self.assertEqual([model.wait("Tidy up").fresh.count(text) for text in ("Lunch is at noon.", RULE)], [1, 1])

        # With no approvals, it answers by fork even when busy.
        machine.wait_state(session, "busy")
        wait_for(lambda: "Tidy up the proxy" in self.copilot.log(session), "the prompt to be logged")
        model.on("Which colour?", model.say("Green."))
        answer = self.ask(session, "Which colour?")
        self.assertEqual((answer["route"], answer["answer"]), ("fork", "Green."), answer)
        self.assertIn("ask_unsandboxed", answer["detail"])
        gate.set()
        machine.wait_reply(session, "Tidy up")
        wait_for(lambda: home.json("mail") == [], "the mail to settle")

        # Killed, it answers by a fork that has no tool and changes nothing.
        self.copilot.kill(terminal)
        machine.wait_state(session, "closed")
        before = self.copilot.stored()
        model.on("Sum it up.", model.shell("touch by-fork"), model.say("We set up a proxy."))
        answer = self.ask(session, "Sum it up.")
        self.assertEqual((answer["route"], answer["answer"]), ("fork", "We set up a proxy."), answer)
        self.assertGreater(answer["tokens"], 0)
        self.assertIn("Tidied.", model.wait("Sum it up.").everything)
        self.assertFalse(model.wait("Sum it up.").body.get("tools"))
        self.assertEqual((self.copilot.stored(), (home.project / "by-fork").exists()), (before, False))

        # Resumed, it is open before its first prompt, when the client itself shows no sign of that.
        Terminal(home, [*LAUNCHER, "resume", session]).expect("Tidied.")
        machine.wait_state(session, "idle")

        # Its work is handed to a new session, in which a file's name stays text.
        account = home.json("handoff", session)
        self.assertEqual((account["goal"], account["last_message"]), ("Set up the proxy for the shop", "Tidied."))
        home.write("shop/notes.txt", "")
        Terminal(home, [*LAUNCHER, "handoff", session, "--to", "copilot"])
        taken_over = wait_for(lambda: [r for r in model.seen("Set up the proxy") if "Tidied." in r.fresh], "a handoff")
        self.assertIn("proxy in @notes.txt", taken_over[0].fresh)
        self.assertNotIn("tagged_files", taken_over[0].fresh)
        self.assertEqual(home.log(), "")


class UnderClaudeCodesPlugin(ClientTest):
    def test_the_plugin_that_it_installs_from_our_repository_denies_no_tool(self):
        copilot = self.add_client(Copilot)
        source = self.home.path / "my source"
        for name in ("agentlink", ".claude-plugin"):
            shutil.copytree(ROOT / name, source / name)
        self.home.run(["copilot", "plugin", "marketplace", "add", str(source)])
        self.assertEqual(self.home.run(["copilot", "plugin", "install", "agentlink@agentlink"]).returncode, 0)
        copilot.model.on("Run it", copilot.model.shell("echo hello", detach=False))
        self.machine.headless(copilot, "Run it", "--allow-all-tools")
        self.assertIn("hello", copilot.model.results("Run it")[0])
        self.assertEqual(self.home.log(), "")
