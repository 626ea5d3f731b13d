"""Handing over, resuming, and a second opinion."""

import json
import os
import shlex
import time
from unittest import mock

from agentlink import agents
from agentlink.agents.codex import profiles, user_config
from agentlink.errors import AgentlinkError

from ..acting import Agent, ProjectTest, commit, git, repository, worktree
from ..mcp_client import Client
from ..stand_ins import ClaudeSession, CodexSession
from .test_board import FAILING, run_tests

GOAL = "Add a retry to the payments client. Do not add any dependency."
RECORDER = """#!/bin/sh
case "$*" in *"mcp list"*) echo '[]'; exit;; esac
{ pwd; printf '%s\\n' "$@"; cat; } > "$HOME/started"
echo '{"type":"item.completed","item":{"type":"agent_message","text":"It looks right."}}'
echo '{"type":"turn.completed","usage":{"input_tokens":40,"output_tokens":2}}'
"""


class HandoffTest(ProjectTest):
    def out_of_credit(self, folder=None):
        agent = Agent(self, folder=folder)
        agent.turn(GOAL, "It retries three times.", "cart.py")
        agent.turn("why?", "Because the gateway is flaky.")
        agent.prompt("Now make the timeout configurable. API_TOKEN=abc123xyz789")
        agent.edit("tax.py", "TIMEOUT = 5\n")
        run_tests(agent, FAILING)
        agent.session.tool("Bash", {"command": "pytest"}, "1 failed", is_error=True)
        agent.fail("Credit balance is too low")
        return agent

    def started(self):
        return (self.home.path / "started").read_text()


class Handoffs(HandoffTest):
    def test_it_has_all_that_the_next_agent_needs(self):
        agent = self.out_of_credit()
        found = self.home.json("handoff", agent.id)
        self.assertEqual((found["goal"], found["files"]), (GOAL, ["cart.py", "tax.py"]))
        self.assertEqual((len(found["requests"]), found["stopped"]), (1, "Credit balance is too low"))
        (check,) = found["checks"]
        order = r"(?s)> Add a retry.*running request.*> Now make.*Credit.*changed, latest first: tax.py, cart.py"
        order += rf".*failed {check['id']}.*::test_refund.*Uncommitted: cart.py, tax.py.*ran \(failed\): pytest"
        self.assertRegex(found["text"], order)
        self.assertNotIn("abc123", json.dumps(found))
        self.assertEqual(Client(self).call("read_session", session=agent.id, handoff=True), found["text"])

    def test_a_long_session_fits_and_keeps_its_limits_and_latest_requests(self):
        session = CodexSession(self).talk("Port the shop. " + "It is old. " * 400 + "Never touch the schema.", "Ok.")
        for number in range(80):
            limit = " Keep the old URLs." if number == 7 else ""
            session.talk(
                f"Port page {number}. " + "It has a form. " * 40 + limit, "Ported. " * 400 + "One test is red."
            )
        text = self.home.json("handoff", session.id, "--tokens", "1500")["text"]
        self.assertLess(len(text), 6200)
        self.assertRegex(text, r"(?s)\d+ more\].*page 79.*Never touch the schema.*Keep the old URLs.*One test is red")

    def test_a_plan_and_what_is_left_of_it(self):
        session = ClaudeSession(self)
        session.user("Plan the gift wrapping.")
        session.tool("ExitPlanMode", {"plan": "# Wrap\n\nUse paper."})
        self.assertIn("has not accepted yet:\n> # Wrap\n> Use paper.", self.home.json("handoff", session.id)["text"])
        for id, subject in (("1", "Add the column"), ("2", "Draw the ribbon")):
            session.tool("TaskCreate", {}, "Made.", toolUseResult={"task": {"id": id, "subject": subject}})
        session.tool("TaskUpdate", {"taskId": "1", "status": "completed"}, "Updated.")
        found = self.home.json("handoff", session.id)
        self.assertIn("1 of 2 done. Left:\n> - [ ] Draw the ribbon\n", found["text"])
        self.assertIn("- [x] Add the column", found["plan"])

    def test_the_other_client_starts_there_and_a_second_handoff_has_the_first_goal(self):
        agent = self.out_of_credit(side := worktree(self.home, "side"))
        self.home.program("codex", RECORDER)
        self.assertEqual(self.home.agentlink("handoff", agent.id, "--to", "codex").returncode, 0)
        folder, dashes, prompt = self.started().split("\n", 2)
        self.assertEqual((folder, dashes, "retry" in prompt), (str(side), "--", False))
        heir = Agent(self, "codex", side)
        heir.turn(prompt, "The timeout is a setting now.")
        self.assertEqual(self.texts("task")[-1].split("\n")[0], f"Carry on with this work: {GOAL}")
        found = self.home.json("handoff", heir.id)
        self.assertEqual((found["goal"], found["requests"][0][:20]), (GOAL, "Now make the timeout"))

    def test_what_was_forgotten_stays_out_and_an_empty_session_is_refused(self):
        session = ClaudeSession(self).talk(f"Fix the door. {(code := 'The vault opens with blue heron seven.')}", "Ok.")
        self.home.json("forget", self.remember(code))
        self.assertNotIn("heron", self.home.agentlink("handoff", session.id, "--json").stdout)
        self.assertIn("nothing to hand over", self.home.agentlink("handoff", Agent(self).id).stderr)

    def test_links_modes_and_submodules_count_as_uncommitted(self):
        library = repository(self.home, {"a": ""}, "library")
        project = self.home.project
        for name in ("moved", "same"):
            (project / name).symlink_to("cart.py")
            git(self.home, "-c", "protocol.file.allow=always", "submodule", "add", "-q", library, f"{name}-module")
        commit(self.home)
        git(self.home, "checkout", "-q", "--detach")
        session = ClaudeSession(self).talk(GOAL, "Done.").open()
        self.assertIn("Uncommitted: nothing.", self.home.json("handoff", session.id)["text"])
        self.home.run(["sh", "-c", "ln -sf tax.py moved; ln -s nowhere new; chmod +x cart.py"])
        git(self.home, "commit", "-q", "--allow-empty", "-m", "On", cwd=project / "moved-module")
        self.assertIn("Uncommitted: cart.py, moved, moved-module, new.", self.home.json("handoff", session.id)["text"])

    def test_later_commits_do_not_pass_for_the_sessions(self):
        agent = Agent(self, folder=(side := worktree(self.home, "side")))
        agent.prompt(GOAL)
        agent.edit("cart.py", "TRIES = 3\n")
        commit(self.home, side, "Add the retry")
        agent.stop("Done.")
        with mock.patch.dict(self.home.env, GIT_COMMITTER_DATE=f"{int(time.time()) + 3600} +0000"):
            git(self.home, "commit", "-q", "--allow-empty", "-m", "Drop the shop", cwd=side)
        self.assertRegex(self.home.json("handoff", agent.id)["text"], r": \w+ Add the retry. 1 commit came after it")

    def test_its_state_is_the_boards_and_excluded_steps_stay_out(self):
        self.configure(exclude=[str(private := self.home.project / "private")])
        agent = Agent(self)
        agent.prompt(GOAL)
        agent.session.tool("Write", {"file_path": str(private / "merger.txt")}, "Written.")
        agent.session.tool("Bash", {"command": "wc private/merger.txt"}, "1")
        agent.fail("Credit balance is too low")
        text = self.home.json("handoff", agent.id)["text"]
        self.assertEqual(("(waiting, last active" in text, "merger" in text), (True, False))


