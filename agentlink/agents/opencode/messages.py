"""What one of OpenCode's messages says and does. Only known types of part are read, since new ones keep coming."""

from __future__ import annotations

from ...files import as_list, as_object, as_text
from ...records import INTERRUPTED, Entry, checklist
from .. import payloads

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]

EDIT_TOOLS = ("edit", "write", "multiedit", "apply_patch")
_FEEDBACK = "The user rejected permission to use this specific tool call with the following feedback:"
_GOES_ON = (None, "tool-calls", "unknown")


def _spoken(part: Json) -> str:
    is_speech = part.get("type") == "text" and not part.get("synthetic") and not part.get("ignored")
    return as_text(part.get("text")).strip() if is_speech else ""


def words(parts: list[Json]) -> str:
    """The text that a person, a peer or the model wrote, without what the client or a plugin added."""
    return "\n\n".join(filter(None, map(_spoken, parts)))


def is_from_peer(parts: list[Json]) -> bool:
    return any("agentlink" in as_object(part.get("metadata")) for part in parts)


def is_final(message: Json, parts: list[Json]) -> bool:
    """Whether the model ended its turn with this. Some providers say "stop" beside a tool call too."""
    is_complete = message.get("finish") not in _GOES_ON and "completed" in as_object(message.get("time"))
    return is_complete and message.get("summary") is not True and all(part.get("type") != "tool" for part in parts)


def why_stopped(message: Json) -> str:
    error = as_object(message.get("error"))
    if error.get("name") == "MessageAbortedError":
        return INTERRUPTED
    return as_text(as_object(error.get("data")).get("message")) or as_text(error.get("name"))


def edited(given: Json, metadata: Json) -> list[str]:
    """The files that an editing tool changed or, before it has run, is to change."""
    patched = [as_object(file).get(key) for file in as_list(metadata.get("files")) for key in ("filePath", "movePath")]
    named = metadata.get("filepath") or as_object(metadata.get("filediff")).get("file") or given.get("filePath")
    return [*filter(None, map(as_text, (named, *patched)))] or payloads.patched(as_text(given.get("patchText")))


def entries(message: Json, parts: list[Json], at: str) -> list[Entry]:
    """All that was said and done in a message, in order."""
    if message.get("role") == "user":
        text = words(parts) or " ".join(filter(None, map(_stand_in, parts)))
        return [Entry("user", text, at, peer="a peer" * is_from_peer(parts))] if text else []
    if message.get("summary") is True:
        return []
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


def _stand_in(part: Json) -> str:
    """What stands for a prompt that has no text: a command that is run by a subagent, or an attachment."""
    if part.get("type") == "subtask":
        return as_text(part.get("prompt"))
    return "[image]" if as_text(part.get("mime")).startswith("image/") else ""


def _of_call(tool: str, state: Json, at: str) -> list[Entry]:
    given, metadata = as_object(state.get("input")), as_object(state.get("metadata"))
    failed, found = state.get("status") == "error" or bool(metadata.get("exit")), []
    if tool == "bash" and (command := as_text(given.get("command"))):
        found = [Entry("assistant", command, at, action="ran", failed=failed)]
    elif tool in EDIT_TOOLS:
        found = [Entry("assistant", path, at, action="edited", failed=failed) for path in edited(given, metadata)]
    elif tool == "todowrite" and not failed:
        items = [
            as_object(item) for item in as_list(given.get("todos")) if as_object(item).get("status") != "cancelled"
        ]
        text = checklist((as_text(item.get("content")), as_text(item.get("status"))) for item in items)
        found = [Entry("assistant", text, at, action="planned")]
    for entry in found:
        entry.is_unfinished = entry.action != "planned" and state.get("status") in ("pending", "running")
    if said := _said_in_dialog(tool, state):
        found.append(Entry("user", said, at))
        found[-1].is_aside = True
    return found


def _said_in_dialog(tool: str, state: Json) -> str:
    """The user's answers to the model's questions, or their words on refusing a tool."""
    if tool != "question":
        error = as_text(state.get("error"))
        return error.removeprefix(_FEEDBACK).strip() if error.startswith(_FEEDBACK) else ""
    asked = as_list(as_object(state.get("input")).get("questions"))
    pairs = zip(map(as_object, asked), map(as_list, as_list(as_object(state.get("metadata")).get("answers"))))
    return "\n".join(f"{as_text(one.get('question'))} → {', '.join(map(as_text, said))}" for one, said in pairs if said)
