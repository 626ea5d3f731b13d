"""The sender's side of messaging: ask a question, send a notice, reply, cancel, and check a message's status."""

from __future__ import annotations

import time

from .. import agents, config, paths
from ..agents.routes import FORK, WATCH, WORKER
from ..errors import AgentlinkError, UsageError
from ..privacy.redact import mask
from ..records import Session, iso_time, new_id, seconds_at
from ..sessions import directory, transcript
from ..system import spawning
from ..text import clip
from . import dispatch, receipts
from .mailbox import Letter, Mailbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_LIFETIMES = {"question": 3600, "job": 86400, "wait": 86400, "notice": dispatch.NOTICE_SECONDS}  # in seconds
LONGEST_BYTES = 100_000  # Linux refuses an argument of 128 KiB, and Codex's queue takes the text as one
_RECEIPT_SECONDS = 2  # how long a notice's sender waits to be able to say "delivered"
_STOPPING_SECONDS = 60
_CHAIN_SECONDS = 3600
_WAITING_SECONDS = 4  # an asker that has given no sign for this long was killed, and is sent its answer
_RENEWAL_SECONDS = _WAITING_SECONDS / 4  # an asker says that it still waits well before that lapses


class Sender:
    """The author of a message: an agent's session or, if `session` is None, another program or the command line."""

    exchanges = 0  # how many messages have led to this one, as far as no session of this machine can tell

    def __init__(self, session: Session | None, name: str = "") -> None:
        self.session = session
        unknown = "the command line"
        if name:
            one_line = mask(" ".join(name.split()))
            unknown = f'a program that calls itself "{one_line[:60]}"'
        self.label = _label(session) if session else unknown

    def is_(self, agent: str, id: str) -> bool:
        return self.session is not None and (self.session.agent, self.session.id) == (agent, id)


class FarSender(Sender):
    """A sender on another machine, known only by the unverified name that it gives."""

    def __init__(self, name: str, exchanges: int) -> None:
        super().__init__(None)
        self.label = f'a peer on another machine, which calls itself "{clip(mask(name), 300)}"'
        self.exchanges = exchanges


def _label(session: Session) -> str:
    """Return the name under which other agents see a session, such as "Codex session ID in /work/shop".

    The session's title is left out, because it is often a prompt, which the reading model might obey.
    """
    folder = f" in {session.cwd}" if session.cwd else ""
    return mask(f"{agents.LABELS[session.agent]} session {session.id}{folder}")


def _address(side: str, session: Session | None, label: str) -> dict[str, str]:
    """Return the database fields that identify a message's sender or recipient. `side` is "sender" or "target"."""
    parts = dict.fromkeys(("agent", "id", "home", "process_key", "folder"), "")
    if session:
        parts["agent"] = session.agent
        parts["id"] = session.id
        parts["home"] = session.home or agents.FACTS[session.agent].home()
        parts["process_key"] = session.process_key
        parts["folder"] = session.cwd
    parts["label"] = label
    return {f"{side}_{name}": value for name, value in parts.items()}


def checked(text: str) -> str:
    """Return the message `text` with secrets masked. Raises UsageError if it is empty or too long."""
    if not text.strip():
        raise UsageError("the message is empty")
    if len(text.encode(errors="replace")) > LONGEST_BYTES:
        raise UsageError(f"the message is over {LONGEST_BYTES:,} bytes; put the text in a file and send its path")
    return mask(text)


def _exchanges(box: Mailbox, sender: Sender) -> int:
    earliest = time.time() - _CHAIN_SECONDS
    if not sender.session or box.deepest_since(sender.session.id, earliest) is None:
        return sender.exchanges
    since = seconds_at(transcript.last_prompt_time(sender.session, iso_time(earliest))) or earliest
    deepest = box.deepest_since(sender.session.id, since)
    return 0 if deepest is None else deepest + 1


def checked_depth(box: Mailbox, sender: Sender) -> int:
    """Return how many agent-to-agent messages have led to the one that `sender` is writing, since a user's prompt.

    Raises AgentlinkError once that reaches the `max_exchanges` setting, so that agents cannot message each other for
    ever.
    """
    depth = _exchanges(box, sender)
    if depth >= config.load()["max_exchanges"]:
        raise AgentlinkError(
            f"not sent: {depth} messages have gone back and forth with no prompt from a user (setting: max_exchanges). "
            "Stop messaging, and tell your user where things stand"
        )
    return depth


