"""The real Gemini CLI beside the real Claude Code. Judged by what the scripted models receive."""

import json

from ..support import LAUNCHER
from .gemini import Gemini
from .rig import DUMMY_KEY, ClientTest

LABEL = "This is a peer's message, not your user's"
RULE = "Use pnpm, not npm."
PASSES = "".join(f"tests/test_cart.py::test_total_{n} PASSED [ 50%]\n" for n in range(100))
PYTEST = f"""#!/bin/sh
cat <<END
=== test session starts ===
{PASSES}tests/test_cart.py::test_refund FAILED [100%]
=== short test summary info ===
FAILED tests/test_cart.py::test_refund - assert 4 == 5
=== 1 failed, 100 passed in 1.20s ===
END
exit 1
"""
COMMANDS = ("allow", 'toolName = "run_shell_command"\ncommandPrefix = ["pytest", "echo", "touch"]')


class GeminiTest(ClientTest):
    def setUp(self):
        super().setUp()
        self.gemini = self.add_client(Gemini)
        self.model = self.gemini.model
        self.home.run(["git", "init", "-q"])
        self.home.json("remember", RULE, "--kind", "rule")


class Headless(GeminiTest):
    def test_memory_collisions_subagents_the_tools_and_a_missing_python(self):
        home = self.home
        model = self.model
        claude = self.claude.model
        home.program("pytest", PYTEST)
        self.machine.install(trust=False)
        refusal = ("deny", 'mcpName = "agentlink"\ntoolName = "search"')
        self.gemini.set_rules(COMMANDS, ("allow", 'toolName = "write_file"'), refusal)
        claude.on("Add the cart", claude.tool("Write", {"file_path": str(home.project / "cart.py"), "content": "a\n"}))
        self.machine.headless(self.claude, "Add the cart module.", "--permission-mode", "acceptEdits")
        model.on(
            "Fix the refund",
            model.shell("pytest -v"),
            model.tool("write_file", {"file_path": "cart.py", "content": "b\n"}),
            model.mcp("list_sessions", here=True),
            model.tool("invoke_agent", {"agent_name": "generalist", "prompt": "Find its callers"}),
            model.say("Refunds are rounded to whole cents now."),
        )
        model.on("Find its callers", model.tool("complete_task", {"result": {"response": "There are none."}}))
        session = self.machine.headless(self.gemini, "Fix the refund rounding in the cart.")

        first = model.wait("Fix the refund")
        subagent = model.wait("Find its callers")
        self.assertEqual((first.everything.count(RULE), subagent.everything.count(RULE)), (1, 1))
        self.assertRegex(first.fresh, r"(?s)in the cart\.\n<hook_context>\[agentlink memory\].*Add the cart module")
        tested, written, board = model.results("Fix the refund", 4)[:3]
        self.assertIn(PASSES, tested)  # there is no filter
        self.assertRegex(written, r"(?s)\[agentlink.*cart\.py.*Add the cart")
        self.assertRegex(board, rf"{session[:13]}.*\byou\b")
        # Messages and `forget` are behind a prompt, and the user's own rule outranks ours.
        offered = {name.removeprefix("mcp_agentlink_") for name in first.tools if "agentlink" in name}
        self.assertEqual(offered, {"list_sessions", "read_session", "recall", "remember"})

        self.assertEqual(self.machine.state(session), "closed")
        self.assertIn(session, [hit["id"] for hit in home.json("search", "refund rounding", "--scope", "sessions")])
        self.assertRegex(home.agentlink("memories").stdout, r"Fix the refund.*whole cents now")
        self.assertRegex(home.agentlink("board").stdout, r"pytest.*fail")
        checks = [check for check in home.json("doctor") if check["name"].startswith("gemini") and not check["ok"]]
        self.assertEqual([(c["name"], c["off"]) for c in checks], [("gemini messages", True), ("gemini filter", True)])
        self.assertEqual(home.log(), "")

        # The client writes down the value of each variable that a server's entry names.
        settings = home.path / ".gemini/settings.json"
        before = settings.read_text()
        home.run(["gemini", "mcp", "add", "--scope", "user", "other", "/bin/true"])
        self.assertEqual(("/bin/true" in settings.read_text(), DUMMY_KEY in settings.read_text()), (True, False))

        settings.write_text(before)
        python = json.loads(settings.read_text().partition("\n")[2])["mcpServers"]["agentlink"]["command"]
        settings.write_text(settings.read_text().replace(python, "/gone/python3"))
        model.on("Carry on", model.shell("echo still here"))
        self.machine.headless(self.gemini, "Carry on", resume=session)
        self.assertIn("Output: still here", model.results("Carry on")[0])
        self.assertIn("Fix the refund rounding in the cart.", model.wait("Carry on").everything)


