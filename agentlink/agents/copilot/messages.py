"""Converts the events in a Copilot CLI log into history entries: prompts, replies, and tool calls with results."""

from __future__ import annotations

import os

from ...files import as_object, as_text
from ...records import BY_NEWS, FAILED, INTERRUPTED, RAN, REFUSED, UNFINISHED, Entry
from .. import payloads, steps
from ..steps import Result

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .events import Record

USER = "user.message"
ASSISTANT = "assistant.message"
CALL = "tool.execution_start"
RESULT = "tool.execution_complete"
SPEECH = (USER, ASSISTANT, "session.task_complete")
STOPS = ("abort", "session.error")
PERMISSION = "permission.completed"
COMPACTION = "session.compaction_complete"
ACTIONS = (*STOPS, CALL, RESULT, PERMISSION, COMPACTION, "human_response.recorded")
SUBAGENT_ENDED = "subagent.completed"
SHELL_TOOL = "bash"
SPAWN_TOOL = "task"
EDIT_TOOLS = ("create", "edit", "str_replace_editor", "apply_patch")
_BOOKKEEPING = ("report_intent", "ask_user", "task_complete", "sql", "update_todo")
_STILL_RUNNING = ("<command with shellId", "<command started", "<shellId: ")
_ENDING = "<shellId: "
_EXIT_CODE = " completed with exit code "


def is_prompt(record: Record) -> bool:
    """Return True if `record` is a prompt from the user or another agent, and not one that Copilot generated."""
    is_automatic = (record.text("source") and not record.actor) or record.data.get("isAutopilotContinuation")
    return record.type == USER and not is_automatic


def why_stopped(record: Record) -> str:
    if record.type == "abort":
        return INTERRUPTED
    if record.type in STOPS:
        return record.text("message") or "an error"
    return ""


def shown(result: Record) -> str:
    """Return the text that the model received in a tool's `result` event."""
    return as_text(as_object(result.data.get("result")).get("content"))


def split_output(text: str) -> tuple[str, str, int | None]:
    """Split a shell tool's result into (output, Copilot's closing `<shellId: …>` line, exit code).

    Return (text, "", None) if there is no such line with an exit code, as when the command is still running.
    """
    output, opening, rest = text.rpartition(_ENDING)
    code = rest.partition(_EXIT_CODE)[2].removesuffix(">")
    if opening and "\n" not in rest and code.isascii() and code.isdigit() and len(code) <= 3:
        return output, opening + rest, int(code)
    return text, "", None


def edited(tool: str, arguments: object) -> list[str]:
    """Return the paths of the files that a tool call edits, as written in its `arguments`; [] if it edits none."""
    given = as_object(arguments)
    if tool == "apply_patch":
        return payloads.patched(as_text(arguments) or as_text(given.get("input")))
    path = as_text(given.get("path"))
    return [path] if path and tool in EDIT_TOOLS and given.get("command") != "view" else []


def result_in(record: Record) -> Result:
    """Return the state (such as failed or refused) and the output of a tool call, from its result event."""
    if record.data.get("success") is False:
        error = as_object(record.data.get("error"))
        is_refused = error.get("code") in ("denied", "rejected")
        return Result(REFUSED) if is_refused else Result(FAILED, as_text(error.get("message")))
    output, _, code = split_output(shown(record))
    code = as_object(record.data.get("shellExecution")).get("exitCode", code)
    if isinstance(code, int):
        return steps.exited(code, output)
    is_running = output.rstrip().rpartition("\n")[2].startswith(_STILL_RUNNING)
    return Result(UNFINISHED if is_running else RAN, output)


def was_denied(permission: Record) -> bool:
    return as_text(as_object(permission.data.get("result")).get("kind")).startswith("denied")


def entries(record: Record, cwd: str, results: dict[str, Result]) -> list[Entry]:
    """Return the history entries for one log record. A tool call's result is popped from `results` by the call's id."""
    if record.type == CALL:
        return _of_call(record, cwd, results.pop(record.text("toolCallId"), Result()))
    if record.type == COMPACTION:
        summary = record.text("summaryContent")
        return [Entry("assistant", summary, record.at, action="summarised")] if summary else []
    if record.type == USER and record.text("source") == "system" and not record.actor:
        news = Entry("assistant", record.text("content"), record.at, action="notified")
        news.cause = BY_NEWS
        return [news]
    if reason := why_stopped(record):
        return [Entry("assistant", reason, record.at, action="stopped")]
    if record.type == USER:
        typed = record.text("content") or _stand_in(record)
        said = Entry("user", typed if is_prompt(record) else "", record.at)
    elif record.type in SPEECH:  # in autopilot mode, the final message is in `summary`
        said = Entry("assistant", record.text("content") or record.text("summary"), record.at)
        said.is_interim = bool(record.data.get("toolRequests"))
    else:
        said = Entry("user", _said_in_dialog(record), record.at)
        said.is_aside = True
    return [said] if said.text.strip() else []


def _stand_in(prompt: Record) -> str:
    return "[attachment]" if prompt.data.get("attachments") else ""


def _of_call(call: Record, cwd: str, result: Result) -> list[Entry]:
    tool = call.text("toolName")
    arguments = call.data.get("arguments")
    given = as_object(arguments)
    path = os.path.join(cwd, as_text(given.get("path")))
    if tool == SHELL_TOOL:
        command = as_text(given.get("command"))
        return [steps.step("ran", command, call.at, result)] if command else []
    if tool == "apply_patch":
        diffs = steps.diffs_in_patch(as_text(arguments) or as_text(given.get("input")))
        return [steps.edit_by_diff(os.path.join(cwd, name), call.at, result, diffs[name]) for name in diffs]
    if edited(tool, arguments):
        written = as_text(given.get("new_str") or given.get("file_text"))
        return [steps.edit(path, call.at, result, written, as_text(given.get("old_str")))]
    if tool == "view" or given.get("command") == "view":
        return [steps.file_read(path, call.at, result)]
    if tool in ("grep", "rg", "glob"):
        return [steps.search(as_text(given.get("pattern")), as_text(given.get("path")), call.at, result)]
    if tool == SPAWN_TOOL:
        if given.get("mode") == "background":
            result.text = ""  # the result only says that the subagent has started
        return steps.delegation(as_text(given.get("description") or given.get("name")), call.at, result)
    return [] if tool in _BOOKKEEPING else [steps.other_call(tool, given, call.at, result)]


def _said_in_dialog(record: Record) -> str:
    """Return what the user entered in a dialog: answers to the model's question, or why they denied a tool; or ""."""
    response = as_object(record.data.get("response"))
    answers = [str(answer) for answer in as_object(response.get("content")).values() if answer != ""]
    if answers and response.get("responseKind") == "ask_user":
        return f"{as_text(response.get('message'))} → {', '.join(answers)}"
    return as_text(as_object(record.data.get("result")).get("feedback"))
