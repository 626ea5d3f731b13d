"""Decodes the JSON that Codex sends to a hook, and encodes agentlink's reply.

Codex discards a whole reply if it has a single unknown field.
"""

from __future__ import annotations

from ...files import as_object, as_text
from .. import payloads
from . import NAME

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ...records import Event, Reply

CONTEXT_BYTES = 9000  # Codex cuts context near 10,000
_SHOWN = 40_000  # bytes of a command's output
KINDS = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before_tool",
    "PermissionRequest": "permission",
    "PostToolUse": "after_tool",
    "Stop": "stop",
    "Interrupt": "stop",
    "SubagentStart": "spawn",
    "SubagentStop": "finish",
    "PreCompact": "compact",
    "SessionEnd": "end",
}


def _is_fork(transcript: str) -> bool:
    """Return True if the subagent whose log is at the path `transcript` started with a copy of its parent's context.

    The hook's payload does not say so; only the first line of the log does.
    """
    try:
        with open(transcript, "rb") as file:
            return b'"forked_from_id":"' in file.readline(2000)
    except (OSError, ValueError):
        return False


def decode(payload: dict[str, Any]) -> Event | None:
    event = payloads.decode(NAME, KINDS, payload)
    if not event:
        return None
    event.turn_id = as_text(payload.get("turn_id"))
    event.may_stop_unseen = event.kind == "prompt" and not event.in_subagent
    event.takes_command = event.kind == "before_tool" and bool(event.command)
    event.printed = as_text(payload.get("tool_response")) if event.command else ""  # it comes with no exit code
    if event.kind == "spawn" and _is_fork(event.transcript):
        event.source = "fork"
    elif payload.get("tool_name") == "apply_patch" and event.kind != "permission":
        result = as_text(payload.get("tool_response"))
        if not result or "Success. Updated" in result:
            event.edited = payloads.patched(as_text(as_object(payload.get("tool_input")).get("command")))
    return event


def encode(event: Event, reply: Reply, payload: dict[str, Any]) -> tuple[str, str, int]:
    fields: dict[str, Any] = {}
    if reply.command is not None:
        # Codex takes a rewrite only with "allow", which approves nothing: sandbox, rules and prompts still apply.
        fields = {"permissionDecision": "allow", "updatedInput": {**payload["tool_input"], "command": reply.command}}
    return payloads.encode(event, reply.context, fields), "", 0


def unfiltered_size(size: int, failed: bool) -> int:
    return min(size, _SHOWN)