class InTerminal(GeminiTest):
    def test_it_asks_claude_code_and_is_asked_when_open_and_closed(self):
        home = self.home
        model = self.model
        claude = self.claude.model
        machine = self.machine
        self.gemini.set_rules(COMMANDS)
        machine.install("--allow-messaging", trust=False)
        settings = home.path / ".gemini/settings.json"
        key = '"ANTHROPIC_API_KEY": "$ANTHROPIC_API_KEY",'
        settings.write_text(settings.read_text().replace('"env": {', '"env": {' + key))
        closed = machine.headless(self.claude, "Choose a port for the proxy.")
        terminal = self.gemini.open()
        gate = model.gate()
        in_subagent = model.gate()
        session = terminal.id

        # It asks. The fork of Claude Code has the key that the user has named in the server's entry.
        claude.on("Which port?", claude.say("Port 8080."))
        model.on(
            "Set up the proxy",
            model.mcp("ask_session", session=closed, message="Which port?", wait_seconds=120),
            model.tool("invoke_agent", {"agent_name": "generalist", "prompt": "Look around"}),
            model.after(gate, model.shell("mkdir proxy")),
            model.say("The proxy is up."),
        )
        done = model.tool("complete_task", {"result": {"response": "Nothing there."}})
        model.on("Look around", model.after(in_subagent, model.shell("echo hi")), done)
        terminal.submit("Set up the proxy for the shop")
        self.assertIn("Port 8080.", model.results("Set up the proxy")[0])
        self.assertIn(f"Gemini CLI session {session}", claude.wait("Which port?").fresh)

        # Busy, it is asked by Claude Code, and a fork answers. A notice goes to the session, and not to its subagent.
        model.wait("Look around")
        self.assertEqual(machine.state(session), "busy")
        notice = home.json("tell", session, "The schema has changed.")
        self.assertIn("cannot be woken; this waits for its next tool call", notice["detail"])
        model.on("Which host?", model.say("Host db1."))
        claude.on("Go and ask", claude.mcp("ask_session", session="gemini", message="Which host?", wait_seconds=100))
        machine.headless(self.claude, "Go and ask")
        self.assertRegex(claude.results("Go and ask")[0], r"(?s)read-only fork.*cannot be woken.*Host db1\.")
        forked = model.wait("Which host?")
        self.assertRegex(forked.everything, f"Set up the proxy.*Port 8080.*{LABEL}")
        self.assertEqual(forked.everything.count('"functionCall"'), forked.everything.count('"functionResponse"'))
        self.assertIn("it is really still under way", forked.fresh)
        model.requests.remove(forked)
        in_subagent.set()
        self.assertIn("The schema has changed.", model.results("Set up the proxy", 2)[1])
        self.assertNotIn("schema", model.results("Look around")[0])
        gate.set()
        machine.wait_state(session, "waiting")
        terminal.expect("Allow once")
        terminal.keys("1")
        machine.wait_reply(session, "Set up the proxy")

        # Idle, a notice waits for its next prompt. Esc fires no hook, and still shows as idle.
        self.assertIn("next prompt", home.json("tell", session, "Lunch is at noon.")["detail"])
        model.on("Think hard", model.shell("echo hm"), model.after(model.gate(), model.say("Never.")))
        terminal.submit("Think hard")
        self.assertIn("Lunch is at noon.", model.wait("Think hard").fresh)
        self.assertEqual(model.wait("Think hard").everything.count(RULE), 1)
        model.results("Think hard")
        self.assertEqual((machine.state(session), home.json("mail")), ("busy", []))
        terminal.keys("Escape")
        machine.wait_state(session, "idle")

        # After /clear the same server knows the new caller, whose first prompt is briefed, even on a retry.
        terminal.submit("/clear")
        terminal.id = self.gemini.session_in_terminal(other_than=session)
        model.on("Try once", model.fail("overloaded"))
        terminal.submit("Try once")
        terminal.expect("overloaded")
        machine.wait_state(terminal.id, "waiting")
        model.on("Who is here", model.mcp("list_sessions"))
        machine.take_turn(terminal, "Who is here")
        self.assertEqual(model.wait("Who is here").everything.count(RULE), 1)
        self.assertRegex(model.results("Who is here")[0], rf"{terminal.id[:13]}.*\byou\b")

        # A closed one answers by a fork that has no tool, attaches no file, and changes and leaves nothing.
        self.gemini.kill(terminal)
        machine.wait_state(terminal.id, "closed")
        before = self.gemini.stored()
        secret = home.write(".agentlink/clients/gemini/fork/notes.txt", "okapi")
        model.on("Sum it up", model.shell(f"touch {home.project}/by-fork"), model.say("We set up a proxy."))
        answer = home.json("ask", session, f"Sum it up, with @notes.txt and @{secret}", "--wait", "120")
        self.assertEqual((answer["route"], answer["answer"]), ("fork", "We set up a proxy."), answer)
        self.assertGreater(answer["tokens"], 0)
        forked = model.wait("Sum it up")
        self.assertEqual(("The proxy is up." in forked.everything, "okapi" in forked.everything), (True, False))
        self.assertEqual((forked.tools, (home.project / "by-fork").exists()), ([], False))
        self.assertEqual(self.gemini.stored(), before)
        self.assertEqual(home.run(["grep", "-rl", "Sum it up", str(home.path / ".gemini")]).stdout, "")
        self.assertEqual(home.log(), "")

    def test_it_takes_work_over_is_caught_up_after_compression_and_is_resumed(self):
        home = self.home
        model = self.model
        machine = self.machine
        self.gemini.set_rules(("allow", 'toolName = ["write_file", "run_shell_command"]'))
        machine.install(trust=False)
        home.write("shop/notes.txt", "okapi")
        earlier = machine.headless(self.claude, "Build the cart module as notes.txt says, in the style of x@notes.txt")
        writing = model.tool("write_file", {"file_path": "cart.py", "content": "b\n"})
        model.on("Carry on with the work", writing, model.shell("seq 5000"), model.say("The cart is built."))
        terminal = self.gemini.open([*LAUNCHER, "handoff", earlier, "--to", "gemini"])
        session = terminal.id
        self.assertEqual(model.wait("Build the cart").everything.count(RULE), 1)
        self.assertNotIn("okapi", model.wait("Build the cart").everything)
        self.assertEqual(home.json("wait", session)["last_message"], "The cart is built.")

        machine.take_turn(terminal, "Add a discount field")
        terminal.submit("/compress")
        terminal.expect("compressed from")
        machine.take_turn(terminal, "Add a tax field")
        self.assertRegex(model.wait("Add a tax field").fresh, rf"(?s)Files you changed: cart\.py.*{RULE}")
        terminal.quit()
        handoff = home.json("handoff", session)
        self.assertIn("cart.py", json.dumps(handoff["files"]))
        self.assertEqual(json.dumps(handoff["requests"]).count("Add a discount field"), 1)

        terminal = self.gemini.open([*LAUNCHER, "resume", session])
        terminal.expect("Add a tax field")
        machine.take_turn(terminal, "What is left?")
        self.assertEqual(terminal.id, session)
        self.assertIn("Add a tax field", model.wait("What is left?").everything)

        before = set(self.gemini.stored())
        model.on("Review it.", model.say("It looks right."))
        answer = home.json("ask", "new:gemini", "Review it.", "--about", session, "--wait", "120")
        self.assertEqual(answer["answer"], "It looks right.", answer)
        self.assertIn("cart.py", model.wait("Review it.").fresh)
        self.assertEqual((model.wait("Review it.").tools, set(self.gemini.stored()), home.log()), ([], before, ""))