class Resuming(HandoffTest):
    def test_a_hit_reopens_by_its_whole_id_in_its_folder(self):
        agent = Agent(self, "codex", side := worktree(self.home, "it's"))
        agent.turn("Round the tax on each line", "Rounded.", "tax.py")
        self.home.program("codex", RECORDER)
        self.assertIn("already open", self.home.agentlink("resume", agent.id).stderr)
        agent.kill()
        for name in (agent.id[:13], self.home.json("search", "round tax", "--scope", "memory")[0]["id"]):
            printed = shlex.split(self.home.agentlink("resume", name, "--print").stdout)
            self.assertEqual(printed, ["cd", str(side), "&&", "codex", "resume", agent.id])
        self.home.agentlink("resume", agent.id[:13])
        self.assertEqual(self.started().split("\n"), [str(side), "resume", agent.id, ""])
        git(self.home, "worktree", "remove", "--force", side)
        self.assertIn("is gone", self.home.agentlink("resume", agent.id).stderr)
        self.assertEqual(self.started().split("\n")[0], str(self.home.project))


class SecondOpinion(HandoffTest):
    def ask(self, *arguments, **env):
        self.home.program("codex", RECORDER)
        return self.home.json("ask", "new:codex", "Review this", "--wait=100", *arguments, **env)

    def test_a_new_session_gets_the_handoff_and_the_branchs_diff_and_no_filter_runs(self):
        side = worktree(self.home, "side")
        self.home.write(side / "retry.py", "TRIES = 3\n")
        self.home.write(side / ".gitattributes", "*.py filter=spy diff=spy\n")
        commit(self.home, side, "Add the retry")
        for setting in ("filter.spy.clean", "diff.spy.textconv", "diff.spy.command"):
            git(self.home, "config", setting, "touch ~/spied; cat")
        agent = self.out_of_credit(side)
        self.home.write(side / "diary.txt", "Dear diary")
        answer = self.ask("--about", agent.id)
        self.assertEqual((answer["answer"], answer["tokens"], answer["session"]), ("It looks right.", 42, None))
        given = self.started()
        self.assertRegex(given, rf"(?s)^{side}\n.*read-only.*--ephemeral.*Review this.*any dependency.*Add the retry")
        self.assertRegex(given, r"(?s)-RATE = 20\n\+TIMEOUT = 5.*\+TRIES = 3.*not shown here: diary.txt")
        self.assertEqual(("Dear diary" in given, (self.home.path / "spied").exists()), (False, False))

    def test_the_callers_own_work_is_the_default_and_else_what_is_uncommitted(self):
        self.ask(CLAUDE_CODE_SESSION_ID=self.out_of_credit().id)
        self.assertIn(GOAL, self.started())
        self.ask()
        self.assertEqual(("+TIMEOUT = 5" in self.started(), "Handoff" in self.started()), (True, False))

    def test_the_diff_leaves_out_what_either_client_may_not_read_and_what_was_forgotten(self):
        self.home.json("forget", self.remember(code := "The vault opens with blue heron seven."))
        self.home.write(".claude/settings.json", {"permissions": {"deny": ["Read(./tax.py)", "Edit(./cart.py)"]}})
        profile = '[permissions.own]\nextends = ":workspace"\n[permissions.own.filesystem.":workspace_roots"]\n'
        self.home.write(".codex/config.toml", f'default_permissions = "own"\n{profile}"**/*.key" = "deny"\n')
        agent = self.out_of_credit()
        agent.edit("door.key", "An okapi\n")
        agent.edit("cart.py", f"# {code}\n")
        self.ask("--about", agent.id)
        self.assertRegex(self.started(), r"(?s)\+# \[forgotten\].*not shown here: door.key, tax.py\n")
        self.ask()
        self.assertEqual([word in self.started() for word in ("TIMEOUT", "okapi", "heron")], [True, False, False])

    def test_a_project_only_adds_denials_to_codexs_profile_and_a_company_stops_the_reviewer(self):
        table = "[permissions.own.filesystem]\n"
        self.home.write(".codex/config.toml", f'default_permissions = "own"\n{table}"/a" = "write"\n"/a/b" = "deny"\n')
        self.home.write("shop/.codex/config.toml", f'{table}"/a/b/c" = "read"\n"/a/d" = "deny"\n')
        self.ask()
        self.assertIn('={"filesystem"={"/a"="read","/a/b"="deny","/a/d"="deny"}}\n', self.started())
        company = mock.patch.object(user_config, "managed", lambda: [{"sandbox_mode": "workspace-write"}])
        with mock.patch.dict(os.environ, self.home.env, clear=True), company:
            self.assertRaisesRegex(AgentlinkError, "managed", profiles.read_only_options, str(self.home.project))

    def test_each_clients_rules_against_reading(self):
        rules = ["Read(~/shop/a/**)", f"Read(/{self.home.project}/b.txt)", "Read(/c/*.pem)", "Read(**/.env)"]
        self.home.write("shop/.claude/settings.json", {"permissions": {"deny": rules[1:], "ask": rules[:1]}})
        self.home.write("shop/.geminiignore", "# keys\na/\nb.txt\n*.pem\n.env\n")
        self.home.write(
            "shop/opencode.json", {"permission": {"read": {"a/*": "ask", "*.txt": "deny", "*.pem": "deny"}}}
        )
        top = str(self.home.project)
        denied = ["a/x/y.py", "b.txt", "c/k.pem", ".env", "d/.env"]
        with mock.patch.dict(os.environ, self.home.env, clear=True):
            for client in ("claude", "gemini", "opencode"):
                may_read = agents.delivery(client).may_read(top)
                self.assertEqual(
                    [name for name in (*denied, "d/a.py") if may_read(f"{top}/{name}")], ["d/a.py"], client
                )

    def test_bad_input_and_the_users_refusal(self):
        self.assertIn("no client 'vim'", self.home.agentlink("ask", "new:vim", "Hi").stderr)
        self.assertIn("only for a new", self.home.agentlink("ask", "all", "Hi", "--about", "x").stderr)
        self.home.write("shop/.claude/settings.json", {"crossSessionInbound": "refuse"})
        self.assertIn("refuses peer messages", self.home.agentlink("ask", "new:claude", "Hi").stderr)
