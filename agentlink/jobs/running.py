"""Runs a worker's job in two background processes: a runner that does the work, and a guard that waits for it.

Both hold the job's lock file, and whichever survives ends the job. If both die, the lock is released, and the next
agentlink process that checks the messages notices and ends the job.
"""

from __future__ import annotations

import os
import subprocess
from collections.abc import Callable

from .. import envelope, paths
from ..agents import programs, unattended
from ..agents.job import Job, Work
from ..agents.routes import NEW
from ..errors import AgentlinkError
from ..git import projects
from ..git.run import GitTrouble
from ..mail import job_lock
from ..mail.mailbox import FILE_NAME, Letter, Mailbox
from ..privacy.redact import mask
from ..sessions import directory
from ..system import processes
from . import closing, instructions
from .result import workplace_of

_KILLED = "its process was killed"


def guard(box: Mailbox, id: str) -> None:
    """Run the job `id` in a child process, and end the job if that child crashes or is killed before doing so.

    The child inherits the job's lock file as its standard output.
    """
    code = subprocess.call(paths.own_command("courier", "run-job", id))
    _close_if_open(box, id, _KILLED if code < 0 else "agentlink failed; `agentlink doctor` may tell more")


def close_abandoned(box: Mailbox, id: str) -> None:
    job = box.get(id, even_excluded=True)
    with job_lock.taken(job.target_agent, id) as lock:
        if lock is not None:
            _close_if_open(box, id, _KILLED)


def _close_if_open(box: Mailbox, id: str, trouble: str) -> None:
    job = box.get_or_failed(id)
    if job.is_pending:
        closing.close(box, job, trouble)
        job_lock.remove(job.target_agent, id)


def run(box: Mailbox, id: str, handoff: Callable[[Letter], str]) -> None:
    """Run the job `id` from start to finish: create its worktree, run the worker, then commit and report.

    `handoff(job)` returns a summary of the earlier session that the job continues, or "". It is added to the prompt.
    """
    job = box.get(id)
    trouble = ""
    login_failed = False
    try:
        _make_worktree(box, job)
        answer = unattended.run(_session_for(box, job, handoff(job)))
        _note(box, job, answer=mask(answer.text), tokens=answer.tokens)
    except GitTrouble as error:
        trouble = f"git could not make its worktree ({error.cause or error})"
    except AgentlinkError as error:
        trouble = str(error)
        login_failed = isinstance(error, programs.NotLoggedIn)
    closing.close(box, job, trouble, login_failed=login_failed)
    job_lock.remove(job.target_agent, id)


def _note(box: Mailbox, job: Letter, **fields: object) -> None:
    """Set `fields` on `job`, and in its database row if that still exists.

    The object is updated either way, since the user may delete the row before the worker's changes are committed.
    """
    job.__dict__.update(fields)
    if os.path.exists(paths.store(FILE_NAME)):
        box.change_if_pending(job.id, **fields)


def _make_worktree(box: Mailbox, job: Letter) -> None:
    place = workplace_of(job)
    if not job.reply_to:
        place.create()
    elif not os.path.lexists(place.folder):
        place.check_out()
    _note(box, job, has_worktree=1)


def _session_for(box: Mailbox, job: Letter, handoff: str) -> Job:
    def on_session(id: str) -> None:
        if job.target_id != id:
            _note(box, job, target_id=id, target_label=job.target_label.replace(f" {job.target_id} ", f" {id} ", 1))

    def is_wanted() -> bool:
        if closing.why_stopped(box, job):
            processes.kill_job(job.id, job.target_folder)  # while the client still links its commands to us
            return False
        return True

    guarded = dict.fromkeys((projects.root(job.checkout), job.checkout, job.repository, paths.real(paths.store())))
    off_limits = [folder for folder in guarded if not paths.is_inside(job.target_folder, folder)]
    rules = instructions.of_project(job.target_agent, job.target_folder, job.checkout)
    work = Work(job.id, job.checkout, off_limits, job.model, rules, on_session)
    text = envelope.wrap(job.id, "worker", job.sender_label, f"{job.text}\n\n{handoff}".strip())
    session = Job(job.target_agent, job.target_folder, text, work=work, wanted=is_wanted)
    is_in_checkout = bool(job.sender_folder) and projects.worktree(job.sender_folder) == job.checkout
    session.began_in = job.sender_folder if is_in_checkout else job.checkout
    session.asked_from = job.sender_folder
    known = None if job.target_id == NEW else directory.look_up(job.target_agent, job.target_id)
    if known and known.opening:
        session.original = known
        session.inherited_tokens = sum(each.tokens for each in box.workers_jobs() if each.target_id == known.id)
    return session