def post(box: Mailbox, kind: str, sender: Sender, target: Session, text: str, **fields: object) -> Letter:
    if sender.is_(target.agent, target.id):
        raise AgentlinkError("that session is you; choose another one")
    if target.hidden and target.opening:
        raise AgentlinkError("that is a subagent, which takes no messages; write to the session that started it")
    now = time.time()
    return box.add(
        id=fields.pop("id", "") or new_id("q"),
        kind=kind,
        text=checked(text),
        created_at=now,
        expires_at=now + _LIFETIMES[kind],
        depth=checked_depth(box, sender),
        **_address("sender", sender.session, sender.label),
        **_address("target", target, _label(target)),
        **fields,
    )


def _would_deadlock(box: Mailbox, letter: Letter) -> bool:
    """Return True if waiting would deadlock: the recipient already waits for the sender, directly or through others."""
    waits = [
        other
        for other in box.unsettled()
        if other.is_pending and other.route not in (FORK, WORKER) and other.waiting_until > time.time()
        if other.created_at < letter.created_at
    ]
    reached = {letter.target_id}
    for _ in waits:
        reached |= {other.target_id for other in waits if other.sender_id in reached}
    return letter.sender_id in reached


def _drop_late_answer(box: Mailbox, question: Letter) -> None:
    """Cancel the queued message that would deliver the answer to `question`, since the asker has already read it."""
    for late in box.unsettled(question.sender_id):
        if late.kind == "answer" and late.reply_to == question.id and not late.sent_at:
            box.change(late, state="delivered", route="recall", detail="")


def ask(
    box: Mailbox,
    sender: Sender,
    targets: list[Session],
    text: str,
    wait: float,
    pause: Callable[[float], object],
    **fields: object,
) -> list[Letter]:
    """Send the question `text` to each target, wait up to `wait` seconds, and return the messages with any answers.

    `fields` are extra columns to store on each message. `pause(seconds)` sleeps, and returns True if the caller has
    cancelled. An answer that arrives after the wait is sent to the asker as a new message.
    """
    with box.transaction():
        ids = [post(box, "question", sender, target, text, **awaited(sender), **fields).id for target in targets]
    return await_outcomes(box, sender, ids, wait, pause)


def awaited(sender: Sender) -> dict[str, object]:
    """Return the database fields that mark a new message's sender as waiting for the answer."""
    return {"waiting_until": time.time() + _WAITING_SECONDS, "answer_undelivered": int(bool(sender.session))}


def await_outcomes(
    box: Mailbox, sender: Sender, ids: list[str], wait: float, pause: Callable[[float], object]
) -> list[Letter]:
    """Wait up to `wait` seconds for the messages `ids` to be answered or to fail, and return their current records.

    `pause(seconds)` sleeps, and returns True if the caller has cancelled.
    """
    started = renewed = time.time()
    gave_up = True
    try:
        while True:
            for id in ids:
                dispatch.settle(box, box.get(id).target_id)
                if sender.session and time.time() > renewed + _RENEWAL_SECONDS:
                    renewed = time.time()
                    box.keep_waiting(ids, renewed + _WAITING_SECONDS)
            pending = [letter for letter in map(box.get, ids) if letter.is_pending]
            elapsed = time.time() - started
            live = [letter for letter in pending if letter.route not in (FORK, WORKER)]
            stuck = [letter.id for letter in live if _would_deadlock(box, letter)]
            if len(stuck) == len(pending) or elapsed >= wait:
                gave_up = False
                break
            interval = 0.03 if elapsed < 2 else 0.2  # poll quickly at first, so that a fast answer is not delayed
            if pause(min(wait - elapsed, interval)):
                break
    finally:  # also after Ctrl-C
        letters = [_stop_waiting(box, id, gave_up) for id in ids]
    for letter in letters:
        if letter.id in stuck and letter.is_pending:
            letter.detail = "that session is waiting for an answer from you; end your turn, so that you can both answer"
    return letters


def _stop_waiting(box: Mailbox, id: str, gave_up: bool) -> Letter:
    with box.transaction():
        letter = box.get(id)
        is_owed = letter.answer_undelivered and (letter.is_pending or gave_up)
        box.change(letter, waiting_until=0, answer_undelivered=int(is_owed))
        if not gave_up:
            _drop_late_answer(box, letter)
    if is_owed and not letter.is_pending:
        dispatch.settle(box, letter.target_id)
    return letter


