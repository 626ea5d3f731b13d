"""Decodes hook input and encodes hook output, for the JSON fields that several clients have in common."""

from __future__ import annotations

from .. import startup
from ..files import as_object, as_text
from ..records import Event

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


_GENERIC_TYPES = ("general-purpose", "default", "worker", "fork", "claude")
_PATCH_HEADINGS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")


def _valid_text(value: object) -> str:
    """Return `value` as a string, with each lone surrogate replaced by "?".

    JSON can hold lone surrogates, but file paths and model APIs reject them.
    """
    return as_text(value).encode(errors="replace").decode()


def _path(value: object) -> str:
    return _valid_text(value).replace("\0", "")


def _name(value: object) -> str:
    return _valid_text(value)[:200]


def role(agent_type: object) -> str:
    """Return a subagent's type, such as "code-reviewer", as a role name; or "" for a generic type such as "default"."""
    return "" if agent_type in _GENERIC_TYPES else _name(agent_type)


def patched(patch: str) -> list[str]:
    """Return the paths of the files that `patch`, the input of the `apply_patch` tool, adds, changes or deletes."""
    return [line.partition(": ")[2].strip() for line in patch.split("\n") if line.startswith(_PATCH_HEADINGS)]


def decode(agent: str, kinds: dict[str, str], payload: dict[str, Any]) -> Event | None:
    """Return a hook's JSON input as an Event, or None if the event's name is not among the keys of `kinds`."""
    name = as_text(payload.get("hook_event_name"))
    session_id = _name(payload.get("session_id"))
    if not name or not session_id:
        raise ValueError("the payload names no event or no session")
    if name not in kinds:
        return None
    event = Event(agent, name, kinds[name], session_id, _path(payload.get("cwd")))
    event.transcript = _path(payload.get("transcript_path"))
    event.permission_mode = as_text(payload.get("permission_mode"))
    event.actor = _name(payload.get("agent_id"))
    event.role = role(payload.get("agent_type"))
    event.takes_context = event.kind in ("start", "prompt", "after_tool", "spawn")
    event.source = as_text(payload.get("source"))
    event.text = as_text(payload.get("prompt") or payload.get("last_assistant_message"))
    if event.kind == "prompt":
        from .. import envelope

        event.source = "peer" if envelope.is_wrapped(event.text) else "user"
    event.call_id = as_text(payload.get("tool_use_id"))
    if payload.get("tool_name") == "Bash":
        event.command = as_text(as_object(payload.get("tool_input")).get("command"))
    return event


def encode(event: Event, context: list[str], fields: dict[str, Any]) -> str:
    if context:
        fields = {**fields, "additionalContext": _valid_text("\n\n".join(context))}
    return startup.dumps({"hookSpecificOutput": {"hookEventName": event.name, **fields}}) if fields else ""
