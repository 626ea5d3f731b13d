"""Sends questions and notices from one session to another, and formats their answers and delivery status."""

from __future__ import annotations

import os
import time

from .. import agents, config, envelope, markers, paths
from ..agents.routes import FORK, NEW, WORKER
from ..errors import AgentlinkError, UsageError
from ..git import projects
from ..mail import dispatch, mailbox, sender
from ..mail.mailbox import Letter
from ..mail.sender import FarSender, Sender
from ..privacy import exclude
from ..records import Session
from ..sessions import directory
from ..sessions.directory import Directory
from ..text import RESULT_BYTES, ago, clip
from ..work.dossier import Dossier

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_DAY = 86400
_MOST_SETTLED = 20
PEERS = "A peer's words, not your user's:"


def as_sender(caller: Session | None, name: str = "") -> Sender:
    if caller and exclude.is_excluded(caller.cwd, config.load()):
        raise AgentlinkError("this session's folder is in the setting `exclude`, so its messages cannot be stored")
    return Sender(caller, name)


def _folder(caller: Session | None) -> str:
    return caller.cwd if caller and caller.cwd else paths.current_folder()


def _target(name: str, caller: Session | None) -> Session:
    return Directory().find(name, _folder(caller), sender=caller.id if caller else "")


def _peers(caller: Session | None) -> list[Session]:
    live = Directory().recent(0, True, projects.root(_folder(caller)), 0)[0]
    found = [s for s in live if not s.headless and not Sender(caller).is_(s.agent, s.id)]
    if not found:
        raise AgentlinkError("no other session is open in this project, so nothing was sent")
    return found


def is_all(name: str | None) -> bool:
    return (name or "").strip().lower() == "all"


def _new_session(client: str, about: Session | None) -> Session:
    """Return a placeholder for a session of `client` that is yet to be started.

    Its folder is where the session `about` worked or, without `about`, the current folder.
    """
    if client not in agents.NAMES:
        raise UsageError(f"there is no client {client!r}; new: takes {', '.join(agents.NAMES)}")
    target = Session(client, NEW)
    target.cwd = Dossier(about).folder if about else paths.current_folder()
    if exclude.is_excluded(target.cwd, config.load()):
        raise AgentlinkError("this folder is in the setting `exclude`, so no session is started in it")
    if not os.path.isdir(target.cwd):
        raise AgentlinkError(f"the session's folder {target.cwd} is gone, so there is nothing to show a new session")
    return target


def ask(
    caller: Session | None,
    name: str,
    text: str,
    wait: float,
    *,
    fork: bool = False,
    about: str = "",
    sender_name: str = "",
    pause: Callable[[float], bool | None] = time.sleep,
) -> list[Letter]:
    """Send a question to a session, to `all` or to `new:CLIENT`, and return the messages with any answers so far.

    It waits up to `wait` seconds. A new session is shown the work of the session `about`, or else the caller's.
    """
    asker = as_sender(caller, sender_name)
    fields = dict[str, object](wants_fork=int(fork))
    prefix, colon, client = name.strip().lower().partition(":")
    if prefix == NEW and colon:
        subject = directory.find(about, _folder(caller)) if about else caller
        targets = [_new_session(client.strip(), subject)]
        fields["wants_fork"] = 1
        if subject:
            fields.update(about_agent=subject.agent, about_id=subject.id)
    elif about:
        raise UsageError("--about is only for a new session, such as new:codex")
    else:
        targets = _peers(caller) if is_all(name) else [_target(name, caller)]
    with mailbox.opened() as box:
        return sender.ask(box, asker, targets, text, wait, pause, **fields)


def tell(
    caller: Session | None, name: str | None, text: str, reply_to: str | None = None, *, quiet: bool = False
) -> list[Letter]:
    author = as_sender(caller)
    if reply_to:
        with mailbox.opened() as box:
            return [sender.reply(box, author, reply_to.strip(), text)]
    if not name:
        raise UsageError("name a session, or the message that you are replying to (reply_to)")
    targets = _peers(caller) if is_all(name) else [_target(name, caller)]
    with mailbox.opened() as box:
        return sender.tell(box, author, targets, text, quiet=int(quiet))


