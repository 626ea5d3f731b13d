"""Imitates Copilot CLI's shell calls and session log, so that `doctor --self-test` can run without the client."""

from __future__ import annotations

import os

from ... import files, startup
from ...files import as_object, as_text
from . import NAME, events, messages

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..protocol import Stage

CAPTURE = "hook"
_SESSION = "00000000-0000-4000-8000-00000000c0b1"


def run_command(stage: Stage, command: str) -> tuple[int, str]:
    code, printed = stage.shell("/bin/sh", command)
    result = {"textResultForLlm": f"{printed}<shellId: 0 completed with exit code {code}>"}
    call = {"toolName": messages.SHELL_TOOL, "toolArgs": {"command": command}, "toolResult": result}
    reply = stage.hook(NAME, {"hook_event_name": "postToolUse", "sessionId": _SESSION, **call})
    return code, as_text(as_object(reply.get("modifiedResult") or result).get("textResultForLlm"))


def write_session(stage: Stage, prompt: str) -> str:
    folder = os.path.join(stage.home, ".copilot", "session-state", _SESSION)
    os.makedirs(folder)
    records = (("session.start", {"context": {"cwd": stage.home}}), (messages.USER, {"content": prompt}))
    lines = (startup.dumps({"type": kind, "data": data}) + "\n" for kind, data in records)
    files.replace(os.path.join(folder, events.LOG), "".join(lines).encode())
    return _SESSION
