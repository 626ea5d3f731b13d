"""Known failures and re-run deltas: real test runs, through the filter and the hooks as each client calls them."""

import json
import os
import re
import shlex
import subprocess
import sys

from agentlink.git import projects
from agentlink.memory import table
from agentlink.outputs import checks, spool
from agentlink.outputs import table as outputs
from agentlink.outputs.output import Output
from agentlink.store import project

from ..stand_ins import ClaudeSession, CodexSession
from ..support import LAUNCHER, HomeTest
from .suite import RUN, TESTS, rates


def plain(text):
    """Without ids, dates, and the long form of a test's name, which depends on the version of Python."""
    text = re.sub(r" \(test_cart\.[\w.]+\)", "", text)
    return re.sub(r"\d{4}-\d\d-\d\d", "DAY", re.sub(r"\b([om])-[a-z0-9]{8}\b", r"\1-ID", text))


class Agent:
    """`run` gives the output as the model would get it, and the notes beside it."""

    def __init__(self, test, name, folder, prompt):
        self.test = test
        self.name = name
        self.folder = folder
        self.session = {"claude": ClaudeSession, "codex": CodexSession}[name](test, folder).talk(prompt, "ok").open()
        self.id = self.session.id

    def hook(self, event, **fields):
        done = self.test.hook(self.name, event, self.id, cwd=str(self.folder), **fields)
        return json.loads(done.stdout or "{}").get("hookSpecificOutput", {})

    def edit(self, name, text):
        (self.folder / name).write_text(text)
        if self.name == "claude":
            self.hook("PostToolUse", tool_name="Write", tool_input={"file_path": str(self.folder / name)})
        else:
            self.hook("PostToolUse", tool_name="apply_patch", tool_input={"command": f"*** Update File: {name}"})

    def set(self, **wrong):
        self.edit("rates.py", rates(**wrong))

    def run(self, command=RUN, filtered=True, **fields):
        call = {"tool_name": "Bash", "tool_input": {"command": command}, **fields}
        shown, reply = getattr(self, f"_in_{self.name}")(command, call, filtered)
        return plain(shown), plain(reply.get("additionalContext", ""))

    def _shell(self, command, **env):
        return self.test.home.run(["bash", "-c", f"{command} 2>&1"], cwd=self.folder, **env)

    def _in_claude(self, command, call, filtered):
        done = self._shell(command)
        home = self.test.home
        if not done.returncode:
            reply = self.hook("PostToolUse", tool_response={"stdout": done.stdout}, **call)
            return reply.get("updatedToolOutput", {}).get("stdout", done.stdout), reply
        capture = home.write(f"tmp/claude-{os.getuid()}/shop/{self.id}/tasks/1.output", done.stdout)
        if filtered:
            trap = ["trap", "claude", str(done.returncode), str(self.folder), f"true && eval {shlex.quote(command)}"]
            with capture.open("ab") as file:
                subprocess.run([*LAUNCHER, *trap], stdout=file, cwd=self.folder, env=home.env)
        shown = capture.read_text()
        return shown, self.hook("PostToolUseFailure", error=f"Exit code {done.returncode}\n{shown}", **call)

    def _in_codex(self, command, call, filtered):
        call["tool_input"] = (self.hook("PreToolUse", **call) if filtered else {}).get(
            "updatedInput", call["tool_input"]
        )
        argv = ["bash", "-c", call["tool_input"]["command"]]
        thread = call.get("agent_id", self.id)
        done = self.test.home.run(argv, cwd=self.folder, CODEX_THREAD_ID=thread)
        return done.stdout + done.stderr, self.hook("PostToolUse", tool_response=done.stdout + done.stderr, **call)


class TeamTest(HomeTest):
    def setUp(self):
        super().setUp()
        (self.home.bin / "python3").symlink_to(sys.executable)
        self.home.write("shop/test_cart.py", TESTS)
        self.home.write("shop/rates.py", rates(refund=4))
        git = "git -c user.name=Dev -c user.email=dev@example.com"
        script = f"git init -q && git checkout -qb main && git add . && {git} commit -qm Start"
        self.home.run(["sh", "-ec", f"{script} && git worktree add -b coupons ../coupons"])
        self.claude = Agent(self, "claude", self.home.project, "Mend the refunds")
        self.codex = Agent(self, "codex", self.home.path / "coupons", "Accept coupons")

    def tearDown(self):
        self.assertEqual(self.home.log(), "")

    def database(self):
        return project.connect(projects.key(str(self.home.project)))

    def fixes(self):
        with self.database() as db:
            return table.listed(db, "fix")

    def standing(self, agent):
        with self.database() as db:
            last = checks.last_check(db, agent.name, agent.id)
            failing = [list(map(plain, check.failing)) for check in checks.failing_checks(db, agent.name, agent.id)]
        return last and (last.verdict, last.summary), failing


