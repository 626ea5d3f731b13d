"""What one line of a Claude Code transcript says. Only known types of line are read, since new ones keep coming."""

from __future__ import annotations

import re

from ... import envelope, prompts
from ...files import as_list, as_object, as_text
from ...records import INTERRUPTED, Entry, checklist
from ...startup import lazy
from . import SLASH_COMMANDS
from .hooks import EDIT_TOOLS, NOTIFICATION, WAKE_SUMMARY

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
    NOTIFICATION,
    "<user-prompt-submit-hook>",
    "<user-memory-input>",
    "Caveat: The messages below were generated",
    "This session is being continued from a previous conversation",
    "Stop hook feedback:",
)
_FROM_PEER = lazy(r"(?s)<(teammate-message|cross-session-message)\b([^>]*)>(.*)</\1>")
_REFUSAL = "The user doesn't want to"
_ANSWERS = ("User has answered your questions: ", "Your questions have been answered: ")
# A tool's result that has none of these near its start holds no words of the user's.
SIGNS_OF_USER = (_REFUSAL.encode(), b"answered")
PLAN_TOOL = "ExitPlanMode"
_LEAST_ARGUMENTS = 3  # words, from which on a command's arguments are a request rather than a setting


def said_in(record: dict[str, Any]) -> list[Entry]:
    """Everything that was said in one line: in messages, in plans and in dialogs, and an error that ended the turn."""
    found, at = list(filter(None, [speech(record)])), as_text(record.get("timestamp"))
    if record.get("isApiErrorMessage"):
        return [Entry("assistant", text_of(content_of(record)) or "an error", at, action="stopped")]
    for block in content_of(record):
        if block.get("name") == PLAN_TOOL and (plan := as_text(as_object(block.get("input")).get("plan"))):
            found.append(Entry("assistant", plan, at))
            found[-1].is_plan = True
        elif block.get("type") == "tool_result" and (words := _said_in_dialog(record, block)):
            found.append(Entry("user", words, at))
            found[-1].is_aside = True
    return found


def _said_in_dialog(record: dict[str, Any], result: dict[str, Any]) -> str:
    """The user's answers to the model's questions, or their words on refusing a tool."""
    text = text_of(_blocks(result.get("content")))
    if result.get("is_error"):
        words = text.partition("the user said:")[2] if text.startswith(_REFUSAL) else ""
        return words.partition("\n\nNote: ")[0].strip()
    if not text.startswith(_ANSWERS):
        return ""
    # Any command can print such a text, but only the dialog's own result has `answers`.
    answers = as_object(as_object(record.get("toolUseResult")).get("answers"))
    pairs = answers.items() if "toolUseResult" in record else re.findall(r'"([^"]{1,500})"="([^"]*)"', text)
    return "\n".join(f"{question} → {answer}" for question, answer in pairs)


def speech(record: dict[str, Any]) -> Entry | None:
    """What the user, a peer or the model said in one line, or None."""
    kind, at = record.get("type"), as_text(record.get("timestamp"))
    if kind == "user":
        return _from_user(record, content_of(record), at)
    if kind == "assistant" and as_object(record.get("message")).get("model") != "<synthetic>":
        text = text_of(content_of(record))
        said = Entry("assistant", text, at)
        said.is_interim = as_object(record.get("message")).get("stop_reason") == "tool_use"
        return said if text.strip() else None
    attachment = as_object(record.get("attachment"))
    if attachment.get("type") == "queued_command" and attachment.get("commandMode", "prompt") == "prompt":
        if (sent := _from_user(attachment, _blocks(attachment.get("prompt")), at)) and sent.peer:
            sent.is_aside = True
        return sent
    if attachment.get("type") == "hook_additional_context" and attachment.get("hookEvent") == "Stop":
        return _from_our_hook("\n".join(map(as_text, as_list(attachment.get("content")))), at)
    return None


