"""`stats --replay`."""

import json
import os

from ..stand_ins import ClaudeSession, CodexSession, pytest_output
from ..support import HomeTest

RUN = pytest_output(200)
SOURCE = "".join(f"def price_{n}(): return {n}\n" for n in range(200))


def claude_ran(session, id, command, content, **result):
    call = {"type": "tool_use", "id": id, "name": "Bash", "input": {"command": command}}
    session.node("assistant", message={"content": [call]})
    session.user([{"type": "tool_result", "tool_use_id": id, "content": content, **result}])


class Replay(HomeTest):
    def claude(self, **options):
        session = ClaudeSession(self, **options)
        session.user("Fix the totals")
        return session

    def rows(self, *flags):
        return {row.pop("command"): row for row in self.home.json("stats", "--replay", *flags)}

    def test_before_install_it_gives_the_filters_own_figure_and_leaves_no_trace(self):
        session = self.claude(cwd=self.home.path / "elsewhere")
        claude_ran(session, "1", "touch ran; pytest -v", RUN)
        claude_ran(session, "2", "cat prices.py", [{"type": "text", "text": SOURCE}])
        before = sorted(self.home.path.rglob("*"))
        done = self.home.agentlink("stats", "--replay")
        rows = self.rows()
        self.assertEqual(sorted(self.home.path.rglob("*")), before)
        self.assertIn("Reading sessions: 1 of 1", done.stderr)
        self.assertRegex(done.stdout, rf"(?s)\npytest +1 +1 +{len(RUN):,} .*\nuncut.*\ncat +1 +{len(SOURCE):,}\n")
        shown = self.home.agentlink("filter", "--command", "pytest -v", "--exit-code", "0", stdin=RUN).stdout
        self.assertEqual((rows["pytest"]["saved"], rows["cat"]["saved"]), (len(RUN) - len(shown.encode()), 0))

    def test_it_counts_each_call_once_and_only_what_the_model_was_shown(self):
        for session in (self.claude(), self.claude()):  # a fork repeats its parent's calls
            claude_ran(session, "1", "pytest", f"Exit code 1\n{RUN}", is_error=True)
        claude_ran(session, "2", "make", "The user refused.", is_error=True)
        claude_ran(session, "3", "tox", "ok\n[agentlink: recall o-1234abcd for all 90 lines]")
        claude_ran(session, "4", "cargo test", "<persisted-output>\n" + RUN[:2000])
        session.path = session.path.with_suffix("") / "subagents/agent-a1.jsonl"
        claude_ran(session, "5", "pytest", RUN)
        rows = self.rows()
        self.assertEqual((list(rows), rows["cargo test"]["saved"]), (["pytest", "cargo test"], 0))
        self.assertEqual((rows["pytest"]["outputs"], rows["pytest"]["unfiltered"]), (2, 10_000 + len(RUN)))
        self.assertIn("1 output that agentlink had cut", self.home.agentlink("stats", "--replay").stdout)

    def test_each_layout_of_codexs_logs_is_read_and_an_untapped_command_saves_nothing(self):
        new = CodexSession(self, history_mode="paginated")
        new.user("Fix the totals")
        for id, command in enumerate(["pytest", "pytest; echo $$"]):
            item = {"id": str(id), "command": ["/bin/bash", "-lc", command], "aggregated_output": RUN, "exit_code": 0}
            new.item("CommandExecution", "", **item)
        old = CodexSession(self)
        old.user("Fix the totals")
        oldest = json.dumps({"output": RUN, "metadata": {"exit_code": 0}})
        scripted = [{"text": "Done\nOutput:\n"}, {"text": json.dumps({"wall_time_seconds": 1, "output": RUN})}]
        for id, (name, given, output) in enumerate(
            [
                ("exec_command", {"cmd": "pytest"}, "Process running with session ID 7\nOutput:\n"),
                ("write_stdin", {"session_id": 7}, f"Process exited with code 0\nOutput:\n{RUN}"),
                ("shell", {"command": ["pytest", "-v"]}, oldest),
                ("exec", 'text(await tools.exec_command({cmd: "pytest"}))', scripted),
            ]
        ):
            fields = {"input": given} if name == "exec" else {"arguments": json.dumps(given)}
            old.line("response_item", type="function_call", call_id=f"c{id}", name=name, **fields)
            old.line("response_item", type="function_call_output", call_id=f"c{id}", output=output)
        row = self.rows()["pytest"]
        self.assertEqual((row["outputs"], row["cut"], row["unfiltered"], row["large_uncut"]), (6, 4, 5 * len(RUN), 1))

    def test_a_failure_that_the_trap_would_miss_saves_nothing(self):
        session = self.claude()
        for id, command in enumerate(["pytest", "exec pytest", "trap 'rm x' EXIT; pytest", "sleep 9 & pytest"]):
            claude_ran(session, str(id), command, f"Exit code 1\n{RUN}", is_error=True)
        row = self.rows()["pytest"]
        self.assertEqual((row["outputs"], row["cut"]), (4, 1))

    def test_of_a_whole_output_in_codexs_log_only_what_the_model_got_counts(self):
        session = CodexSession(self, history_mode="paginated")
        session.user("Fix the totals")
        for id, result in enumerate(["0", RUN[:3000]]):  # its script printed the exit code, and then a part
            session.item("CommandExecution", "", id=str(id), command=["pytest"], aggregated_output=RUN, exit_code=0)
            session.line("response_item", type="custom_tool_call_output", call_id=f"c{id}", output=result)
        row = self.rows()["pytest"]
        self.assertEqual((row["unfiltered"], row["cut"]), (3001, 1))

    def test_a_codex_turn_that_could_not_be_tapped_saves_nothing(self):
        session = CodexSession(self, history_mode="paginated")
        session.user("Fix the totals")
        turns = [{"approval_policy": "untrusted"}, {"sandbox_policy": {"type": "read-only"}}, {"model": "any"}]
        for id, settings in enumerate(turns):
            session.line("turn_context", **settings)
            session.item("CommandExecution", "", id=str(id), command=["pytest"], aggregated_output=RUN, exit_code=0)
        row = self.rows()["pytest"]
        self.assertEqual((row["outputs"], row["cut"]), (3, 1))

    def test_old_sessions_excluded_folders_and_damaged_lines_are_passed_over(self):
        old = self.claude()
        private = self.claude(cwd=self.home.path / "private")
        with old.path.open("a") as file:
            file.write('{"Bash": \n{"message": {"content": [7, {"type": "tool_use", "name": "Bash", "input": 1}]}}\n')
        claude_ran(old, "1", "pytest", RUN)
        claude_ran(private, "2", "tox", RUN)
        os.utime(old.path, (1e9, 1e9))
        self.home.write(".agentlink/config.json", {"exclude": [private.cwd], "filter": False})
        self.assertIn("No shell output to replay", self.home.agentlink("stats", "--replay").stdout)
        self.assertEqual({name: row["cut"] for name, row in self.rows("--days", "0").items()}, {"pytest": 1})
        self.assertEqual(self.home.agentlink("stats", "--days", "3").returncode, 2)
