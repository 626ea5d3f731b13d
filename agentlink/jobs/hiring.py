"""Starts a worker's job: validates the request, stores the job as a message, and launches its background process."""

from __future__ import annotations

import itertools
import os
import re
import time

from .. import agents, config, paths
from ..agents import programs
from ..agents.routes import NEW, WORKER
from ..errors import AgentlinkError, UsageError
from ..git import projects, workplace
from ..git.run import GitTrouble
from ..git.worktree import Worktree, check_is_checkout
from ..mail import dispatch, job_lock, sender
from ..mail.mailbox import Letter, Mailbox
from ..mail.sender import Sender
from ..privacy import exclude
from ..records import Session, new_id
from ..system import spawning

_WORDS_IN_BRANCH = 4
_LONGEST_BRANCH = 200  # bytes, so that the worktree's name fits any file system
_SMALL_WORDS = ("a", "an", "the", "to", "of", "in", "for", "and", "please")
_KEPT_FOR_NEXT_JOB = ("branch", "base", "repository", "checkout", "model")


def running(box: Mailbox) -> list[Letter]:
    return [letter for letter in box.unsettled() if letter.route == WORKER and letter.is_pending]


def check_may_delegate(box: Mailbox, asker: Sender) -> None:
    is_worker = any(asker.is_(job.target_agent, job.target_id) for job in running(box))
    if is_worker or spawning.JOB_VARIABLE in os.environ:
        raise AgentlinkError("a worker cannot delegate; do the job yourself, or say in your final message what is left")


def check_client(client: str) -> None:
    if not (client in agents.NAMES and agents.instruction_files(client)):
        able = " or ".join(f"new:{name}" for name in agents.NAMES if agents.instruction_files(name))
        if client in agents.NAMES:
            raise AgentlinkError(f"{agents.LABELS[client]} cannot be a worker; use {able}")
        raise UsageError(f"there is no client {client!r}; use {able}")
    programs.require(client)


def first_job(box: Mailbox, asker: Sender, client: str, text: str, folder: str, **fields: object) -> Letter:
    """Start a new worker of `client` on the job `text`, from the commit checked out in `folder`. Return the job.

    `fields` are extra columns for the job's record, such as `branch` or `model`.
    """
    if exclude.is_excluded(folder, config.load()):
        raise AgentlinkError("this folder is in the setting `exclude`, so no worker is started from it")
    try:
        check_is_checkout(folder)
        checkout = Worktree(folder, 0)
    except GitTrouble as error:
        raise AgentlinkError(f"a worker needs a git commit to start from, but in {folder} {error}") from None
    fields.update(base=checkout.head, repository=projects.git_folder(folder), checkout=checkout.top)
    fields.update(uncommitted=len(checkout.uncommitted))
    taken = [*workplace.branches(folder), *(job.branch for job in running(box))]
    if branch := str(fields.get("branch", "")):
        _check_branch(checkout.top, branch, taken)
    else:
        branch = _free_branch(checkout.top, f"{client} {sender.checked(text)}", taken)
    target = Session(client, NEW)
    target.cwd = _worktree_for(checkout.top, branch)
    return _start(box, asker, target, text, {**fields, "branch": branch})


def next_job(box: Mailbox, asker: Sender, last: Letter, text: str, model: str) -> Letter:
    """Give another job to the worker that did the job `last`."""
    programs.require(last.target_agent)
    place = workplace.Workplace(last.repository, last.target_folder, last.branch, last.base)
    if not last.is_pending:
        if not os.path.isdir(last.repository) or not place.tip:
            raise AgentlinkError(f"that worker's branch {last.branch} is gone; give the job to a new worker")
        if os.path.lexists(place.folder) and not place.is_intact:
            raise AgentlinkError(f"{place.folder} is no longer that worker's worktree; move it away, and try again")
        if place.is_intact and projects.branch(place.folder) != last.branch:
            raise AgentlinkError(f"{place.folder} is no longer on {last.branch}; switch it back, and try again")
    target = Session(last.target_agent, last.target_id)
    target.cwd = last.target_folder
    fields = {name: getattr(last, name) for name in _KEPT_FOR_NEXT_JOB}
    fields.update(reply_to=last.id, model=model or last.model)
    return _start(box, asker, target, text, fields)


