"""What a person does at a real terminal: go to a session, pick one, and complete a command."""

import shlex
import shutil
from unittest import mock

from agentlink.agents.codex import presence
from agentlink.records import Session
from agentlink.sessions import windows
from agentlink.system import machine, processes

from ..clients.terminal import Terminal, tmux
from ..stand_ins import ClaudeSession
from ..support import LAUNCHER, HomeTest, skip_aloud, wait_for


class InTmux(HomeTest):
    def setUp(self):
        super().setUp()
        for program in ("tmux", "zsh"):
            if not shutil.which(program):
                skip_aloud(self, f"{program} is not installed")
        self.addCleanup(tmux, self.home, "kill-server")
        self.home.program("agentlink", f'#!/bin/sh\nexec {shlex.join(map(str, LAUNCHER))} "$@"\n')
        self.session = ClaudeSession(self)
        self.session.talk("Round the totals.", "They are rounded.")

    def ask_tmux(self, *arguments):
        return tmux(self.home, *arguments).stdout.strip()

    def open_session_in_window(self, terminal, window):
        """Register the session under the process of a new window, which is not the current one."""
        made = ["new-window", "-d", "-t", f"{terminal.name}:{window}", "-P", "-F", "#{pane_pid}", "sleep", "600"]
        pid = self.ask_tmux(*made)
        record = {"sessionId": self.session.id, "cwd": self.session.cwd, "entrypoint": "cli", "status": "idle"}
        self.home.write(f".claude/sessions/{pid}.json", record)
        return int(pid)

    def test_the_processes_and_the_tmux_of_another_user_are_not_ours(self):
        session = Session("claude", self.session.id)
        session.state = "idle"
        session.pid = self.open_session_in_window(Terminal(self.home, ["sleep", "600"]), 3)
        wait_for(lambda: processes.terminal_of(session.pid), "the window to open")
        with mock.patch.object(windows, "_tmux", return_value="") as asked:
            with mock.patch.object(machine, "user_id", return_value=machine.user_id() + 4321):
                self.assertEqual(windows.of(session).pane, "")
                self.assertFalse(processes.is_own_process(session.pid))
            asked.assert_not_called()
            windows.of(session)
            asked.assert_called_once()
        thread = Session("codex", self.session.id)
        with mock.patch.object(processes, "command_lines", return_value={session.pid: ["codex", "resume", thread.id]}):
            self.assertEqual(presence.terminal_process(thread), session.pid)
            with mock.patch.object(machine, "user_id", return_value=machine.user_id() + 4321):
                self.assertEqual(presence.terminal_process(thread), 0)

    def test_the_name_of_a_branch_and_a_title_stay_text(self):
        hostile = "$(touch${IFS}ran)`touch ran`\x1b]0;owned\x07"
        self.session.user(hostile, gitBranch=hostile)
        other = ClaudeSession(self)
        other.talk(hostile, "No.").open()
        for words in (["board"], ["resume"], ["completion", "zsh", "--", "read", ""], ["digest"]):
            done = self.home.agentlink(*words)
            self.assertIn("touch", done.stdout + done.stderr, words)
            self.assertNotIn("\x1b", done.stdout + done.stderr, words)
        terminal = Terminal(self.home, ["zsh", "-f"], {"PS1": "ready> "})
        terminal.expect("ready>")
        terminal.keys("-l", 'eval "$(agentlink completion zsh)"; echo set$((1+1))\n')
        terminal.expect("set2")
        terminal.keys("-l", "agentlink read claude:\t\t")
        terminal.expect("touch")
        self.assertEqual(list(self.home.path.rglob("ran")), [])

    def test_the_board_names_the_pane_and_resume_switches_to_it(self):
        terminal = Terminal(self.home, ["sleep", "600"])
        self.open_session_in_window(terminal, 3)
        self.assertEqual(self.home.json("board")[0]["pane"], f"{terminal.name}:3.0")
        self.assertIn(f"where  tmux pane {terminal.name}:3.0", self.home.agentlink("board").stdout)
        outside = self.home.agentlink("resume", "claude")
        self.assertEqual(outside.returncode, 1)
        self.assertIn(f"in the tmux pane {terminal.name}:3.0", outside.stderr)

        # A terminal that is not one of tmux's attaches. The pane here stands in for one.
        Terminal(self.home, ["agentlink", "resume", "claude"])
        shown = ["list-clients", "-F", "#{session_name}:#{window_index}"]
        wait_for(lambda: self.ask_tmux(*shown) == f"{terminal.name}:3", "the client to attach")

        # From another window of that server, the client is switched.
        variables = [f"{name}={value}" for name, value in self.home.env.items()]
        script = f"agentlink resume claude; echo $? >{self.home.path}/status; exec sleep 600"
        window = ["new-window", "-t", f"{terminal.name}:5", "-c", str(self.home.project)]
        self.ask_tmux(*window, "env", *variables, "sh", "-c", script)
        status = self.home.path / "status"
        wait_for(lambda: status.exists() and status.read_text(), "resume to end")
        self.assertEqual((status.read_text(), self.ask_tmux(*shown)), ("0\n", f"{terminal.name}:3"))

    def test_a_bare_resume_offers_recent_sessions(self):
        self.session.age(1)
        ClaudeSession(self).talk("Change the rate.", "It is 21.")
        self.home.program("claude", '#!/bin/sh\necho "reopened $*"\nexec sleep 600\n')
        terminal = Terminal(self.home, ["agentlink", "resume"])
        terminal.expect("Resume which (1-2)?")
        self.assertRegex(terminal.screen(), r"(?s) 1  claude.*Change the rate.* 2  claude.*Round the totals")
        terminal.keys("2", "Enter")
        terminal.expect(f"reopened --resume {self.session.id}")

    def test_both_shells_complete_commands_flags_and_sessions(self):
        name = f"claude:{self.session.id[:8]}"
        for shell, plain in (("zsh", ["-f"]), ("bash", ["--norc"])):
            terminal = Terminal(self.home, [shell, *plain], {"PS1": "ready> "})
            terminal.expect("ready>")
            terminal.keys("-l", f'eval "$(agentlink completion {shell})"; echo set$((1+1))\n')
            terminal.expect("set2")
            for typed, completed in (
                ("agentlink hando", "agentlink handoff"),
                ("--tok", "handoff --tokens"),
                (f"900 {name[:9]}", f"--tokens 900 {name}"),
            ):
                terminal.keys("-l", "--", typed + "\t")
                terminal.expect(completed)
