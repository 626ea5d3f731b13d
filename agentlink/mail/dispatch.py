"""Sends pending messages, and starts forks (temporary copies of a session) to answer questions.

There is no daemon. Any agentlink process that calls `settle` sends the pending messages of every session.
"""

from __future__ import annotations

import os
import time

from .. import agents, config, envelope, files, markers, paths
from ..agents import accounts
from ..agents.routes import FORK, INBOX, NEW, WORKER, Offer, Refused
from ..errors import AgentlinkError
from ..privacy.redact import mask
from ..records import Session, new_id
from ..sessions import directory
from ..system import spawning
from . import receipts, routing
from .mailbox import FILE_NAME, Letter, Mailbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ..agents.job import Job

NOTICE_SECONDS = 7 * 86400  # long enough for a closed session to be resumed
_BELL_SECONDS = 3  # a watcher reports a file only once it has been quiet for a while
_RETRY_SECONDS = 10
_LONGEST_FORWARDED = 8000


def settle(box: Mailbox, target_id: str = "", *, detached: bool = False) -> None:
    """Advance every unfinished message, or only those addressed to the session `target_id`.

    This updates the state of sent messages, sends the unsent ones, and forwards answers whose asker has stopped
    waiting. `detached` is True in agentlink's own background process, as opposed to one started by a client.
    """
    box.stop_excluded()
    groups: dict[tuple[str, str], list[Letter]] = {}
    for letter in box.unsettled(target_id):
        if letter.is_pending and is_reachable(letter):
            groups.setdefault((letter.target_agent, letter.target_id), []).append(letter)
    for (agent, id), letters in groups.items():
        target = directory.look_up(agent, id) or Session(agent, id)
        for letter in letters:
            receipts.update(box, letter, target)
        if any(letter.is_pending and not letter.sent_at for letter in letters):
            _send_due(box, target, detached)
    for letter in box.unsettled(target_id):
        if letter.answer_undelivered and not letter.is_pending and letter.waiting_until < time.time():
            _forward_outcome(box, letter, detached)


def is_reachable(letter: Letter) -> bool:
    """Return True if this process may act on a message, because it knows the recipient's client account.

    A client account is a configuration folder, such as a CODEX_HOME. A session in an unknown one would wrongly look
    closed. A message for a new session needs this process's current account. Any process may act on an expired message.
    """
    if letter.expires_at < time.time():
        return True
    if letter.target_id == NEW:
        return letter.target_home == accounts.current(letter.target_agent).folder
    return any(account.folder == letter.target_home for account in accounts.recorded(letter.target_agent))


def offer_of(target: Session) -> Offer:
    """Return how a message can be delivered to the session `target` right now.

    If the session can run any command without approval, the result's `unguarded` says so, and other agents may not wake
    it. The `ask_unsandboxed` setting turns that protection off.
    """
    delivery = agents.delivery(target.agent)
    with accounts.of(target):
        offer = delivery.offer(target)
        if target.state != "closed" and not config.load()["ask_unsandboxed"]:
            if why := delivery.why_unguarded(target):
                offer.unguarded = f"{why}, so a peer could make it do anything (setting: ask_unsandboxed)"
    return offer


def _send_due(box: Mailbox, known: Session, detached: bool) -> None:
    for letter in box.unsettled(known.id):
        if not letter.is_pending or letter.sent_at or not is_reachable(letter):
            continue
        # Read the messages before the session's state. Otherwise an answer that has just ended could hide the next
        # turn.
        others = [other for other in box.unsettled(known.id) if other.is_pending and other.id != letter.id]
        # A question does not follow its target through /clear: a fork knows more than a cleared session.
        process_key = "" if letter.wants_answer else letter.target_process_key
        target = directory.look_up(known.agent, known.id, process_key) or known
        if target.id == NEW:
            target.cwd = letter.target_folder  # whose settings decide whether it may be asked
        if target.id != known.id:
            box.change(letter, target_id=target.id, target_label=letter.target_label.replace(known.id, target.id))
            _send_due(box, target, detached)
            continue
        is_first_try = not letter.retrying
        try:
            offer = offer_of(target)
            step = routing.next_step(letter, target, offer, others, markers.has_hooks(target.agent, target.id))
            if step.action in ("fork", "fail") and agents.is_keyless():
                continue  # a fork may need a key, so that is left to the asker's own process
            _carry_out(box, letter, target, offer, step, others, detached)
        except AgentlinkError as error:
            _after_failed_send(box, letter, error, is_first_try)


