"""Delivers a session's pending messages by adding them to the reply of one of that session's hooks."""

from __future__ import annotations

from .. import envelope
from ..agents.routes import INBOX, Offer
from ..records import Event, Session
from ..sessions import directory
from . import dispatch, receipts, routing
from .mailbox import Letter, Mailbox

_SMALLEST_PART = 1500  # with less room than this, a long message waits for the next hook instead of being cut
_SHARE_KEPT = 7 / 8  # of a message's text, each time that it is shortened to fit


def take(box: Mailbox, event: Event, room: int) -> list[str]:
    """Return the session's waiting messages that fit in `room` bytes of a hook's reply, and mark them as sent."""
    target = directory.look_up(event.agent, event.session_id)
    if not target:
        return []
    for letter in box.unsettled(target.id):
        if letter.is_pending:
            receipts.update(box, letter, target)
    offer = dispatch.offer_of(target)
    with box.transaction():  # otherwise a background process that only updates a status text could make the claim fail
        return _claim_due(box, event, target, offer, room)


def _claim_due(box: Mailbox, event: Event, target: Session, offer: Offer, room: int) -> list[str]:
    pending = [letter for letter in box.unsettled(target.id) if letter.is_pending]
    starts_turn = event.kind in ("wake", "stop")
    if offer.control or routing.is_answering(pending) or (starts_turn and offer.route != INBOX):
        return []
    waiting = [letter for letter in pending if not letter.sent_at]
    if event.kind != "prompt" or event.source != "user":
        waiting = [letter for letter in waiting if not routing.must_wait_for_user(letter, offer)]
    chosen = [letter for letter in waiting if not letter.wants_answer and not (letter.quiet and starts_turn)]
    if (target.headless and event.kind != "prompt") or (starts_turn and not offer.wakes_for_notices):
        chosen = [letter for letter in chosen if letter.kind == "answer"]
    if not chosen and starts_turn and (event.kind == "stop" or target.state == "idle"):
        chosen = [letter for letter in waiting if letter.wants_answer and not letter.wants_fork]
        del chosen[1:]  # alone, so that the reply is its answer
    texts = []
    for letter in chosen:
        text = _fit(letter, room)
        if text and dispatch.claim(box, letter, target, INBOX, pending, detail=""):
            texts.append(text)
            room -= len(text.encode()) + 2
    return texts


def _fit(letter: Letter, room: int) -> str:
    """Format a message for its recipient, truncated to `room` bytes. Return "" if too little of it would fit."""

    def wrapped(words: str) -> str:
        return envelope.wrap(letter.id, letter.kind, letter.sender_label, words)

    words = letter.text
    text = wrapped(letter.text)
    while len(text.encode()) > room >= _SMALLEST_PART and words:
        words = words[: int(len(words) * _SHARE_KEPT)]
        text = wrapped(f'{words}\n[cut; recall(id="{letter.id}") has all of it]')
    return text if len(text.encode()) <= room else ""