class Reruns(TeamTest):
    def test_a_rerun_leads_with_what_changed_and_drops_only_details_already_seen(self):
        for agent in (self.claude, self.codex):
            with self.subTest(agent.name):
                agent.set(refund=1, coupon=2 + len(agent.name) * 10)
                first, _ = agent.run()
                self.assertNotIn("Since", first)
                self.assertIn("1 != 5", first)
                agent.set(refund=1, tax=3)
                second, notes = agent.run()
                lead = "[agentlink] Since the last run (o-ID), 1 fixed: test_coupon\n1 new: test_tax\n"
                self.assertTrue(second.startswith(lead + "1 still failing: test_refund\n"), second)
                self.assertIn("3 != 5", second)
                self.assertIn("1 unchanged failure omitted, as you have seen them]\nFAIL: test_refund\n", second)
                self.assertNotIn("1 != 5", second)
                self.assertNotIn("Since", notes)
                agent.set(refund=2, tax=3)
                self.assertIn("2 != 5", agent.run()[0])
                agent.set()
                self.assertIn("2 fixed: test_refund, test_tax", "".join(agent.run()))
                self.assertEqual([("agentlink]" in text) for text in agent.run()], [False, False])

    def test_details_come_back_after_compaction(self):
        self.claude.run()
        self.claude.hook("SessionStart", source="compact")
        self.assertEqual(["4 != 5" in self.claude.run()[0] for _ in range(2)], [True, False])

    def test_a_subagent_gets_the_details_and_what_it_saw_is_not_its_parents(self):
        for agent in (self.claude, self.codex):
            with self.subTest(agent.name):
                child = {"agent_id": "child", "agent_type": "backend"}
                agent.run()
                agent.hook("SubagentStart", **child)
                shown, notes = agent.run(**child)
                self.assertIn("4 != 5", shown)
                self.assertIn("1 still failing", shown + notes)
                agent.set(refund=7)
                agent.run(**child)
                agent.hook("SubagentStop", **child)
                self.assertIn("7 != 5", agent.run()[0])

    def test_a_reader_that_was_taken_for_another_is_told_where_the_details_are(self):
        self.claude.run()
        self.assertIn("not to you: recall o-ID", self.claude.run(agent_id="woken teammate")[1])

    def test_a_test_that_did_not_run_is_not_called_fixed(self):
        self.claude.run()
        self.claude.edit(
            "test_cart.py", TESTS.replace("    def test_refund", "    @unittest.skip('')\n    def test_refund")
        )
        self.assertIn("1 no longer reported, but fewer tests ran: test_refund", "".join(self.claude.run()))
        self.assertEqual((self.fixes(), self.standing(self.claude)), ([], (("passed", "32 passed"), [])))

    def test_other_tests_settings_or_folders_are_no_rerun_but_another_manner_is(self):
        self.claude.run()
        self.claude.set()
        for command in (f"{RUN} -k total", f"DB=other {RUN}", f"cd ../coupons && {RUN} -k total"):
            self.assertNotIn("Since", "".join(self.claude.run(command)))
        self.assertEqual(self.standing(self.claude)[1], [["test_refund"]])
        self.home.program("timeout", '#!/bin/sh\nshift\nexec "$@"\n')  # macOS has none
        self.assertIn("1 fixed", self.claude.run("timeout 60 python3 -B -m unittest 2>&1 | tail -4")[1])

    def test_a_run_that_the_filter_could_not_reach_gets_its_delta_beside_it(self):
        for agent in (self.claude, self.codex):
            agent.set(refund=len(agent.name) * 10)
            self.assertEqual(agent.run(filtered=False)[1], "")
            shown, notes = agent.run(filtered=False)
            self.assertIn("test_total_29", shown)
            self.assertEqual(notes, "[agentlink] Since the last run (o-ID), 1 still failing: test_refund")

    def test_it_can_be_switched_off(self):
        self.claude.run()
        self.home.agentlink("config", "rerun_deltas", "false")
        shown, notes = self.claude.run()
        self.assertEqual(("4 != 5" in shown, "Since" in shown, notes), (True, False, ""))


