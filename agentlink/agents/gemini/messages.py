"""What one record of Gemini CLI's log says and does."""

from __future__ import annotations

import os

from ... import startup
from ...files import as_list, as_object, as_text
from ...records import FAILED, INTERRUPTED, RAN, REFUSED, UNFINISHED, Entry, checklist
from .. import jsonl, steps
from ..steps import Result

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]

SHELL_TOOL = "run_shell_command"
SPAWN_TOOL = "invoke_agent"
EDIT_TOOLS = ("write_file", "replace")
_SEARCH_TOOLS = ("grep_search", "search_file_content", "glob")
_DIALOG_TOOLS = ("ask_user", "enter_plan_mode", "exit_plan_mode")
_DENIALS = ("User denied execution", "User did not allow", "denied by policy", "Tool execution blocked")
HOOK_CONTEXT = "<hook_context>"
_CONTEXT_TAGS = ("hook_context", "session_context", "loaded_context")
_ATTACHMENTS = "--- Content from referenced files ---"
_FROM_CLIENT = (
    "Here is the user's editor context",
    "Here is a summary of changes in the user's editor context",
    "System: ",
    "[System",
    "I ran the following shell command:",
)
_AFTER_OUTPUT = ("Process Group PGID", "Background PIDs", "Signal", "Exit Code")  # last first
_PLAN_FEEDBACK = "Plan rejected. User feedback: "


def texts(content: object) -> list[str]:
    """Return the texts in a message's or a result's content, without the model's thoughts."""
    if isinstance(content, str):
        return [content]
    parts = map(as_object, as_list(content))
    return [part["text"] for part in parts if isinstance(part.get("text"), str) and not part.get("thought")]


def typed(text: str) -> str:
    """Return a prompt without the context that the client and hooks put before it, or the files that `@` added."""
    text = text.partition(_ATTACHMENTS)[0].strip()
    while tag := next((tag for tag in _CONTEXT_TAGS if text.startswith(f"<{tag}>")), ""):
        text = text.partition(f"</{tag}>")[2].strip()
    return "" if text.startswith(_FROM_CLIENT) else text


def words(record: Json) -> str:
    """Return what the user or the model said. A `gemini` record with no model is the client's own."""
    parts = texts(record.get("content"))
    if record.get("type") == "gemini":
        return "".join(parts).strip() if record.get("model") else ""
    if record.get("type") != "user":
        return ""
    attached = next((index for index, part in enumerate(parts) if _ATTACHMENTS in part), len(parts))
    said = "\n".join(filter(None, map(typed, parts[: attached + 1])))
    kinds = {key for part in as_list(record.get("content")) for key in as_object(part)}
    if "functionResponse" in kinds:
        return ""
    if not said and "inlineData" in kinds:
        return "[image]"
    return said


def calls(record: Json) -> list[Json]:
    return [as_object(call) for call in as_list(record.get("toolCalls"))]


def why_stopped(record: Json) -> str:
    text = as_text(record.get("content"))
    if record.get("type") == "info" and text == "Request cancelled.":
        return INTERRUPTED
    return text.partition("\n")[0].strip("[]") if record.get("type") == "error" and "API Error" in text[:20] else ""


def shell_result(shown: str) -> tuple[str, int | None]:
    """Return a command's output and exit code, from what the model is shown. None if it did not run to its end."""
    opening, _, rest = shown.partition("\n")
    if opening.startswith("<untrusted_context"):
        shown = rest.partition("\n</untrusted_context>")[0]
    if not shown.startswith("Output: "):
        return "", None
    output = shown.removeprefix("Output: ")
    fields = {}
    for name in _AFTER_OUTPUT:
        before, _, last = output.rpartition("\n")
        if last.startswith(f"{name}: "):
            output = before
            fields[name] = last[len(name) + 2 :]
    code = fields.get("Exit Code", "0")
    is_known = code.isdecimal() and len(code) <= 3 and fields.get("Signal", "0") == "0"
    return "" if output == "(empty)" else output, int(code) if is_known else None


def _response(call: Json) -> Json:
    parts = as_list(call.get("result"))
    return as_object(as_object(as_object(parts[0]).get("functionResponse")).get("response")) if parts else {}


