"""A fork of Claude Code reads its session's prompt cache, or else writes none."""

import json
import os
import time

from ..support import LAUNCHER
from .rig import ClientTest

QUESTION = "Which port?"


def unmarked(messages):
    """The messages as the cache takes them: with no marks, and with plain text spelt as a block."""
    found = []
    for message in messages:
        content = message["content"]
        blocks = content if isinstance(content, list) else [{"type": "text", "text": content}]
        found.append((message["role"], [{**block, "cache_control": None} for block in blocks]))
    return found


class ForkCache(ClientTest):
    def setUp(self):
        super().setUp()
        self.model = self.claude.model

    def fork_of(self, *options, env=None):
        """Hold a session of two turns. Return its last request, and the first of its fork."""
        terminal = self.claude.open(*options, env=env)
        self.machine.take_turn(terminal, "Good morning")
        self.machine.take_turn(terminal, "Carry on")
        self.assertEqual(self.home.ask(terminal.id, QUESTION, "--fork")["state"], "answered")
        return self.model.seen("Carry on")[-1], self.model.seen(QUESTION)[-1]

    def test_a_recent_sessions_prefix_is_repeated(self):
        self.machine.install(trust=False)
        self.home.write("shop/CLAUDE.md", "Use pnpm.\n")
        self.home.write("shop/.claude/settings.json", {"permissions": {"deny": ["Agent"]}})
        self.model.on(
            "Good morning", self.model.tool("ToolSearch", {"query": "select:mcp__agentlink__search,WebFetch"})
        )
        for options in (["--effort", "high"], ["--model", "claude-sonnet-4-5"]):
            with self.subTest(options):
                original, fork = self.fork_of(*options)
                for key in ("model", "tools", "output_config"):
                    self.assertEqual(fork.body.get(key), original.body.get(key))
                self.assertEqual(fork.body["system"][1:], original.body["system"][1:])  # the first is a billing header
                self.assertEqual(unmarked(fork.messages)[: len(original.messages)], unmarked(original.messages))
                self.assertIn("cache_control", json.dumps(fork.messages[-1]))

    def test_no_tool_that_it_is_offered_runs(self):
        self.needs("bwrap")
        self.needs("socat")
        self.machine.install("--allow-messaging", trust=False)
        made = self.home.project / "made"
        notes = self.home.write("shop/notes.txt", "An okapi.")
        self.model.on("Good morning", self.model.tool("ToolSearch", {"query": "select:mcp__agentlink__remember"}))
        script = "export const meta = {name: 'w', description: 'w'}\nawait agent('Subagent, go')"
        choice = {"question": "Which?", "header": "H", "multiSelect": False}
        choice["options"] = [{"label": label, "description": ""} for label in "AB"]
        calls = {
            "Agent": {"description": "Look", "prompt": "Subagent, go"},
            "AskUserQuestion": {"questions": [choice]},
            "Bash": {"command": f"touch {made}; cat {notes}"},
            "Edit": {"file_path": str(made), "old_string": "", "new_string": "x"},
            "ListAgents": {},
            "Read": {"file_path": str(notes)},
            "ReportFindings": {"findings": []},
            "ScheduleWakeup": {"delaySeconds": 60, "reason": "x", "prompt": "x", "noop": False},
            "Skill": {"skill": "init"},
            "ToolSearch": {"query": "select:WebFetch"},
            "Workflow": {"script": script},
            "Write": {"file_path": str(made), "content": "x"},
            "DeferredToolPlaceholder": {},
            "mcp__agentlink__remember": {"text": "An okapi lives here."},
        }
        deferred = {
            "WebFetch": {"url": self.model.url, "prompt": "x"},
            "WebSearch": {"query": "okapi"},
            "EnterWorktree": {},
            "CronCreate": {"cron": "* * * * *", "prompt": "x"},
            "Monitor": {"command": f"touch {made}", "description": "x", "timeout_ms": 1000},
            "SendMessage": {"to": "shop", "summary": "x", "message": "x"},
        }
        tried = {**calls, **deferred}
        self.model.on(QUESTION, *(self.model.tool(name, given) for name, given in tried.items()))
        self.claude.configure(permissions={"allow": [*tried]}, sandbox={"enabled": True})
        _, fork = self.fork_of()
        self.assertEqual({tool["name"] for tool in fork.body["tools"]}, set(calls))
        for name, result in zip(tried, self.model.results(QUESTION, len(tried))):
            self.assertRegex(result, "denied|No such tool|not enabled|not available", name)
        self.assertEqual(
            (made.exists(), self.model.seen("Subagent, go"), self.home.json("memories")[2:]), (False, [], [])
        )

    def assert_writes_no_cache(self):
        fork = self.model.seen(QUESTION)[-1]
        self.assertEqual((fork.body.get("tools", []), "cache_control" in fork.everything), ([], False))

    def test_a_cold_session_writes_no_cache(self):
        session = self.machine.headless(self.claude, "Good morning")
        (transcript,) = self.home.path.glob(f".claude/projects/*/{session}.jsonl")
        os.utime(transcript, (time.time() - 600,) * 2)  # under an API key the cache lasts five minutes
        self.home.ask(session, QUESTION)
        self.assert_writes_no_cache()

    def test_nor_does_one_whose_tools_cannot_be_repeated(self):
        self.fork_of(env={"ENABLE_TOOL_SEARCH": "false"})
        self.assert_writes_no_cache()

    def test_nor_one_whose_company_would_overrule_our_rules(self):
        session = self.machine.headless(self.claude, "Good morning")
        policy = {"allowManagedPermissionRulesOnly": True, "permissions": {"allow": ["Bash"]}}
        self.machine.overlay_etc({"claude-code/managed-settings.json": policy})
        self.home.run([*self.machine.with_etc, *LAUNCHER, "ask", session, QUESTION, "--wait=170"])
        self.assert_writes_no_cache()
