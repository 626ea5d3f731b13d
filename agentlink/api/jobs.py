"""Delegates a task to another agent: a new background session, one that did an earlier task, or an open session."""

from __future__ import annotations

import time

from ..agents.routes import NEW, WORKER
from ..errors import AgentlinkError, UsageError
from ..jobs import hiring
from ..mail import dispatch, mailbox, sender
from ..mail.mailbox import Letter, Mailbox
from ..records import Session, is_id
from ..sessions import directory
from . import messages
from .handoff import TOKENS, Handoff

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_CHECKOUT_SECONDS = 3  # every caller waits up to this long for the job's worktree to be created


def delegate(
    caller: Session | None,
    folder: str,
    name: str,
    text: str,
    wait: float,
    *,
    branch: str = "",
    about: str = "",
    model: str = "",
    pause: Callable[[float], bool | None] = time.sleep,
) -> Letter:
    """Send a task to a session, or to a new background one (`new:CLIENT`), and return the message that tracks it.

    It waits up to about `wait` seconds for the result.
    """
    asker = messages.as_sender(caller)
    sender.checked(text)
    prefix, colon, client = name.lower().replace(" ", "").partition(":")
    is_new = prefix == NEW and bool(colon)
    if (branch or about) and not is_new:
        raise UsageError("a branch, and a session that the job is about, are only for a new worker, such as new:codex")
    if not model.isprintable():
        raise UsageError(f"{model!r} is no model's name")
    with mailbox.opened() as box:
        dispatch.settle(box)
        hiring.check_may_delegate(box, asker)
        if is_new:
            hiring.check_client(client)
            job = hiring.first_job(
                box, asker, client, text, folder, branch=branch, model=model, **_about(about, folder)
            )
        elif isinstance(target := _addressee(box, name.strip(), folder, caller), Letter):
            job = hiring.next_job(box, asker, target, text, model)
        elif model:
            raise UsageError("a model can be chosen only for a worker, and that session is open or is none")
        else:
            job = sender.post(box, "job", asker, target, text, **sender.awaited(asker))
        _await_worktree(box, job.id)
        return sender.await_outcomes(box, asker, [job.id], wait, pause)[0]


def _about(name: str, folder: str) -> dict[str, str]:
    """Return the message fields that name the session `name` as the background of a job; {} if `name` is ""."""
    if not name:
        return {}
    session = directory.find(name, folder, or_closed=True)
    if not session.opening:
        raise AgentlinkError("nothing has been asked in that session yet, so there is nothing to hand over")
    return {"about_agent": session.agent, "about_id": session.id}


def _addressee(box: Mailbox, name: str, folder: str, caller: Session | None) -> Letter | Session:
    """Return the session that `name` means or, if agentlink runs that session in the background, its last job.

    `name` may also be the id of any job that the background session was given.
    """
    jobs = box.workers_jobs()
    if is_id(name, "q"):
        if (named := box.get(name)).route != WORKER:
            raise AgentlinkError(f"{name} is no worker's job; name a session")
        last = [job for job in jobs if job.target_folder == named.target_folder][-1]
        session = directory.look_up(last.target_agent, last.target_id)
    else:
        session = directory.Directory().find(name, folder, sender=caller.id if caller else "")
        if not (own := [job for job in jobs if (job.target_agent, job.target_id) == (session.agent, session.id)]):
            return session
        last = own[-1]
    if session and session.state != "closed" and not session.headless:  # its user has resumed it
        return session
    return last


def _await_worktree(box: Mailbox, id: str) -> None:
    deadline = time.monotonic() + _CHECKOUT_SECONDS
    while (job := box.get(id)).state == "running" and not job.has_worktree and time.monotonic() < deadline:
        time.sleep(0.05)


def handoff_for(job: Letter) -> str:
    """Return a summary of the session that was named as background for `job` (`--about`), or "" if none was."""
    about = directory.look_up(job.about_agent, job.about_id) if job.about_id else None
    return Handoff(about, [job.target_agent]).text(TOKENS) if about else ""
