"""What `read --actions` tells of each step: its state, its short result, and nothing that must stay out."""

import json
import unittest

from agentlink.agents import steps
from agentlink.agents.copilot import events as copilot_events
from agentlink.agents.copilot import messages as copilot
from agentlink.agents.gemini import messages as gemini
from agentlink.agents.opencode import messages as opencode
from agentlink.sessions import shipping

from ..acting import ProjectTest
from ..stand_ins import ClaudeSession, CodexSession

REFUSAL = "The user doesn't want to proceed with this tool use. The tool use was rejected."
TYPE_ERROR = "src/tax.ts(14,3): error TS2741: Property 'region' is missing in type 'Line'."
SKILL = "# Fixing a bug\n\n## Steps\n- Look through the cart first."


def codex_call(session, name, output, **given):
    id = f"call_{session.path.stat().st_size}"
    session.line("response_item", type="function_call", name=name, arguments=json.dumps(given), call_id=id)
    if output is not None:
        session.line("response_item", type="function_call_output", call_id=id, output=output)


class StepsTest(ProjectTest):
    def steps(self, session):
        messages = self.home.json("read", session.id, "--last", "0", "--actions")["messages"]
        return [(each["action"], each["state"], each["result"]) for each in messages if "action" in each]

    def claude(self, *calls):
        session = ClaudeSession(self)
        session.user("Round the tax on each line")
        for command, printed in calls:
            session.tool("Bash", {"command": command}, printed)
        return session


class States(StepsTest):
    def test_claude_codes(self):
        session = self.claude(("make", "built"))
        for error in ("Exit code 2\nno rule", REFUSAL, "<tool_use_error>Sibling tool call errored</tool_use_error>"):
            session.tool("Bash", {"command": "git clean -fdx"}, error, is_error=True)
        for id in ("b1", "b2"):
            session.tool("Bash", {"command": "make slow"}, f"Command running in background with ID: {id}. Output…")
        ended = '<task-id>b1</task-id>\n<summary>Background command "x" failed with exit code 3</summary>'
        session.user(f"<task-notification>\n{ended}\n</task-notification>")
        session.tool("Bash", {"command": "make last"})
        states = [state for action, state, _ in self.steps(session) if action == "ran"]
        self.assertEqual(states, ["ran", "failed", "refused", "unfinished", "failed", "unfinished", "unfinished"])
        text = self.home.agentlink("read", session.id, "--actions").stdout
        self.assertIn("  ran (failed): git clean -fdx\n    | no rule\n  command (refused): git clean -fdx\n", text)

    def test_codexs_with_a_command_that_ends_in_a_later_poll(self):
        session = CodexSession(self)
        session.user("Round the tax on each line")
        running = "Wall time: 1 seconds\nProcess running with session ID %d\nOutput:\nstarted\n"
        codex_call(session, "exec_command", running % 7, cmd="go run .")
        codex_call(session, "write_stdin", "Process exited with code 1\nOutput:\nit broke", session_id=7)
        codex_call(session, "exec_command", running % 8, cmd="go run .")
        codex_call(session, "exec_command", "exec command rejected by user", cmd="rm -r build")
        session.event("item_completed", item={"type": "CommandExecution", "command": ["rm"], "status": "declined"})
        codex_call(session, "exec_command", None, cmd="make")
        expected = [("failed", "started\nit broke"), ("unfinished", "started"), ("refused", None), ("refused", None)]
        self.assertEqual([step[1:] for step in self.steps(session)], [*expected, ("unfinished", None)])

    def test_a_check_that_fails_behind_a_pipe_failed(self):
        failed = "--- FAIL: TestTax (0.00s)\nFAIL\nFAIL\texample.com/shop\t0.2s"
        session = self.claude(
            ("npx tsc --noEmit 2>&1 | head -50", TYPE_ERROR),
            ("go test ./... | grep FAIL", failed),
            ("go test ./... | tail -3", "ok  \texample.com/shop\t0.2s"),
            ("git log --oneline | head", "3f2a9c1 Mend the error in the tax"),
        )
        self.assertEqual([state for _, state, _ in self.steps(session)], ["failed", "failed", "ran", "ran"])


