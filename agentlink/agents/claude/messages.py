"""Extracts the messages from single records of a Claude Code transcript.

Records of unknown types are ignored, since new releases keep adding types.
"""

from __future__ import annotations

import re

from ... import envelope, prompts
from ...files import as_list, as_object, as_text
from ...records import BY_HOOK, BY_NEWS, BY_QUESTION, INTERRUPTED, Entry
from ...startup import lazy
from .. import steps
from . import SLASH_COMMANDS
from .hooks import NOTIFICATION, WAKE_SUMMARY

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

INTERRUPTION = "[Request interrupted"
_CONTINUED = "This session is being continued from a previous conversation"
_GOES_ON_LATER = "set to continue automatically"
_HOOK_FEEDBACK = "Stop hook feedback:"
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
    _CONTINUED,
    _HOOK_FEEDBACK,
)
_NO_INSTRUCTIONS = ("<", "Caveat:", "[Image", "Continue from where you left off", NOTIFICATION)
_SUMMARYS_FRAME = lazy(
    rf"\A{_CONTINUED}[^\n]*\s*(?:Summary:)?"
    r"|\n(?:If you need specific details from before|(?:Please c|C)ontinue the conversation from where)[^\n]*"
)
_NOTIFICATION_START = 800  # characters, within which a notification's tag stands
_FROM_SESSION = "Another Claude session sent a message:"
_FROM_PEER = lazy(r"(?s)<(teammate-message|cross-session-message)\b([^>]*)>(.*)</\1>")
_REFUSAL = "The user doesn't want to"
_ANSWERS = ("User has answered your questions: ", "Your questions have been answered: ")
PLAN_TOOL = "ExitPlanMode"
_LEAST_ARGUMENTS = 3  # words, from which on a command's arguments are a request rather than a setting


def said_in(record: dict[str, Any]) -> list[Entry]:
    """Return the entries for what one transcript record says: a message, a plan, a dialog's answer or an API error."""
    found = list(filter(None, [speech(record)]))
    at = as_text(record.get("timestamp"))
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
    """Return what the user typed into a dialog, as recorded in the tool result `result`, or "".

    That is their answers to the model's questions, or the reason that they gave for refusing a tool call.
    """
    text = text_of(blocks(result.get("content")))
    if result.get("is_error"):
        words = text.partition("the user said:")[2] if text.startswith(_REFUSAL) else ""
        return words.partition("\n\nNote: ")[0].strip()
    if not text.startswith(_ANSWERS):
        return ""
    # Any command can print such a text, but only the dialog's own result has `answers`.
    answers = as_object(as_object(record.get("toolUseResult")).get("answers"))
    if "toolUseResult" in record:
        pairs = list(answers.items())
    else:
        pairs = re.findall(r'"([^"]{1,500})"="([^"]*)"', text)
    return "\n".join(f"{question} → {answer}" for question, answer in pairs)


def speech(record: dict[str, Any]) -> Entry | None:
    """Return the message from the user, another agent or the model in one transcript record, or None if it has none."""
    kind = record.get("type")
    at = as_text(record.get("timestamp"))
    if kind == "user":
        return _from_user(record, content_of(record), at)
    if kind == "assistant" and as_object(record.get("message")).get("model") != "<synthetic>":
        text = text_of(content_of(record))
        said = Entry("assistant", text, at)
        said.is_interim = as_object(record.get("message")).get("stop_reason") == "tool_use"
        return said if text.strip() else None
    attachment = as_object(record.get("attachment"))
    if attachment.get("type") == "queued_command" and attachment.get("commandMode", "prompt") == "prompt":
        if (sent := _from_user(attachment, blocks(attachment.get("prompt")), at)) and sent.peer:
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
        words, cause, sender = peers_message(text) or (text, BY_QUESTION, "a peer")
        return _from_peer(as_text(origin.get("body")) or words, cause, as_text(origin.get("name")) or sender, at)
    if origin.get("kind") == "task-notification" and f"<summary>{WAKE_SUMMARY}</summary>" in text[:100]:
        return _from_our_hook(text, at)
    if sent := peers_message(text):
        return _from_peer(*sent, at)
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


def peers_message(text: str) -> tuple[str, str, str] | None:
    """Parse a message that another Claude Code session sent, and return (body, cause, sender's name).

    The cause is BY_NEWS for a teammate's report, and otherwise BY_QUESTION. Return None if `text` is no such message.
    """
    if not (sent := _FROM_PEER.match(text.removeprefix(_FROM_SESSION).lstrip())):
        return None
    name = re.search(r'from-name="([^"]+)', sent[2]) or re.search(r'(?:teammate_id|from)="([^"]+)', sent[2])
    cause = BY_NEWS if sent[1] == "teammate-message" else BY_QUESTION  # teammates write to report
    return sent[3].strip(), cause, name[1] if name else "a peer"


