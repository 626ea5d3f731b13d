"""What one line of a Codex log says, in each of the layouts that its logs have had."""

from __future__ import annotations

import os
import re

from ...files import as_list, as_object, as_text
from ...records import INTERRUPTED, Entry, checklist
from .. import jsonl

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_ITEM_ROLES = {"UserMessage": "user", "AgentMessage": "assistant", "Plan": "assistant"}
_EVENT_ROLES = {"user_message": "user", "agent_message": "assistant"}
_INJECTED = ("<environment_context>", "<user_instructions>", "# AGENTS.md instructions", "<user_shell_command>")
_SHELL_TOOLS = ("exec_command", "shell", "shell_command", "container.exec")
_TAP = r"""source (?:'[^']*/tap\.sh'|"[^"]*/tap\.sh"|\S*/tap\.sh); """
_NOT_TYPED = (*_INJECTED, "<hook_prompt", "<turn_aborted>", "Another language model started to solve")


def speech(record: dict[str, Any]) -> Entry | None:
    """What the user or the model said in one line, or None.

    Only events count. `response_item` lines are the model's view: they repeat the events, and add injected text.
    """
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
    if not role or not text.strip():
        return None
    said = Entry(role, text, as_text(record.get("timestamp")))
    said.is_plan = as_object(payload.get("item")).get("type") == "Plan"
    said.is_interim = (as_object(payload.get("item")) or payload).get("phase") == "commentary"
    return said


def _text(content: object) -> str:
    parts = list(map(as_object, as_list(content)))
    images = "[image]" if any("image" in as_text(part.get("type")) for part in parts) else ""
    return "\n".join(filter(None, (as_text(part.get("text")) for part in parts))) or images


def _command(value: object) -> str:
    """A command as the model wrote it, without the shell around it or our tap in front."""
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


def legacy_actions(record: dict[str, Any], cwd: str, failed_calls: set[str], patches: set[str]) -> list[Entry]:
    """The commands and edits in one line of an older log.

    Lines are read last first, so a failed call's id is in `failed_calls` by the time the call itself is read.
    `patches` likewise gathers the calls whose edits have been given already.
    """
    call, at = as_object(record.get("payload")) or record, as_text(record.get("timestamp"))
    kind, id = as_text(call.get("type")), as_text(call.get("call_id"))
    if kind.endswith("call_output"):
        if re.search(r'(?:exited with code |Exit code: |"exit_code": ?)[1-9]', as_text(call.get("output"))[:300]):
            failed_calls.add(id)
    elif kind == "function_call" and call.get("name") in _SHELL_TOOLS:
        given = _arguments(call)
        command = _command(given.get("cmd") or given.get("command"))
        return [Entry("assistant", command, at, action="ran", failed=id in failed_calls)] if given else []
    elif kind == "patch_apply_end" and call.get("changes"):  # the only trace of a patch that a script applied
        patches.add(id)
        failed = call.get("success") is False
        return [Entry("assistant", path, at, action="edited", failed=failed) for path in as_object(call["changes"])]
    elif call.get("name") == "apply_patch" and id not in patches:
        changed = re.findall(r"(?m)^\*\*\* (?:Add|Update|Delete) File: (.+)$", as_text(call.get("input")))
        failed = id in failed_calls
        return [Entry("assistant", os.path.join(cwd, path), at, action="edited", failed=failed) for path in changed]
    return []


def said_in(record: dict[str, Any]) -> Entry | None:
    """What `speech` finds, or else the user's answers in a dialog, or an error that ended the turn."""
    payload, at = as_object(record.get("payload")), as_text(record.get("timestamp"))
    if payload.get("type") == "task_complete" and (error := as_text(as_object(payload.get("error")).get("message"))):
        return Entry("assistant", error, at, action="stopped")
    output = as_text(payload.get("output")) if payload.get("type") == "function_call_output" else ""
    if output.startswith('{"answers":'):  # a command's output has a heading in front of it
        asked = as_object(jsonl.parse(output.encode(errors="replace")).get("answers"))
        answers = {
            name: "; ".join(map(as_text, as_list(as_object(given).get("answers")))) for name, given in asked.items()
        }
        said = Entry("user", "\n".join(f"{name} → {answer}" for name, answer in answers.items() if answer), at)
        said.is_aside = True
        return said if said.text else None
    return speech(record)


def prompts_kept_in(record: dict[str, Any]) -> list[Entry]:
    """The user's prompts that a compaction record carries over."""
    history = map(as_object, as_list(as_object(record.get("payload")).get("replacement_history")))
    texts = [_text(item.get("content")) for item in history if item.get("role") == "user"]
    at = as_text(record.get("timestamp"))
    return [Entry("user", text, at) for text in texts if text.strip() and not text.startswith(_NOT_TYPED)]


def steering_actions(record: dict[str, Any]) -> list[Entry]:
    """A task list or an interruption, which every layout records alike."""
    payload, at = as_object(record.get("payload")), as_text(record.get("timestamp"))
    if payload.get("type") == "turn_aborted":
        return [Entry("assistant", INTERRUPTED, at, action="stopped")]
    if payload.get("name") != "update_plan":
        return []
    steps = [as_object(step) for step in as_list(_arguments(payload).get("plan"))]
    text = checklist((as_text(step.get("step")), as_text(step.get("status"))) for step in steps)
    return [Entry("assistant", text, at, action="planned")]


def _arguments(call: dict[str, Any]) -> dict[str, Any]:
    return jsonl.parse(as_text(call.get("arguments")).encode(errors="replace"))