class OtherClients(unittest.TestCase):
    def test_opencodes_states_and_what_nobody_typed(self):
        def state(**fields):
            part = {"type": "tool", "tool": "bash", "state": {"input": {"command": "make"}, **fields}}
            return opencode.entries({"role": "assistant"}, [part], "")[0].state

        self.assertEqual(state(status="completed", metadata={"exit": 2}), "failed")
        self.assertEqual(state(status="completed", metadata={"exit": None}), "unfinished")
        self.assertEqual(state(status="error", error="The user rejected permission to use this tool."), "refused")
        self.assertEqual(state(status="error", error="Tool execution aborted"), "unfinished")
        folder = "Base directory for this skill: /skills/bugfix\nRelative paths in this skill are relative to it."
        self.assertEqual(opencode.typed(f"{SKILL}\n\n{folder}\n\nrefunds are off"), ("/bugfix refunds are off", SKILL))
        self.assertEqual(opencode.typed("<system-reminder>\nGo on.\n</system-reminder>\n<!-- PLUGIN -->"), ("", ""))

    def test_geminis_states_and_custom_commands(self):
        def state(status, **response):
            call = {"name": "run_shell_command", "args": {"command": "make"}, "status": status}
            call["result"] = [{"functionResponse": {"response": response}}]
            return gemini.entries({"type": "gemini", "toolCalls": [call]}, "/shop")[0].state

        self.assertEqual(state("success", output="Output: no rule\nExit Code: 2"), "failed")
        self.assertEqual(state("cancelled", error="[Operation Cancelled] Reason: User denied execution."), "refused")
        self.assertEqual(state("scheduled"), "unfinished")
        record = {"type": "user", "content": [{"text": SKILL}], "displayContent": [{"text": "/bugfix refunds"}]}
        found = [(entry.action, entry.text) for entry in gemini.entries(record, "/shop")]
        self.assertEqual(found, [("", "/bugfix refunds"), ("instructed", SKILL)])

    def test_copilots_states(self):
        def state(**data):
            return copilot.result_in(copilot_events.Record(json.dumps({"data": data}).encode())).state

        self.assertEqual(
            state(success=True, result={"content": "x\n<shellId: 0 completed with exit code 1>"}), "failed"
        )
        self.assertEqual(state(success=True, result={"content": "<command with shellId: 0 is still"}), "unfinished")
        self.assertEqual(state(success=False, error={"code": "denied"}), "refused")


class Shipping(unittest.TestCase):
    def test_only_what_was_really_committed_or_opened(self):
        document = "git commit -q -m \"$(cat <<'EOF'\nRound the tax\n\nBy line.\nEOF\n)\""
        for command, code, printed, expected in (
            (document, 0, "", [("Round the tax", "")]),
            ("git commit -m x && git push", 1, "[main 3f2a9c1] x\nrejected", [("x", "3f2a9c1")]),
            ("git commit -m 'Round the tax'", 1, "nothing to commit", []),
            ("git commit -qm 'Round the tax' || true", 0, "", []),
            ("echo git commit", 0, "git commit", []),
            ("gh pr create --title 'Tax'", 1, "already exists:\nhttps://example.com/shop/pull/7", []),
        ):
            found = shipping.shipped_by(steps.step("ran", command, "", steps.exited(code, printed)))
            self.assertEqual([(each.title, each.name) for each in found], expected, command)


