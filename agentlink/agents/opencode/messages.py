"""Converts OpenCode's messages into history entries: prompts, replies, and tool calls with results.

A message consists of parts. Unknown types of part are ignored, since OpenCode keeps adding new ones.
"""

from __future__ import annotations

from ... import prompts
from ...files import as_list, as_object, as_text
from ...records import BY_NEWS, FAILED, INTERRUPTED, RAN, REFUSED, UNFINISHED, Entry, checklist
from ...startup import lazy
from .. import payloads, steps
from ..steps import Result

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]

EDIT_TOOLS = ("edit", "write", "multiedit", "apply_patch")
_FEEDBACK = "The user rejected permission to use this specific tool call with the following feedback:"
_DENIALS = ("The user rejected permission", "The user has specified a rule")
_BOOKKEEPING = ("question", "todoread", "plan_enter", "plan_exit")
_COMMENT = lazy(r"<!--[^>]*-->")
_SKILLS_FOLDER = lazy(r"\nBase directory for this skill: ([^\n]+)\nRelative paths in this skill[^\n]*")
_GOES_ON = (None, "tool-calls", "unknown")


def _spoken(part: Json) -> str:
    is_speech = part.get("type") == "text" and not part.get("synthetic") and not part.get("ignored")
    return as_text(part.get("text")).strip() if is_speech else ""


def words(parts: list[Json]) -> str:
    """Return the text that the user or an agent wrote in a message's `parts`, without OpenCode's or plugins' text."""
    return "\n\n".join(filter(None, map(_spoken, parts)))


def is_from_peer(parts: list[Json]) -> bool:
    return any("agentlink" in as_object(part.get("metadata")) for part in parts)


def is_final(message: Json, parts: list[Json]) -> bool:
    """Return True if `message` is the model's last of its turn.

    A message with a tool call never is, although some providers give it the finish reason "stop".
    """
    is_complete = message.get("finish") not in _GOES_ON and "completed" in as_object(message.get("time"))
    return is_complete and message.get("summary") is not True and all(part.get("type") != "tool" for part in parts)


def why_stopped(message: Json) -> str:
    error = as_object(message.get("error"))
    if error.get("name") == "MessageAbortedError":
        return INTERRUPTED
    return as_text(as_object(error.get("data")).get("message")) or as_text(error.get("name"))


def edited(given: Json, metadata: Json) -> list[str]:
    """Return the paths that an edit tool call changes, from its arguments `given` and its result's `metadata`."""
    patched = [as_object(file).get(key) for file in as_list(metadata.get("files")) for key in ("filePath", "movePath")]
    named = metadata.get("filepath") or as_object(metadata.get("filediff")).get("file") or given.get("filePath")
    return [*filter(None, map(as_text, (named, *patched)))] or payloads.patched(as_text(given.get("patchText")))


def typed(prompt: str) -> tuple[str, str]:
    """Split `prompt` into (what the user typed, the text of the skill that it expanded to). Either may be ""."""
    if prompt.startswith("<system-reminder>") and not prompts.clean(_COMMENT.sub("", prompt)):
        return "", ""  # a plugin wrote it
    if not (note := _SKILLS_FOLDER.search(prompt)):
        return prompt, ""
    command = f"/{note[1].rstrip('/').rpartition('/')[2]} {prompt[note.end() :].strip()}"
    return command.strip(), prompt[: note.start()].strip()


def entries(message: Json, parts: list[Json], at: str) -> list[Entry]:
    """Return the history entries for a message's text and tool calls, in order. `at` is their timestamp."""
    if message.get("role") == "user":
        return _of_prompt(parts, at)
    if message.get("summary") is True:
        return [Entry("assistant", words(parts), at, action="summarised")] if words(parts) else []
    found = []
    for part in parts:
        if text := _spoken(part):
            found.append(Entry("assistant", text, at))
            found[-1].is_interim = any(other.get("type") == "tool" for other in parts)
        elif part.get("type") == "tool":
            found += _of_call(as_text(part.get("tool")), as_object(part.get("state")), at)
    if reason := why_stopped(message):
        found.append(Entry("assistant", reason, at, action="stopped"))
    return found


