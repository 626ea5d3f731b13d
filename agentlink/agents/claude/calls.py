"""Converts the tool calls in a Claude Code transcript into history entries, such as commands run and files edited.

The transcript is read backwards, so each call's result is seen before the call itself.
"""

from __future__ import annotations

from collections import deque

from ...files import as_list, as_object, as_text
from ...records import FAILED, IN_PROGRESS, RAN, REFUSED, UNFINISHED, Entry, checklist
from ...startup import lazy
from .. import jsonl, steps
from ..steps import Result
from . import messages
from .hooks import EDIT_TOOLS, SPAWN_TOOLS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]

OUTPUT_TOOL = "TaskOutput"
_LINES_KEPT = 200  # between a call and its result
_BOOKKEEPING = ("Task", "ToolSearch", "EnterPlanMode", messages.PLAN_TOOL, "AskUserQuestion")
_NEVER_RAN = ("<tool_use_error>Sibling tool call", "<tool_use_error>Cancelled", messages.INTERRUPTION)
_DENIED = lazy(
    r"The user doesn't want to|Permission (?:to use|for this)|Claude requested permissions"
    r"|This (?:Bash )?command (?:requires approval|contains multiple operations)|PreToolUse:\S+ hook"
    r"|<tool_use_error>[^\n]*denied by your permission settings"
)
_EXIT_CODE = lazy(r"(?:Error: )?Exit code (\d{1,3})(?:\n|$)")
_IN_BACKGROUND = lazy(r"Command [^\n]{0,120}background[^\n]{0,20}?ID: (\w+)")
_ENDED_IN_BACKGROUND = lazy(r"(?s)<task-id>(\w+)</task-id>.*?<summary>[^\n]*exit code (\d{1,3})\)?</summary>")
_AGENTS_TRAILER = lazy(r"(?s)\s*agentId: \w+ \([^\n]*(?:\n<usage>.*</usage>)?\s*$")
_NEW_TASK = lazy(r"Task #(\w+) created")
_STARTED_ONLY = ("Async agent launched", "Spawned successfully")


