"""Runs a client session in the background: a fork, a reviewer or a worker. All such sessions start here.

The client starts outside any sandbox, in a folder whose settings may come from an untrusted clone or a sandboxed agent.
So a project's settings may only restrict the session, and never choose its provider or login. The client-specific part
is in `agents/CLIENT/unattended.py`.
"""

from __future__ import annotations

import os
import shutil
import time
import uuid
from collections.abc import Callable
from dataclasses import replace

from .. import paths
from ..errors import AgentlinkError
from ..system import spawning
from . import accounts, facts, inherited, leftovers, programs, providers, unattended_part
from .job import LONGEST_SECONDS, LONGEST_WORK_SECONDS, Answer, Ending, Job, Launch, OtherProvider
from .routes import job_folder

_LEAVING_SECONDS = 15  # for a worker's last hooks, once its turn has ended


def run(job: Job) -> Answer:
    """Run one turn of a client in the background, and return its answer. Raises AgentlinkError if there is none."""
    client = unattended_part(job.agent)
    asking = [folder for folder in (job.asked_from, paths.current_folder()) if folder]
    from_project = inherited.from_projects(asking)
    hidden = from_project & _provider_names(job.agent)
    unwanted = from_project | _foreign_logins(job)
    with inherited.without(unwanted, [*asking, job.folder]), _account(job), job.cleanup:
        try:
            job = _with_scratch(job)
            launch = client.launch(job)
        except OSError as error:
            raise AgentlinkError(f"cannot prepare its files: {error}") from None
        _check_provider(job, launch, hidden)
        variables = {**inherited.for_git(launch.folder, is_written_to=bool(job.work)), **launch.variables}
        if job.work:
            variables[spawning.JOB_VARIABLE] = job.work.ticket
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
    """Return the names of the API key variables to unset for a job that continues a session of another account.

    These are the keys that are set in this process, but that the original session did not have.
    """
    if not job.original or not job.original.home:
        return set()
    client = facts(job.agent)
    logins = {*getattr(client, "KEY_VARIABLES", ()), getattr(client, "WITHHELD", "")}
    return {name for name in logins if name in os.environ and not providers.had(job.original, name)}


def _watcher(job: Job) -> Callable[[str], bool]:
    """Return the `is_over` callback for `programs.run`, which detects a worker that hangs after finishing its turn.

    The callback takes the worker's output so far, and returns True once the turn has been over for some seconds. It
    also passes the worker's session id to `job.work.on_session`.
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
    """Return a copy of `job` with a new scratch folder, and with an empty working folder if `job.folder` is gone.

    Both are created in agentlink's data folder. The system's temporary folder is not safe, because a sandboxed agent
    can write there and could alter the job's settings.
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
    """Raise OtherProvider if the job would not use the model provider of its original session, or of the user.

    `hidden` names the provider variables that the asking session's project has overridden, so that the user's own
    values are unknown.
    """
    if job.original and providers.is_noted(job.original):
        environment = {**os.environ, **launch.users_variables, **dict.fromkeys(launch.withheld, "")}
        if names := providers.differing(job.original, environment):
            why = f"the session ran with another {', '.join(names)} than your own settings and this environment give"
            raise OtherProvider(why)
    elif names := sorted(hidden - set(launch.users_variables)):
        why = f"the asking project's settings set {', '.join(names)}, which hides your own choice"
        raise OtherProvider(why, "ask from a terminal")
