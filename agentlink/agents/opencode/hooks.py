"""Converts the JSON that agentlink's OpenCode plugin sends to a hook into an `Event`, and a `Reply` into JSON."""

from __future__ import annotations

import os

from ... import startup
from ...files import as_object, as_text
from ...records import Delegation
from .. import payloads
from . import NAME, messages

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ...records import Event, Reply

CONTEXT_BYTES = 9000  # OpenCode sets no limit; this is what the other clients get
KINDS = {
    "start": "start",
    "prompt": "prompt",
    "before_tool": "before_tool",
    "permission": "permission",
    "after_tool": "after_tool",
    "stop": "stop",
    "subagent_start": "spawn",
    "subagent_stop": "finish",
    "compacted": "start",
    "end": "end",
}
_SHOWN = 51_200  # the most bytes of a command's output that OpenCode shows the model


def _role(agent_type: object) -> str:
    return "" if agent_type == "general" else payloads.role(agent_type)


def decode(payload: dict[str, Any]) -> Event | None:
    event = payloads.decode(NAME, KINDS, payload)
    if not event:
        return None
    event.role = _role(payload.get("agent_type"))
    event.turn_id = as_text(payload.get("turn_id"))
    if event.name == "compacted":
        event.source = "compact"
    elif event.kind == "prompt" and event.source == "user":
        typed = messages.typed(event.text)[0]
        if event.text and not typed:
            event.source = "machine"
        event.text = typed
    elif event.kind in ("start", "stop", "finish", "end"):
        _read_session(event)
    elif event.kind in ("before_tool", "after_tool"):
        _read_call(event, payload)
    return event


def _read_session(event: Event) -> None:
    """Complete `event` from the database: whether the session is new, resumed or forked, or how its turn ended."""
    from . import database

    id = event.actor or event.session_id
    path = database.file(id)
    try:
        with database.opened(path) as db:
            created = db.session(id).created
            last = db.history(id)[-1:]
            message, parts = db.message(last[0][0]) if last else ({}, [])
    except OSError:
        return
    event.transcript = database.address(path, event.session_id)
    if event.kind == "start":
        if last:
            event.source = "fork" if last[0][1] < created else "resume"
        else:
            event.source = "startup"
    elif event.kind != "end":
        event.text = messages.words(parts) if messages.is_final(message, parts) else ""
        event.error = messages.why_stopped(message)


def _read_call(event: Event, payload: dict[str, Any]) -> None:
    tool = payload.get("tool")
    given = as_object(payload.get("args"))
    metadata = as_object(payload.get("metadata"))
    if tool in messages.EDIT_TOOLS:
        event.edited = messages.edited(given, metadata)
    elif tool == "task" and isinstance(given.get("prompt"), str):
        role = _role(given.get("subagent_type"))
        child = as_text(metadata.get("sessionId"))
        event.delegation = Delegation(given["prompt"], role, child, False)
    elif tool == "bash":
        event.command = as_text(given.get("command"))
        if folder := as_text(given.get("workdir")).replace("\0", ""):
            event.cwd = os.path.normpath(os.path.join(event.cwd, folder))
        # A command with no exit code timed out or was interrupted. Its output stays whole, as only its end says so.
        if isinstance(code := metadata.get("exit"), int):
            event.output = as_text(payload.get("output"))
            event.exit_code = code
            event.output_file = as_text(metadata.get("outputPath"))
            event.most_shown = len(event.output.encode(errors="replace"))


def encode(event: Event, reply: Reply, payload: dict[str, Any]) -> tuple[str, str, int]:
    fields = {"context": "\n\n".join(reply.context), "briefing": reply.briefing, "output": reply.output}
    if reply.output is not None and event.exit_code:  # OpenCode tells its model no exit code, so the text is all it has
        fields["output"] = f"Exit code {event.exit_code}\n{reply.output}"
    given = {name: text.encode(errors="replace").decode() for name, text in fields.items() if text}
    return startup.dumps(given) if given else "", "", 0


def unfiltered_size(size: int, failed: bool) -> int:
    return min(size, _SHOWN)
