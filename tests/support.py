"""A scratch HOME for every test. Nothing here or in agentlink's child processes sees the real environment."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path
from unittest import mock

ROOT = Path(__file__).resolve().parent.parent
SAMPLES = ROOT / "tests/samples"
PYTHON = [sys.executable, "-I", "-S"]
LAUNCHER = [*PYTHON, str(ROOT / "scripts/harness/unhurried.py"), str(ROOT / "agentlink/launch.py")]
REAL_LIMITS = {"AGENTLINK_TEST_LIMITS": "real"}  # for the environment of a test that a time limit must end
NOTHING_MAY_SKIP = os.environ.get("AGENTLINK_TEST_CLIENTS") == "required"
PATIENCE = 180  # seconds until a wait counts as a hang; no test that passes depends on it
_ANNOUNCED = set()

# Under `nohup` or `&` these are ignored, and the programs that tests interrupt would inherit that.
for number in (signal.SIGINT, signal.SIGHUP, signal.SIGQUIT):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


def wait_for(probe, what="a condition", timeout=PATIENCE):
    """Poll until `probe` returns something truthy, and return that."""
    deadline = time.monotonic() + timeout
    pause = 0.02
    while not (value := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(pause)
        pause = min(pause * 1.3, 0.5)  # many probes start a process, which would slow what they wait for
    return value


def skip_aloud(test, reason):
    """For a test that needs more than Python. CI has everything, so there it fails instead."""
    test.assertFalse(NOTHING_MAY_SKIP, reason)
    if reason not in _ANNOUNCED:
        _ANNOUNCED.add(reason)
        print(f"\nSKIPPING: {reason}", file=sys.stderr)
    test.skipTest(reason)


def bound_by_file_modes(test):
    """What to put in front of a command so that it cannot write to read-only files, even as root."""
    if os.geteuid():
        return []
    prefix = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    if not shutil.which(prefix[0]) or subprocess.run([*prefix, "true"], capture_output=True).returncode:
        skip_aloud(test, "as root, the tests of read-only folders need setpriv")
    return prefix


def make_read_only(folder):
    for path in (folder, *folder.rglob("*")):
        path.chmod(path.stat().st_mode & ~0o222)


def remove_tree(path):
    """Background work may still be leaving, and a test may have made folders read-only."""
    for _ in range(50):
        for folder, _, _ in os.walk(path):
            if os.path.isdir(folder):
                os.chmod(folder, 0o700)
        shutil.rmtree(path, ignore_errors=True)
        if not os.path.exists(path):
            return
        time.sleep(0.1)


class Home:
    """A HOME with a project `shop`, and an environment built from nothing."""

    def __init__(self, parent=None):
        self.path = Path(tempfile.mkdtemp(prefix="al", dir=parent)).resolve()
        self.project = self.path / "shop"
        self.store = self.path / ".agentlink"
        self.bin = self.path / "bin"
        for folder in (self.project, self.bin, self.path / "tmp"):
            folder.mkdir()
        self.env = {
            "HOME": str(self.path),
            "TMPDIR": str(self.path / "tmp"),
            "PATH": f"{self.bin}:/usr/bin:/bin",
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
        }

    def run(self, argv, stdin="", cwd=None, timeout=PATIENCE, **env):
        binary = isinstance(stdin, bytes)
        options = {"capture_output": True, "encoding": None if binary else "utf-8", "timeout": timeout}
        return subprocess.run(argv, input=stdin, cwd=cwd or self.project, env={**self.env, **env}, **options)

    def agentlink(self, *arguments, **options):
        return self.run([*LAUNCHER, *arguments], **options)

    def json(self, *arguments, **options):
        done = self.agentlink(*arguments, "--json", **options)
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    def ask(self, *arguments, **options):
        """A question's outcome, however long a real client takes to answer."""
        return self.json("ask", *arguments, f"--wait={PATIENCE - 10}", **options)

    def write(self, name, content, mode=None):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, (str, bytes)) else json.dumps(content, indent=2) + "\n"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        if mode:
            path.chmod(mode)
        return path

    def program(self, name, script):
        return self.write(f"bin/{name}", script, 0o755)

    def log(self):
        return (self.store / "log").read_text() if (self.store / "log").exists() else ""


class HomeTest(unittest.TestCase):
    """Also points this process's own environment at the scratch HOME."""

    maxDiff = None

    def setUp(self):
        self.home = Home()
        self.addCleanup(remove_tree, self.home.path)
        patch = mock.patch.dict(os.environ, self.home.env, clear=True)
        patch.start()
        self.addCleanup(patch.stop)

    def copy_samples(self):
        for agent in ("claude", "codex"):
            shutil.copytree(SAMPLES / agent / "store", self.home.path, dirs_exist_ok=True)

    def hook(self, agent, name, session, env=None, **fields):
        payload = {"session_id": session, "cwd": str(self.home.project), "hook_event_name": name, **fields}
        return self.home.agentlink("hook", agent, stdin=json.dumps(payload), **(env or {}))
