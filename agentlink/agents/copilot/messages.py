"""What one of Copilot CLI's events says and does."""

from __future__ import annotations

import os

from ...files import as_object, as_text
from ...records import INTERRUPTED, Entry
from .. import payloads

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .events import Record

USER, ASSISTANT, CALL, RESULT = "user.message", "assistant.message", "tool.execution_start", "tool.execution_complete"
SPEECH = (USER, ASSISTANT, "session.task_complete")
STOPS = ("abort", "session.error")
ACTIONS = (*STOPS, CALL, RESULT, "permission.completed", "human_response.recorded")
SHELL_TOOL, SPAWN_TOOL = "bash", "task"
EDIT_TOOLS = ("create", "edit", "str_replace_editor", "apply_patch")
_ENDING, _EXIT_CODE = "<shellId: ", " completed with exit code "


def is_prompt(record: Record) -> bool:
    """Whether a person, a peer or a subagent's parent wrote it. The client writes some `user` messages itself."""
    is_clients = (record.text("source") and not record.actor) or record.data.get("isAutopilotContinuation")
    return record.type == USER and not is_clients


def why_stopped(record: Record) -> str:
    return INTERRUPTED if record.type == "abort" else (record.text("message") or "an error") * (record.type in STOPS)


def has_failed(result: Record) -> bool:
    return result.data.get("success") is False or bool(as_object(result.data.get("shellExecution")).get("exitCode"))


def shown(result: Record) -> str:
    """A tool's result as the model got it."""
    return as_text(as_object(result.data.get("result")).get("content"))


def split_output(text: str) -> tuple[str, str, int | None]:
    """A command's output, the line that the client ends it with, and its exit code; None while it is still running."""
    output, opening, rest = text.rpartition(_ENDING)
    code = rest.partition(_EXIT_CODE)[2].removesuffix(">")
    if opening and "\n" not in rest and code.isascii() and code.isdigit() and len(code) <= 3:
        return output, opening + rest, int(code)
    return text, "", None


def edited(tool: str, arguments: object) -> list[str]:
    """The files that a call changes, as it names them."""
    given = as_object(arguments)
    if tool == "apply_patch":
        return payloads.patched(as_text(arguments) or as_text(given.get("input")))
    path = as_text(given.get("path"))
    return [path] if path and tool in EDIT_TOOLS and given.get("command") != "view" else []


def entries(record: Record, cwd: str, failures: dict[str, bool]) -> list[Entry]:
    """`failures` tells, of each call that has a result, whether it failed."""
    if record.type == CALL:
        actions = _of_call(record, cwd, failures.get(record.text("toolCallId"), False))
        for action in actions:
            action.is_unfinished = record.text("toolCallId") not in failures
        return actions
    if reason := why_stopped(record):
        return [Entry("assistant", reason, record.at, action="stopped")]
    if record.type == USER:
        said = Entry("user", (record.text("content") or _stand_in(record)) * is_prompt(record), record.at)
    elif record.type in SPEECH:  # in autopilot the last words are the summary of a call
        said = Entry("assistant", record.text("content") or record.text("summary"), record.at)
        said.is_interim = bool(record.data.get("toolRequests"))
    else:
        said = Entry("user", _said_in_dialog(record), record.at)
        said.is_aside = True
    return [said] if said.text.strip() else []


def _stand_in(prompt: Record) -> str:
    return "[attachment]" if prompt.data.get("attachments") else ""


def _of_call(call: Record, cwd: str, failed: bool) -> list[Entry]:
    tool, arguments = call.text("toolName"), call.data.get("arguments")
    if tool == SHELL_TOOL and (command := as_text(as_object(arguments).get("command"))):
        return [Entry("assistant", command, call.at, action="ran", failed=failed)]
    changed = (os.path.join(cwd, path) for path in edited(tool, arguments))
    return [Entry("assistant", path, call.at, action="edited", failed=failed) for path in changed]


def _said_in_dialog(record: Record) -> str:
    """The user's answers to the model's question, or their words on refusing a tool."""
    response = as_object(record.data.get("response"))
    answers = [str(answer) for answer in as_object(response.get("content")).values() if answer != ""]
    if answers and response.get("responseKind") == "ask_user":
        return f"{as_text(response.get('message'))} → {', '.join(answers)}"
    return as_text(as_object(record.data.get("result")).get("feedback"))
