"""Both real clients in one scratch HOME, with a dummy key and no account."""

import json
import os
import shlex
import shutil
import signal
import sqlite3
import subprocess
import sys
import unittest
from contextlib import closing, suppress
from pathlib import Path

from ..support import LAUNCHER, PATIENCE, ROOT, Home, remove_tree, skip_aloud, wait_for
from .claude_model import ClaudeModel
from .codex_model import CODE_MODE_MODEL, DIRECT_MODEL, CodexModel
from .terminal import Terminal, tmux

PROGRAMS = {name: os.environ.get(f"{name.upper()}_BIN") for name in ("claude", "codex")}
NODE = shutil.which("node")
SCRATCH = "/var/tmp"  # short, as it holds sockets, and not /tmp, which Codex's sandbox may write to
DUMMY_KEY = "dummy-key-for-the-local-mock-api"


class Claude:
    name = "claude"

    def __init__(self, home):
        self.home = home
        self.model = ClaudeModel()
        home.env.update(ANTHROPIC_API_KEY=DUMMY_KEY, ANTHROPIC_BASE_URL=self.model.url)
        home.env.update(DISABLE_AUTOUPDATER="1", CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1")
        state = {
            "hasCompletedOnboarding": True,
            "hasSeenAutoDefaultNudge": True,
            "bypassPermissionsModeAccepted": True,
            "customApiKeyResponses": {"approved": [DUMMY_KEY[-20:]], "rejected": []},
            "projects": {str(home.project): {"hasTrustDialogAccepted": True}},
        }
        home.write(".claude.json", state)
        home.write(".claude/settings.json", {"permissions": {"defaultMode": "default"}})

    def configure(self, **changes):
        settings = json.loads((self.home.path / ".claude/settings.json").read_text())
        for kind, rules in changes.pop("permissions", {}).items():
            settings["permissions"].setdefault(kind, []).extend(rules)
        self.home.write(".claude/settings.json", {**settings, **changes})

    def record(self, terminal):
        with suppress(OSError, ValueError):
            return json.loads((self.home.path / f".claude/sessions/{terminal.pid}.json").read_text())
        return {}

    def open(self, *arguments, resume=None, env=None, daemon=False):
        terminal = Terminal(self.home, ["claude", *arguments, *(["--resume", resume] if resume else [])], env)
        terminal.expect("❯")
        terminal.id = wait_for(lambda: self.record(terminal).get("status") and self.record(terminal))["sessionId"]
        return terminal

    def headless_command(self, *arguments, resume=None):
        return ["claude", "-p", "--output-format", "json", *arguments, *(["--resume", resume] if resume else [])]

    @staticmethod
    def session_of(output):
        return json.loads(output)["session_id"]

    def kill(self, terminal):
        os.kill(terminal.pid, signal.SIGKILL)


class Codex:
    name = "codex"

    def __init__(self, home):
        self.home = home
        self.model = CodexModel()
        home.write(".codex/app-server-daemon/settings.json", {"updater": {"autoUpdateEnabled": False}})
        (home.path / ".codex/app-server-daemon").chmod(0o700)
        home.write(
            ".codex/config.toml",
            f"""\
model = "{CODE_MODE_MODEL}"
model_provider = "mock"
check_for_update_on_startup = false
disable_paste_burst = true  # or an Enter right behind fast typing would count as part of a paste
[model_providers.mock]
name = "mock"
base_url = "{self.model.url}/v1"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
[notice.model_migrations]
"{DIRECT_MODEL}" = "gpt-6-sol"
[analytics]
enabled = false
[feedback]
enabled = false
[features]
daemon_updates = false
plugins = false
apps = false
[tui]
animations = false
show_tooltips = false
[projects.{json.dumps(str(home.project))}]
trust_level = "trusted"
""",
        )
        self._lend_daemon_its_package()

    def _lend_daemon_its_package(self):
        """The daemon would first copy npm's 400 MB into the HOME."""
        scope = Path(PROGRAMS["codex"]).resolve().parent.parent.parent
        if manifest := next(scope.glob("codex-*/vendor/*/codex-package.json"), None):
            (folder := self.home.path / ".codex/packages/app-server-daemon").mkdir(parents=True)
            (folder / "current").symlink_to(manifest.parent)

    def _locks(self):
        return {path.stem for path in self.home.path.glob(".codex/thread-writer-locks/[!.]*.lock")}

    def open(self, *arguments, resume=None, daemon=True, trust=None, cwd=None):
        """Start the terminal UI. `trust` is the user's answer to the hook dialog, if one is expected."""
        before = self._locks()
        flags = [*arguments, *([] if daemon else ["--no-daemon"])]
        terminal = Terminal(self.home, ["codex", *(["resume", resume] if resume else []), *flags], cwd=cwd)
        if trust is not None:
            terminal.expect("Trust all and continue")
            # The dialog discards keys for a while after it is drawn. End does no harm, and shows when it listens.
            terminal.until(lambda: terminal.keys("End") or terminal.draft().startswith("3."), "the dialog to listen")
            if trust:
                terminal.keys("Up", "Enter")
            else:
                terminal.keys("Enter")
        terminal.expect(" · ~/")  # the input box is drawn at once, but this footer only when the session exists
        terminal.id = min(wait_for(lambda: self._locks() & {resume} or self._locks() - before, "a session"))
        return terminal

    def trust_hooks(self):
        """In the dialog, as a user does."""
        self.open(daemon=False, trust=True).quit()

    def record_trust(self):
        """Have Codex store what the dialog would, in a tenth of the time."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
        with subprocess.Popen(["codex", "app-server"], cwd=self.home.project, env=self.home.env, **pipes) as server:

            def call(method, **params):
                print(json.dumps({"id": method, "method": method, "params": params}), file=server.stdin, flush=True)
                reply = next(reply for reply in map(json.loads, server.stdout) if reply.get("id") == method)
                assert "result" in reply, reply
                return reply["result"]

            call("initialize", clientInfo={"name": "tests", "version": "1"}, capabilities={"experimentalApi": True})
            (listed,) = call("hooks/list", cwds=[str(self.home.project)])["data"]
            state = {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in listed["hooks"]}
            assert state, "Codex lists no hooks"
            call("config/batchWrite", edits=[{"keyPath": "hooks.state", "value": state, "mergeStrategy": "upsert"}])
            server.communicate(timeout=PATIENCE)

    def headless_command(self, *arguments, resume=None):
        resuming = ["resume", resume] if resume else []
        return ["codex", "exec", "--json", "--skip-git-repo-check", *arguments, *resuming, "-"]

    @staticmethod
    def session_of(output):
        return json.loads(output.splitlines()[0])["thread_id"]

    def kill(self, terminal):
        """For a session without the daemon. The pane runs npm's launcher, whose child is the client."""
        for pid in Path(f"/proc/{terminal.pid}/task/{terminal.pid}/children").read_text().split():
            os.kill(int(pid), signal.SIGKILL)


class Machine:
    def __init__(self):
        self.home = home = Home(SCRATCH)
        for name, program in {**PROGRAMS, "node": NODE}.items():
            (home.bin / name).symlink_to(os.path.abspath(program))
        self.claude = Claude(home)
        self.codex = Codex(home)
        self._clients = [self.claude, self.codex]
        self._processes = []

    def add(self, kind):
        """Put a further client on this machine. Only the tests of that client have it."""
        (self.home.bin / kind.name).symlink_to(os.path.abspath(os.environ[f"{kind.name.upper()}_BIN"]))
        self._clients.append(kind(self.home))
        return self._clients[-1]

    def overlay_etc(self, files):
        """Have both clients, and commands behind `self.with_etc`, see these files in /etc. Nobody else does."""
        for name, text in files.items():
            self.home.write(f"etc/{name}", text)
        mount = f'mount -t overlay overlay -o "lowerdir={self.home.path}/etc:/etc" /etc && exec "$@"'
        self.with_etc = ["unshare", "-m", "sh", "-c", mount, "sh"]
        for name, program in PROGRAMS.items():
            (self.home.bin / name).unlink()
            self.home.program(name, f'#!/bin/sh\nexec {shlex.join([*self.with_etc, os.path.abspath(program)])} "$@"\n')

    def use_login_shell(self, path):
        """Codex takes the shell from the user database, and Claude Code from SHELL."""
        self.overlay_etc({"passwd": f"dev:x:{os.getuid()}:{os.getgid()}::{self.home.path}:{path}\n"})
        self.home.env["SHELL"] = path

    def install(self, *flags, trust=True, launcher=LAUNCHER):
        done = self.home.run([*launcher, "install", *flags])
        assert done.returncode == 0, done.stderr
        if trust:
            self.codex.record_trust()

    def install_copy(self, *flags, trust=True):
        """From a copied folder with a space in its path, which a test is free to break."""
        self.package = shutil.copytree(ROOT / "agentlink", self.home.path / "my tools/agentlink")
        self.install(*flags, trust=trust, launcher=[*LAUNCHER[:-1], str(self.package / "launch.py")])

    def start_headless(self, client, prompt, *arguments, **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
        argv = client.headless_command(*arguments, **options)
        process = subprocess.Popen(argv, cwd=self.home.project, env=self.home.env, **pipes)
        self._processes.append(process)
        with process.stdin:
            process.stdin.write(prompt)
        return process

    def start_agentlink(self, *arguments):
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True}
        self._processes.append(
            subprocess.Popen([*LAUNCHER, *arguments], cwd=self.home.project, env=self.home.env, **options)
        )
        return self._processes[-1]

    def headless(self, client, prompt, *arguments, cwd=None, **options):
        """Run one turn with no terminal, and return the session's id."""
        done = self.home.run(client.headless_command(*arguments, **options), stdin=prompt, cwd=cwd)
        assert done.returncode == 0, done.stdout + done.stderr
        return client.session_of(done.stdout)

    def take_turn(self, terminal, prompt="Good morning"):
        """Submit a prompt, and wait until its turn is over."""
        terminal.submit(prompt)
        self.wait_reply(terminal.id, prompt)

    def wait_reply(self, session_id, prompt):
        """Wait for the transcript first, because a session is also idle just before its turn starts."""

        def has_replied():
            messages = json.loads(self.home.agentlink("read", session_id, "--json").stdout or "{}").get("messages", [])
            return any(prompt in message["text"] for message in messages[:-1]) and messages[-1]["role"] == "assistant"

        wait_for(has_replied, f"the reply to {prompt!r}")
        self.wait_state(session_id, "idle")

    def report(self):
        """What a failed test's reader wants to know."""
        panes = tmux(self.home, "list-sessions", "-F", "#S").stdout.split()
        screens = [tmux(self.home, "capture-pane", "-p", "-t", pane).stdout for pane in panes]
        lines = [line.rstrip() for screen in screens for line in screen.splitlines() if line.strip(" ─")]
        if (self.home.store / "mail.db").exists():
            with closing(sqlite3.connect(self.home.store / "mail.db")) as db:
                lines += map(repr, db.execute("SELECT id, kind, state, route, detail FROM letters"))
        return "\n".join([*lines, self.home.log()])

    def state(self, session_id):
        return next((row["state"] for row in self.home.json("list") if row["id"] == session_id), None)

    def wait_state(self, session_id, state):
        wait_for(lambda: self.state(session_id) == state, f"session {session_id} to be {state}")

    def close(self):
        for process in self._processes:
            with process:
                process.kill()
        for client in self._clients:
            client.model.close()
        if (self.home.path / "tmux.sock").exists():
            clients = tmux(self.home, "list-panes", "-a", "-F", "#{pane_pid}").stdout.split()
            tmux(self.home, "kill-server")  # this HOME's private server
            # They write as they leave. An ended process has no working folder, even before it is reaped.
            wait_for(lambda: not any(os.path.exists(f"/proc/{pid}/cwd") for pid in clients), "the clients to exit")
        if (self.home.path / ".codex/app-server-daemon/daemon.lock").exists():
            self.home.run(["codex", "app-server", "daemon", "stop"])
        remove_tree(self.home.path)


class ClientTest(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        if not all(PROGRAMS.values()):
            self.skip_aloud("the real-client tests need CLAUDE_BIN and CODEX_BIN")
        self.needs("node")
        self.needs("tmux")
        self.machine = Machine()
        self.addCleanup(self.machine.close)
        self.home = self.machine.home
        self.claude = self.machine.claude
        self.codex = self.machine.codex

    def _callTestMethod(self, method):
        try:
            method()
        except (AssertionError, TimeoutError):
            print(self.machine.report(), file=sys.stderr)
            raise

    def add_client(self, kind):
        if not os.environ.get(variable := f"{kind.name.upper()}_BIN"):
            self.skip_aloud(f"some real-client tests need {variable}")
        return self.machine.add(kind)

    def needs(self, program):
        return shutil.which(program) or self.skip_aloud(f"some real-client tests need {program}")

    def skip_aloud(self, reason):
        skip_aloud(self, reason)
