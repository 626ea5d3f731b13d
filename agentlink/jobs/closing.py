"""Ends a worker's job, whether it succeeded or not: kills its processes, commits its changes, and stores a report."""

from __future__ import annotations

import os

from .. import agents, envelope, log, paths, prompts
from ..agents.routes import NEW
from ..git.run import GitTrouble
from ..mail.mailbox import FILE_NAME, Letter, Mailbox
from ..privacy.redact import mask
from ..system import processes
from ..text import clip, listed
from .result import JobResult, workplace_of

_SUBJECT_CHARACTERS = 72
_NOTHING_LEFT = "No branch or worktree was left."


def why_stopped(box: Mailbox, job: Letter) -> str:
    """Return the reason to stop the running `job`, such as "it was cancelled", or "" if it may continue."""
    if not os.path.exists(paths.store(FILE_NAME)):
        return "the store was deleted"
    now = box.get_or_failed(job.id)
    if not now.is_pending or now.cancelled:
        return "it was cancelled"
    if job.has_worktree and not workplace_of(job).is_intact:
        return "its worktree was removed, or no longer belongs to the repository"
    return ""


def close(box: Mailbox, job: Letter, trouble: str, *, login_failed: bool = False) -> None:
    """End a worker's job: kill its processes, commit its changes, and store its final state and report.

    `trouble` is the error to report if the worker gave no answer, or "". `login_failed` is True if the client was not
    logged in, in which case an untouched worktree is removed.
    """
    processes.kill_job(job.id, job.target_folder)
    why = why_stopped(box, job)
    try:
        why, report = _commit_or_discard(job, why, trouble, login_failed)
    except Exception as error:  # noqa: BLE001 (whatever goes wrong, the job must end)
        why = why or f"its work could not be put in order ({error})"
        report = f"Look for its changes in {job.target_folder}, and on the branch {job.branch}."
        if os.path.isdir(paths.store()):
            log.trouble("job", error)
    if os.path.exists(paths.store(FILE_NAME)):
        state = "failed" if why else "answered"
        box.change_if_pending(job.id, state=state, detail=why, report=mask(report), answer=job.answer)


def _commit_or_discard(job: Letter, why: str, trouble: str, login_failed: bool) -> tuple[str, str]:
    """Commit a worker's changes, or remove its worktree if it did nothing. Return (failure reason or "", report).

    `why` is the reason that the job was stopped early, or "". The other arguments are as for `close`.
    """
    place = workplace_of(job)
    if not job.reply_to and _did_nothing(job, login_failed):
        place.discard()
        return why or trouble, _NOTHING_LEFT
    if not job.has_worktree:
        return why or trouble, f"Its earlier work is on the branch {job.branch}."
    is_committed, notes = _commit(job)
    result = JobResult(job)
    if job.answer is None:
        job.answer = _answer_in_transcript(job, result)
    if job.answer is None:
        why = why or trouble
    elif not is_committed:
        why = why or "its changes could not be committed"
    return why, result.report(notes, is_finished=not why)


def _did_nothing(job: Letter, login_failed: bool) -> bool:
    if not job.has_worktree:
        return True
    place = workplace_of(job)
    if job.answer is not None or not place.is_intact or not (login_failed or job.target_id == NEW):
        return False
    return place.tip == job.base and not place.has_stray_files()


def _commit(job: Letter) -> tuple[bool, list[str]]:
    """Commit the worker's changes. Return whether that succeeded, and report lines about any files left uncommitted."""
    subject = clip(prompts.headline(job.text), _SUBJECT_CHARACTERS) or "Do a job"
    message = f"{envelope.printable(subject)}\n\nBy a {agents.LABELS[job.target_agent]} worker, as job {job.id}.\n"
    try:
        left_out = workplace_of(job).commit(message)
    except GitTrouble as error:
        return False, [f"Nothing of this job was committed: {error.cause or error}."]
    if not left_out:
        return True, []
    why = "as each is a repository or needs a git filter, which agentlink does not run"
    return True, [f"Left uncommitted in the worktree, {why}: {listed(left_out, 10)}."]


def _answer_in_transcript(job: Letter, result: JobResult) -> str | None:
    """Read the worker's final message from its transcript, or return None if it did not finish its turn.

    This recovers the answer of a worker that finished just before its job's processes were killed.
    """
    if not result.session or not result.session.path:
        return None
    result.session.state = "closed"  # its process has just been ended
    trace = agents.delivery(job.target_agent).trace(result.session, envelope.marker(job.id), 0)
    return mask(trace.text) if trace.state == "answered" else None