def _from_peer(words: str, cause: str, sender: str, at: str) -> Entry:
    entry = Entry("user", words, at, peer=sender)
    entry.cause = cause
    return entry


def _from_our_hook(text: str, at: str) -> Entry | None:
    """Return one entry for the other agents' messages that agentlink's hook put into `text`, or None if it has none."""
    if not (found := envelope.unwrap_all(text)):
        return None
    return _from_peer("\n\n".join(words for _, words in found), envelope.kind_of(text), found[0][0], at)


def _typed_text(content: list[dict[str, Any]]) -> str:
    """Return what the user typed, without the blocks that the client or an editor added."""
    if len(content) > 1:
        content = [block for block in content if not as_text(block.get("text")).startswith(_CONTEXT_BLOCKS)]
    images = "[image]" if any(block.get("type") == "image" for block in content) else ""
    return text_of(content) or images


def _slash_command(text: str) -> str:
    """Rebuild a slash command, such as "/review the parser", from its XML-like record in the transcript.

    Return "" for a command that gives the model no task, such as /clear. The record of a custom command starts with
    `<command-message>`, and that of a built-in one with `<command-name>`.
    """
    name = re.search(r"<command-name>([^<]*)", text)
    arguments = text.partition("<command-args>")[2].rpartition("</command-args>")[0]
    if not name:
        return ""
    is_request = name[1] not in SLASH_COMMANDS and len(arguments.split()) >= _LEAST_ARGUMENTS
    if is_request or text.startswith("<command-message>"):
        return f"{name[1]} {arguments}".strip()
    return ""


def blocks(content: object) -> list[dict[str, Any]]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else list(map(as_object, as_list(content)))


def content_of(record: dict[str, Any]) -> list[dict[str, Any]]:
    return blocks(as_object(record.get("message")).get("content"))


def text_of(content: list[dict[str, Any]]) -> str:
    texts = [as_text(block.get("text")) for block in content if block.get("type") == "text"]
    return "\n\n".join(filter(None, texts))


def notification_in(record: dict[str, Any]) -> str:
    """Return the text of the record if it is Claude Code's notice that a background task has ended; else ""."""
    if record.get("type") == "user":
        text = text_of(content_of(record))
    else:
        text = text_of(blocks(as_object(record.get("attachment")).get("prompt")))
    is_typed = as_object(record.get("origin")).get("kind") == "human"
    is_wrapped = text.startswith(("<task-notification>", "<system-reminder>", NOTIFICATION))
    heading = text[:_NOTIFICATION_START]
    is_notification = is_wrapped and "<task-notification>" in heading and not is_typed
    return text if is_notification and f"<summary>{WAKE_SUMMARY}</summary>" not in heading else ""


def news(notification: str, record: dict[str, Any]) -> Entry:
    """Return an entry for a background task's end: the subagent's report, or else the notification's summary."""
    at = as_text(record.get("timestamp"))
    if words := notification.partition("<result>")[2].rpartition("</result>")[0].strip():
        entry = steps.report(words, at)
    else:
        summary = notification.partition("<summary>")[2].partition("</summary>")[0]
        entry = Entry("assistant", summary, at, action="notified")
    entry.cause = BY_NEWS if record.get("type") == "user" else ""
    return entry


def added_by_client(record: dict[str, Any]) -> list[Entry]:
    """Return an entry for text that Claude Code itself wrote in a record, such as a summary or a hook's feedback."""
    text = text_of(content_of(record)) if record.get("type") == "user" else ""
    at = as_text(record.get("timestamp"))
    if record.get("type") == "system" and _GOES_ON_LATER in (notice := as_text(record.get("content"))):
        entry = Entry("assistant", notice, at, action="notified")
        entry.goes_on_later = True
        return [entry]
    if text.startswith(INTERRUPTION):
        return [Entry("assistant", INTERRUPTED, at, action="stopped")]
    if text and (record.get("isCompactSummary") or text.startswith(_CONTINUED)):
        return [Entry("assistant", _SUMMARYS_FRAME.sub("", text).strip(), at, action="summarised")]
    if text.startswith(_HOOK_FEEDBACK):
        entry = Entry("assistant", text, at, action="notified")
        entry.cause = BY_HOOK
        return [entry]
    if text and record.get("isMeta") and not text.startswith(_NO_INSTRUCTIONS):
        return [Entry("assistant", text, at, action="instructed")]
    return []
