"""Converts the tool calls in a Codex log into history entries, such as commands run and files edited.

The log is read backwards, so each call's result is seen before the call itself. Newer logs also have an
`item_completed` record for each finished command or patch, which is then used instead of the call.
"""

from __future__ import annotations

import os

from ...files import as_list, as_object, as_text
from ...records import FAILED, INTERRUPTED, RAN, REFUSED, UNFINISHED, Entry, checklist
from ...startup import lazy
from .. import jsonl, steps
from ..steps import Result
from . import messages

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]

_BOOKKEEPING = ("request_user_input", "close_agent", "wait", "get_goal", "update_goal", "create_goal", "tool_search")
_ITEM_STATES = {"failed": FAILED, "declined": REFUSED, "in_progress": UNFINISHED}
_ENDING = lazy(r"(?m)^(?:Process exited with code|Exit code:) (-?\d{1,9})$|^Process running with session ID (\d+)$")
_REJECTED = lazy(r"(?i)rejected by user|\bRejected\(|patch rejected|approval policy is \w+; reject")
_ERRORS = lazy(r"\w+ (?:verification )?failed\b|failed to parse|Script failed|unsupported call")
_ESCALATION = lazy(r'"sandbox_permissions": ?"require_escalated"|"with_escalated_permissions": ?true')
_STOPPED_IN_SCRIPT = lazy(r'(?i)"exit_code":[1-9][^\n]*(?:read-only file system|operation not permitted)[^\n]*')
_COMMAND_IN_SCRIPT = lazy(r'\bcmd"?: *("(?:[^"\\]|\\.)*")')
_SANDBOX_DENIAL = lazy(r'Denied \{ output: .*?exit_code: (\d{1,3}).*?aggregated_output: \w+ \{ text: (\\?")(.*?)\2, ')


