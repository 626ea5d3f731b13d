"""The one way to start a session that runs with nobody watching.

It starts outside any sandbox, in a folder that a clone or a sandboxed agent may have written. So that folder's settings
may only restrict it, and its provider and login never come from a project. What is particular to a client is in the
`unattended` module of its folder.
"""

from __future__ import annotations

import os
import shutil
import time
import uuid
from collections.abc import Callable
from dataclasses import replace

from .. import paths, system
from ..errors import AgentlinkError
from . import accounts, facts, inherited, leftovers, programs, providers, unattended_part
from .job import LONGEST_SECONDS, LONGEST_WORK_SECONDS, Answer, Ending, Job, Launch, OtherProvider
from .routes import job_folder

_LEAVING_SECONDS = 15  # for a worker's last hooks, once its turn has ended


def run(job: Job) -> Answer:
    """Run one turn of a client in the background, and return its answer. Raises AgentlinkError if there is none."""
    client = unattended_part(job.agent)
    asking = [folder for folder in (job.asked_from, paths.current_folder()) if folder]
    planted = inherited.from_projects(asking)
    hidden = planted & _provider_names(job.agent)
    unwanted = planted | _foreign_logins(job)
    with inherited.without(unwanted, [*asking, job.folder]), _account(job), job.cleanup:
        try:
            job = _with_scratch(job)
            launch = client.launch(job)
        except OSError as error:
            raise AgentlinkError(f"cannot prepare its files: {error}") from None
        _check_provider(job, launch, hidden)
        variables = {**inherited.for_git(launch.folder, is_written_to=bool(job.work)), **launch.variables}
        if job.work:
            variables[system.JOB_VARIABLE] = job.work.ticket
        is_over = _watcher(job)
        code, out, err = programs.run(
            job.agent,
            launch.arguments,
            stdin=launch.stdin,
            cwd=launch.folder,
            env=variables,
            withheld=launch.withheld,
            timeout=LONGEST_WORK_SECONDS if job.work else LONGEST_SECONDS,
            wanted=job.wanted,
            is_over=is_over,
        )
        is_over(out)  # a quick worker may have ended between two looks
        if job.work and code < 0 and not client.progress(job, out).has_ended:
            raise AgentlinkError(f"`{job.agent}` was killed")
        return client.answer(job, Ending(code, out, err))


def _account(job: Job) -> accounts.Account:
    return accounts.of(job.original) if job.original else accounts.current(job.agent)


def _foreign_logins(job: Job) -> set[str]:
    """Return the login variables to remove when a job's session belongs to another account, and did not have them."""
    if not job.original or not job.original.home:
        return set()
    client = facts(job.agent)
    logins = {*getattr(client, "KEY_VARIABLES", ()), getattr(client, "WITHHELD", "")}
    return {name for name in logins if name in os.environ and not providers.had(job.original, name)}


def _watcher(job: Job) -> Callable[[str], bool]:
    """Return a function that reads a worker's output so far, and returns True if it is done but has not exited.

    That function also reports the worker's session id to `job.work.on_session`.
    """
    ended_at = 0.0

    def is_over(printed: str) -> bool:
        nonlocal ended_at
        if not job.work:
            return False
        progress = unattended_part(job.agent).progress(job, printed)
        if progress.session_id:
            job.work.on_session(progress.session_id)
        if progress.has_ended and not ended_at:
            ended_at = time.monotonic()
        return progress.has_ended and time.monotonic() > ended_at + _LEAVING_SECONDS

    return is_over


def _with_scratch(job: Job) -> Job:
    """Return a copy of the job with a new scratch folder, and an empty working folder if its own is gone.

    Both are in agentlink's data folder, since a sandboxed agent could change settings in the temporary folder.
    """
    leftovers.remove(older_than=time.time() - 2 * LONGEST_SECONDS)
    parent = job_folder(job.agent, job.work.ticket) if job.work else ("clients", job.agent, "fork", "copies")
    scratch = paths.make_store_folder(*parent, str(uuid.uuid4()))
    job.cleanup.callback(shutil.rmtree, scratch, ignore_errors=True)
    if job.work or os.path.isdir(job.folder):
        return replace(job, scratch=scratch)
    os.mkdir(empty := os.path.join(scratch, "empty"))
    return replace(job, scratch=scratch, folder=empty)


def _provider_names(agent: str) -> set[str]:
    return {*getattr(facts(agent), "PROVIDER_VARIABLES", ()), *providers.chosen(agent, os.environ)}


def _check_provider(job: Job, launch: Launch, hidden: set[str]) -> None:
    """Raise OtherProvider if the job would use another model provider than the original session, or the user, chose.

    `hidden` names the variables whose values the asker's project has overwritten.
    """
    if job.original and providers.is_noted(job.original):
        environment = {**os.environ, **launch.users_variables, **dict.fromkeys(launch.withheld, "")}
        if names := providers.differing(job.original, environment):
            why = f"the session ran with another {', '.join(names)} than your own settings and this environment give"
            raise OtherProvider(why)
    elif names := sorted(hidden - set(launch.users_variables)):
        why = f"the asking project's settings set {', '.join(names)}, which hides your own choice"
        raise OtherProvider(why, "ask from a terminal")
