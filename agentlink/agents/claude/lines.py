"""What one line of a Claude Code transcript says. Types are allow-listed, since new ones keep coming."""

from __future__ import annotations

import re

from ... import envelope
from ...files import as_list, as_object, as_text
from ..entry import Entry
from .hooks import EDIT_TOOLS, WAKE_SUMMARY

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

INTERRUPTION = "[Request interrupted"
_CONTEXT_BLOCKS = ("<system-reminder>", "<ide_opened_file>", "<ide_selection>", "<ide_diagnostics>")
# How the client's own `user` lines start, for the lines that do not name their origin.
_MACHINE_TEXT = (
    *_CONTEXT_BLOCKS,
    INTERRUPTION,
    "<local-command-",
    "<bash-input>",
    "<bash-stdout>",
    "<bash-stderr>",
    "<task-notification>",
    "<user-prompt-submit-hook>",
    "<user-memory-input>",
    "Caveat: The messages below were generated",
    "This session is being continued from a previous conversation",
    "Stop hook feedback:",
)


def blocks(content: object) -> list[dict[str, Any]]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else list(map(as_object, as_list(content)))


def content_of(record: dict[str, Any]) -> list[dict[str, Any]]:
    return blocks(as_object(record.get("message")).get("content"))


def text_of(content: list[dict[str, Any]]) -> str:
    return "\n\n".join(text for block in content if block.get("type") == "text" if (text := as_text(block.get("text"))))


def _typed(content: list[dict[str, Any]]) -> str:
    if len(content) > 1:
        content = [block for block in content if not as_text(block.get("text")).startswith(_CONTEXT_BLOCKS)]
    images = "[image]" if any(block.get("type") == "image" for block in content) else ""
    return text_of(content) or images


def _slash_command(text: str) -> str:
    """A command that prompts the model opens with its message; the client's own (/model) with its name."""
    name = re.search(r"<command-name>([^<]*)", text)
    if not name or not text.startswith("<command-message>"):
        return ""
    return f"{name[1]} {text.partition('<command-args>')[2].rpartition('</command-args>')[0]}".strip()


def _by_hook(text: str, at: str) -> Entry | None:
    """Peers' messages with which our hook started or continued a turn."""
    found = envelope.unwrap_all(text)
    return Entry("user", "\n\n".join(words for _, words in found), at, peer=found[0][0]) if found else None


def _from_user(record: dict[str, Any], content: list[dict[str, Any]], at: str) -> Entry | None:
    origin = as_object(record.get("origin"))
    if any(block.get("type") == "tool_result" for block in content):
        return None
    text = _typed(content)
    if origin.get("kind") == "peer":
        return Entry("user", as_text(origin.get("body")) or text, at, peer=as_text(origin.get("name")) or "a peer")
    if origin.get("kind") == "task-notification" and f"<summary>{WAKE_SUMMARY}</summary>" in text[:100]:
        return _by_hook(text, at)
    if record.get("isMeta") or record.get("isCompactSummary") or origin.get("kind", "human") != "human":
        return None
    if text.startswith(("<command-message>", "<command-name>")):
        text = _slash_command(text)
    elif not origin and record.get("promptSource") not in ("sdk", "typed") and text.startswith(_MACHINE_TEXT):
        return None
    return Entry("user", text, at) if text.strip() else None


def speech(record: dict[str, Any]) -> Entry | None:
    kind, at = record.get("type"), as_text(record.get("timestamp"))
    if kind == "user":
        return _from_user(record, content_of(record), at)
    if kind == "assistant" and as_object(record.get("message")).get("model") != "<synthetic>":
        text = text_of(content_of(record))
        return Entry("assistant", text, at) if text.strip() else None
    attachment = as_object(record.get("attachment"))
    if attachment.get("type") == "queued_command" and attachment.get("commandMode", "prompt") == "prompt":
        return _from_user(attachment, blocks(attachment.get("prompt")), at)  # sent mid-turn
    if attachment.get("type") == "hook_additional_context" and attachment.get("hookEvent") == "Stop":
        return _by_hook("\n".join(map(as_text, as_list(attachment.get("content")))), at)
    return None


def failed_calls(record: dict[str, Any]) -> list[str]:
    return [as_text(block.get("tool_use_id")) for block in content_of(record) if block.get("is_error")]


def actions(record: dict[str, Any], failed: set[str]) -> list[Entry]:
    found = []
    for block in content_of(record) if record.get("type") == "assistant" else []:
        given, name = as_object(block.get("input")), block.get("name")
        text = given.get("command") if name == "Bash" else given.get("file_path") or given.get("notebook_path")
        if block.get("type") == "tool_use" and name in ("Bash", *EDIT_TOOLS):
            action, at = "ran" if name == "Bash" else "edited", as_text(record.get("timestamp"))
            found.append(
                Entry("assistant", as_text(text), at, action=action, failed=as_text(block.get("id")) in failed)
            )
    return found
