"""Imitates Codex, so that `doctor --self-test` can test agentlink's hooks without running the real client."""

from __future__ import annotations

import json
import os
import uuid
from pathlib import Path

from ...errors import AgentlinkError
from ...files import as_object, as_text
from ...system import machine
from . import NAME, capture

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..protocol import Stage

CAPTURE = "tap"


def run_command(stage: Stage, command: str) -> tuple[int, str]:
    if os.path.basename(shell := machine.login_shell()) not in capture.SHELLS:
        raise AgentlinkError(f"your login shell is {shell}; Codex is filtered only under bash and zsh")
    call = {"session_id": str(uuid.uuid4()), "tool_name": "Bash", "tool_input": {"command": command}}
    reply = as_object(stage.hook(NAME, {"hook_event_name": "PreToolUse", **call}).get("hookSpecificOutput"))
    return stage.shell(shell, as_text(as_object(reply.get("updatedInput")).get("command")) or command)


def write_session(stage: Stage, prompt: str) -> str:
    session = str(uuid.uuid4())
    item = {"type": "UserMessage", "content": [{"type": "text", "text": prompt}]}
    payloads = {
        "session_meta": {"id": session, "cwd": stage.home, "source": "cli"},
        "event_msg": {"type": "item_completed", "item": item},
    }
    lines = [{"timestamp": "2026-01-02T03:04:05Z", "type": kind, "payload": held} for kind, held in payloads.items()]
    folder = Path(stage.home, ".codex", "sessions", "2026", "01", "02")
    folder.mkdir(parents=True)
    (folder / f"rollout-2026-01-02T03-04-05-{session}.jsonl").write_text("".join(f"{json.dumps(n)}\n" for n in lines))
    return session
