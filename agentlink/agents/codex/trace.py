"""Finds a message, and the answer that belongs to it alone, in a Codex log."""

from __future__ import annotations

from ...files import as_object, as_text
from .. import jsonl
from ..routes import INTERRUPTED, NO_WORDS, SHARED_TURN, Trace
from . import lines, rollouts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ...records import Session


def trace(session: Session, marker: str, start: int) -> Trace:
    ours = shared = False
    words = final = ""
    with rollouts.open_log(session.path) as file:
        for line in jsonl.forwards(file, start):
            if b'"event_msg"' not in line[:200] and marker.encode() not in line:
                continue
            record = jsonl.parse(line)
            event, said = as_object(record.get("payload")), lines.speech(record)
            if event.get("role") == "developer":
                return Trace("delivered")  # as a hook's context, which is only for notices
            if event.get("type") == "task_started" and not ours:
                shared = False
            elif said and said.role == "user":
                is_ours = not ours and said.text.startswith(marker)
                shared, ours = shared or not is_ours, ours or is_ours
            elif ours and said:
                words = said.text
                # The first final answer: a later one answers a Stop hook, or a prompt that came after it.
                if (as_object(event.get("item")) or event).get("phase") == "final_answer":
                    return Trace("lost", SHARED_TURN) if shared else Trace("answered", words)
            elif ours and as_object(event.get("item")).get("type") == "HookPrompt":
                final = final or words
            elif ours and event.get("type") in ("task_complete", "turn_aborted", "task_started"):
                return _ending(event, final or words, shared)
    return Trace("delivered" if ours else "unseen")


def _ending(event: dict[str, Any], words: str, shared: bool) -> Trace:
    if event["type"] != "task_complete":
        return Trace("lost", INTERRUPTED if event["type"] == "turn_aborted" else "it was closed in mid-turn")
    if error := as_text(as_object(event.get("error")).get("message")):
        return Trace("lost", f"its model failed: {error[:300]}")
    if shared or not words:
        return Trace("lost", SHARED_TURN if shared else NO_WORDS)
    return Trace("answered", words)