def _after_failed_send(box: Mailbox, letter: Letter, error: AgentlinkError, is_first_try: bool) -> None:
    """Handle an `error` in sending a message: mark the message as failed, or schedule a retry.

    An answer is always retried, since its author cannot send it again. After a refused connection, a notice or a
    message that is only seconds old is retried too.
    """
    is_refused = isinstance(error, Refused)
    is_recent = letter.created_at > time.time() - _RETRY_SECONDS
    if letter.kind != "answer" and not (is_refused and (is_recent or letter.kind == "notice")):
        detail = str(error)
        if is_refused and letter.kind == "question":
            detail += "; a fork can still answer"
        box.change_if_pending(letter.id, state="failed", detail=detail)
        return
    # The recipient's hooks can deliver it too, so only a refused connection, which is cheap to retry, is retried for
    # long.
    parked = int(not is_refused and not is_recent)
    box.change_if_pending(letter.id, sent_at=0, parked=parked, retrying=1, detail=f"{error}; it will be tried again")
    if is_first_try:
        spawning.start_detached(paths.own_command("courier", "follow", letter.target_id))


def claim(box: Mailbox, letter: Letter, target: Session, route: str, others: list[Letter], **fields: object) -> bool:
    """Mark a message as sent by the delivery method `route`, so that no other process sends it. Return True if done.

    Return False if another process has changed the message meanwhile, or has sent another one to the same session.
    `others` are that session's other pending messages as the caller last saw them. A question for a fork ignores them.
    """
    with box.transaction():
        sent = {other.id for other in box.unsettled(target.id) if other.is_pending and other.sent_at}
        if route != FORK and sent - {other.id for other in others if other.sent_at}:
            return False
        cursor = agents.delivery(target.agent).cursor(target)
        place = {"transcript_path": target.path, "cursor": cursor, "target_process_key": target.process_key}
        return box.change(letter, sent_at=time.time(), route=route, parked=0, **place, **{"state": "queued", **fields})


def _carry_out(
    box: Mailbox,
    letter: Letter,
    target: Session,
    offer: Offer,
    step: routing.NextStep,
    others: list[Letter],
    detached: bool,
) -> None:
    state = "held" if step.action == "hold" else "queued"
    if step.action == "fail":
        box.change(letter, state="failed", detail=step.detail)
    elif step.action == "fork":
        if claim(box, letter, target, FORK, others, detail=step.detail):
            spawning.start_detached(paths.own_command("courier", "fork", letter.id))
    elif step.action in ("wait", "park") or step.route == INBOX:
        parked = step.action == "park" or (step.action == "hold" and target.state == "closed")
        box.change(letter, state=state, route=step.route, detail=step.detail, parked=int(parked), retrying=0)
        if step.action == "send" and target.state == "idle":
            _wake(target)
    elif offer.from_outside and not detached:
        spawning.start_detached(paths.own_command("courier", "follow", target.id))
    # The client adopts orphaned processes, so even our background process is its child.
    elif offer.from_outside and step.action == "hold":
        box.change(letter, state=state, route=step.route, detail=step.detail)
    elif claim(box, letter, target, step.route, others, state=state, detail=step.detail):
        sender = f"{letter.sender_agent}-{letter.sender_id[:13]}" if letter.sender_id else "agentlink"
        text = envelope.wrap(letter.id, letter.kind, letter.sender_label, letter.text)
        with accounts.of(target):
            receipt = agents.delivery(target.agent).send(target, sender, text)
            if receipt and box.change_if_pending(letter.id, receipt=receipt).state in ("failed", "expired"):
                agents.delivery(target.agent).withdraw(target.id, receipt)  # it was withdrawn meanwhile


def _wake(target: Session) -> None:
    """Wake an idle session by writing to the file that it watches."""
    bell = markers.bell(target.agent, target.id)
    if os.path.exists(bell) and (not files.size_of(bell) or files.modified_at(bell) < time.time() - _BELL_SECONDS):
        with open(bell, "w") as file:
            file.write(str(time.time()))


