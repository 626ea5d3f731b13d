"""Imitates Claude Code, so that `doctor --self-test` can test agentlink's hooks without running the real client."""

from __future__ import annotations

import json
import os
import shlex
import uuid
from pathlib import Path

from ...system import machine
from . import NAME

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..protocol import Stage

CAPTURE = "trap"


def run_command(stage: Stage, command: str) -> tuple[int, str]:
    session = str(uuid.uuid4())
    env_file = os.path.join(stage.home, "session-env.sh")
    stage.hook(NAME, {"hook_event_name": "SessionStart", "session_id": session}, CLAUDE_ENV_FILE=env_file)
    tasks = Path(stage.home, f"claude-{machine.user_id()}", "project", session, "tasks")
    tasks.mkdir(parents=True)
    chosen = os.environ.get("SHELL", "")
    shell = chosen if os.path.basename(chosen) in ("bash", "zsh") else "bash"
    script = f"source {shlex.quote(env_file)} && eval {shlex.quote(command)} < /dev/null"
    return stage.shell(shell, script, str(tasks / "call.output"))


def write_session(stage: Stage, prompt: str) -> str:
    session = str(uuid.uuid4())
    line = {"type": "user", "uuid": session, "parentUuid": None, "cwd": stage.home, "timestamp": "2026-01-02T03:04:05Z"}
    folder = Path(stage.home, ".claude", "projects", "project")
    folder.mkdir(parents=True)
    (folder / f"{session}.jsonl").write_text(
        json.dumps({**line, "message": {"role": "user", "content": prompt}}) + "\n"
    )
    return session
