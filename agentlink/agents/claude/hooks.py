"""Decodes the JSON that Claude Code sends to a hook, and encodes agentlink's reply."""

from __future__ import annotations

import os
import time

from ...files import as_object, as_text
from ...records import Delegation
from .. import payloads
from . import NAME

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ...records import Event, Reply

CONTEXT_BYTES = 9000  # above 10,000 characters the model gets a 2 KB preview instead
KINDS = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before_tool",
    "PermissionRequest": "permission",
    "PostToolUse": "after_tool",
    "PostToolUseFailure": "after_tool",
    "Stop": "stop",
    "StopFailure": "stop",
    "SubagentStart": "spawn",
    "SubagentStop": "finish",
    "TeammateIdle": "idle",
    "TaskCompleted": "done",
    "PreCompact": "compact",
    "FileChanged": "wake",
    "SessionEnd": "end",
}
EDIT_TOOLS = ("Edit", "Write", "MultiEdit", "NotebookEdit")
SPAWN_TOOLS = ("Agent", "Task")
WAKE_SUMMARY = "Message via agentlink"
NOTIFICATION = "[SYSTEM NOTIFICATION"
_FROM_PEER = ("<cross-session-message", "<teammate-message", "Another Claude session sent a message")
_FROM_CLIENT = ("<task-notification>", "<system-reminder>", "<local-command-", "<bash-input>", NOTIFICATION)
_FOREIGN_KEYS = ("timestamp", "cursor_version", "conversation_id", "sessionId", "hookEventName")
_SAVED_OUTPUT_LIMIT = 64 * 2**20  # the client saves no more, so the file's end would not be the output's
_SHOWN_OF_FAILURE = 10_000
_SHOWN_OF_SUCCESS = 30_000
_PREVIEW = 2_200  # a longer success is shown as a path and its first 2 KB
_HOOK_DELAY = 0.3  # seconds from the end of a tool call to our start, with some to spare
_WAKE = 2  # the exit code with which an asyncRewake hook starts a turn


def _source(prompt: str) -> str:
    """Classify a prompt by its text as from the "user", a "peer" (another agent) or the "machine" (the client).

    The hook's payload does not say who sent the prompt.
    """
    if prompt.startswith(_FROM_PEER) or (prompt.startswith(_FROM_CLIENT) and WAKE_SUMMARY in prompt[:200]):
        return "peer"
    from ... import prompts

    is_only_prefixed = prompt.startswith("<system-reminder>") and bool(prompts.clean(prompt))
    return "machine" if prompt.startswith(_FROM_CLIENT) and not is_only_prefixed else "user"


def _is_foreign(payload: dict[str, Any]) -> bool:
    """Return True for a payload of another program that runs Claude Code's hooks: Cursor, Copilot CLI or VS Code."""
    is_own_session = os.environ.get("CLAUDE_CODE_SESSION_ID", "-") == payload.get("session_id")
    return not is_own_session and any(key in payload for key in _FOREIGN_KEYS)


def decode(payload: dict[str, Any]) -> Event | None:
    if _is_foreign(payload):
        return None
    event = payloads.decode(NAME, KINDS, payload)
    # The internal subagent that compacts the context.
    if not event or (event.kind == "finish" and not payload.get("agent_type")):
        return None
    event.start_folder = os.environ.get("CLAUDE_PROJECT_DIR") or event.cwd
    if event.kind == "permission":  # its tool has not run, and may never
        return event
    event.takes_context |= event.kind in ("stop", "wake") and event.name != "StopFailure"
    event.turn_id = as_text(payload.get("prompt_id"))
    given = as_object(payload.get("tool_input"))
    response = as_object(payload.get("tool_response"))
    event.role = payloads.role(payload.get("teammate_name")) or event.role
    if event.kind == "prompt" and event.source == "user":
        event.source = _source(event.text.lstrip())
        if event.source == "peer":
            from .messages import peers_message

            event.from_peer = peers_message(event.text.lstrip())
    elif event.name == "StopFailure":
        event.error = event.text or as_text(payload.get("error")) or "an error"
        event.text = ""
    elif event.kind == "done":
        parts = map(as_text, (payload.get("task_subject"), payload.get("task_description")))
        event.text = ": ".join(dict.fromkeys(filter(None, parts)))
    elif payload.get("tool_name") in EDIT_TOOLS and event.name != "PostToolUseFailure":
        event.edited = [*filter(None, [as_text(given.get("file_path") or given.get("notebook_path"))])]
    elif payload.get("tool_name") in SPAWN_TOOLS and isinstance(given.get("prompt"), str):
        role = payloads.role(given.get("name") or given.get("subagent_type"))
        child = as_text(response.get("agentId"))
        event.delegation = Delegation(given["prompt"], role, child, given.get("subagent_type") == "fork")
    if isinstance(took := payload.get("duration_ms"), int) and 0 <= took < 10**9:
        event.began_at = time.time() - took / 1000 - _HOOK_DELAY
    _add_command_result(event, payload)
    return event


def _add_command_result(event: Event, payload: dict[str, Any]) -> None:
    """Set the output and exit code of `event` from the hook's payload, if it reports a finished shell command."""
    response = as_object(payload.get("tool_response"))
    unfinished = any(response.get(key) for key in ("isImage", "backgroundTaskId", "interrupted"))
    size = response.get("persistedOutputSize")
    if event.command and "stdout" in response and not unfinished:
        if not isinstance(size, int) or size < _SAVED_OUTPUT_LIMIT:
            event.output = as_text(response["stdout"])
            event.output_file = as_text(response.get("persistedOutputPath"))
            event.exit_code = 1 if response.get("returnCodeInterpretation") else 0  # such as grep finding nothing
            event.was_trapped = bool(event.exit_code)
    heading, _, printed = as_text(payload.get("error")).partition("\n")
    code = heading.removeprefix("Exit code ")
    if event.command and code.isdecimal() and len(code) <= 3 and not payload.get("is_interrupt"):
        event.printed = printed
        event.exit_code = int(code)


def encode(event: Event, reply: Reply, payload: dict[str, Any]) -> tuple[str, str, int]:
    if event.kind == "wake":
        return "", "\n\n".join(reply.context), _WAKE if reply.context else 0
    fields: dict[str, Any] = {"watchPaths": [reply.watch]} if reply.watch else {}
    if reply.briefing:  # with no decision beside it, so that the user's rules still decide
        given = payload["tool_input"]
        fields["updatedInput"] = {**given, "prompt": f"{given['prompt']}\n\n{reply.briefing}"}
    if reply.output is not None:
        # With the `persisted` keys left in, the model would be told that our text is a preview.
        kept = {key: value for key, value in payload["tool_response"].items() if not key.startswith("persistedOutput")}
        fields["updatedToolOutput"] = {**kept, "stdout": reply.output}
    return payloads.encode(event, reply.context, fields), "", 0


def unfiltered_size(size: int, failed: bool) -> int:
    if failed:
        return min(size, _SHOWN_OF_FAILURE)
    return size if size <= _SHOWN_OF_SUCCESS else _PREVIEW
