"""Who needs the user: on the board, for someone who waits, and by `notify`. And messages to everybody."""

import json
import re
import subprocess
import time

from agentlink.records import iso_time

from ..acting import Agent, ProjectTest, repository
from ..mcp_client import Client
from ..stand_ins import pytest_output
from ..support import LAUNCHER, wait_for
from .test_board import FAILING, run_tests


class AttentionTest(ProjectTest):
    def busy(self, client="codex"):
        agent = Agent(self, client)
        agent.prompt("Round the totals.")
        if client == "claude":
            agent.session.open("busy")
        return agent


class Reasons(AttentionTest):
    def need(self, agent):
        (row,) = [row for row in self.home.json("board") if row["id"] == agent.id]
        return row["state"], row["reason"], row["detail"]

    def test_claude(self):
        agent = self.busy("claude")
        self.assertEqual(self.need(agent), ("busy", None, None))
        agent.session.tool("Bash", {"command": "ls"}, "cart.py")
        agent.session.open("waiting", waitingFor="permission prompt")
        self.assertEqual(self.need(agent), ("waiting", "approval", None))
        agent.session.tool("Bash", {"command": "rm -r build"})
        self.assertEqual(self.need(agent), ("waiting", "approval", "rm -r build"))
        agent.session.open("waiting", waitingFor="input needed", statusUpdatedAt=int(time.time() - 600) * 1000)
        self.assertIn("since  10 min ago, has a question for its user", self.home.agentlink("board").stdout)
        agent.session.tool("ExitPlanMode", {"plan": "# Round half up\nFirst…"})
        self.assertEqual(self.need(agent), ("waiting", "plan", "Round half up"))
        agent.session.open("idle")
        agent.fail("Credit balance is too low")
        self.assertEqual(self.need(agent), ("waiting", "error", "Credit balance is too low"))
        agent.turn("go on", "It rounds. Shall I commit?")
        self.assertEqual(self.need(agent), ("idle", "question", "Shall I commit?"))

    def test_codex(self):
        agent = self.busy()
        agent.hook("PermissionRequest")
        self.assertEqual(self.need(agent)[:2], ("waiting", "approval"))
        agent.shell("true")
        agent.session.line("response_item", type="function_call", name="request_user_input", call_id="1")
        self.assertEqual(self.need(agent)[:2], ("waiting", "question"))
        agent.session.line("response_item", type="function_call_output", call_id="1", output="")
        self.assertEqual(self.need(agent)[:2], ("busy", None))
        agent.session.event("task_complete", error={"message": "Quota exceeded"})
        self.assertEqual(self.need(agent), ("waiting", "error", "Quota exceeded"))

    def test_each_check_is_shown_and_goes_stale_with_anyones_edit(self):
        def checks():
            (row,) = [row for row in self.home.json("board") if row["id"] == agent.id]
            return [(check["command"], check["verdict"], check["stale"]) for check in row["checks"]]

        agent = self.busy("claude")
        agent.edit("cart.py", "x")
        run_tests(agent, FAILING)
        lint = {"tool_input": {"command": "ruff check ."}, "tool_response": {"stdout": "All checks passed!\n"}}
        agent.hook("PostToolUse", tool_name="Bash", **lint)
        self.assertEqual(checks(), [("pytest", "failed", False), ("ruff check .", "passed", False)])
        Agent(self, "codex").edit("tax.py", "y")
        run_tests(agent, pytest_output(2))
        self.assertEqual(checks(), [("pytest", "passed", False), ("ruff check .", "passed", True)])
        self.assertIn("check  passed (stale) o-", self.home.agentlink("board").stdout)

    def test_all_projects(self):
        here = self.busy()
        there = Agent(self, folder=(blog := repository(self.home, {"a": ""}, "blog")))
        there.turn("Write a post.", "Written.", "post.md")
        rows = {row["id"]: (row["project"], row["files"]) for row in self.home.json("board", "--all")}
        self.assertEqual(rows, {here.id: (str(self.home.project), []), there.id: (str(blog), ["post.md"])})
        self.assertIn(f"== {blog}\n", self.home.agentlink("board", "--all", cwd=self.home.path).stdout)


