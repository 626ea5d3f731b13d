"""Decides how a message can reach a Copilot CLI session, and finds the session's answer in its log.

A busy session gets messages from agentlink's hooks. Otherwise only a fork (a throwaway copy) can answer.
"""

from __future__ import annotations

from ... import markers
from ...errors import AgentlinkError
from ..routes import INBOX, INTERRUPTED, NO_WORDS, SHARED_TURN, Offer, Trace
from . import NAME, events, messages, provider, user_config

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from ...records import Session

_USUAL_TIMEOUT_MS = 180_000
_CALL_ENDED = "assistant.turn_end"  # logged after every model call, not only at the end of a turn
_TRACED = (messages.USER, messages.ASSISTANT, messages.RESULT, _CALL_ENDED, *messages.STOPS)


def offer(session: Session) -> Offer:
    found = Offer(why=_why_unreachable(session))
    found.route = "" if found.why else INBOX
    found.wakes_for_notices = False
    if session.path and (obstacle := provider.obstacle(session.path)):
        found.no_fork = f"it {obstacle}"
    return found


def why_unguarded(session: Session) -> str:
    return "asks for no approvals" if user_config.lacks_approvals(session) else ""


def _why_unreachable(session: Session) -> str:
    if session.state == "closed":
        return "is closed"
    if session.headless:
        return "is a running `copilot -p`, whose turn must not be extended"
    if session.state == "idle":
        return "is idle, and Copilot CLI can only be woken through its experimental features"
    if not markers.has_hooks(NAME, session.id):
        return "runs without agentlink's hooks"
    return ""


def send(session: Session, sender: str, text: str) -> str:
    raise AgentlinkError("Copilot CLI takes messages only from its hooks")


def longest_wait() -> float:
    chosen = user_config.server().get("timeout")
    milliseconds = chosen if isinstance(chosen, (int, float)) and chosen > 0 else _USUAL_TIMEOUT_MS
    return milliseconds / 1000


def trace(session: Session, marker: str, start: int) -> Trace:
    state = "unseen"
    later = (record for record in events.forwards(session.path, _TRACED, start) if not record.actor)
    for record in later:
        if record.type == messages.USER and record.text("content").startswith(marker):
            return _status_of_turn(later)
        if marker in record.text("transformedContent") or marker in messages.shown(record):
            state = "delivered"
    return Trace(state)


def _status_of_turn(later: Iterator[events.Record]) -> Trace:
    """Return the status of a message that began a turn, given `later`, the log records that follow the message.

    The state is "answered" (with the answer), "lost" (with the reason), or "delivered" if the turn has not ended.
    """
    words = ""
    goes_on = True
    for record in later:
        if messages.is_prompt(record):
            return Trace("lost", SHARED_TURN)
        if reason := messages.why_stopped(record):
            return Trace("lost", INTERRUPTED if record.type == "abort" else f"its model failed: {reason[:300]}")
        if record.type == messages.ASSISTANT:
            words = record.text("content").strip() or words
            goes_on = bool(record.data.get("toolRequests"))
        elif record.type == _CALL_ENDED and not goes_on:
            return Trace("answered", words) if words else Trace("lost", NO_WORDS)
        elif record.type == _CALL_ENDED:
            words = ""
    return Trace("delivered")


def resume_arguments(session: Session) -> list[str]:
    return [f"--resume={session.id}"]


def start_arguments(prompt: str) -> list[str]:
    return [f"--interactive={prompt}"]
