"""Sends a message to a Claude Code session, and finds the answer in its transcript.

The message goes through the session's messaging socket or through agentlink's hooks. Failing that, a fork (a temporary
copy of the session) may answer.
"""

from __future__ import annotations

import os

from ... import markers, startup
from ...files import as_object, as_text
from ...records import Session
from ...system import descriptors, processes
from .. import jsonl, read_rules
from ..routes import INBOX, INTERRUPTED, NO_WORDS, SHARED_TURN, Offer, Refused, Trace
from . import NAME, messages, presence, user_config

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any


_BACKGROUNDED_AFTER = 120  # seconds, for a tool call in a terminal session


def offer(session: Session) -> Offer:
    if session.state == "closed":
        found = Offer(why="is closed")
    elif session.headless:
        found = Offer(why="is a running `claude -p`, whose turn must not be extended")
    elif _socket_path(session):
        found = Offer("socket")
        found.from_outside = session.pid in processes.ancestors()  # a session trusts its own children
    elif markers.has_hooks(NAME, session.id):
        found = Offer(INBOX)
    else:
        found = Offer(why="has no inbox socket and does not run agentlink's hooks")
    found.control, found.control_why, allows_fork = user_config.inbound_control(session)
    found.no_fork = "" if allows_fork else found.control_why
    return found


def why_unguarded(session: Session) -> str:
    return user_config.why_unguarded(session)


def _socket_path(session: Session) -> str:
    path = as_text(presence.registration(session.pid).get("messagingSocketPath"))
    return path if os.path.exists(path) else ""


def send(session: Session, sender: str, text: str) -> str:
    name = "".join(c if c.isascii() and (c.isalnum() or c in "-_.") else "-" for c in sender)[:40]
    content = f'<cross-session-message from-name="{name}">\n{text}\n</cross-session-message>'
    frame = {"type": "user", "session_id": session.id, "message": {"role": "user", "content": content}}
    try:
        descriptors.send_to_socket(_socket_path(session), startup.dumps(frame).encode() + b"\n", timeout=2)
    except OSError as error:
        raise Refused(f"its inbox socket cannot be reached ({error})") from None
    return ""


def longest_wait() -> float:
    limit = os.environ.get("MCP_TOOL_TIMEOUT", "")
    if limit.isascii() and limit.isdigit():
        return min(_BACKGROUNDED_AFTER, int(limit) / 1000)
    return _BACKGROUNDED_AFTER


def may_read(top: str) -> Callable[[str], bool]:
    patterns = user_config.unreadable(top)
    return lambda file: not any(read_rules.covers(pattern, file, top) for pattern in patterns)


def resume_arguments(session: Session) -> list[str]:
    return ["--resume", session.id]


def start_arguments(prompt: str) -> list[str]:
    return ["--", prompt]


def trace(session: Session, marker: str, start: int) -> Trace:
    state = "unseen"
    needle = marker.encode()
    with open(session.path, "rb") as file:
        rest = jsonl.forwards(file, start if start <= session.size else 0)
        previous = b""
        for line in rest:
            record = jsonl.parse(line) if needle in line else {}
            attachment = as_object(record.get("attachment"))
            if record.get("type") == "queue-operation":
                state = "accepted"
            elif record.get("type") == "system" and as_text(record.get("content")).startswith("Held peer message"):
                state = "held"
            elif record.get("type") == "user" and marker in messages.text_of(messages.content_of(record)):
                return _answer(session, rest, shared=_shares_turn_with(record, jsonl.parse(previous)))
            elif attachment.get("type") in ("queued_command", "hook_additional_context"):
                if marker in startup.dumps(attachment):
                    return _answer(session, rest, shared=attachment.get("hookEvent") != "Stop")
            if b'"parentUuid"' in line:
                previous = line
    return Trace(state)


def _shares_turn_with(record: dict[str, Any], before: dict[str, Any]) -> bool:
    """Return True if `before` is a user's message in the same turn as the transcript record `record`."""
    said = messages.speech(before)
    return bool(said and said.role == "user" and before.get("promptId") == record.get("promptId"))


def _answer(session: Session, rest: Iterator[bytes], shared: bool) -> Trace:
    """Return the status of a delivered message, given the transcript lines `rest` that follow it.

    The status is "answered", "lost", or "delivered" while the turn is still running. `shared` is True if the turn also
    handles someone else's message. If a Stop hook makes the model continue, what it says after that is ignored, since
    it replies to the hook.
    """
    texts: list[str] = []
    message_id = None
    ended = False
    for line in rest:
        record = jsonl.parse(line) if b'"parentUuid"' in line else {}
        if not record or record.get("isSidechain"):
            continue
        kind = record.get("type")
        message = as_object(record.get("message"))
        said = messages.speech(record)
        if record.get("subtype") == "turn_duration" or (ended and texts and message.get("id") != message_id):
            return _outcome(texts, shared)
        content = messages.content_of(record)
        if record.get("isApiErrorMessage"):
            return Trace("lost", f"its model failed: {messages.text_of(content)[:300]}")
        if kind == "user" and messages.text_of(content).startswith(messages.INTERRUPTION):
            return Trace("lost", INTERRUPTED)
        if kind == "assistant":
            if message.get("id") != message_id or any(block.get("type") == "tool_use" for block in content):
                texts = []
            if said:
                texts.append(said.text)
            message_id = message.get("id")
            ended = message.get("stop_reason") == "end_turn"
        elif said:
            shared = True
    if ended and texts and session.state != "busy":
        return _outcome(texts, shared)
    return Trace("delivered")


def _outcome(texts: list[str], shared: bool) -> Trace:
    if shared:
        return Trace("lost", SHARED_TURN)
    if not texts:
        return Trace("lost", NO_WORDS)
    return Trace("answered", "\n\n".join(texts))