class OneState(AttentionTest):
    def assert_shown(self, agent, state, reason, exit_code):
        done = self.home.agentlink("wait", agent.id, "--timeout=0", "--json")
        waited = json.loads(done.stdout)
        self.assertEqual((waited["state"], waited["reason"], done.returncode), (state, reason, exit_code))
        rows = self.home.json("list") + self.home.json("board") + [self.home.json("read", agent.id)["session"]]
        self.assertEqual({row["state"] for row in rows if row["id"] == agent.id}, {state})
        self.assertRegex(Client(self).call("list_sessions"), f"{agent.id[:13]}  {state}")

    def test_an_error_and_a_question_are_no_success(self):
        agent = Agent(self)
        agent.turn("Round the totals.", "Rounded.")
        self.assert_shown(agent, "idle", None, 0)
        agent.turn("Round the tax.", "Up or down?")
        self.assert_shown(agent, "idle", "question", 4)
        agent.prompt("Up.")
        agent.fail("Credit balance is too low")
        self.assert_shown(agent, "waiting", "error", 4)

    def test_a_session_that_died_is_told_from_one_that_finished(self):
        for client in ("claude", "codex"):
            finished = Agent(self, client)
            finished.turn("Round the totals.", "Rounded.")
            finished.kill()
            self.assert_shown(finished, "closed", None, 0)
            dead = self.busy(client)
            dead.kill()
            self.assert_shown(dead, "closed", "died", 4)

    def test_a_background_command_is_unfinished_work_unless_an_error_stopped_the_session(self):
        agent = Agent(self)
        agent.turn("Run the suite.", "It has started.")
        agent.session.open("shell")
        self.assert_shown(agent, "busy", "background", 3)
        self.assertIn("in the background", Client(self).call("read_session", session=agent.id, wait_seconds=0.1))
        agent.fail("Credit balance is too low")
        self.assert_shown(agent, "waiting", "error", 4)

    def test_an_active_goal_is_unfinished_work(self):
        agent = self.busy()
        agent.session.event("thread_goal_updated", turnId="1", goal={"objective": "Round all.", "status": "active"})
        agent.stop("One is rounded.")
        self.assert_shown(agent, "busy", "goal", 3)
        agent.session.event("thread_goal_updated", turnId="2", goal={"objective": "Round all.", "status": "complete"})
        self.assert_shown(agent, "idle", None, 0)
        agent.prompt("Round the tax.")
        agent.session.item("AgentMessage", "I will start.", phase="commentary")
        agent.session.event("turn_aborted")
        self.assert_shown(agent, "idle", "interrupted", 4)


class Waiting(AttentionTest):
    def test_the_command_returns_when_the_turn_ends_and_sends_nothing(self):
        agent = self.busy()
        self.assertEqual(self.home.agentlink("wait", agent.id, "--timeout", "0").returncode, 3)
        argv = [*LAUNCHER, "wait", agent.id, "--json"]
        with subprocess.Popen(argv, cwd=self.home.project, env=self.home.env, stdout=subprocess.PIPE) as waiting:
            agent.stop("Rounded.")
            found = json.load(waiting.stdout)
        self.assertEqual((waiting.returncode, found["state"], found["last_message"]), (0, "idle", "Rounded."))
        self.assertFalse((self.home.store / "mail.db").exists())
        self.assertIn("never end", self.home.agentlink("wait", agent.id, CODEX_THREAD_ID=agent.id).stderr)
        agent.kill()
        self.assertEqual(self.home.json("wait", agent.id)["state"], "closed")

    def test_a_tool_call_that_runs_out_gets_one_ticket_and_later_the_news(self):
        def wait():
            return client.call("read_session", {"threadId": waiter.id}, session=agent.id, wait_seconds=0.1)

        agent = self.busy("claude")
        waiter = self.busy()
        client = Client(self)
        (ticket,) = {re.search(r"q-\w+", wait())[0] for _ in range(2)}
        self.assertEqual(agent.shell("true"), "")
        self.assertEqual({row["unread"] for row in self.home.json("board")}, {0})
        agent.stop("Rounded.")
        agent.session.open("idle")
        news = wait_for(lambda: waiter.shell("true"), "the news")
        self.assertRegex(news, f"(?s)Your wait {ticket} is over: this session has ended its turn.*Rounded")
        self.assertRegex(wait(), "(?s)^The session has ended its turn.*Rounded")