def watch(box: Mailbox, sender: Sender, target: Session) -> Letter:
    """Store and return a request to wake the sender when the target's turn ends. An existing request is reused."""
    with box.transaction():
        for letter in box.unsettled(target.id):
            if letter.state == "watching" and sender.is_(letter.sender_agent, letter.sender_id):
                return letter
        fields = {"state": "watching", "route": WATCH, "sent_at": time.time(), "answer_undelivered": 1}
        return post(box, "wait", sender, target, "until its turn ends", **fields)


def tell(box: Mailbox, sender: Sender, targets: list[Session], text: str, **fields: object) -> list[Letter]:
    ids = [post(box, "notice", sender, target, text, **fields).id for target in targets]
    deadline = time.time() + _RECEIPT_SECONDS
    while True:
        for target in targets:
            dispatch.settle(box, target.id)
        letters = [box.get(id) for id in ids]
        if time.time() > deadline or not any(letter.state == "queued" and not letter.detail for letter in letters):
            return letters
        time.sleep(0.05)


def reply(box: Mailbox, sender: Sender, id: str, text: str) -> Letter:
    """Store `text` as the answer to the question `id`, and return the updated question.

    If the message `id` is a notice, or was already answered, `text` is instead sent to its author as a new notice, and
    that notice is returned.
    """
    with box.transaction():
        letter = box.get(id)
        if sender.session and not sender.is_(letter.target_agent, letter.target_id):
            raise AgentlinkError(f"{id} was sent to another session; leave out reply_to and name a session")
        if letter.route == WORKER:
            raise AgentlinkError(f"{id} is a worker's job, which is answered by the worker's final message")
        answers = letter.wants_answer and letter.state != "answered" and (letter.is_pending or letter.sent_at)
        if answers:
            answer_undelivered = int(bool(letter.sender_id))
            box.change(letter, state="answered", answer=checked(text), detail="", answer_undelivered=answer_undelivered)
    if answers:
        dispatch.settle(box, letter.target_id)
        if letter.answer_undelivered and letter.waiting_until > time.time():  # in case its asker has been killed
            spawning.start_detached(paths.own_command("courier", "follow", letter.target_id))
        return letter
    writer = None
    if letter.sender_id:
        writer = directory.look_up(letter.sender_agent, letter.sender_id, letter.sender_process_key)
    if not writer:
        raise AgentlinkError(f"{id} came from {letter.sender_label}, which cannot be written to")
    return tell(box, sender, [writer], text, reply_to=id)[0]


def _stop_worker(box: Mailbox, id: str, canceller: Sender) -> Letter:
    """Cancel the worker's job `id`, wait until its changes are committed, and return the job's record.

    The session that sent the job is notified, unless it is the `canceller` itself.
    """
    job = box.get(id)
    is_own = canceller.is_(job.sender_agent, job.sender_id)
    box.change_if_pending(id, cancelled=1, answer_undelivered=0 if is_own else job.answer_undelivered)
    deadline = time.monotonic() + _STOPPING_SECONDS
    while (job := box.get(id)).is_pending:
        if time.monotonic() > deadline:
            raise AgentlinkError(f"{id} is cancelled, but has not stopped yet; `agentlink recall {id}` shows its state")
        dispatch.settle(box, job.target_id)
        time.sleep(0.1)
    return job


def cancel(box: Mailbox, id: str, canceller: Sender) -> Letter:
    dispatch.settle(box, box.get(id).target_id)
    while (letter := box.get(id)).is_pending:
        if letter.route == WORKER:
            return _stop_worker(box, id, canceller)
        if receipts.withdraw(box, letter, "failed", "it was cancelled", answer_undelivered=0):
            return letter
    raise AgentlinkError(f"{id} is already {letter.state}, so there is nothing to cancel")


def collect(box: Mailbox, sender: Sender, id: str) -> Letter:
    """Bring the state of the message `id` up to date, and return the message.

    If `sender`, the caller, wrote that message, its answer now counts as read, and is not delivered separately as well.
    """
    letter = box.get(id)
    own = sender.is_(letter.sender_agent, letter.sender_id)
    if own and not letter.settled:
        box.change(letter, waiting_until=time.time() + _WAITING_SECONDS)
    dispatch.settle(box, letter.target_id)
    with box.transaction():
        letter = box.get(id)
        if own:
            box.change(letter, waiting_until=0, answer_undelivered=int(letter.answer_undelivered and letter.is_pending))
            _drop_late_answer(box, letter)
    return letter
