"""What one line of a Codex log says, in each of its layouts."""

from __future__ import annotations

import os
import re

from ... import fast
from ...files import as_list, as_object, as_text
from ..entry import Entry

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_ITEM_ROLES = {"UserMessage": "user", "AgentMessage": "assistant", "Plan": "assistant"}
_EVENT_ROLES = {"user_message": "user", "agent_message": "assistant"}
_INJECTED = ("<environment_context>", "<user_instructions>", "# AGENTS.md instructions", "<user_shell_command>")
_SHELL_TOOLS = ("exec_command", "shell", "shell_command", "container.exec")
_TAP = r"source (?:'[^']*/tap\.sh'|\S*/tap\.sh); "


def _text(content: object) -> str:
    parts = list(map(as_object, as_list(content)))
    images = "[image]" if any("image" in as_text(part.get("type")) for part in parts) else ""
    return "\n".join(filter(None, (as_text(part.get("text")) for part in parts))) or images


def speech(record: dict[str, Any]) -> Entry | None:
    """Only events count. `response_item` lines are the model's view: they repeat these, and add injected text."""
    payload, role, text = as_object(record.get("payload")), None, ""
    if record.get("type") == "event_msg":
        item = as_object(payload.get("item"))
        if payload.get("type") == "item_completed":
            role = _ITEM_ROLES.get(as_text(item.get("type")))
            text = _text(item.get("content")) or as_text(item.get("text"))
        elif payload.get("kind") in (None, "plain"):
            role, text = _EVENT_ROLES.get(as_text(payload.get("type"))), as_text(payload.get("message"))
    elif record.get("type") == "message" and record.get("role") in ("user", "assistant"):  # the oldest layout
        text = _text(record.get("content"))
        role = None if text.startswith(_INJECTED) else record["role"]
    return Entry(role, text, as_text(record.get("timestamp"))) if role and text.strip() else None


def _command(value: object) -> str:
    words = [as_text(word) for word in as_list(value)]
    text = words[-1] if words[-2:-1] in (["-lc"], ["-c"]) else " ".join(words) or as_text(value)
    return text[tap.end() :] if (tap := re.match(_TAP, text)) else text


def item_actions(record: dict[str, Any]) -> list[Entry]:
    item, at = as_object(as_object(record.get("payload")).get("item")), as_text(record.get("timestamp"))
    failed = item.get("status") in ("failed", "declined")
    if item.get("type") == "CommandExecution":
        return [Entry("assistant", _command(item.get("command")), at, action="ran", failed=failed)]
    changed = as_object(item.get("changes")) if item.get("type") == "FileChange" else {}
    return [Entry("assistant", path, at, action="edited", failed=failed) for path in changed]


def legacy_actions(record: dict[str, Any], cwd: str, failed_calls: set[str]) -> list[Entry]:
    """Lines come last first, so a call's result is in `failed_calls` by the time the call is read."""
    call, at = as_object(record.get("payload")) or record, as_text(record.get("timestamp"))
    kind, id = as_text(call.get("type")), as_text(call.get("call_id"))
    if kind.endswith("call_output"):
        if re.search(r'(?:exited with code |Exit code: |"exit_code": ?)[1-9]', as_text(call.get("output"))[:300]):
            failed_calls.add(id)
    elif kind == "function_call" and call.get("name") in _SHELL_TOOLS:
        try:
            given = as_object(fast.loads(as_text(call.get("arguments"))))
        except ValueError:
            return []
        command = _command(given.get("cmd") or given.get("command"))
        return [Entry("assistant", command, at, action="ran", failed=id in failed_calls)]
    elif call.get("name") == "apply_patch":
        changed = re.findall(r"(?m)^\*\*\* (?:Add|Update|Delete) File: (.+)$", as_text(call.get("input")))
        failed = id in failed_calls
        return [Entry("assistant", os.path.join(cwd, path), at, action="edited", failed=failed) for path in changed]
    return []