class Everybody(AttentionTest):
    def test_ask_all_collects_answers_and_gives_tickets_for_the_slow(self):
        asker = self.busy()
        quick = self.busy("claude")
        slow = self.busy("claude")
        Agent(self, folder=repository(self.home, {"a": ""}, "blog"))
        asked = self.home.agentlink("ask", "all", "Which port?", "--wait=0", "--json", CODEX_THREAD_ID=asker.id)
        tickets = {ticket["session"]: ticket["id"] for ticket in json.loads(asked.stdout)}
        self.assertEqual((asked.returncode, set(tickets)), (3, {quick.id, slow.id}))
        argv = [*LAUNCHER, "ask", "all", "Which host?", "--wait=900"]
        env = {"CODEX_THREAD_ID": asker.id}
        with subprocess.Popen(argv, cwd=self.home.project, env={**self.home.env, **env}, stdout=-1) as asking:
            for ticket in wait_for(lambda: self.home.json("mail")[2:], "the questions"):
                self.home.json("tell", "--reply-to", ticket["id"], f"Host of {ticket['session']}.")
            printed = asking.stdout.read().decode()
        self.assertEqual((asking.returncode, set(re.findall(r"Host of ([\w-]+)", printed))), (0, set(tickets)))

    def test_a_quiet_notice_wakes_nobody_and_comes_with_the_next_prompt(self):
        self.home.program("codex", "#!/bin/sh\ntouch ~/woken\n")
        agents = [Agent(self), Agent(self, "codex")]
        for agent in agents:
            agent.turn("Round the totals.", "Rounded.")
        self.assertEqual({t["state"] for t in self.home.json("tell", "all", "Main moved.", "--quiet")}, {"queued"})
        self.assertEqual((agents[0].hook("FileChanged"), agents[0].stop("Done.")), ("", ""))
        self.assertEqual(["Main moved." in agent.prompt("go on") for agent in agents], [True, True])
        self.assertFalse((self.home.path / "woken").exists())


class Notifying(AttentionTest):
    def test_it_runs_for_a_need_and_for_a_long_turn_with_the_text_as_one_argument(self):
        def told(count):
            log = self.home.path / "told"
            return wait_for(lambda: log.exists() and log.read_text().splitlines()[count - 1 :], "a notification")

        self.home.program("say", '#!/bin/sh\necho "$#|$1|$2" >> ~/told\n')
        self.configure(notify=["say", "-n"])
        Agent(self, "codex").turn("A short job.", "Done.")
        agent = Agent(self, "codex")
        agent.prompt("Fix #(date) and $(date)")
        agent.hook("PermissionRequest")
        self.assertEqual(told(1), ['2|-n|Codex in shop ("Fix # (date) and $(date)") needs an approval'])
        long = Agent(self)
        long.session.user("A long job.", timestamp=iso_time(time.time() - 300))
        long.stop("Done.")
        self.assertEqual(told(2), ['2|-n|Claude Code in shop ("A long job.") finished after 5 min'])
        long.fail("Credit balance is too low")
        self.assertRegex(told(3)[0], "stopped on an error: Credit balance is too low$")
        agent.session.event("task_complete", error={"message": "Quota exceeded"})  # with no hook, as Codex does
        self.assertRegex(told(4)[0], "Codex in shop.*stopped on an error: Quota exceeded$")

    def test_a_bad_setting_is_refused_and_a_missing_program_is_reported(self):
        self.assertIn("a program and its arguments", self.home.agentlink("config", "notify", "[1]").stderr)
        self.assertEqual(
            self.home.json("config", "notify", "no-such-program -t 'a b'"), ["no-such-program", "-t", "a b"]
        )
        self.assertRegex(self.home.agentlink("doctor").stdout, "notify.*no-such-program")
