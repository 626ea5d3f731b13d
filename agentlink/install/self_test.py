"""Implements `agentlink doctor --self-test`, which tests the features that depend on the OS and the shell.

It runs in a temporary home folder, and needs no client and no model.
"""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from .. import agents, files, paths
from ..agents import jsonl
from ..agents.settings import Diagnosis
from ..errors import AgentlinkError
from ..system import descriptors, processes, spawning
from . import doctor

_SECONDS = 30
_EXIT_CODE = 1
_FAILURE = "FAILED tests/test_cart.py::test_refund - assert 4 == 5"
_OUTPUT = "\n".join(
    [
        " test session starts ".center(80, "="),
        *(f"tests/test_cart.py::test_total_{n} PASSED".ljust(73) + "[ 50%]" for n in range(80)),
        "tests/test_cart.py::test_refund FAILED".ljust(73) + "[100%]",
        " short test summary info ".center(80, "="),
        _FAILURE,
        " 1 failed, 80 passed in 1.20s ".center(80, "="),
        "",
    ]
)


class _Stage:
    """A scratch home folder for the self-test, with a clean environment and a fake `pytest` that always fails."""

    def __init__(self, home: str) -> None:
        self.home = home
        self.env = {"HOME": home, "TMPDIR": home, "PATH": os.pathsep.join([home, *os.get_exec_path()])}
        Path(home, "pytest.txt").write_text(_OUTPUT)
        Path(home, "pytest").write_text(f'#!/bin/sh\ncat "$HOME/pytest.txt"\nexit {_EXIT_CODE}\n')
        Path(home, "pytest").chmod(0o700)
        self.agentlink("config", "learn", "false")

    def _run(self, argv: list[str], given: str = "", stdout: Any = subprocess.PIPE, **env: str) -> tuple[int, str]:
        options = {"stdout": stdout, "stderr": subprocess.STDOUT, "cwd": self.home, "env": {**self.env, **env}}
        try:
            done = subprocess.run(argv, input=given.encode(), timeout=_SECONDS, **options)
        except subprocess.TimeoutExpired:
            raise AgentlinkError(f"it took over {_SECONDS} s") from None
        return done.returncode, (done.stdout or b"").decode(errors="replace")

    def agentlink(self, *arguments: str) -> tuple[int, str]:
        return self._run(paths.own_command(*arguments))

    def hook(self, agent: str, payload: dict[str, Any], **env: str) -> dict[str, Any]:
        given = json.dumps({"cwd": self.home, **payload})
        return jsonl.parse(self._run(paths.own_command("hook", agent), given, **env)[1].encode())

    def shell(self, program: str, script: str, output_file: str = "") -> tuple[int, str]:
        if not output_file:
            return self._run([program, "-c", script])
        with open(output_file, "ab") as file:
            return self._run([program, "-c", script], stdout=file)[0], files.read_text(output_file)

    def require(self, holds: object, fault: str) -> None:
        if not holds:
            logged = files.read_text(os.path.join(self.home, ".agentlink", "log")).strip().rpartition("\n")[2]
            raise AgentlinkError(f"{fault} ({logged})" if logged else fault)


def _check_cut(stage: _Stage, exit_code: int, shown: str) -> str:
    stage.require(
        exit_code == _EXIT_CODE, f"a command's exit code {_EXIT_CODE} came back as {exit_code}: {shown[:200]}"
    )
    ids = re.findall(r"recall (o-\w+)", shown)
    stage.require(ids and "test_total_40" not in shown, "a test run's output was not cut")
    stage.require("test_refund" in shown, "the cut output lost the failing test")
    stage.require(stage.agentlink("recall", ids[0])[1] == _OUTPUT, "`recall` did not give the whole output back")
    return f"{len(_OUTPUT.splitlines())} lines became {len(shown.splitlines())}; the exit code and `recall` are right"


def _filter(stage: _Stage) -> str:
    return _check_cut(stage, *stage.agentlink("run", "--", "pytest"))


def _capture(agent: str, stage: _Stage) -> str:
    return _check_cut(stage, *agents.rehearsal(agent).run_command(stage, "pytest"))


def _detached(stage: _Stage) -> str:
    env = [f"{name}={value}" for name, value in stage.env.items()]
    script = f'cd "$HOME" && {shlex.join(paths.own_command("remember", "The okapi is here."))}; : >ended'
    spawning.start_detached(["/usr/bin/env", "-i", *env, "/bin/sh", "-c", script])
    limit = time.monotonic() + _SECONDS
    while not os.path.exists(os.path.join(stage.home, "ended")) and time.monotonic() < limit:
        time.sleep(0.05)
    stage.require("okapi" in stage.agentlink("memories")[1], "a detached process stored nothing")
    return "a detached process wrote to the store"


def _index(stage: _Stage) -> str:
    rehearsals = map(agents.rehearsal, agents.in_use())
    written = [id for rehearsal in rehearsals if (id := rehearsal.write_session(stage, "Feed the okapis."))]
    found = stage.agentlink("search", "okapis", "--scope", "sessions", "--json")[1]
    stage.require(all(id in found for id in written), f"a session was not found: {' '.join(found.split())[:200]}")
    stage.require(b"Feed the okapis" in Path(stage.home, ".agentlink", "index.db").read_bytes(), "nothing was indexed")
    return f"{len(written)} sessions were indexed and found"


def _processes(stage: _Stage) -> str:
    stage.require(processes.is_running(os.getpid()) and processes.ancestors(), "running processes cannot be seen")
    stage.require("doctor" in processes.command_line(os.getpid()), "a process's arguments cannot be read")
    with open(os.path.join(stage.home, "lock"), "wb") as file:
        stage.require(
            descriptors.try_lock(file.fileno()) and descriptors.is_locked(file.name), "a file's lock cannot be seen"
        )
    return "processes, their arguments and their locks can be seen"


def _run_in_scratch_home(name: str, trial: Callable[[_Stage], str]) -> Diagnosis:
    home = tempfile.mkdtemp(prefix="agentlink-test-")
    try:
        return Diagnosis(name, True, trial(_Stage(paths.real(home))))
    finally:
        shutil.rmtree(home, ignore_errors=True)  # the process that prunes a store may still be leaving


def run() -> list[Diagnosis]:
    trials: dict[str, Callable[[_Stage], str]] = {"filter": _filter}
    for agent in agents.in_use():
        if capture := agents.rehearsal(agent).CAPTURE:
            trials[f"{agent} {capture}"] = partial(_capture, agent)
    trials.update({"detached": _detached, "search index": _index, "processes": _processes})
    return [
        found
        for name, trial in trials.items()
        for found in doctor.attempt(name, partial(_run_in_scratch_home, name, trial))
    ]
