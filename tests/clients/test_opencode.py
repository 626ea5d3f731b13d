"""The real OpenCode beside the real Claude Code. Judged by what the scripted models receive."""

import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from ..support import LAUNCHER, wait_for
from .opencode import OpenCode, session_of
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
# OpenCode can lose the end of a fast burst if the command exits before that is saved.
until grep -qrs 'in 1.20s' "$HOME/.local/share/opencode/tool-output"; do sleep 0.1; done
exit 1
"""


class OpenCodeTest(ClientTest):
    def setUp(self):
        super().setUp()
        self.opencode = self.add_client(OpenCode)
        self.model = self.opencode.model

    def ask(self, session, question, *flags):
        return self.home.json("ask", session, question, "--wait", "120", *flags)


class Headless(OpenCodeTest):
    def test_memory_the_filter_the_users_rules_collisions_subagents_and_the_tools(self):
        home = self.home
        model = self.model
        claude = self.claude.model
        home.run(["git", "init", "-q"])
        home.program("pytest", PYTEST)
        rules = {"bash": {"*": "allow", "pytest --lf*": "deny"}, "read": {"*secret*": "ask"}, "*_forget": "deny"}
        self.opencode.configure(permission=rules)
        self.machine.install(trust=False)
        home.json("remember", RULE, "--kind", "rule")
        claude.on("Add the cart", claude.tool("Write", {"file_path": str(home.project / "cart.py"), "content": "a\n"}))
        peer = self.machine.headless(self.claude, "Add the cart module.", "--permission-mode", "acceptEdits")
        model.on(
            "Fix the refund",
            model.shell("pytest -v"),
            model.mcp("recall", lambda request: {"id": re.findall(r"recall (o-\w+)", request.fresh)[0], "grep": "_7 "}),
            model.shell("pytest --lf"),
            model.tool("write", {"filePath": "cart.py", "content": "b\n"}),
            model.mcp("list_sessions", here=True),
            model.tool("task", {"description": "Look", "prompt": "Find its callers", "subagent_type": "explore"}),
            model.mcp("tell_session", session=peer, message="Hello."),
            model.say("Refunds are rounded to whole cents now."),
        )
        session = self.machine.headless(self.opencode, "Fix the refund rounding in the cart.")

        first = model.wait("Fix the refund")
        subagent = model.wait("Find its callers")
        self.assertEqual((first.everything.count(RULE), subagent.everything.count(RULE)), (1, 1))
        cut, recalled, denied, written, board, _ = model.results("Fix the refund", 6)[:6]
        self.assertRegex(cut, r"(?s)\AExit code 1\n.*test_refund.*recall o-\w+ for all 3005 lines")
        self.assertLess(len(cut), 500)
        self.assertIn("test_total_7 PASSED", recalled)
        self.assertIn("rule which prevents you", denied)
        self.assertRegex(written, r"(?s)\[agentlink.*cart\.py.*Add the cart")
        self.assertRegex(board, rf"{session[:13]}.*\byou\b")
        # Messages are behind a prompt, which `run` refuses. And our rules have opened nothing that was denied.
        self.assertEqual(home.json("mail"), [])
        offered = [{tool["name"] for tool in request.body["tools"]} for request in (first, subagent)]
        self.assertNotIn("agentlink_forget", offered[0])
        self.assertEqual([name for name in offered[1] if "agentlink" in name], [])

        self.assertEqual(self.machine.state(session), "closed")
        self.assertIn(session, [hit["id"] for hit in home.json("search", "refund rounding", "--scope", "sessions")])
        checks = {check["name"]: check for check in home.json("doctor") if check["name"].startswith("opencode")}
        self.assertEqual([check for check in checks.values() if not check["ok"]], [])
        self.assertEqual(home.log(), "")

        # A new session gives a second opinion, and reads only what would need no approval.
        others = [home.write(name, "okapi") for name in ("shop/.env", "shop/secret.txt", "private.txt")]
        reads = (model.tool("read", {"filePath": str(path)}) for path in ("cart.py", *others))
        model.on("Is it right?", *reads, model.say("It is."))
        self.assertEqual(self.ask("new:opencode", "Is it right?", "--about", session)["answer"], "It is.")
        self.assertEqual(["prevents you" in text for text in model.results("Is it right?", 4)], [0, 1, 1, 1])
        # It has no grep, which would show those files.
        self.assertEqual([tool["name"] for tool in model.wait("Is it right?").body["tools"]], ["glob", "read"])

    def test_it_waits_for_no_retry_of_npm_and_works_on_when_our_python_is_gone(self):
        attempts = []

        class Unavailable(BaseHTTPRequestHandler):
            def do_GET(self):
                attempts.append(self.path)
                self.send_error(503)

            def log_message(self, *_):
                pass

        registry = ThreadingHTTPServer(("127.0.0.1", 0), Unavailable)
        threading.Thread(target=registry.serve_forever, daemon=True).start()
        self.addCleanup(registry.server_close)
        self.addCleanup(registry.shutdown)
        self.home.env["npm_config_registry"] = f"http://127.0.0.1:{registry.server_port}"
        self.machine.install(trust=False)
        loader = self.home.path / ".config/opencode/plugins/agentlink.js"
        loader.write_text(re.sub(r'"(hook|server)": \["', r'"\1": ["/gone', loader.read_text()))
        self.model.on("Say hello", self.model.shell("echo hello"))
        self.machine.headless(self.opencode, "Say hello.")
        self.assertEqual((self.model.results("Say hello"), len(attempts)), (["hello\n"], 1))


class InTerminal(OpenCodeTest):
    def test_work_is_handed_to_it_and_once_resumed_it_is_woken_and_stays_in_plan_mode(self):
        home = self.home
        model = self.model
        machine = self.machine
        self.opencode.configure(default_agent="plan", permission={"bash": "ask"})
        machine.install(trust=False)
        home.json("config", "ask_unsandboxed", "true")
        peer = machine.headless(self.claude, "Plan the cart as @notes.txt has it.")
        home.write("shop/notes.txt", "okapi")
        write = model.tool("write", {"filePath": "by-peer", "content": ""})
        model.on("Plan the cart", model.shell("make cart"), write, model.say("No."))  # it goes on after the kill
        terminal = Terminal(home, [*LAUNCHER, "handoff", peer, "--to", "opencode"])
        session = session_of(model.wait("Plan the cart"))
        self.assertNotIn("okapi", model.wait("Plan the cart").everything)
        machine.wait_state(session, "waiting")
        waiting = home.json("wait", session)
        self.assertEqual((waiting["reason"], "make cart" in waiting["detail"]), ("approval", True), waiting)
        self.opencode.kill(terminal)
        self.assertIn("Plan the cart", home.json("handoff", session)["text"])

        self.opencode.configure()
        Terminal(home, [*LAUNCHER, "resume", session])
        machine.wait_state(session, "idle")
        answer = self.ask(session, "Write it.")
        self.assertEqual((answer["route"], answer["answer"]), ("queue", "No."), answer)
        self.assertIn("rule which prevents you", model.results("Plan the cart", 2)[1])

    def test_it_asks_claude_code_and_is_asked_when_busy_idle_and_closed(self):
        home = self.home
        model = self.model
        claude = self.claude.model
        machine = self.machine
        home.write(".config/opencode/tui.json", '{\n  // mine\n  "scroll_speed": 2,\n}\n')
        machine.install("--allow-messaging", trust=False)
        peer = self.claude.open()
        terminal = self.opencode.open()
        gate = model.gate()

        # It asks, and stays busy. It runs commands unasked, so a notice waits. A question gets a turn that only reads.
        claude.on("Which port?", claude.say("Port 8080."))
        asking = model.mcp("ask_session", session=peer.id, message="Which port?", wait_seconds=120)
        model.on("Set up the proxy", asking, model.after(gate, model.shell("echo hi")), model.say("The proxy is up."))
        terminal.submit("Set up the proxy for the shop")
        session = terminal.id = session_of(model.wait("Set up the proxy"))
        self.assertIn("Port 8080.", model.results("Set up the proxy")[0])
        self.assertIn(f"OpenCode session {session}", claude.wait("Which port?").fresh)
        self.assertEqual(machine.state(session), "busy")
        self.assertIn("user's next prompt", home.json("tell", session, "The schema has changed.")["detail"])
        model.on("Which host?", model.say("Host db1."))
        ticket = home.json("ask", session, "Which host?", "--wait", "0")
        gate.set()
        self.assertIn("The proxy is up.", model.wait("Which host?").everything)
        wait_for(lambda: "Host db1." in home.agentlink("recall", ticket["id"]).stdout, "the answer")

        # Idle, it is woken by Claude Code, for a turn that may only read.
        home.write("shop/notes.txt", "okapi")
        acts = (model.shell("touch by-peer"), model.tool("write", {"filePath": "by-peer", "content": ""}))
        model.on("Which animal?", *acts, model.tool("read", {"filePath": "notes.txt"}), model.say("An okapi."))
        claude.on(
            "Go and ask", claude.mcp("ask_session", session="opencode", message="Which animal?", wait_seconds=100)
        )
        peer.submit("Go and ask")
        self.assertIn("An okapi.", claude.results("Go and ask")[0])
        self.assertIn(LABEL, model.wait("Which animal?").fresh)
        ran, wrote, read = model.results("Which animal?", 3)
        self.assertEqual(["only tools that read" in ran, "only tools that read" in wrote, "okapi" in read], [True] * 3)
        self.assertFalse((home.project / "by-peer").exists())

        # A notice wakes nothing. The user's own next turn gets it, and may write again.
        machine.wait_state(session, "idle")
        self.assertEqual(model.seen("The schema has changed."), [])
        model.on("Make a file", model.shell("touch by-user"))
        machine.take_turn(terminal, "Make a file")
        self.assertIn("The schema has changed.", model.wait("Make a file").fresh)
        self.assertTrue((home.project / "by-user").exists())
        home.json("config", "ask_unsandboxed", "true")
        model.on("Please touch it.", acts[0], model.say("Touched."))
        self.assertEqual(self.ask(session, "Please touch it.")["answer"], "Touched.")
        self.assertTrue((home.project / "by-peer").exists())
        wait_for(lambda: home.json("mail") == [], "the mail to settle")
        wait_for(lambda: "The proxy is up" in home.agentlink("memories").stdout, "its first turn to be remembered")

        # Killed, it answers by a fork that has no tool and changes nothing.
        machine.wait_state(session, "idle")
        self.opencode.kill(terminal)
        self.assertEqual(machine.state(session), "closed")
        before = self.opencode.stored()
        model.on("Sum it up.", model.shell("touch by-fork"), model.say("We set up a proxy."))
        answer = self.ask(session, "Sum it up.")
        self.assertEqual((answer["route"], answer["answer"]), ("fork", "We set up a proxy."), answer)
        self.assertIn("The proxy is up.", model.wait("Sum it up.").everything)
        self.assertFalse(model.wait("Sum it up.").body.get("tools"))
        self.assertEqual((self.opencode.stored(), (home.project / "by-fork").exists()), (before, False))
        self.assertEqual([*home.path.glob(".local/state/opencode/locks/*")], [])  # one would hold up the next start
        self.assertEqual(home.log(), "")
