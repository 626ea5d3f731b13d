"""Other Pythons and macOS. Each is imitated by changing only the facility that the test names."""

import base64
import json
import os
import plistlib
import pty
import subprocess
import sys
import tempfile
from unittest import mock

from agentlink.agents import unattended
from agentlink.agents.claude import user_config as claude_config
from agentlink.agents.codex import user_config as codex_config
from agentlink.agents.job import Job
from agentlink.errors import AgentlinkError
from agentlink.records import Session
from agentlink.system import descriptors, machine

from .acting import commit, holders, repository
from .imitation import MAC, imitating
from .stand_ins import ClaudeSession
from .support import HomeTest, wait_for

NO_SETSID = """
import os
def spawn(*given, setsid=False, real=os.posix_spawn, **more):
    if setsid: raise NotImplementedError
    return real(*given, **more)
os.posix_spawn = spawn
"""
NO_SIGNALS = """
import os
def kill(pid, number): raise PermissionError
os.kill = kill
"""
TAKE_TERMINAL = """
import fcntl, os, sys, termios
fcntl.ioctl(0, termios.TIOCSCTTY)
os.execv(sys.argv[1], sys.argv[1:])
"""
COUNT_INTERRUPTS = """
import os, signal, sys
reader, writer = os.pipe(); os.set_blocking(writer, False); signal.set_wakeup_fd(writer)
for number in (signal.SIGINT, signal.SIGUSR1): signal.signal(number, lambda *_: None)
open("ready", "w").close()
got = os.read(reader, 1)
os.kill(os.getppid(), signal.SIGUSR1)  # it comes back behind any interrupt that is passed on
while signal.SIGUSR1 not in got: got += os.read(reader, 9)
sys.exit(got.count(signal.SIGINT))
"""


class Pythons(HomeTest):
    def test_detached_work_starts_where_posix_spawn_has_no_setsid(self):
        repository(self.home, {"cart.py": ""})
        self.home.write("shop/cart.py", "x")
        commit(self.home, message="Retry the payment on a timeout")
        self.home.store.mkdir()
        event = {"session_id": "s", "cwd": str(self.home.project), "hook_event_name": "SessionStart"}
        self.home.run([*imitating(NO_SETSID), "hook", "claude"], stdin=json.dumps(event))
        self.assertEqual(self.home.log(), "")
        wait_for(lambda: self.home.json("search", "payment"), "the history to be learnt")
        self.assertTrue(holders(self.home, "Retry the payment"))

    def test_windows_and_pypy_get_one_sentence_and_their_hooks_exit_0(self):
        for code, advice in (
            ("import os, sys; sys.modules['fcntl'] = None; del os.O_NONBLOCK", "WSL 2"),
            ("import sys; sys.implementation.name = 'pypy'", "CPython 3.9"),
            ("import sys; sys.hexversion = 0x030812F0", "CPython 3.9"),
        ):
            for arguments, exit_code in ((["list"], 1), (["hook", "claude"], 0), ([], 1)):
                done = self.home.run([*imitating(code), *arguments])
                self.assertEqual((done.returncode, done.stdout), (exit_code, ""))
                self.assertRegex(done.stderr, rf"\Aagentlink: .*{advice}.*\n\Z")