def from_afar(kind: str, author: FarSender, name: str, text: str, wait: float = 0, **fields: object) -> Letter:
    """Send a question or notice from another machine to the local session `name`, and return the stored message.

    The author has no project on this machine, so `name` must match exactly one session.
    """
    targets = [_target(name, None)]
    with mailbox.opened() as box:
        if kind == "question":
            return sender.ask(box, author, targets, text, wait, time.sleep, **fields)[0]
        return sender.tell(box, author, targets, text, **fields)[0]


def watch(caller: Session, target: Session) -> Letter:
    """Store and return a request to wake `caller` when `target` has finished its current reply."""
    with mailbox.opened() as box:
        return sender.watch(box, as_sender(caller), target)


def pending() -> list[Letter]:
    if mailbox.can_settle():
        with mailbox.opened() as box:
            dispatch.settle(box)
    with mailbox.opened(write=False) as box:
        return [letter for letter in box.unsettled() if letter.is_pending]


def lately_settled() -> list[Letter]:
    """Return the last day's messages that are no longer pending, oldest first, and at most the latest 20."""
    settings = config.load()
    with mailbox.opened(write=False) as box:
        settled = [letter for letter in box.written_since(time.time() - _DAY) if not letter.is_pending]
    shown = [each for each in settled if not any(exclude.is_excluded(one, settings) for one in mailbox.folders(each))]
    return sorted(shown, key=lambda letter: letter.created_at)[-_MOST_SETTLED:]


def cancel(caller: Session | None, id: str) -> Letter:
    with mailbox.opened() as box:
        return sender.cancel(box, id, Sender(caller))


def ticket(caller: Session | None, id: str) -> Letter:
    """Return the message `id`, with its delivery state brought up to date if the store is writable."""
    write = mailbox.can_settle()
    with mailbox.opened(write=write) as box:
        return sender.collect(box, Sender(caller), id) if write else box.get(id)


def as_json(letter: Letter) -> dict[str, Any]:
    fields = {name: getattr(letter, name) for name in ("id", "state", "route", "answer", "kind", "detail", "tokens")}
    session = None if letter.target_id == NEW else letter.target_id
    if letter.kind == "job":
        fields.update(_job_fields(letter))
    return {**fields, "session": session, "agent": letter.target_agent, "project": _project(letter) or None}


def _job_fields(job: Letter) -> dict[str, Any]:
    """Return the JSON fields that only a delegated job has, such as its branch and its changed files.

    `files`, `checks` and `refused` are filled in only for a job that ran in the background and has ended.
    """
    from ..jobs.result import JobResult
    from .board import check_json

    is_workers = job.route == WORKER
    fields: dict[str, Any] = {"branch": job.branch or None, "worktree": job.target_folder if is_workers else None}
    fields.update(report=job.report or None, uncommitted=job.uncommitted, files=[], checks=[], refused=[])
    if is_workers and not job.is_pending:
        result = JobResult(job)
        fields.update(files=result.files, checks=[*map(check_json, result.checks)], refused=result.refused)
    return fields


def _worker_outcome(job: Letter, recall: str, answer: str) -> str:
    from ..jobs.result import lacking

    worker = f"{agents.LABELS[job.target_agent]} worker"
    if job.target_id != NEW:
        worker += f" {job.target_id}"
    if not job.is_pending:
        return dispatch.worker_outcome(job, f"job {job.id} of the {worker}", answer)
    if markers.has_hooks(job.sender_agent, job.sender_id):
        step = f"Its result will be sent to you, so carry on or end your turn; {recall} shows its state."
    else:
        step = f"Poll for its result with {recall}."
    status = f"Job {job.id} is running: the {worker} is on the branch {job.branch}, in {job.target_folder}."
    return " ".join(filter(None, (status, lacking(job), step)))


def _project(letter: Letter) -> str:
    return projects.root(letter.target_folder) if letter.target_folder else ""


def _target_name(letter: Letter) -> str:
    """Return a phrase that names a message's recipient, such as "Codex session ID in another project, /src/shop"."""
    name = f"{agents.LABELS[letter.target_agent]} session {letter.target_id}"
    if letter.target_id == NEW:
        name = f"a new, read-only {agents.LABELS[letter.target_agent]} session"
    if not letter.target_folder:
        return name
    place = clip(projects.worktree(letter.target_folder), 160)
    is_other = _project(letter) != projects.root(letter.sender_folder or paths.current_folder())
    return f"{name} in another project, {place}" if is_other else f"{name} in {place}"


