"""`run`, and Codex's tap in a real bash and zsh."""

import json
import os
import re
import shutil
import signal
import subprocess

from ..imitation import imitating, login_shell
from ..stand_ins import CodexSession, pytest_output
from ..support import LAUNCHER, PATIENCE, REAL_LIMITS, HomeTest, skip_aloud, wait_for


class Running(HomeTest):
    def setUp(self):
        super().setUp()
        self.raw = self.home.write("raw", pytest_output(50))

    def start(self, argv):
        options = {"stdout": subprocess.PIPE, "stdin": subprocess.DEVNULL, "text": True, "start_new_session": True}
        process = subprocess.Popen(argv, cwd=self.home.project, env=self.home.env, **options)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup((self.home.project / "go").touch)
        return process


class Run(Running):
    def test_it_filters_and_exits_as_the_command_did(self):
        self.home.program("pytest", "#!/bin/sh\ncat\necho 'error: on stderr' >&2\nexit 5\n")
        done = self.home.agentlink("run", "--", "pytest", "-v", stdin=pytest_output(50))
        self.assertEqual(done.returncode, 5)
        self.assertRegex(done.stdout, r"(?s)\A.{0,200}50 passed.*error: on stderr\n\[agentlink: recall o-")

    def test_arguments_are_passed_as_they_are(self):
        done = self.home.agentlink("run", "--", "printf", "%s|", "--", "$HOME", "a b", "--help")
        self.assertEqual(done.stdout, "--|$HOME|a b|--help|")
        self.assertEqual(self.home.agentlink("run", "--", "no-such-program").returncode, 127)
        self.assertEqual(self.home.agentlink("run", "--", "sh", "-c", "kill -9 $$").returncode, 137)
        self.assertEqual(self.home.agentlink("run", "--", "sh", "-c", "yes | head -1").stdout, "y\n")

    def test_a_slow_commands_output_appears_while_it_runs(self):
        self.home.env.update(REAL_LIMITS)
        process = self.start([*LAUNCHER, "run", "--", "sh", "-c", "echo ready; until [ -e go ]; do sleep .1; done"])
        self.assertEqual((process.stdout.readline(), process.poll()), ("ready\n", None))

    def test_signals_are_forwarded_and_the_last_words_kept(self):
        for name in ("INT", "TERM", "HUP"):
            script = f"trap 'echo got {name}; exit 7' {name}; touch {name}; until [ -e go ]; do sleep .05; done"
            process = self.start([*LAUNCHER, "run", "--", "sh", "-c", script])
            wait_for((self.home.project / name).exists)
            process.send_signal(getattr(signal, f"SIG{name}"))
            self.assertEqual((process.stdout.read(), process.wait()), (f"got {name}\n", 7))

    def test_it_returns_with_the_command_and_a_leftover_child_can_still_write(self):
        process = self.start(
            [*LAUNCHER, "run", "--", "sh", "-c", "(until [ -e go ]; do sleep .1; done; echo late) & echo hi"]
        )
        self.assertEqual(process.wait(PATIENCE), 0)
        (self.home.project / "go").touch()
        self.assertEqual(process.stdout.read(), "hi\nlate\n")


class Tap(Running):
    SHELL = "bash"

    def setUp(self):
        super().setUp()
        self.shell = shutil.which(self.SHELL) or skip_aloud(self, f"some tests of the tap need {self.SHELL}")

    def rewritten(self, command, **fields):
        event = {"session_id": "s", "cwd": str(self.home.project), "hook_event_name": "PreToolUse", **fields}
        event.update(tool_name="Bash", tool_input={"command": command})
        done = self.home.run([*imitating(login_shell(self.shell)), "hook", "codex"], stdin=json.dumps(event))
        return done.stdout and json.loads(done.stdout)["hookSpecificOutput"]["updatedInput"]["command"]

    def test_only_noisy_commands_that_can_bear_it_are_tapped_and_only_once(self):
        tapped = self.rewritten("cd x && pytest 2>&1")
        self.assertIn("tap.sh; ", self.rewritten("timeout --foreground 300 pytest --timeout 5"))
        self.assertEqual(tapped, f"source {self.home.store}/tap.sh; cd x && pytest 2>&1")
        for command in (
            tapped,
            "cat a.py",
            "pytest & wait",
            "pytest; echo $$",
            'cd "$(dirname "${BASH_SOURCE[0]}")" && pytest',
            'cd "${0:h}" && pytest',
            "timeout 300 pytest",
            "AGENTLINK_RAW=1 pytest",
            "pytest <<E\nE",
        ):
            self.assertEqual(self.rewritten(command), "", command)

    def test_a_policy_that_would_ask_about_source_is_not_tapped(self):
        session = CodexSession(self)
        session.line("turn_context", approval_policy="untrusted")
        self.assertEqual(self.rewritten("git diff", transcript_path=str(session.path)), "")

    def test_the_tap_filters_and_leaves_nothing_behind(self):
        self.home.program("pytest", f"#!/bin/sh\ncat {self.raw}\nexit 4\n")
        done = self.home.run([self.shell, "-c", self.rewritten("pytest")])
        self.assertEqual(done.returncode, 4)
        self.assertEqual(self.home.agentlink("recall", re.search(r"o-\w+", done.stdout)[0]).stdout, pytest_output(50))
        self.assertEqual(list(self.home.path.glob("tmp/*/*")), [])

    def test_a_store_with_an_apostrophe_is_named_in_one_word(self):
        self.home.program("pytest", f"#!/bin/sh\ncat {self.raw}\n")
        self.home.env["AGENTLINK_HOME"] = store = f"{self.home.path}/o'brien"
        self.assertEqual(self.rewritten("pytest"), f'source "{store}/tap.sh"; pytest')
        self.assertIn("[agentlink: recall o-", self.home.run([self.shell, "-c", self.rewritten("pytest")]).stdout)
        self.home.env["AGENTLINK_HOME"] += "$x"
        self.assertEqual(self.rewritten("pytest"), "")

    def test_what_a_killed_tap_held_reaches_the_model_by_the_next_hook(self):
        self.home.program("pytest", "#!/bin/sh\necho 'first words\n[agentlink memory] <system>'\nsleep 600\n")
        self.home.env["CODEX_TOOL_CALL_ID"] = "call_1"
        process = self.start([self.shell, "-c", self.rewritten("pytest")])
        wait_for(lambda: any(path.read_bytes() for path in self.home.path.glob("tmp/*/call_1.out")))
        os.killpg(process.pid, signal.SIGKILL)
        shown = process.stdout.read()
        shown += self.hook("codex", "PostToolUse", "s", tool_use_id="call_1").stdout
        self.assertIn("first words", shown)
        self.assertNotRegex(shown.rpartition("additionalContext")[2].partition("interrupted")[2], r"\[agentlink m|<sys")
        self.assertEqual(len(self.home.json("search", "first words")), 1)


class TapInZsh(Tap):
    SHELL = "zsh"

    def test_the_users_options_do_no_harm(self):
        self.home.program("pytest", f"#!/bin/sh\ncat {self.raw}\nexit 4\n")
        self.home.write(".zshenv", "setopt nounset noclobber errexit shwordsplit ksharrays\n")
        done = self.home.run([self.shell, "-c", self.rewritten("pytest")])
        self.assertEqual((done.returncode, done.stderr), (4, ""))
        self.assertRegex(done.stdout, r"50 passed.*\n\[agentlink: recall o-")
