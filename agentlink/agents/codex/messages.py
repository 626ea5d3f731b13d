"""Extracts the messages from single records of a Codex log, in every log format that Codex has used."""

from __future__ import annotations

import re

from ...files import as_list, as_object, as_text
from ...records import BY_HOOK, Entry
from .. import jsonl, steps

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

GOAL_EVENT = "thread_goal_updated"
_ITEM_ROLES = {"UserMessage": "user", "AgentMessage": "assistant", "Plan": "assistant"}
_EVENT_ROLES = {"user_message": "user", "agent_message": "assistant"}
_INJECTED = ("<environment_context>", "<user_instructions>", "# AGENTS.md instructions", "<user_shell_command>")
SHELL_TOOLS = ("exec_command", "shell", "shell_command", "container.exec")
_TAP = r"""source (?:'[^']*/tap\.sh'|"[^"]*/tap\.sh"|\S*/tap\.sh); """
_SUMMARYS_LEAD = "Another language model started to solve"
SUBAGENTS_NEWS = "<subagent_notification>"
_NOT_TYPED = (*_INJECTED, "<hook_prompt", "<turn_aborted>", "<skill>", SUBAGENTS_NEWS, _SUMMARYS_LEAD)
_END_OF_IMPORT = "<EXTERNAL SESSION IMPORTED>"


def speech(record: dict[str, Any]) -> Entry | None:
    """Return the message from the user or the model in one log record, or None if it has none.

    `response_item` records are ignored. They repeat the messages of the `event_msg` records, mixed with text that Codex
    injected for the model.
    """
    payload = as_object(record.get("payload"))
    role = None
    text = ""
    if record.get("type") == "event_msg":
        item = as_object(payload.get("item"))
        if payload.get("type") == "item_completed":
            role = _ITEM_ROLES.get(as_text(item.get("type")))
            text = text_of(item.get("content")) or as_text(item.get("text"))
        elif payload.get("type") == GOAL_EVENT:
            role = "user"
            text = _new_goal(payload)
        elif payload.get("kind") in (None, "plain"):
            role = _EVENT_ROLES.get(as_text(payload.get("type")))
            text = as_text(payload.get("message"))
    elif record.get("type") == "message" and record.get("role") in ("user", "assistant"):  # the oldest layout
        text = text_of(record.get("content"))
        role = None if text.startswith(_INJECTED) else record["role"]
    if not role or text.strip() in ("", _END_OF_IMPORT):
        return None
    said = Entry(role, text, as_text(record.get("timestamp")))
    said.is_plan = as_object(payload.get("item")).get("type") == "Plan"
    said.is_interim = (as_object(payload.get("item")) or payload).get("phase") == "commentary"
    return said


def _new_goal(event: dict[str, Any]) -> str:
    """Return the objective that the user set with `/goal` in this event, or "" if it is only a progress update."""
    goal = as_object(event.get("goal"))
    is_set = goal.get("status") == "active" and not (event.get("turnId") or event.get("turn_id"))
    return as_text(goal.get("objective")) if is_set else ""


def text_of(content: object) -> str:
    parts = list(map(as_object, as_list(content)))
    images = "[image]" if any("image" in as_text(part.get("type")) for part in parts) else ""
    return "\n".join(filter(None, (as_text(part.get("text")) for part in parts))) or images


def command_text(value: object) -> str:
    """Return a command as the model wrote it, without the shell around it or the filter's `source` line in front."""
    words = [as_text(word) for word in as_list(value)]
    text = words[-1] if words[-2:-1] in (["-lc"], ["-c"]) else " ".join(words) or as_text(value)
    return text[tap.end() :] if (tap := re.match(_TAP, text)) else text


def said_in(record: dict[str, Any]) -> Entry | None:
    """Return the entry for what a log record says: a message, the user's answers in a dialog, or an error; or None."""
    payload = as_object(record.get("payload"))
    at = as_text(record.get("timestamp"))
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
    """Return the user's earlier prompts that Codex kept in `record` when it compacted the context, or []."""
    history = map(as_object, as_list(as_object(record.get("payload")).get("replacement_history")))
    texts = [text_of(item.get("content")) for item in history if item.get("role") == "user"]
    at = as_text(record.get("timestamp"))
    return [Entry("user", text, at) for text in texts if text.strip() and not text.startswith(_NOT_TYPED)]


def summary_in(compaction: dict[str, Any]) -> list[Entry]:
    """Return a list with one entry for the summary that Codex wrote when it compacted the context.

    The list is empty if the provider made the summary, because it is then encrypted.
    """
    text = as_text(as_object(compaction.get("payload")).get("message"))
    if text.startswith(_SUMMARYS_LEAD):
        text = text.partition("\n")[2]
    return [Entry("assistant", text, as_text(compaction.get("timestamp")), action="summarised")] if text.strip() else []


def added_by_client(text: str, at: str) -> list[Entry]:
    """Return an entry for a skill's text or a hook's feedback, which Codex logs as a user's message; or []."""
    if text.startswith("<skill>"):
        return [Entry("assistant", text.removeprefix("<skill>").removesuffix("</skill>"), at, action="instructed")]
    if not text.startswith("<hook_prompt"):
        return []
    entry = Entry("assistant", text.partition(">")[2].removesuffix("</hook_prompt>"), at, action="notified")
    entry.cause = BY_HOOK
    return [entry]


def reports_in(record: dict[str, Any]) -> list[Entry]:
    """Return an entry for the subagent's report in a log record, or [] if it has none."""
    payload = as_object(record.get("payload"))
    if record.get("type") != "response_item" or payload.get("type") not in ("message", "agent_message"):
        return []
    text = text_of(payload.get("content"))
    at = as_text(record.get("timestamp"))
    if payload.get("role") == "user" and text.startswith(SUBAGENTS_NEWS):
        fields = text.removeprefix(SUBAGENTS_NEWS).rpartition("</")[0]
        return report_in(jsonl.parse(fields.strip().encode(errors="replace")).get("status"), at)
    is_from_child = as_text(payload.get("author")).startswith(f"{payload.get('recipient')}/")
    words = text.partition("\nPayload:\n")[2]
    return [steps.report(words, at)] if is_from_child and words.strip() else []


def report_in(status: object, at: str) -> list[Entry]:
    words = as_text(as_object(status).get("completed"))
    return [steps.report(words, at)] if words.strip() else []