def _worktree_for(checkout: str, branch: str) -> str:
    """Return the path for the worktree of `branch`, beside the main checkout, such as `/work/shop-tax-rates`.

    If the repository has no main checkout, as when it is bare, the path is beside `checkout`.
    """
    main = projects.root(checkout)
    beside = main if os.path.exists(os.path.join(main, ".git")) else checkout
    return f"{beside}-{branch.replace('/', '-')}"


def _clashing(branch: str, taken: list[str]) -> str:
    """Return the name in `taken` that prevents creating the git branch `branch`, or "" if there is none.

    Git stores branches as files, so `a` clashes with `a/b`, and on many file systems also with `A`.
    """
    ours = branch.lower()
    for other in taken:
        if paths.is_inside(ours, other.lower()) or paths.is_inside(other.lower(), ours):
            return other
    return ""


def _check_branch(checkout: str, branch: str, taken: list[str]) -> None:
    if len(os.fsencode(branch)) > _LONGEST_BRANCH or not workplace.is_branch_name(checkout, branch):
        raise UsageError(f"{branch[:80]!r} cannot be a branch's name; choose another")
    if other := _clashing(branch, taken):
        raise AgentlinkError(f"the branch {other} exists; choose another name, or leave it out")
    if workplace.names_a_commit(checkout, branch):
        raise AgentlinkError(f"{branch} already names a tag or a commit; choose another name, or leave it out")
    if os.path.lexists(folder := _worktree_for(checkout, branch)):
        raise AgentlinkError(f"the folder {folder} exists; choose another name for the branch, or leave it out")


def _free_branch(checkout: str, text: str, taken: list[str]) -> str:
    words = [word for word in re.findall(r"[a-z0-9]{1,20}", text.lower()) if word not in _SMALL_WORDS]
    stem = "-".join(words[:_WORDS_IN_BRANCH])
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    free = (name for name in names if not _clashing(name, taken))
    return next(name for name in free if not os.path.lexists(_worktree_for(checkout, name)))


def _check_place(target: Session, checkout: str) -> None:
    if exclude.is_excluded(target.cwd, config.load()):
        raise AgentlinkError(f"the worktree {target.cwd} would be in the setting `exclude`, so no worker is started")
    parent = os.path.dirname(target.cwd)
    if not os.path.isdir(target.cwd) and not os.access(parent, os.W_OK):
        raise AgentlinkError(f"{parent} is read-only here, so no worktree can be made in it")
    stand_in = Session(target.agent, NEW)
    stand_in.cwd = checkout  # whose settings decide whether its client takes a peer's message
    if why := dispatch.offer_of(stand_in).no_fork:
        raise AgentlinkError(f"no {agents.LABELS[target.agent]} worker is started, as {why}")


def _check_room(box: Mailbox, target: Session) -> None:
    jobs = running(box)
    for job in jobs:
        if job.target_folder == target.cwd:
            raise AgentlinkError(f"the worker on {job.branch} is still at {job.id}; wait for that, or cancel it")
    if len(jobs) >= config.load()["max_workers"]:
        tickets = ", ".join(job.id for job in jobs)
        raise AgentlinkError(f"no more workers may run (setting: max_workers); wait for one of {tickets} to end")


def _start(box: Mailbox, asker: Sender, target: Session, text: str, fields: dict[str, object]) -> Letter:
    _check_place(target, str(fields["checkout"]))
    ticket = new_id("q")
    fields.update(sender.awaited(asker), id=ticket, route=WORKER, state="running", sent_at=time.time())
    with job_lock.taken(target.agent, ticket) as lock:
        try:
            with box.transaction():
                _check_room(box, target)
                job = sender.post(box, "job", asker, target, text, **fields)
        except AgentlinkError:
            job_lock.remove(target.agent, ticket)
            raise
        spawning.start_detached(paths.own_command("courier", "guard-job", ticket), lock)
    return job
