"""Finds out whether a sent message was delivered or answered, by reading the recipient's transcript."""

from __future__ import annotations

import time

from .. import agents, envelope, log, paths
from ..agents import accounts
from ..agents.routes import FORK, INBOX, WATCH, WORKER, Trace
from ..errors import AgentlinkError
from ..privacy.redact import mask
from ..records import Session
from ..sessions.attention import Attention
from ..system import processes, spawning
from . import job_lock
from .mailbox import Letter, Mailbox

_HELD_SECONDS = 3600
_UNTAKEN_SECONDS = 5
_CLOSING_SECONDS = 2  # between two tries to close a job
_LOST_SECONDS = 45  # longer than any route takes to hand a message over


def update(box: Mailbox, letter: Letter, target: Session) -> None:
    """Update a message's stored state from what its recipient `target` has done, and expire it if it is too old.

    The caller must look up `target` before this reads the transcript. In the other order, a session that reads the
    message and then closes could seem to have closed without reading it.
    """
    if letter.route == WORKER:
        _watch_worker(box, letter)
        return
    if letter.route == WATCH:
        now = Attention(target)
        if not now.is_at_work:
            box.change(letter, state="answered", detail=now.news, answer=now.last_message)
    elif letter.route == FORK and letter.sent_at:
        _watch_fork(box, letter)
    elif letter.sent_at:
        _apply(box, letter, target, _trace(letter, target))
    expires_at = letter.expires_at
    if letter.state == "held":
        expires_at = min(expires_at, letter.created_at + _HELD_SECONDS)
    if letter.is_pending and expires_at < time.time():
        how = {"delivered": "unanswered", "watching": "with the session still busy"}.get(letter.state, "unread")
        withdraw(box, letter, "expired", f"it expired {how}")


def withdraw(box: Mailbox, letter: Letter, state: str, detail: str, **fields: object) -> bool:
    """Give a message the final `state`, and try to remove it from the recipient's queue.

    Return False, and do nothing, if another process has changed the message first.
    """
    delivered = letter.state == "delivered"
    sent = letter.sent_at and letter.route not in (FORK, WATCH)
    if not box.change(letter, state=state, detail=detail, **fields):
        return False
    if sent and not delivered and not _take_back(letter):
        box.change(letter, detail=f"{detail}; the session's client already has it, and may still show it")
    return True


def _take_back(letter: Letter) -> bool:
    try:
        with accounts.at(letter.target_agent, letter.target_home):
            delivery = agents.delivery(letter.target_agent)
            return bool(letter.receipt) and delivery.withdraw(letter.target_id, letter.receipt)
    except AgentlinkError as error:
        log.trouble("mail", error)
        return False


def _watch_fork(box: Mailbox, letter: Letter) -> None:
    if letter.receipt:  # the pid of the background process that runs the fork, once that has started
        has_died = not processes.is_running(int(letter.receipt))
    else:
        has_died = letter.sent_at < time.time() - _LOST_SECONDS
    if has_died:
        box.change(letter, state="failed", detail="the fork was ended before it answered; ask again")


def _watch_worker(box: Mailbox, letter: Letter) -> None:
    """If the worker on the job `letter` has died, start a background process to commit its changes and end the job."""
    if letter.sent_at > time.time() - _CLOSING_SECONDS or job_lock.is_held(letter.target_agent, letter.id):
        return
    if box.change(letter, sent_at=time.time()):
        spawning.start_detached(paths.own_command("courier", "close-job", letter.id))


def _trace(letter: Letter, target: Session) -> Trace:
    start = letter.cursor if target.path == letter.transcript_path else 0
    try:
        return agents.delivery(target.agent).trace(target, envelope.marker(letter.id), start)
    except OSError:  # no transcript yet
        return Trace("unseen")


def _apply(box: Mailbox, letter: Letter, target: Session, trace: Trace) -> None:
    gone = target.state == "closed" or target.process_key != letter.target_process_key
    if trace.state in ("unseen", "accepted", "held"):
        if letter.state == "delivered":
            box.change(letter, state="failed", detail="the session was rewound before it answered; ask again")
        else:
            _follow_unseen(box, letter, target, trace.state, gone)
    elif not letter.wants_answer:
        box.change(letter, state="delivered", detail="")
    elif trace.state == "answered":
        box.change(letter, state="answered", answer=mask(trace.text), detail="")
    elif trace.state == "lost":
        box.change(letter, state="failed", detail=f"the session got it, but {mask(trace.text)}; read it, or ask again")
    elif gone:
        advice = "ask again, for a fork" if letter.kind == "question" else "read it, to see how far it got"
        box.change(letter, state="failed", detail=f"the session was closed before it answered; {advice}")
    elif target.state == "idle" and letter.state == "delivered" and target.updated_at < time.time() - _UNTAKEN_SECONDS:
        box.change(letter, state="failed", detail="the session's turn was interrupted before it answered; ask again")
    else:
        doing = "is waiting for its user" if target.state == "waiting" else "is working on it"
        box.change(letter, state="delivered", detail=f"the session has it, and {doing}")


def _follow_unseen(box: Mailbox, letter: Letter, target: Session, seen: str, gone: bool) -> None:
    """Handle a sent message that the recipient's model has not seen: keep waiting, resend it, or mark it as failed.

    `seen` is its state in the recipient's transcript: "unseen", "accepted" or "held". `gone` is True if the process
    that it was sent to has ended.
    """
    age = time.time() - letter.sent_at
    if letter.receipt:
        if gone or target.paused:  # left in the client's queue, it would run unasked at some later time
            _reclaim(box, letter)
    elif letter.route == INBOX:
        if gone or (target.state == "idle" and age > _LOST_SECONDS):  # the hook that took it was cut short
            box.change(letter, sent_at=0)
    elif gone and letter.accepted:
        box.change(letter, sent_at=0, accepted=0, state="queued")
    elif gone:
        # It may have been held or refused, so no other route gets to try.
        if age > _UNTAKEN_SECONDS:
            box.change(letter, state="failed", detail="the session was closed without having taken it")
    elif seen == "accepted":
        box.change(letter, accepted=1, state="queued")
    elif seen == "held" and letter.state != "held":
        box.change(letter, state="held", detail="the session's client is holding it for its user")
    elif letter.state == "queued" and age > _LOST_SECONDS:
        box.change(letter, state="failed", detail="the session's client did not take it, and may have refused it")


def _reclaim(box: Mailbox, letter: Letter) -> None:
    """Take a message back out of the recipient's queue, and mark it as unsent so that it is sent again."""
    queued = Letter(letter.__dict__)
    if not box.change(letter, receipt="", sent_at=time.time()):
        return
    if _take_back(queued):
        letter.__dict__.update(box.change_if_pending(letter.id, sent_at=0, route="").__dict__)
