"""No peer sets a session going that may run any command unasked."""

from unittest import mock

from agentlink import agents
from agentlink.records import Session
from agentlink.system import processes

from ..stand_ins import ClaudeSession, CodexSession
from ..support import HomeTest, wait_for
from .test_mail import MailTest


class Unguarded(MailTest):
    def setUp(self):
        super().setUp()
        self.home.program("claude", """#!/bin/sh\necho '{"result": "8080"}'\n""")
        self.home.write(".claude/settings.json", {"permissions": {"allow": ["Bash"]}})
        self.target = ClaudeSession(self).talk("Hi", "Hello").open("busy")
        self.hook("claude", "UserPromptSubmit", self.target.id)

    def test_a_fork_answers_unless_the_user_opts_in(self):
        receipt = self.home.ask(self.target.id, "Which port?")
        self.assertEqual((receipt["route"], receipt["answer"]), ("fork", "8080"))
        self.assertRegex(receipt["detail"], "allow rule Bash.*ask_unsandboxed")
        self.home.json("config", "ask_unsandboxed", "true")
        self.assertEqual(self.ask(self.target)["route"], "inbox")

    def test_bypassing_prompts_counts_even_where_peer_messages_are_accepted(self):
        for settings in ({}, {"crossSessionInbound": "accept"}):
            self.home.write(".claude/settings.json", settings)
            self.hook("claude", "UserPromptSubmit", self.target.id, permission_mode="bypassPermissions")
            self.assertEqual(self.home.ask(self.target.id, "Which port?")["answer"], "8080")

    def test_a_notice_comes_only_with_its_users_next_prompt(self):
        self.assertIn("user's next prompt", self.home.json("tell", self.target.id, "Rebased.")["detail"])
        for name in ("PostToolUse", "Stop", "FileChanged"):
            done = self.hook("claude", name, self.target.id)
            self.assertEqual((done.returncode, done.stdout, done.stderr), (0, "", ""))
        for prompt in ("<task-notification>Done.", "<cross-session-message>Hello."):
            self.assertNotIn("Rebased.", self.context(self.target, "UserPromptSubmit", prompt=prompt))
        self.assertIn("Rebased.", self.context(self.target, "UserPromptSubmit", prompt="Go on."))

    def test_the_answer_to_its_own_question_does_not_wait(self):
        self.ask(ClaudeSession(self).talk("Hi", "Hello"), CLAUDE_CODE_SESSION_ID=self.target.id)
        wait_for(lambda: "8080" in self.context(self.target, "PostToolUse"), "the answer")


class WhatCounts(HomeTest):
    def check(self, session, file, *cases):
        """Each case is what the file holds, the session's options, and whether it is then unguarded."""
        session.cwd = str(self.home.project)
        for content, options, expected in cases:
            self.home.write(file, content)
            with mock.patch.object(processes, "command_line", return_value=[session.agent, *options.split()]):
                why = agents.delivery(session.agent).why_unguarded(session)
            self.assertEqual(bool(why), expected, (content, options))

    def test_in_claude_code(self):
        whole = ("Bash", "Bash(*)", "Bash(:*)", "Bash(bash -c *)", "Bash(/bin/sh:*)", "Bash(env *)")
        narrow = ("Bash(git *)", "Bash(bash test.sh)", "Bash(bash scripts/*)", "Bash(env)", "Edit")
        self.check(
            Session("claude", "s"),
            "shop/.claude/settings.local.json",
            *(({"permissions": {"allow": [rule]}}, "", rule in whole) for rule in (*whole, *narrow)),
            ({"permissions": {"allow": ["Bash"], "deny": ["Bash"]}}, "", False),
            ({}, "--allowedTools Read Bash --model opus", True),
            ({}, "--allowed-tools=Edit,Bash(*)", True),
            ({}, "--allowedTools Bash(ls -l *) --name Bash", False),
            ({}, '--settings {"permissions": {"allow": ["Bash"]}}', True),
            ({}, "--dangerously-skip-permissions", True),
            ({}, "--permission-mode acceptEdits", False),
        )

    def test_in_codex(self):
        log = CodexSession(self)
        log.line("turn_context", sandbox_policy={"type": "workspace-write"})
        self.check(
            Session("codex", log.id, str(log.path)),
            ".codex/rules/default.rules",
            ('prefix_rule(pattern=["git"])\nprefix_rule(\n  pattern=[["zsh", "make"], "-lc"],\n)\n', "", True),
            (
                'prefix_rule(pattern=["bash"], decision="allow")\nprefix_rule(pattern=["a"], decision="prompt")',
                "",
                True,
            ),
            ('prefix_rule(pattern=["bash"], decision="forbidden")\n', "", False),
            ('prefix_rule(pattern=["bash", "-lc", "make test"], decision="allow")\n', "", False),
        )

    def test_in_opencode(self):
        self.check(
            Session("opencode", "s"),
            "shop/opencode.json",
            ({}, "", True),
            ({"permission": "ask"}, "", False),
            ({"permission": {"bash": {"*": "ask", "git *": "allow"}}}, "", False),
            ({"permission": {"bash": {"*": "ask", "sh *": "allow"}}}, "", True),
            ({"permission": {"bash": {"rm *": "deny"}}}, "", True),
            ({"permission": {"bash": "ask"}}, "--auto", True),
        )

    def test_in_gemini_cli(self):
        rule = '[[rule]]\ntoolName = "run_shell_command"\npriority = 1\n'
        self.check(
            Session("gemini", "s"),
            ".gemini/policies/mine.toml",
            (f'{rule}decision = "allow"\n', "", True),
            (f'{rule}decision = "allow"\ncommandPrefix = ["git", "ls"]\n', "", False),
            (f'{rule}decision = "deny"\n', "", False),
            ("", "--approval-mode=yolo", True),
            ("", "--allowed-tools run_shell_command", True),
            ("", "--allowed-tools run_shell_command(git)", False),
        )