class CodexCalls:
    def __init__(self, cwd: str, *, has_items: bool) -> None:
        self._cwd = cwd
        self._has_items = has_items
        self._outputs: dict[str, str] = {}  # by the id of a call that is still to be read
        self._already_seen: set[str] = set()  # the ids of calls that an item or an event has already described
        self._commands: dict[str, list[Entry]] = {}  # by the id of their call, which alone tells of the sandbox
        self._in_script: set[str] = set()  # the commands that items have described since the last output was read
        self._polls: dict[str, list[str]] = {}  # by process: its later outputs, last first

    def steps_in(self, record: Json) -> list[Entry]:
        payload = as_object(record.get("payload")) or record
        at = as_text(record.get("timestamp"))
        kind = as_text(payload.get("type"))
        id = as_text(payload.get("call_id"))
        if kind == "turn_aborted":
            return [Entry("assistant", INTERRUPTED, at, action="stopped")]
        if kind == "item_completed":
            return self._of_item(as_object(payload.get("item")), at)
        if kind == "patch_apply_end" and payload.get("changes"):  # the only trace of a patch that a script applied
            return self._of_patch_event(payload, at)
        if kind.endswith("call_output"):
            self._in_script.clear()
            self._outputs[id] = as_text(payload.get("output")) or messages.text_of(payload.get("output"))
        elif kind in ("function_call", "custom_tool_call"):
            output = self._outputs.pop(id, None)
            found = [] if id in self._already_seen else self._of_call(payload, output, at)
            for step in self._commands.pop(id, found):
                step.left_sandbox = bool(_ESCALATION.search(as_text(payload.get("arguments"))))
            return found
        elif kind == "message" and payload.get("role") == "user":
            return messages.added_by_client(messages.text_of(payload.get("content")), at)
        return []

    def _of_item(self, item: Json, at: str) -> list[Entry]:
        result = Result(_ITEM_STATES.get(as_text(item.get("status")), RAN))
        if item.get("type") == "CommandExecution":
            if result.state != REFUSED:
                result.text = as_text(item.get("aggregated_output"))
                result.exit_code = item["exit_code"] if isinstance(item.get("exit_code"), int) else None
            found = [steps.step("ran", messages.command_text(item.get("command")), at, result)]
            self._commands[as_text(item.get("id"))] = found
            self._in_script.add(found[0].text.strip())
        elif item.get("type") == "FileChange":
            found = _changes(item, at, result)
        elif item.get("type") == "McpToolCall":
            found = [steps.other_call(as_text(item.get("tool")), item.get("arguments"), at, result)]
        else:
            return []
        self._already_seen.add(as_text(item.get("id")))
        return found

    def _of_patch_event(self, event: Json, at: str) -> list[Entry]:
        id = as_text(event.get("call_id"))
        state = _ITEM_STATES.get(as_text(event.get("status")), FAILED if event.get("success") is False else RAN)
        self._already_seen.add(id)
        return _changes(event, at, Result(state))

    def _of_call(self, call: Json, output: str | None, at: str) -> list[Entry]:
        name = as_text(call.get("name"))
        given = jsonl.parse(as_text(call.get("arguments")).encode(errors="replace"))
        if name in messages.SHELL_TOOLS:
            command = messages.command_text(given.get("cmd") or given.get("command"))
            return [steps.step("ran", command, at, self._command_result(output))] if command else []
        if name == "write_stdin":
            if output and _ENDING.search(_parts(output)[0]):
                self._polls.setdefault(str(given.get("session_id")), []).append(output)
            return []
        if name == "apply_patch":
            diffs = steps.diffs_in_patch(as_text(call.get("input") or given.get("input")))
            result = _result(output)
            return [steps.edit_by_diff(os.path.join(self._cwd, path), at, result, diffs[path]) for path in diffs]
        if name == "update_plan":
            items = map(as_object, as_list(given.get("plan")))
            text = checklist((as_text(item.get("step")), as_text(item.get("status"))) for item in items)
            return [Entry("assistant", text, at, action="planned")]
        if name == "spawn_agent":
            topic = as_text(given.get("task_name") or given.get("message"))
            return steps.delegation(topic, at, Result(_result(output).state))
        if name == "wait_agent":
            statuses = as_object(jsonl.parse((output or "").encode(errors="replace")).get("status"))
            return [report for status in statuses.values() for report in messages.report_in(status, at)]
        is_script_of_items = name == "exec" and self._has_items and _result(output).state == RAN
        if is_script_of_items:
            return self._stopped_by_sandbox(as_text(call.get("input")), output or "", at)
        if name in _BOOKKEEPING:
            return []
        return [steps.other_call(name, given or {"input": call.get("input")}, at, _result(output))]

    def _stopped_by_sandbox(self, script: str, output: str, at: str) -> list[Entry]:
        """Return an entry for the command that the sandbox blocked in a script run by Codex's `exec` tool, or [].

        Codex logs no record for a blocked command, so it is recovered from the `script` and its `output`.
        """
        if not (denial := _STOPPED_IN_SCRIPT.search(output)):
            return []
        literals = _COMMAND_IN_SCRIPT.findall(script)
        commands = [as_text(jsonl.parse(f'{{"cmd":{each}}}'.encode(errors="replace")).get("cmd")) for each in literals]
        unlogged = [command for command in commands if command and command.strip() not in self._in_script]
        if len(unlogged) == 1:
            printed = as_text(jsonl.parse(f"{{{denial[0]}".encode(errors="replace")).get("output"))
            return [steps.step("ran", unlogged[0], at, Result(FAILED, printed or denial[0]))]
        if unlogged or not self._in_script:  # which of its commands it was cannot be told
            return [steps.other_call("exec", {"input": script}, at, Result(FAILED, denial[0]))]
        return []

    def _command_result(self, output: str | None) -> Result:
        """Return a command's result, joined with the output that later tool calls fetched if it was still running."""
        result = _result(output)
        ending = _ENDING.search(_parts(output or "")[0])
        if ending and ending[2]:
            for polled in reversed(self._polls.pop(ending[2], [])):
                later = _result(polled)
                result = Result(later.state, result.text + later.text, later.exit_code)
        return result


def _parts(output: str) -> tuple[str, str]:
    """Split a tool's result into the header that Codex adds and the output itself."""
    heading, found, body = output.partition("\nOutput:\n")
    return (heading, body) if found else (output[:300], output)


def _result(output: str | None) -> Result:
    if output is None or output.startswith("aborted"):
        return Result(UNFINISHED)
    if output.startswith('{"output":'):  # the oldest layout
        fields = jsonl.parse(output.encode(errors="replace"))
        code = as_object(fields.get("metadata")).get("exit_code")
        return steps.exited(code if isinstance(code, int) else 0, as_text(fields.get("output")))
    heading, body = _parts(output)
    if ending := _ENDING.search(heading):
        return steps.exited(int(ending[1]), body) if ending[1] else Result(UNFINISHED, body)
    if denial := _SANDBOX_DENIAL.search(output):
        return steps.exited(int(denial[1]), denial[3].replace("\\\\", "\\").replace("\\n", "\n").replace('\\"', '"'))
    is_error = _ERRORS.match(output)
    if _REJECTED.search(output if is_error else heading):
        return Result(REFUSED)
    return Result(FAILED if is_error else RAN, body)


def _changes(holder: Json, at: str, result: Result) -> list[Entry]:
    found = []
    for path, change in as_object(holder.get("changes")).items():
        change = as_object(change)
        if change.get("type") == "add":
            found.append(steps.edit(path, at, result, as_text(change.get("content"))))
        else:
            moved_to = as_text(change.get("move_path"))
            found.append(steps.edit_by_diff(moved_to or path, at, result, as_text(change.get("unified_diff"))))
    return found
