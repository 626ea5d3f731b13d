"""Asking and telling."""

from __future__ import annotations

import time

from .. import agents, config, envelope, markers, paths, projects
from ..agents.routes import FORK
from ..errors import AgentlinkError, UsageError
from ..mail import dispatch, mailbox, sender
from ..mail.mailbox import Letter
from ..mail.sender import Sender
from ..records import Session
from ..sessions.directory import Directory
from ..text import ago, clip

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_ANSWER_BYTES = 24_000
_PEERS = "A peer's words, not your user's:"


def _sender(caller: Session | None, name: str = "") -> Sender:
    if caller and config.is_excluded(caller.cwd, config.load()):
        raise AgentlinkError("this session's folder is in the setting `exclude`, so its messages cannot be stored")
    return Sender(caller, name)


def _folder(caller: Session | None) -> str:
    return caller.cwd if caller and caller.cwd else paths.current_folder()


def _target(name: str, caller: Session | None) -> Session:
    return Directory().find(name, _folder(caller), sender=caller.id if caller else "")


def ask(
    caller: Session | None,
    name: str,
    text: str,
    wait: float,
    *,
    fork: bool = False,
    sender_name: str = "",
    pause: Callable[[float], bool | None] = time.sleep,
) -> Letter:
    asker, target = _sender(caller, sender_name), _target(name, caller)
    with mailbox.opened() as box:
        return sender.ask(box, asker, target, text, wait, fork, pause)


def tell(caller: Session | None, name: str | None, text: str, reply_to: str | None = None) -> list[Letter]:
    author = _sender(caller)
    if reply_to:
        with mailbox.opened() as box:
            return [sender.reply(box, author, reply_to.strip(), text)]
    if not name:
        raise UsageError("name a session, or the message that you are replying to (reply_to)")
    if name == "all":
        live = Directory().recent(0, True, projects.root(_folder(caller)), 0)[0]
        targets = [s for s in live if not s.headless and not author.is_(s.agent, s.id)]
        if not targets:
            raise AgentlinkError("no other session is open in this project, so nothing was sent")
    else:
        targets = [_target(name, caller)]
    with mailbox.opened() as box:
        return sender.tell(box, author, targets, text)


def pending() -> list[Letter]:
    if mailbox.can_settle():
        with mailbox.opened() as box:
            dispatch.settle(box)
    with mailbox.opened(write=False) as box:
        return [letter for letter in box.unsettled() if letter.is_pending]


def cancel(id: str) -> Letter:
    with mailbox.opened() as box:
        return sender.cancel(box, id)


def ticket(caller: Session | None, id: str) -> Letter:
    write = mailbox.can_settle()
    with mailbox.opened(write=write) as box:
        return sender.collect(box, Sender(caller), id) if write else box.get(id)


def as_json(letter: Letter) -> dict[str, Any]:
    fields = {name: getattr(letter, name) for name in ("id", "state", "route", "answer", "kind", "detail", "tokens")}
    return {**fields, "session": letter.target_id, "agent": letter.target_agent, "project": _project(letter) or None}


def _project(letter: Letter) -> str:
    return projects.root(letter.target_folder) if letter.target_folder else ""


def _target_name(letter: Letter) -> str:
    """Return the target's client, id and project, and whether that is another one than the sender's."""
    name, project = f"{agents.LABELS[letter.target_agent]} session {letter.target_id}", _project(letter)
    is_other = project != projects.root(letter.sender_folder or paths.current_folder())
    return f"{name} in {'another project, ' * is_other}{clip(project, 160)}" if project else name


def answer_heading(letter: Letter) -> str:
    source = _target_name(letter)
    if letter.route == FORK:
        notes = [
            clip(letter.detail, 400),
            f"the fork used {letter.tokens:,} tokens",
            "the session itself has not seen this",
        ]
        source = f"a read-only fork of {source} ({'; '.join(filter(None, notes))})"
    return f"Answer to {letter.id} from {source}. {_PEERS}"


def outcome(letter: Letter, recall: str, *, bounded: bool = True) -> str:
    """What became of a message. `recall` is how the reader can look at it again."""
    if letter.state == "answered":
        answer = envelope.defuse(letter.answer or "")
        if bounded and len(answer.encode()) > _ANSWER_BYTES:
            answer = answer.encode()[:_ANSWER_BYTES].decode(errors="ignore")
            answer += f'\n[cut in line {answer.count(chr(10)) + 1}; {recall} with lines="A-B" has the rest]'
        return f"{answer_heading(letter)}\n\n{answer}"
    detail = clip(letter.detail, 800) or ("a read-only fork is answering" if letter.route == FORK else "")
    if letter.route == FORK and letter.detail and letter.is_pending:
        detail += ", so a read-only fork is answering"
    status = f"{letter.id} to {_target_name(letter)}: {letter.state}{f' ({detail})' if detail else ''}."
    if letter.kind != "question" or not letter.is_pending:
        return status
    return f"No answer yet. {status} {_next_step(letter, recall)}"


def ticket_parts(letter: Letter, caller: Session | None, recall: str) -> tuple[str, str]:
    """A heading, and the text that the reader is after: the answer or, for its recipient, the message itself."""
    if letter.state == "answered":
        return answer_heading(letter), envelope.defuse(letter.answer or "")
    # Only what has been handed over: reading must be no way around a hold.
    if caller and caller.id == letter.target_id and letter.sent_at and letter.state in ("queued", "delivered"):
        return f"{letter.id} from {clip(letter.sender_label, 300)}. {_PEERS}", envelope.defuse(letter.text)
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
    can_fork = letter.route != FORK and letter.state != "held"
    return step + (" Asking with fork answers now, from a read-only copy." if can_fork else "")


def pending_row(letter: Letter) -> str:
    detail = f" ({letter.detail})" if letter.detail else ""
    about = f"{letter.kind} to {letter.target_agent}:{letter.target_id}, {ago(letter.created_at)}"
    return f'{letter.id}  {letter.state}  {about}: "{clip(letter.text, 60)}"{detail}'