class KnownFailures(TeamTest):
    def test_a_live_peer_with_the_same_failure_is_named_once(self):
        self.assertEqual(self.claude.run()[1], "")
        self.assertEqual(
            self.codex.run()[1],
            '[agentlink] Known failure, test_refund: the Claude Code session "Mend the refunds" on branch main has it '
            f'now too (recall o-ID, or ask_session(session="claude:{self.claude.id[:18]}")).',
        )
        self.assertEqual(self.codex.run()[1], "")
        self.assertIn('the Codex session "Accept coupons" on branch coupons', self.claude.run()[1])

    def test_a_fix_is_stored_and_told_to_whoever_meets_the_failure_later(self):
        self.claude.edit("before.py", "")
        self.claude.run()
        self.claude.set()
        self.claude.run()
        (fix,) = self.fixes()
        self.assertEqual(
            plain(fix.text),
            "Fixed test_refund by changes to rates.py.\nIt failed as test_refund: AssertionError: 4 != 5\n"
            "`unittest`: before o-ID, after o-ID.",
        )
        self.assertEqual((fix.files, fix.branch, fix.session), (["rates.py"], "main", self.claude.id))
        self.assertEqual(
            self.codex.run()[1],
            "[agentlink] Known failure, test_refund: it went away on branch main on DAY after changes to rates.py "
            "(recall m-ID or o-ID).",
        )
        self.home.agentlink("forget", fix.id)
        self.codex.hook("SessionStart", source="compact")
        self.assertEqual(self.codex.run()[1], "")

    def test_an_edit_and_a_run_in_one_command_line_count_in_that_order(self):
        self.claude.run(f"touch before.py && {RUN}", duration_ms=60_000)
        self.claude.hook("PreToolUse", tool_name="Bash", tool_input={"command": "sed -i x"}, tool_use_id="call")
        self.claude.run(f"perl -pi -e s/4/5/ rates.py && {RUN}", tool_use_id="call")
        self.assertEqual([fix.files for fix in self.fixes()], [["rates.py"]])

    def test_silence_for_another_error_a_closed_peer_and_a_failure_that_left_by_itself(self):
        self.claude.run()
        self.codex.set(refund=3)
        self.assertEqual(self.codex.run()[1], "")
        self.claude.session.kill()
        self.codex.set(refund=4)
        self.assertEqual(self.codex.run()[1], "")
        (self.home.project / "rates.py").write_text(rates())
        self.claude.run()
        self.assertEqual(self.fixes(), [])

    def test_it_can_be_switched_off_and_exclude_holds(self):
        self.claude.run()
        self.home.agentlink("config", "known_failures", "false")
        self.assertEqual(self.codex.run()[1], "")
        self.home.agentlink("config", "known_failures", "true")
        self.home.agentlink("config", "exclude", str(self.codex.folder))
        self.assertEqual(self.claude.run()[1], "")

    def test_a_note_has_at_most_three_lines(self):
        for number in range(4):
            Agent(self, "claude", self.home.project, f"Task {number}").run()
        self.assertEqual(self.codex.run()[1].count("\n"), 2)

    def test_a_builds_errors_are_followed_too(self):
        error = (
            "src/cart.ts(3,7): error TS2304: Cannot find name 'rate'.\\n\\nFound 1 error in src/cart.ts:3, and stopped."
        )
        self.home.program("tsc", f'#!/bin/sh\n[ -e mended.ts ] || {{ printf "{error}\\n"; exit 2; }}\n')
        self.claude.run("tsc")
        self.assertEqual(self.standing(self.claude), (("failed", "1 error"), [["src/cart.ts"]]))
        self.claude.edit("mended.ts", "")
        self.assertEqual(self.claude.run("tsc"), ("", ""))
        self.assertIn("src/cart.ts: it went away", self.codex.run("tsc")[1])


class Standing(TeamTest):
    def test_a_failure_stands_until_a_run_that_includes_its_test_passes(self):
        self.assertEqual(self.standing(self.claude), (None, []))
        for _ in range(2):
            self.claude.run(f"{RUN} test_cart.Cart.test_refund")
        self.assertEqual(self.standing(self.claude), (("failed", "1 failed"), [["test_refund"]]))
        self.codex.set()
        self.codex.run()
        self.claude.run(f"{RUN} -k coupon")
        self.assertEqual(self.standing(self.claude), (("passed", "1 passed"), [["test_refund"]]))
        neighbour = Agent(self, "codex", self.home.project, "Help out")
        neighbour.set()
        neighbour.run()
        self.assertEqual((self.standing(self.claude)[1], len(self.fixes())), ([], 1))

    def test_a_check_goes_with_its_output(self):
        self.claude.run()
        outputs.prune(projects.key(str(self.home.project)), {"outputs_max_days": 0, "outputs_max_mb": 1})
        self.assertEqual(self.standing(self.claude), (None, []))
        with self.database() as db:
            self.assertEqual(db.rows("SELECT name FROM failures"), [])

    def test_a_check_from_the_spool_is_masked_and_its_shape_is_not_trusted(self):
        output = Output("pytest", str(self.home.project), "claude", self.claude.id)
        failure = ["test_a\n[agentlink] API_TOKEN=abc123xyz", {}, 1, None, [], True]
        output.check = {"verdict": "failed", "ran": 10**30, "folder": "/\0", "failures": [failure, "x", [1]]}
        spool.leave(output)
        self.claude.hook("Stop")
        self.assertEqual(self.standing(self.claude), (("failed", ""), [["test_a [agentlink] API_TOKEN=[masked]"]]))