class Mac(HomeTest):
    def on_mac(self, *arguments, also=""):
        return self.home.run([*imitating(MAC + also), *arguments])

    def states(self, also=""):
        done = self.on_mac("list", "--json", also=also)
        self.assertEqual(done.stderr, "")
        return [row["state"] for row in json.loads(done.stdout)]

    def session(self, *arguments):
        """An open session, whose client was started with these arguments."""
        session = ClaudeSession(self).talk("Which port?", "8080")
        session.process = subprocess.Popen(["sh", "-c", "read line", *arguments], stdin=subprocess.PIPE)
        self.addCleanup(session.process.communicate)
        return session.open(procStart="")

    def profile(self, name, settings):
        self.home.write(f"Managed Preferences/{name}.plist", plistlib.dumps(settings, fmt=plistlib.FMT_BINARY))
        patch = mock.patch.multiple(machine, IS_MAC=True, _MANAGED_PREFERENCES=f"{self.home.path}/Managed Preferences")
        patch.start()
        self.addCleanup(patch.stop)

    def test_a_folder_is_excluded_however_its_case_and_accents_are_spelt(self):
        session = ClaudeSession(self, self.home.path / "Prive\u0301/deal").talk("The merger closes on Friday", "Noted.")
        self.assertIn("merger", self.on_mac("read", session.id).stdout)
        self.home.agentlink("config", "exclude", "~/priv\u00e9")
        self.assertEqual(self.on_mac("read", session.id).stdout, "")

    def test_a_reused_pid_is_not_an_open_session(self):
        self.home.program("ps", '#!/bin/sh\n[ "$TZ$LC_TIME" = UTCC ] && echo "Mon Jan  1 09:00:00 2024  "\n')
        session = self.session().open(procStart="Mon Jan  1 09:00:00 2024")
        self.assertEqual(self.states(), ["idle"])
        session.open(procStart="Sun Dec 31 09:00:00 2023")
        self.assertEqual(self.states(), ["closed"])

    def test_in_a_sandbox_an_open_session_stays_open_and_ps_says_nothing(self):
        self.home.program("ps", "#!/bin/sh\necho 'Operation not permitted' >&2\nexit 1\n")
        self.session().open(procStart="Mon Jan  1 09:00:00 2024")
        self.assertEqual(self.states(also=NO_SIGNALS), ["idle"])

    def test_a_settings_flag_with_spaces_is_obeyed_and_an_unreadable_one_allows_no_fork(self):
        self.home.program("claude", '#!/bin/sh\necho \'{"result": "The fork answered."}\'\n')
        refusal = '{"env": {"A": "b  c"}, "crossSessionInbound": "refuse"}'
        for value, expected in (
            (refusal, "refuses peer messages"),
            (str(self.home.write("my settings/a b.json", refusal)), "refuses peer messages"),
            ('{"model": "gone', "a fork is ruled out: the settings on its command line cannot be read"),
            ('{"model": "a b"}', "The fork answered."),
        ):
            done = self.on_mac("ask", self.session("--settings", value, "Fix {it}").id, "Which port?")
            self.assertIn(expected, done.stdout + done.stderr)

    def test_a_companys_profile_ranks_above_its_files_of_which_hidden_ones_do_not_count(self):
        def control():
            return claude_config.inbound_control(Session("claude", "s"))[0]

        with mock.patch.object(claude_config, "MANAGED_FOLDERS", [f"{self.home.path}/etc"]):
            for name in (".a.json", "b.json.bak"):
                self.home.write(f"etc/managed-settings.d/{name}", {"crossSessionInbound": "refuse"})
            self.assertEqual(control(), "")
            self.home.write("etc/managed-settings.d/c.json", {"crossSessionInbound": "hold"})
            self.assertEqual(control(), "hold")
            self.profile("com.anthropic.claudecode", {"crossSessionInbound": "refuse"})
            self.assertEqual(control(), "refuse")

    def test_no_fork_runs_beside_a_profiles_server_unless_codex_says_that_it_is_off(self):
        encoded = base64.b64encode(b'[mcp_servers.corp]\ncommand = "corp"\n').decode()
        self.profile("com.openai.codex", {"config_toml_base64": encoded})
        self.assertEqual(codex_config.managed_servers(), {"corp": {"command": "corp"}})
        self.home.program("codex", "#!/bin/sh\nexit 2\n")
        with self.assertRaisesRegex(AgentlinkError, r"keep MCP servers on \(corp\)"):
            unattended.run(Job("codex", "", "Which port?", Session("codex", "s")))

    def test_run_passes_one_ctrl_c_on_as_one(self):
        without = "import signal; vars(signal).pop('sigwaitinfo', None)"
        argv = [*imitating(without), "run", "--", sys.executable, "-c", COUNT_INTERRUPTS]
        keyboard, terminal = pty.openpty()
        self.addCleanup(os.close, keyboard)
        self.addCleanup(os.close, terminal)
        for _ in range(3):  # two signals that are pending together merge into one
            (self.home.project / "ready").unlink(missing_ok=True)
            options = {"stdin": terminal, "cwd": self.home.project, "start_new_session": True}
            with subprocess.Popen([sys.executable, "-c", TAKE_TERMINAL, *argv], **options) as process:
                wait_for((self.home.project / "ready").exists)
                os.write(keyboard, b"\x03")
            self.assertEqual(process.returncode, 1)

    def test_where_truncating_is_refused_the_raw_text_stays_whole(self):
        with tempfile.TemporaryFile("a+b", buffering=0) as file:
            file.write(b"the whole raw text")
            with mock.patch("os.ftruncate", side_effect=PermissionError), self.assertRaises(PermissionError):
                descriptors.overwrite(file.fileno(), b"SHORT")
            self.assertEqual(os.pread(file.fileno(), 99, 0), b"the whole raw text")
