"""Imitates OpenCode's shell calls and database, so that `doctor --self-test` can run without the client."""

from __future__ import annotations

import os

from ...files import as_text
from . import NAME, database

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..protocol import Stage

CAPTURE = "hook"
_SESSION = "ses_000000000000Rehearsal00000"


def run_command(stage: Stage, command: str) -> tuple[int, str]:
    code, printed = stage.shell("/bin/sh", command)
    call = {"tool": "bash", "args": {"command": command}, "output": printed, "metadata": {"exit": code}}
    reply = stage.hook(NAME, {"hook_event_name": "after_tool", "session_id": _SESSION, **call})
    return code, as_text(reply.get("output")) or printed


def write_session(stage: Stage, prompt: str) -> str:
    folder = os.path.join(stage.home, ".local", "share", NAME)
    os.makedirs(folder)
    database.write_example(os.path.join(folder, "opencode.db"), _SESSION, stage.home, prompt)
    return _SESSION
