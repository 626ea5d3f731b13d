"""Finds a message, and the answer that belongs to it alone, in a Claude Code transcript."""

from __future__ import annotations

from ... import fast
from ...files import as_object, as_text
from .. import jsonl
from ..routes import INTERRUPTED, NO_WORDS, SHARED_TURN, Trace
from . import lines

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from ...records import Session


def trace(session: Session, marker: str, start: int) -> Trace:
    state, needle = "unseen", marker.encode()
    with open(session.path, "rb") as file:
        rest, previous = jsonl.forwards(file, start), b""
        for line in rest:
            record = jsonl.parse(line) if needle in line else {}
            attachment = as_object(record.get("attachment"))
            if record.get("type") == "queue-operation":
                state = "accepted"
            elif record.get("type") == "system" and as_text(record.get("content")).startswith("Held peer message"):
                state = "held"
            elif record.get("type") == "user" and marker in lines.text_of(lines.content_of(record)):
                return _answer(session, rest, shared=_is_prompt_of(record, jsonl.parse(previous)))
            elif attachment.get("type") in ("queued_command", "hook_additional_context"):
                if marker in fast.dumps(attachment):
                    return _answer(session, rest, shared=attachment.get("hookEvent") != "Stop")
            if b'"parentUuid"' in line:
                previous = line
    return Trace(state)


def _is_prompt_of(record: dict[str, Any], before: dict[str, Any]) -> bool:
    """Whether the line above is another message that the client put into the same turn."""
    said = lines.speech(before)
    return bool(said and said.role == "user" and before.get("promptId") == record.get("promptId"))


def _answer(session: Session, rest: Iterator[bytes], shared: bool) -> Trace:
    """Follow the turn to its first end: what a Stop hook draws out afterwards answers that hook."""
    texts: list[str] = []
    message_id, ended = None, False
    for line in rest:
        record = jsonl.parse(line) if b'"parentUuid"' in line else {}
        if not record or record.get("isSidechain"):
            continue
        kind, message, said = record.get("type"), as_object(record.get("message")), lines.speech(record)
        if record.get("subtype") == "turn_duration" or (ended and texts and message.get("id") != message_id):
            return _outcome(texts, shared)
        content = lines.content_of(record)
        if record.get("isApiErrorMessage"):
            return Trace("lost", f"its model failed: {lines.text_of(content)[:300]}")
        if kind == "user" and lines.text_of(content).startswith(lines.INTERRUPTION):
            return Trace("lost", INTERRUPTED)
        if kind == "assistant":
            if message.get("id") != message_id or any(block.get("type") == "tool_use" for block in content):
                texts = []
            texts += [said.text] if said else []
            message_id, ended = message.get("id"), message.get("stop_reason") == "end_turn"
        elif said:
            shared = True
    if ended and texts and session.state != "busy":
        return _outcome(texts, shared)
    return Trace("delivered")


def _outcome(texts: list[str], shared: bool) -> Trace:
    if shared or not texts:
        return Trace("lost", SHARED_TURN if shared else NO_WORDS)
    return Trace("answered", "\n\n".join(texts))