class ClaudeCalls:
    def __init__(self) -> None:
        self.later_lines: deque[bytes] = deque(maxlen=_LINES_KEPT)  # the nearest one comes last
        self._background_codes: dict[str, int] = {}  # by the id of a command that ended in the background

    def note_ending(self, notification: str) -> None:
        if ended := _ENDED_IN_BACKGROUND.search(notification):
            self._background_codes[ended[1]] = int(ended[2])

    def reports_in(self, record: Json) -> list[Entry]:
        """Return the final reports of the subagents that one transcript record starts, or whose output it fetches."""
        calls = [call for call in _calls_in(record) if call.get("name") in (*SPAWN_TOOLS, OUTPUT_TOOL)]
        found = [entry for call in calls for entry in self._steps(call, as_text(record.get("timestamp")))]
        return [entry for entry in found if entry.action == "reported"]

    def steps_in(self, record: Json) -> list[Entry]:
        at = as_text(record.get("timestamp"))
        return [entry for call in _calls_in(record) for entry in self._steps(call, at)]

    def _overwritten(self, call: Json) -> str:
        """Return the content that a file had before this tool call overwrote it, or ""."""
        result = as_object(jsonl.parse(self._line_of_result(call)).get("toolUseResult"))
        return as_text(result.get("originalFile"))

    def _steps(self, call: Json, at: str) -> list[Entry]:
        name = as_text(call.get("name"))
        given = as_object(call.get("input"))
        path = as_text(given.get("file_path") or given.get("notebook_path"))
        if name == "Bash":
            step = steps.step("ran", as_text(given.get("command")), at, self._command_result(call))
            step.left_sandbox = given.get("dangerouslyDisableSandbox") is True
            return [step]
        if name in EDIT_TOOLS:
            written = _edits_text(given, "new_string") or as_text(given.get("content") or given.get("new_source"))
            replaced = self._overwritten(call) if name == "Write" else _edits_text(given, "old_string")
            return [steps.edit(path, at, self._state(call), written, replaced)]
        if name == "Read":
            return [steps.file_read(path, at, self._state(call))]
        if name in ("Grep", "Glob"):
            return [steps.search(as_text(given.get("pattern")), as_text(given.get("path")), at, self._result(call))]
        if name in SPAWN_TOOLS:
            return steps.delegation(as_text(given.get("description")), at, self._subagent_result(call))
        if name == OUTPUT_TOOL:
            return _fetched_report(self._result(call).text, at)
        if name in ("TodoWrite", "TaskCreate", "TaskUpdate"):
            return self._task_list(call, at)
        if name.startswith(_BOOKKEEPING):
            return []
        return [steps.other_call(name, given, at, self._state(call))]

    def _line_of_result(self, call: Json) -> bytes:
        id = b'"%s"' % as_text(call.get("id")).encode(errors="replace")
        for line in reversed(self.later_lines):
            if line.find(id) > 0 and line.find(b'"tool_result"') > 0:
                return line
        return b""

    def _state(self, call: Json) -> Result:
        """Return the outcome of a tool call, leaving out its output unless it is an error.

        This is quicker than `_result`, which would parse the whole content of each file that the agent read.
        """
        line = self._line_of_result(call)
        if line and line.find(b'"is_error"') < 0:
            return Result(RAN)
        return _result_in(line, call)

    def _result(self, call: Json) -> Result:
        return _result_in(self._line_of_result(call), call)

    def _command_result(self, call: Json) -> Result:
        result = self._result(call)
        if result.state == RAN:
            if not (started := _IN_BACKGROUND.match(result.text)):
                return result  # also with a code that the client takes for no error, such as grep's 1
            code = self._background_codes.get(started[1])
            if code is None:
                return Result(UNFINISHED, "running in the background")
            return steps.exited(code, "")
        if result.state == FAILED and (heading := _EXIT_CODE.match(result.text)):
            output = result.text[heading.end() :]
            if output.startswith(messages.INTERRUPTION):
                return Result(UNFINISHED)
            return steps.exited(int(heading[1]), output)
        return result

    def _subagent_result(self, call: Json) -> Result:
        result = self._result(call)
        if result.text.startswith(_STARTED_ONLY):
            return Result(RAN)  # its report comes in a notification
        result.text = _AGENTS_TRAILER.sub("", result.text)
        return result

    def _task_list(self, call: Json, at: str) -> list[Entry]:
        given = as_object(call.get("input"))
        if call["name"] == "TodoWrite":
            items = map(as_object, as_list(given.get("todos")))
            text = checklist((as_text(item.get("content")), as_text(item.get("status"))) for item in items)
            return [Entry("assistant", text, at, action="planned")]
        if call["name"] == "TaskCreate":
            line = self._line_of_result(call)
            made = as_object(as_object(jsonl.parse(line).get("toolUseResult")).get("task"))
            named = _NEW_TASK.match(_result_in(line, call).text)
            id = made.get("id") or (named and named[1])
            subject = as_text(made.get("subject") or given.get("subject"))
            return [_task_item(subject, str(id), "pending", at)] if id else []
        status = "completed" if given.get("status") == "deleted" else given.get("status")
        if status not in ("completed", IN_PROGRESS):
            return []
        return [_task_item(f"task {given.get('taskId')}", str(given.get("taskId")), status, at)]


def _calls_in(record: Json) -> list[Json]:
    blocks = messages.content_of(record) if record.get("type") == "assistant" else []
    return [block for block in blocks if block.get("type") == "tool_use"]


def _result_in(line: bytes, call: Json) -> Result:
    record = jsonl.parse(line)
    for block in messages.content_of(record):
        if block.get("type") == "tool_result" and block.get("tool_use_id") == call.get("id"):
            text = messages.text_of(messages.blocks(block.get("content")))
            text = text.partition("\n<system-reminder>")[0]
            if not block.get("is_error"):
                return Result(RAN, text)
            if text.startswith(_NEVER_RAN) or record.get("toolDenialKind") in ("interrupted", "cancelled"):
                return Result(UNFINISHED, "cancelled")
            if record.get("toolDenialKind") or _DENIED.match(text):
                return Result(REFUSED)
            return Result(FAILED, text.removeprefix("<tool_use_error>").removesuffix("</tool_use_error>"))
    return Result(UNFINISHED)


def _edits_text(given: Json, key: str) -> str:
    changes = [given, *map(as_object, as_list(given.get("edits")))]
    return "\n".join(text for change in changes if (text := as_text(change.get(key))))


def _fetched_report(result: str, at: str) -> list[Entry]:
    heading, _, output = result.partition("<output>")
    is_report = "<task_type>local_agent<" in heading and "<status>completed<" in heading
    return [steps.report(output.rpartition("</output>")[0], at)] if is_report and output else []


def _task_item(words: str, id: str, status: str, at: str) -> Entry:
    entry = Entry("assistant", checklist([(words, status)]), at, action="planned")
    entry.item = id
    return entry
