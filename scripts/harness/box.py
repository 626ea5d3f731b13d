"""A scratch HOME with a git project, and an environment built from nothing."""

from __future__ import annotations

import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from . import ROOT

LAUNCHER = [sys.executable, "-I", "-S", str(ROOT / "agentlink/launch.py")]
UNHURRIED = [*LAUNCHER[:-1], str(ROOT / "scripts/harness/unhurried.py"), LAUNCHER[-1]]
GIT = ["git", "-c", "user.name=Dev", "-c", "user.email=dev@example.com"]


class Failed(Exception):
    """agentlink did not do what it should have."""


def require(condition: object, problem: str) -> None:
    if not condition:
        raise Failed(problem)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    path = Path(tempfile.mkdtemp(prefix="agentlink-")).resolve()
    try:
        yield path
    finally:
        for _ in range(50):  # background work may still be leaving
            shutil.rmtree(path, ignore_errors=True)
            if not path.exists():
                break
            time.sleep(0.1)


class Box:
    def __init__(self, scratch: Path) -> None:
        home = Path(tempfile.mkdtemp(dir=scratch))
        self.home = home
        self.project = home / "shop"
        self.store = home / ".agentlink"
        for folder in (self.project, home / ".claude/sessions", home / "tmp", home / "bin"):
            folder.mkdir(parents=True)
        if git := shutil.which("git"):
            (home / "bin/git").symlink_to(git)
        self.env = {"HOME": str(home), "TMPDIR": str(home / "tmp"), "PATH": f"{home}/bin:/usr/bin:/bin"}
        self.env |= {"SHELL": "/bin/bash", "LANG": "C.UTF-8"}
        self.run(["git", "init", "-q"])
        self.run([*GIT, "commit", "--allow-empty", "-m."])

    def start(self, argv: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
        return subprocess.Popen(argv, cwd=self.project, env=self.env, **options)

    def attempt(self, argv: Sequence[str], stdin: bytes = b"", **env: str) -> subprocess.CompletedProcess[bytes]:
        """With no timeout, since one would make the wait poll."""
        return subprocess.run(argv, input=stdin, capture_output=True, cwd=self.project, env=self.env | env)

    def run(self, argv: Sequence[str], stdin: bytes = b"", **env: str) -> tuple[float, str]:
        """The seconds and the output of a command that must succeed."""
        started = time.perf_counter()
        done = self.attempt(argv, stdin, **env)
        seconds = time.perf_counter() - started
        require(not done.returncode, f"exit {done.returncode} from {' '.join(argv)[-80:]}: {done.stderr[-200:]!r}")
        return seconds, done.stdout.decode(errors="replace")

    def cli(self, *arguments: str, stdin: bytes = b"") -> tuple[float, str]:
        return self.run([sys.executable, "-S", "-m", "agentlink", *arguments], stdin, PYTHONPATH=str(ROOT))

    def json(self, *arguments: str) -> Any:
        return json.loads(self.cli(*arguments, "--json")[1])

    def event(self, name: str, session: str = "s", **fields: object) -> bytes:
        return json.dumps({"session_id": session, "cwd": str(self.project), "hook_event_name": name, **fields}).encode()

    def log(self) -> str:
        return (self.store / "log").read_text("utf-8") if (self.store / "log").exists() else ""

    def files(self) -> list[Path]:
        return [path for path in self.store.rglob("*") if path.is_file() and path.name != "log"]

    def files_with(self, text: str) -> list[Path]:
        return [path for path in self.files() if text.encode() in path.read_bytes()]

    def wait_until_quiet(self) -> None:
        """Outlast any detached work, seen as changes to the store."""
        for _ in range(20):
            since = time.time()
            time.sleep(1)
            with suppress(FileNotFoundError):
                if all(path.stat().st_mtime < since for path in self.files()):
                    return


def bash_call(command: str, stdout: str, **response: object) -> dict[str, Any]:
    """The fields of Claude Code's event after a command."""
    result = {"stdout": stdout, "stderr": "", "interrupted": False, **response}
    return {"tool_name": "Bash", "tool_input": {"command": command}, "tool_response": result}


def tool_request(id: int, name: str, /, **arguments: object) -> bytes:
    request = {"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
    return json.dumps(request).encode() + b"\n"