def result_of(call: Json) -> str:
    return as_text(_response(call).get("output"))


def entries(record: Json, folder: str) -> list[Entry]:
    """Return all that was said and done in a record, in order. `folder` is the session's."""
    at = as_text(record.get("timestamp"))
    found = []
    if text := words(record):
        found.append(Entry("user" if record["type"] == "user" else "assistant", command_typed(record) or text, at))
        found[0].is_interim = bool(calls(record))
        if found[0].text != text:
            found.append(Entry("assistant", text, at, action="instructed"))
    for call in calls(record):
        found += _of_call(call, at, folder)
    if reason := why_stopped(record):
        found.append(Entry("assistant", reason, at, action="stopped"))
    return found


def command_typed(record: Json) -> str:
    """Return the custom command whose template a prompt holds, as the user typed it; or ""."""
    shown = "".join(texts(record.get("displayContent"))).strip()
    return shown if record.get("type") == "user" and shown.startswith("/") else ""


def _of_call(call: Json, at: str, folder: str) -> list[Entry]:
    name = as_text(call.get("name"))
    given = as_object(call.get("args"))
    path = os.path.normpath(os.path.join(folder, as_text(given.get("file_path"))))
    result = _result(call)
    if name == SHELL_TOOL:
        command = as_text(given.get("command"))
        return [steps.step("ran", command, at, _of_command(result))] if command else []
    if name in EDIT_TOOLS:
        written = as_text(given.get("new_string") or given.get("content"))
        return [steps.edit(path, at, result, written, as_text(given.get("old_string")))] if given else []
    if name == "read_file":
        return [steps.file_read(path, at, result)]
    if name in _SEARCH_TOOLS:
        return [steps.search(as_text(given.get("pattern")), as_text(given.get("dir_path")), at, result)]
    if name == SPAWN_TOOL:
        if result.state == RAN:
            result.text = _report(result.text)
        return steps.delegation(as_text(given.get("prompt")), at, result)
    if name == "write_todos":
        items = [item for item in map(as_object, as_list(given.get("todos"))) if item.get("status") != "cancelled"]
        text = checklist((as_text(item.get("description")), as_text(item.get("status"))) for item in items)
        return [Entry("assistant", text, at, action="planned")] if result.state in (RAN, UNFINISHED) else []
    if name not in _DIALOG_TOOLS:
        return [steps.other_call(name, given, at, result)]
    aside = Entry("user", _said_in_dialog(name, given, result_of(call)), at)
    aside.is_aside = True
    return [aside] if aside.text else []


def _result(call: Json) -> Result:
    error = as_text(_response(call).get("error"))
    if call.get("status") == "success":
        return Result(RAN, result_of(call).partition(HOOK_CONTEXT)[0])
    if any(denial in error[:200] for denial in _DENIALS):
        return Result(REFUSED)
    return Result(FAILED, error) if call.get("status") == "error" else Result(UNFINISHED)


def _of_command(result: Result) -> Result:
    if result.state != RAN or not result.text:
        return result
    output, code = shell_result(result.text.rstrip())
    return Result(UNFINISHED, output) if code is None else steps.exited(code, output)


def _report(result: str) -> str:
    """Return a subagent's words, which the client puts under a heading and often into a JSON object."""
    text = result.partition("\nResult:\n")[2] or result
    return as_text(jsonl.parse(text.encode(errors="replace")).get("response")) or text


def _said_in_dialog(name: object, given: Json, result: str) -> str:
    """Return the user's answers to the model's questions, or their words on refusing a plan."""
    if name == "exit_plan_mode" and result.startswith(_PLAN_FEEDBACK):
        return result.removeprefix(_PLAN_FEEDBACK).partition("\n\nThe plan is stored at")[0]
    if name != "ask_user":
        return ""
    try:
        answers = as_object(as_object(startup.loads(result.partition(HOOK_CONTEXT)[0])).get("answers"))
    except ValueError:  # the dialog was dismissed
        return ""
    asked = (as_text(as_object(one).get("question")) for one in as_list(given.get("questions")))
    pairs = ((question, as_text(answers.get(str(index)))) for index, question in enumerate(asked))
    return "\n".join(f"{question} → {answer}" for question, answer in pairs if answer)
