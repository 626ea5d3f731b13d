"""Decides what to do with a message that has not been sent yet. No I/O."""

from __future__ import annotations

import time

from ..agents.routes import FORK, INBOX, NEW, WORKER, Offer
from ..records import Session
from .mailbox import Letter

_ARRIVAL_SECONDS = 10  # a sent message that has not shown up by then no longer holds back the next


class NextStep:
    """The decision on an unsent message: send, fork, wait, park (until the recipient is active), hold or fail."""

    def __init__(self, action: str, route: str = "", detail: str = "") -> None:
        self.action = action
        self.route = route
        self.detail = detail


def is_answering(others: list[Letter]) -> bool:
    """Return True if one of these messages is a question that the session is answering, or is about to.

    A further message in that turn would get mixed into the answer.
    """
    live = [other for other in others if other.wants_answer and other.route not in (FORK, WORKER)]
    return any(other.state == "delivered" or (_is_arriving(other) and not other.receipt) for other in live)


def _is_arriving(letter: Letter) -> bool:
    return letter.state == "queued" and letter.route != FORK and letter.sent_at > time.time() - _ARRIVAL_SECONDS


def must_wait_for_user(letter: Letter, offer: Offer) -> bool:
    """Return True if a message must wait for the user's next prompt, since its recipient runs commands unasked.

    An answer never waits, nor does a question whose turn the client limits to reading.
    """
    if not offer.unguarded or letter.kind == "answer":
        return False
    return letter.kind != "question" or not offer.confines_turns


def next_step(letter: Letter, target: Session, offer: Offer, others: list[Letter], has_hooks: bool) -> NextStep:
    """Return what to do with an unsent letter now. `others` are the target's other pending letters."""
    is_barred = must_wait_for_user(letter, offer)
    route = "" if is_barred else offer.route
    why = ", and ".join(filter(None, (offer.why, offer.unguarded))) if is_barred else offer.why
    if offer.control == "refuse":
        return NextStep("fail", detail=f"the session refuses peer messages: {offer.control_why}")
    if target.id == NEW:
        return NextStep("fail", detail=offer.no_fork) if offer.no_fork else NextStep("fork", FORK)
    if letter.kind == "job" and not route:
        return NextStep("fail", detail=f"the session {why}; give the job to a new worker instead")
    if letter.kind == "job" and offer.confines_turns:
        return NextStep("fail", detail="a turn that a peer starts in it can only read; give the job to a new worker")
    if letter.kind == "question" and (letter.wants_fork or not route):
        reason = "" if letter.wants_fork else f"the session {why}"
        if offer.no_fork or not target.path:
            obstacle = f"a fork is ruled out: {offer.no_fork or 'nothing has been said in it yet'}"
            return NextStep("fail", detail=", and ".join(filter(None, (reason, obstacle))))
        return NextStep("fork", FORK, reason)
    if offer.control == "hold":
        # Its client shows the user what it holds, and starts no turn for it.
        return NextStep("hold", offer.route or INBOX, f"it is held for the session's user: {offer.control_why}")
    if is_barred and has_hooks:
        return NextStep("park", INBOX, f"the session {why}; this waits for its user's next prompt")
    if is_barred:
        return NextStep("park", INBOX, f"the session {why}; this waits for a prompt that agentlink's hooks see")
    if not route:
        is_working = target.state in ("busy", "waiting") and has_hooks and not target.headless
        until = "tool call or prompt" if is_working else "prompt or resume"
        return NextStep("park", INBOX, f"the session {offer.why}; this waits for its next {until}")
    if letter.quiet and not has_hooks:
        return NextStep("fail", detail="the session does not run agentlink's hooks, so only waking it would reach it")
    if letter.quiet or (letter.kind == "notice" and not offer.wakes_for_notices):
        reason = "it wakes nobody" if letter.quiet else "its client is not woken for a notice"
        return NextStep("park", INBOX, f"{reason}; it comes with the next tool call or prompt")
    if letter.wants_answer:
        # Sent into a running turn, its answer could not be told from the reply to that turn's own prompt.
        if not offer.separates_turns and (
            target.state != "idle" or is_answering(others) or any(map(_is_arriving, others))
        ):
            return NextStep("wait", route, busy_detail(target))
    elif is_answering(others):
        return NextStep("wait", route, "the session is answering a question, and gets this next")
    elif offer.separates_turns and target.state != "idle" and has_hooks:
        return NextStep("wait", INBOX, "the session is busy, and gets this after its next tool call or its turn")
    return NextStep("send", route, busy_detail(target) if target.state != "idle" else "")


def busy_detail(target: Session) -> str:
    doing = {"waiting": "is waiting for its user", "busy": "is busy"}.get(target.state, "has other messages first")
    return f"the session {doing}, and gets this once its turn allows"