def _from_user(record: dict[str, Any], content: list[dict[str, Any]], at: str) -> Entry | None:
    origin = as_object(record.get("origin"))
    if any(block.get("type") == "tool_result" for block in content):
        return None
    text = _typed_text(content)
    if origin.get("kind") == "peer":
        return Entry("user", as_text(origin.get("body")) or text, at, peer=as_text(origin.get("name")) or "a peer")
    if origin.get("kind") == "task-notification" and f"<summary>{WAKE_SUMMARY}</summary>" in text[:100]:
        return _from_our_hook(text, at)
    if sent := _FROM_PEER.match(text):
        name = re.search(r'(?:teammate_id|from)="([^"]+)', sent[2])
        return Entry("user", sent[3].strip(), at, peer=name[1] if name else "a peer")
    if record.get("isMeta") or record.get("isCompactSummary") or origin.get("kind", "human") != "human":
        return None
    if text.startswith(("<command-message>", "<command-name>")):
        text = _slash_command(text)
    elif text.startswith(_CONTEXT_BLOCKS) and (typed := prompts.clean(text)):
        text = typed
    elif not origin and record.get("promptSource") not in ("sdk", "typed") and text.startswith(_MACHINE_TEXT):
        return None
    said = Entry("user", text, at)
    said.as_sent = text_of(content)
    return said if text.strip() else None


def _from_our_hook(text: str, at: str) -> Entry | None:
    """The peers' messages with which our hook started or continued a turn, if `text` has any."""
    found = envelope.unwrap_all(text)
    return Entry("user", "\n\n".join(words for _, words in found), at, peer=found[0][0]) if found else None


def _typed_text(content: list[dict[str, Any]]) -> str:
    """What the user typed, without the blocks that the client or an editor added."""
    if len(content) > 1:
        content = [block for block in content if not as_text(block.get("text")).startswith(_CONTEXT_BLOCKS)]
    images = "[image]" if any(block.get("type") == "image" for block in content) else ""
    return text_of(content) or images


def _slash_command(text: str) -> str:
    """A slash command as it was typed, or "" if it starts no work. The client's own open with their name."""
    name = re.search(r"<command-name>([^<]*)", text)
    arguments = text.partition("<command-args>")[2].rpartition("</command-args>")[0]
    is_request = name and name[1] not in SLASH_COMMANDS and len(arguments.split()) >= _LEAST_ARGUMENTS
    return f"{name[1]} {arguments}".strip() if name and (is_request or text.startswith("<command-message>")) else ""


def _blocks(content: object) -> list[dict[str, Any]]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else list(map(as_object, as_list(content)))


def content_of(record: dict[str, Any]) -> list[dict[str, Any]]:
    return _blocks(as_object(record.get("message")).get("content"))


def text_of(content: list[dict[str, Any]]) -> str:
    return "\n\n".join(text for block in content if block.get("type") == "text" if (text := as_text(block.get("text"))))


def failed_calls(record: dict[str, Any]) -> list[str]:
    return [as_text(block.get("tool_use_id")) for block in content_of(record) if block.get("is_error")]


def actions(record: dict[str, Any], failed: set[str]) -> list[Entry]:
    """The commands, edits, task lists and interruptions in one line. `failed` has the ids of calls that failed."""
    found, at = [], as_text(record.get("timestamp"))
    if record.get("type") == "user" and text_of(content_of(record)).startswith(INTERRUPTION):
        return [Entry("assistant", INTERRUPTED, at, action="stopped")]
    for block in content_of(record) if record.get("type") == "assistant" else []:
        given, name = as_object(block.get("input")), block.get("name")
        text = given.get("command") if name == "Bash" else given.get("file_path") or given.get("notebook_path")
        if block.get("type") == "tool_use" and name in ("Bash", *EDIT_TOOLS):
            action = "ran" if name == "Bash" else "edited"
            found.append(
                Entry("assistant", as_text(text), at, action=action, failed=as_text(block.get("id")) in failed)
            )
        elif name == "TodoWrite":
            items = [as_object(item) for item in as_list(given.get("todos"))]
            text = checklist((as_text(item.get("content")), as_text(item.get("status"))) for item in items)
            found.append(Entry("assistant", text, at, action="planned"))
        elif name == "TaskUpdate" and given.get("status") in ("completed", "deleted"):
            found.append(_task_item(f"task {given.get('taskId')}", str(given.get("taskId")), "completed", at))
    made = as_object(as_object(record.get("toolUseResult")).get("task"))
    if set(made) == {"id", "subject"}:  # only the result of TaskCreate has the new task's id
        found.append(_task_item(as_text(made["subject"]), str(made["id"]), "pending", at))
    return found


def _task_item(words: str, id: str, status: str, at: str) -> Entry:
    entry = Entry("assistant", checklist([(words, status)]), at, action="planned")
    entry.item = id
    return entry