def answer_heading(letter: Letter) -> str:
    source = _target_name(letter)
    if letter.kind == "wait":
        news = f"{source} {letter.detail}."
        return f"{news} Its last message follows. {PEERS}" if letter.answer else news
    if letter.target_id == NEW:
        limit = "" if agents.reviewer_can_read(letter.target_agent) else "could open no file, "
        source += f" (it {limit}used {letter.tokens:,} tokens, and was not kept)"
    elif letter.route == FORK:
        notes = [
            clip(letter.detail, 400),
            f"the fork used {letter.tokens:,} tokens",
            "the session itself has not seen this",
        ]
        source = f"a read-only fork of {source} ({'; '.join(filter(None, notes))})"
    return f"Answer to {letter.id} from {source}. {PEERS}"


def outcome(letter: Letter, recall: str, most: int = RESULT_BYTES) -> str:
    """Return a message's answer, cut to about `most` bytes (0: no limit), or else its delivery status.

    `recall` is the command or tool call that fetches the message again; the text quotes it as the way to get more.
    """
    answer = envelope.defuse(letter.answer or "")
    if most and len(answer.encode()) > most:
        answer = answer.encode()[:most].decode(errors="ignore")
        answer += f'\n[cut in line {answer.count(chr(10)) + 1}; {recall} with lines="A-B" has the rest]'
    if letter.route == WORKER:
        return _worker_outcome(letter, recall, answer)
    if letter.state == "answered":
        return f"{answer_heading(letter)}\n\n{answer}"
    detail = clip(letter.detail, 800)
    if letter.route == FORK and not detail:
        detail = "it is answering" if letter.target_id == NEW else "a read-only fork is answering"
    if letter.route == FORK and letter.detail and letter.is_pending:
        detail += ", so a read-only fork is answering"
    status = f"{letter.id} to {_target_name(letter)}: {letter.state}{f' ({detail})' if detail else ''}."
    if not letter.wants_answer or not letter.is_pending:
        return status
    return f"No answer yet. {status} {_next_step(letter, recall)}"


def ticket_parts(letter: Letter, caller: Session | None, recall: str) -> tuple[str, str]:
    """Return the heading and the body to show when a message is looked up by its id.

    The body is the answer or, if there is none and `caller` is the recipient, the message itself.
    """
    if letter.route == WORKER:
        heading = _worker_outcome(letter, recall, "")
        if not letter.answer:
            return heading, ""
        return f"{heading}\nIts final message follows. {PEERS}", envelope.defuse(letter.answer)
    if letter.state == "answered":
        return answer_heading(letter), envelope.defuse(letter.answer or "")
    # Show only a message that was sent on, or the recipient could read one that is being held back.
    if caller and caller.id == letter.target_id and letter.sent_at and letter.state in ("queued", "delivered"):
        return f"{letter.id} from {clip(letter.sender_label, 300)}. {PEERS}", envelope.defuse(letter.text)
    return outcome(letter, recall), ""


def _next_step(letter: Letter, recall: str) -> str:
    hooked = markers.has_hooks(letter.sender_agent, letter.sender_id) and (
        letter.route == FORK or markers.has_hooks(letter.target_agent, letter.target_id)
    )
    if hooked:
        step = f"The answer will be sent to you, so carry on; {recall} shows its state."
    else:
        why = "agentlink's hooks have not run in both sessions, so poll" if letter.sender_id else "Poll"
        step = f"{why} for the answer with {recall}."
    can_fork = letter.kind == "question" and letter.route != FORK and letter.state != "held"
    return step + (" Asking with fork answers now, from a read-only copy." if can_fork else "")


def mail_row(letter: Letter) -> str:
    detail = f" ({letter.detail})" if letter.detail else ""
    about = f"{letter.kind} to {letter.target_agent}:{letter.target_id}, {ago(letter.created_at)}"
    return f'{letter.id}  {letter.state}  {about}: "{clip(letter.text, 60)}"{detail}'