def _of_prompt(parts: list[Json], at: str) -> list[Entry]:
    whole = words(parts) or " ".join(filter(None, map(_stand_in, parts)))
    text, skill = typed(whole)
    if not whole:
        return []
    if not text:
        reminder = Entry("assistant", whole, at, action="notified")
        reminder.cause = BY_NEWS
        return [reminder]
    prompt = Entry("user", text, at, peer="a peer" if is_from_peer(parts) else "")
    return [prompt, Entry("assistant", skill, at, action="instructed")] if skill else [prompt]


def _stand_in(part: Json) -> str:
    """Return the text to show for a prompt `part` that is not text: a subagent's task, "[image]" or ""."""
    if part.get("type") == "subtask":
        return as_text(part.get("prompt"))
    return "[image]" if as_text(part.get("mime")).startswith("image/") else ""


def _of_call(tool: str, state: Json, at: str) -> list[Entry]:
    found = _steps(tool, state, at)
    if said := _said_in_dialog(tool, state):
        found.append(Entry("user", said, at))
        found[-1].is_aside = True
    return found


def _steps(tool: str, state: Json, at: str) -> list[Entry]:
    given = as_object(state.get("input"))
    result = _result(state)
    if tool == "bash":
        command = as_text(given.get("command"))
        return [steps.step("ran", command, at, result)] if command else []
    if tool in EDIT_TOOLS:
        return [_edit(path, given, at, result) for path in edited(given, as_object(state.get("metadata")))]
    if tool == "read":
        return [steps.file_read(as_text(given.get("filePath")), at, result)]
    if tool in ("grep", "glob"):
        return [steps.search(as_text(given.get("pattern")), as_text(given.get("path")), at, result)]
    if tool == "task":
        if "<task_result>" in result.text:
            result.text = result.text.partition("<task_result>")[2].rpartition("</task_result>")[0]
        return steps.delegation(as_text(given.get("description")), at, result)
    if tool == "todowrite":
        items = [item for item in map(as_object, as_list(given.get("todos"))) if item.get("status") != "cancelled"]
        text = checklist((as_text(item.get("content")), as_text(item.get("status"))) for item in items)
        return [Entry("assistant", text, at, action="planned")] if state.get("status") != "error" else []
    return [] if tool in _BOOKKEEPING else [steps.other_call(tool, given, at, result)]


def _edit(path: str, given: Json, at: str, result: Result) -> Entry:
    for name, diff in steps.diffs_in_patch(as_text(given.get("patchText"))).items():
        if f"/{path}".endswith(f"/{name}"):
            return steps.edit_by_diff(path, at, result, diff)
    written = as_text(given.get("newString") or given.get("content"))
    return steps.edit(path, at, result, written, as_text(given.get("oldString")))


def _result(state: Json) -> Result:
    metadata = as_object(state.get("metadata"))
    output = as_text(state.get("output"))
    error = as_text(state.get("error"))
    if state.get("status") == "completed":
        if isinstance(metadata.get("exit"), int):
            return steps.exited(metadata["exit"], output)
        was_cut_off = "exit" in metadata  # a command that timed out or was aborted has null there
        return Result(UNFINISHED if was_cut_off else RAN, output)
    if state.get("status") != "error" or metadata.get("interrupted") or error == "Tool execution aborted":
        return Result(UNFINISHED, as_text(metadata.get("output")))
    return Result(REFUSED) if error.startswith(_DENIALS) else Result(FAILED, error)


def _said_in_dialog(tool: str, state: Json) -> str:
    """Return what the user entered in a dialog: answers to the model's questions, or why they denied a tool; or ""."""
    if tool != "question":
        error = as_text(state.get("error"))
        return error.removeprefix(_FEEDBACK).strip() if error.startswith(_FEEDBACK) else ""
    asked = as_list(as_object(state.get("input")).get("questions"))
    answers = as_list(as_object(state.get("metadata")).get("answers"))
    lines = []
    for question, chosen in zip(map(as_object, asked), map(as_list, answers)):
        if chosen:
            lines.append(f"{as_text(question.get('question'))} → {', '.join(map(as_text, chosen))}")
    return "\n".join(lines)