class WhatStaysOut(StepsTest):
    def everything(self, session):
        return str(self.home.json("read", session.id, "--actions")) + self.home.json("handoff", session.id)["text"]

    def test_the_text_of_files_however_they_were_read(self):
        lines = ["cat pay.txt", "sed -n 1,9p pay.txt", "git diff", "git show HEAD:pay.txt", "make; head pay.txt"]
        lines += ["ls | xargs cat", "bash -c 'cat pay.txt'", "for f in *; do cat $f; done", "jq . pay.json"]
        lines += ["python3 -c 'print(open(0).read())' < pay.txt"]
        session = self.claude(*((line, "salary of the clerk") for line in lines))
        session.tool("Read", {"file_path": "pay.txt"}, "1\tsalary of the clerk")
        session.tool("Bash", {"command": "grep -rn sal ."}, "./staff/pay.txt:3:salary of the clerk")
        session.tool("Grep", {"pattern": "sal"}, "staff/wages.txt:3:salary of the clerk")
        session.tool("mcp__files__get", {"path": "pay.txt"}, "salary of the clerk")
        session.tool("Edit", {"file_path": "pay.txt"}, "String not found.\nString: salary of the clerk", is_error=True)
        text = self.everything(session)
        self.assertNotIn("salary", text)
        self.assertRegex(text, "staff/pay.txt.*staff/wages.txt")

    def test_secrets_excluded_folders_and_denied_files_also_inside_a_result_or_an_edit(self):
        self.configure(exclude=[str(self.home.project / "private")])
        self.home.write(".claude/settings.json", {"permissions": {"deny": ["Read(./vault/**)"]}})
        session = self.claude(
            ("make deploy", f"error: the token ghp_{'a1B2' * 9} has expired"),
            ("python3 run.py", 'Traceback:\n  File "vault/door.py", line 2\n    CODE = "okapi"\nError'),
            ("make report", "made 3 pages\nwrote private/merger.txt"),
            ("cd private && ./show", "okapi"),
            ("python3 -c \"print(open('vault/door.py').read())\"", "okapi"),
        )
        session.tool("Write", {"file_path": f"{session.cwd}/vault/door.py", "content": "okapi"}, "Written.")
        session.tool("Edit", {"file_path": f"{session.cwd}/.env", "new_string": "okapi"}, "Written.")
        session.tool("Agent", {"description": "Look"}, "Two finds.\nvault/door.py has the code okapi.")
        text = self.everything(session)
        self.assertEqual([word for word in ("a1B2", "okapi", "merger", "door") if word in text], [])
        self.assertRegex(text, "has expired.*made 3 pages.*Two finds")


class Reading(StepsTest):
    def test_a_long_turn_still_shows_its_request_and_not_a_launchers_instructions(self):
        session = ClaudeSession(self).talk("Look at the shop", "Done.")
        session.user("<system_instruction>\nYou run inside a launcher.\n</system_instruction>\n\nRound the tax")
        for number in range(12):
            session.assistant(f"Step {number}.")
        text = self.home.agentlink("read", session.id).stdout
        self.assertIn("\n[user] Round the tax\n[…]\n[assistant] Step 2.", text)
        self.assertNotIn("launcher", self.home.agentlink("read", session.id, "--last", "0").stdout)

    def test_subagents_reports_are_read_with_the_actions_and_found_by_search(self):
        claude = self.claude()
        claude.tool("Agent", {"description": "Review"}, "The discount rounds twice.\nagentId: a1 (for resuming)")
        codex = CodexSession(self).talk("Review the coupons", "A reviewer is at work.")
        news = json.dumps({"status": {"completed": "The coupon expires early."}})
        content = [{"text": f"<subagent_notification>\n{news}\n</subagent_notification>"}]
        codex.line("response_item", type="message", role="user", content=content)
        for session, report in ((claude, "The discount rounds twice."), (codex, "The coupon expires early.")):
            self.assertIn(f"\n[subagent] {report}\n", self.home.agentlink("read", session.id, "--actions").stdout)
            self.assertNotIn(report, self.home.agentlink("read", session.id).stdout)
            hit = self.home.json("search", report, "--scope", "sessions")[0]
            self.assertEqual(hit["id"], session.id)