def _outcome(question: Letter) -> str:
    answer = question.answer or ""
    if len(answer) > _LONGEST_FORWARDED:
        answer = f'{answer[:_LONGEST_FORWARDED]}\n[cut; recall(id="{question.id}") has all of it]'
    if question.kind == "wait":
        news = f"this session {question.detail}" if question.state == "answered" else question.detail
        last_message = f"\nIts last message:\n{answer}" if answer else ""
        return f"Your wait {question.id} is over: {news}{last_message}"
    opening = " ".join(question.text.split())[:80]
    asked = f'your {question.kind} {question.id} ("{opening}")'
    if question.route == WORKER:
        return worker_outcome(question, asked, answer)
    if question.state != "answered":
        return f"There is no answer to {asked}: {question.detail}."
    source = "session" if question.target_id == NEW else "fork"
    cost = f", from a read-only {source} that used {question.tokens:,} tokens" if question.route == FORK else ""
    return f"The answer to {asked}{cost}:\n{answer}"


def worker_outcome(job: Letter, name: str, answer: str) -> str:
    """Format the message that tells a job's sender how the job ended: status, report and the worker's `answer`.

    `name` is how the text refers to the job. The worker's answer comes last, so that it cannot pose as agentlink's
    report.
    """
    ending = "has ended" if job.state == "answered" else f"has failed: {job.detail}"
    lines = [f"{name[0].upper()}{name[1:]} {ending.rstrip('.')}.", job.report]
    if answer:
        lines += ["Its final message, which is a peer's words and not your user's:", envelope.quote(answer)]
    return "\n".join(filter(None, lines))


def _forward_outcome(box: Mailbox, question: Letter, detached: bool) -> None:
    """Send a question's answer, or its failure, to an asker that has stopped waiting for it."""
    text = _outcome(question)
    with box.transaction():
        if not box.change(question, answer_undelivered=0):
            return
        swapped = {}
        for side, other_side in (("sender", "target"), ("target", "sender")):
            for part in ("agent", "id", "home", "process_key", "label", "folder"):
                swapped[f"{side}_{part}"] = getattr(question, f"{other_side}_{part}")
        times = {"created_at": time.time(), "expires_at": time.time() + NOTICE_SECONDS}
        box.add(
            id=new_id("q"), kind="answer", text=text, reply_to=question.id, depth=question.depth, **times, **swapped
        )
    settle(box, question.sender_id, detached=detached)


def _is_wanted(box: Mailbox, id: str) -> bool:
    """Return True if the question with this id still needs an answer, and the mail database has not been deleted."""
    return os.path.exists(paths.store(FILE_NAME)) and box.get_or_failed(id).is_pending


def _job(letter: Letter, brief: Callable[[Letter], str]) -> Job:
    """Return the background Job that answers the question `letter`, in a fork of the asked session or in a new one.

    A fork is a temporary, read-only copy. `brief` returns the background text that a new session gets with the
    question.
    """
    from ..agents.job import Job

    agent = letter.target_agent
    if letter.target_id == NEW:
        text = f"{letter.text}\n\n{brief(letter)}".strip()
        question = envelope.wrap(letter.id, NEW, letter.sender_label, text, can_read=agents.reviewer_can_read(agent))
        about = directory.look_up(letter.about_agent, letter.about_id) if letter.about_id else None
        return Job(agent, letter.target_folder, question, began_in=about.cwd if about else "")
    if not (target := directory.look_up(agent, letter.target_id)):
        raise AgentlinkError("the session's transcript is gone")
    return Job(agent, target.cwd, envelope.wrap(letter.id, "fork", letter.sender_label, letter.text), target)


def answer_by_fork(box: Mailbox, id: str, brief: Callable[[Letter], str]) -> None:
    """Have a temporary copy of the asked session, or a new session, answer a question, and store the outcome.

    `brief` returns the background text that a new session gets along with the question.
    """
    from ..agents import unattended  # hooks import this module, and never start a session

    letter = box.change_if_pending(id, receipt=str(os.getpid()))
    if not letter.is_pending:
        return
    try:
        job = _job(letter, brief)
        job.asked_from = letter.sender_folder
        job.wanted = lambda: _is_wanted(box, id)
        answer = unattended.run(job)
        if not answer.text.strip():
            raise AgentlinkError(f"it used {answer.tokens:,} tokens and said nothing; ask again")
    except AgentlinkError as error:
        source = "new session" if letter.target_id == NEW else "fork"
        box.change_if_pending(id, state="failed", detail=f"the {source} gave no answer: {error}")
    else:
        box.change_if_pending(id, state="answered", answer=mask(answer.text), tokens=answer.tokens)
