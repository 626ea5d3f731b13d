"""Decides how and when to deliver a message that has not been sent yet. This module does no I/O."""

from __future__ import annotations

import time

from ..agents.routes import FORK, INBOX, NEW, WORKER, Offer
from ..records import Session
from .mailbox import Letter

_ARRIVAL_SECONDS = 10  # a sent message that has not shown up by then no longer holds back the next


class NextStep:
    """The decision on what to do with an unsent message. `action` is one of:

    - "send": deliver it now, by the method `route`.
    - "fork": have a temporary copy of the recipient answer it.
    - "wait": try again soon, since the recipient is busy.
    - "park": leave it until one of the recipient's hooks runs.
    - "hold": leave it for the recipient's user to approve.
    - "fail": give up, for the reason in `detail`.
    """

    def __init__(self, action: str, route: str = "", detail: str = "") -> None:
        self.action = action
        self.route = route
        self.detail = detail


def is_answering(others: list[Letter]) -> bool:
    """Return True if one of a session's pending messages `others` is a question that it is, or will soon be, answering.

    No other message should be delivered during that turn, because the reply to it would get mixed into the answer.
    """
    live = [other for other in others if other.wants_answer and other.route not in (FORK, WORKER)]
    return any(other.state == "delivered" or (_is_arriving(other) and not other.receipt) for other in live)


def _is_arriving(letter: Letter) -> bool:
    return letter.state == "queued" and letter.route != FORK and letter.sent_at > time.time() - _ARRIVAL_SECONDS


def must_wait_for_user(letter: Letter, offer: Offer) -> bool:
    """Return True if a message must not wake its recipient, but wait for that session's next user prompt.

    This protects a session that can run any command without approval. Answers are exempt, and so are questions if the
    client makes the resulting turn read-only.
    """
    if not offer.unguarded or letter.kind == "answer":
        return False
    return letter.kind != "question" or not offer.confines_turns


def next_step(letter: Letter, target: Session, offer: Offer, others: list[Letter], has_hooks: bool) -> NextStep:
    """Decide what to do now with the unsent message `letter`: send it, fork the recipient, wait or fail.

    `offer` says how the recipient `target` can be reached, and `others` are its other pending messages.
    """
    is_barred = must_wait_for_user(letter, offer)
    route = offer.route
    why = offer.why
    if is_barred:
        route = ""
        why = ", and ".join(filter(None, (offer.why, offer.unguarded)))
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
        is_occupied = target.state != "idle" or is_answering(others) or any(map(_is_arriving, others))
        if is_occupied and not offer.separates_turns:
            return NextStep("wait", route, busy_detail(target))
    elif is_answering(others):
        return NextStep("wait", route, "the session is answering a question, and gets this next")
    elif offer.separates_turns and target.state != "idle" and has_hooks:
        return NextStep("wait", INBOX, "the session is busy, and gets this after its next tool call or its turn")
    detail = "" if target.state == "idle" else busy_detail(target)
    return NextStep("send", route, detail)


def busy_detail(target: Session) -> str:
    doing = {"waiting": "is waiting for its user", "busy": "is busy"}.get(target.state, "has other messages first")
    return f"the session {doing}, and gets this once its turn allows"
