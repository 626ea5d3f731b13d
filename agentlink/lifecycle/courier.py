"""Implements `agentlink courier JOB`, a short-lived background process for work too slow for a hook or a tool.

Its jobs include delivering messages, running workers, learning from transcripts and pruning old data.
"""

from __future__ import annotations

import os
import sys
import time

from .. import clock, config, log, paths
from ..mail import dispatch, mailbox
from ..outputs import table
from ..store import project
from ..team import collisions
from ..work import edits, workers

_FOLLOW_SECONDS = 15
_LEARN_SECONDS = 60
_WORKING_STATE_SECONDS = 30 * 86400


def main(arguments: list[str]) -> int:
    try:
        if arguments == ["tidy"]:
            for key in project.keys():
                table.prune(key, config.load())
                with project.connect(key) as db, db.transaction():
                    for owner in (workers, edits, collisions):
                        owner.prune(db, clock.expiry(_WORKING_STATE_SECONDS))
        elif arguments[:1] == ["learn"]:
            from ..memory import learn

            learn.learn(arguments[1], "", _LEARN_SECONDS, None)
        elif arguments == ["index"]:
            from ..sessions import indexer

            indexer.index_share(sys.stdin.buffer.read())
        elif arguments[:1] == ["edits"]:
            from . import on_edit

            on_edit.record_late(arguments[1])
        elif arguments[:1] == ["mimic"]:
            from ..mcp import mimic

            mimic.serve(arguments[1])
        elif arguments[:1] == ["notify"]:
            from ..team import notification

            notification.send(*arguments[1:])
        elif os.path.exists(paths.store(mailbox.FILE_NAME)):
            with mailbox.opened() as box:
                _process_mail(box, *arguments)
    except Exception as error:  # noqa: BLE001 (nobody is watching)
        if os.path.isdir(paths.store()):
            log.trouble("courier", error)
        return 1
    return 0


def _run_worker_job(box: mailbox.Mailbox, job: str, ticket: str) -> None:
    from ..api import jobs
    from ..jobs import running

    if job == "guard-job":
        running.guard(box, ticket)
    elif job == "run-job":
        running.run(box, ticket, jobs.handoff_for)
    else:
        running.close_abandoned(box, ticket)


def _await_sender(box: mailbox.Mailbox, ticket: str) -> None:
    """Block while the sender of the delegated job with the id `ticket` is still waiting to collect its result."""
    while any(job.id == ticket and not job.is_pending and job.waiting_until > time.time() for job in box.unsettled()):
        time.sleep(0.1)


def _process_mail(box: mailbox.Mailbox, job: str, subject: str = "") -> None:
    """Run the background `job` that concerns messages or workers, then deliver and update pending messages.

    `subject` is the id of the message, worker's job or session that `job` applies to.
    """
    if job == "fork":
        from ..api import review

        dispatch.answer_by_fork(box, subject, review.for_new_session)
    elif job.endswith("-job"):
        _run_worker_job(box, job, subject)
        if not os.path.exists(paths.store(mailbox.FILE_NAME)):
            return
        _await_sender(box, subject)
    started = time.monotonic()
    dispatch.settle(box, detached=True)
    while job == "follow" and any(not letter.parked for letter in box.unsettled(subject)):
        elapsed = time.monotonic() - started
        if elapsed > _FOLLOW_SECONDS or not os.path.exists(paths.store(mailbox.FILE_NAME)):
            return
        time.sleep(0.1 if elapsed < 2 else 0.5)
        dispatch.settle(box, subject, detached=True)
