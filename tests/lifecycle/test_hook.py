import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from ..stand_ins import pytest_output
from ..support import LAUNCHER, PATIENCE, REAL_LIMITS, ROOT, SAMPLES, HomeTest


def bash_call(command, stdout, **response):
    result = {"stdout": stdout, "stderr": "", "interrupted": False, **response}
    return {"tool_name": "Bash", "tool_input": {"command": command}, "tool_response": result}


class Hook(HomeTest):
    def test_every_recorded_payload_is_handled_without_trouble(self):
        recorded = sorted(SAMPLES.glob("*/hooks/*.json"))
        self.assertGreater(len(recorded), 60)
        for path in recorded:
            payload = path.read_text("utf-8").replace('"persistedOutputPath": "[trimmed]"', '"x": 0')
            named = []
            if path.parts[-3] == "copilot":  # its payloads do not name the event
                named.append(path.name.partition(".")[0])
            done = self.home.agentlink("hook", path.parts[-3], *named, stdin=payload)
            self.assertEqual((done.returncode, done.stderr), (0, ""), path.name)
            if done.stdout and not named:
                self.assertEqual(list(json.loads(done.stdout)), ["hookSpecificOutput"])
        self.assertEqual(self.home.log(), "")

    def test_bad_input_exits_0_in_silence_and_is_logged(self):
        cases = [("claude", b""), ("claude", b'{"a'), ("codex", b"[]"), ("codex", b"\xff"), ("other", b"{}")]
        for agent, given in cases:
            done = self.home.agentlink("hook", agent, stdin=given)
            self.assertEqual((done.returncode, done.stdout, done.stderr), (0, b"", b""))
        self.assertEqual(len(self.home.log().splitlines()), len(cases))
        self.assertIn("5 in the last day", self.home.json("doctor")[-1]["detail"])

    def test_the_payloads_of_other_programs_are_passed_over_in_silence(self):
        call = {"cwd": str(self.home.project), **bash_call("pytest -v", pytest_output(50))}
        vs_code = {"timestamp": "2026-01-01T00:00:00.000Z", "hook_event_name": "PostToolUse", "session_id": "a", **call}
        cursor = {"hook_event_name": "stop", "conversation_id": "a", "cursor_version": "1", "transcript_path": None}
        copilot = {"sessionId": "a", "timestamp": 1, "toolName": "bash"}
        for words, payload in (
            (["claude"], vs_code),
            (["claude"], cursor),
            (["claude"], copilot),
            (["copilot", "postToolUse"], vs_code),
        ):
            for mark in ("", "\ufeff"):
                done = self.home.agentlink("hook", *words, stdin=mark + json.dumps(payload))
                self.assertEqual((done.returncode, done.stdout, done.stderr), (0, "", ""))
        self.assertFalse(self.home.store.exists())

    def test_input_that_never_ends_does_not_hold_it(self):
        self.home.env.update(REAL_LIMITS)
        with subprocess.Popen([*LAUNCHER, "hook", "claude"], stdin=subprocess.PIPE, env=self.home.env) as process:
            self.assertEqual(process.wait(PATIENCE), 0)
        self.assertIn("took too long", self.home.log())

    def test_a_handler_that_blocks_does_not_hold_it(self):
        self.home.env.update(REAL_LIMITS)
        (self.home.store / "pulse").mkdir(parents=True)
        # To open it waits for a reader, and takes no processor time.
        os.mkfifo(self.home.store / "pulse/claude-s-cleared")
        done = self.hook("claude", "SessionStart", "s", source="clear")
        self.assertEqual((done.returncode, done.stdout, done.stderr), (0, "", ""))
        self.assertIn("claude SessionStart: Overdue: it took too long", self.home.log())

    def test_a_start_sweeps_old_markers_once_a_day(self):
        def is_swept(days):
            marker = self.home.write(".agentlink/pulse/claude-other", "stop ")
            os.utime(marker, (time.time() - days * 86400,) * 2)
            self.hook("claude", "SessionStart", "s", source="startup")
            return not marker.exists()

        def a_day_passes():
            os.utime(self.home.store / "pulse/chore.sweep", (time.time() - 86401,) * 2)

        self.assertEqual([is_swept(31), is_swept(31)], [True, False])
        a_day_passes()
        self.assertFalse(is_swept(29))
        a_day_passes()
        self.assertTrue(is_swept(31))

    def test_a_failing_handler_stops_no_other(self):
        self.home.write(".agentlink/pulse", "a file where a folder should be")
        done = self.hook("claude", "PostToolUse", "s", **bash_call("pytest -v", pytest_output(50)))
        self.assertIn("50 passed", json.loads(done.stdout)["hookSpecificOutput"]["updatedToolOutput"]["stdout"])
        self.assertIn("claude PostToolUse: FileExistsError", self.home.log())

    def test_disabled_or_excluded_it_does_nothing(self):
        call = bash_call("pytest -v", pytest_output(50))
        self.assertEqual(self.hook("claude", "PostToolUse", "s", env={"AGENTLINK_DISABLE": "1"}, **call).stdout, "")
        self.assertFalse(self.home.store.exists())
        self.home.agentlink("config", "exclude", str(self.home.project))
        self.assertEqual(self.hook("claude", "PostToolUse", "s", **call).stdout, "")
        self.assertEqual(sorted(os.listdir(self.home.store)), ["config.json", "homes"])

    def test_an_unfinished_or_overlong_output_is_left_alone(self):
        path = str(self.home.write("saved", pytest_output(500)))
        for more in (
            {"backgroundTaskId": "b"},
            {"interrupted": True},
            {"persistedOutputPath": path, "persistedOutputSize": 2**26},
        ):
            self.assertEqual(
                self.hook("claude", "PostToolUse", "s", **bash_call("pytest", pytest_output(50), **more)).stdout, ""
            )

    def test_the_log_stays_small(self):
        self.home.write(".agentlink/log", "2020-01-01T00:00:00Z old trouble\n" * 20_000)
        self.home.agentlink("hook", "claude")
        self.assertLess(len(self.home.log()), 140_000)

    def test_what_an_idle_hook_imports(self):
        def imports(*argv, stdin=""):
            report = self.home.run([sys.executable, "-I", "-S", "-X", "importtime", *argv], stdin=stdin).stderr
            return {line.rpartition("|")[2].strip() for line in report.splitlines()}

        payload = {"session_id": "s", "cwd": "/", "hook_event_name": "PostToolUse", **bash_call("echo hi", "hi")}
        loaded = imports(LAUNCHER[-1], "hook", "claude", stdin=json.dumps(payload)) - imports("-c", "import os")
        self.assertEqual({name for name in loaded if not name.startswith("agentlink")}, {"__future__", "_json", "gc"})
        features = {
            name for name in loaded if name.startswith(("agentlink.mail.", "agentlink.outputs.", "agentlink.filters"))
        }
        self.assertEqual(features, {"agentlink.outputs.spool"})
        payload.update(bash_call("pytest -v", pytest_output(50)))
        busy = imports(LAUNCHER[-1], "hook", "claude", stdin=json.dumps(payload))
        self.assertEqual(busy & {"dataclasses", "typing", "argparse", "pathlib", "subprocess"}, set())

    def test_a_read_only_copy_keeps_its_bytecode_in_the_store(self):
        copy = shutil.copytree(ROOT / "agentlink", self.home.path / "ro/agentlink", ignore=lambda *_: ["__pycache__"])
        self.home.store.mkdir()
        script = f"import os, sys; os.access = lambda *_: False; exec(open({str(copy / 'launch.py')!r}).read())"
        self.home.run([sys.executable, "-I", "-S", "-c", script, str(copy / "launch.py"), "--version"])
        self.assertEqual(list(Path(copy).rglob("*.pyc")), [])
        self.assertTrue(list(self.home.store.glob("bytecode/**/startup.*.pyc")))
