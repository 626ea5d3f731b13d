"""Implements the commands `handoff`, `why` and `digest`, which report on the work that sessions have done."""

from __future__ import annotations

import os
import time
from argparse import Namespace
from datetime import date

from .. import agents, config, envelope, paths, prompts, waits
from ..agents import programs
from ..api import sessions, why
from ..api.digest import Digest
from ..api.handoff import LEAST_TOKENS, TOKENS, TOKENS_FOR_CLIENT, Handoff
from ..errors import AgentlinkError, UsageError
from ..git import projects
from ..memory import learn
from ..store import project
from ..work import takeovers
from . import days, terminal

_SECONDS_TO_READ = 4


def existing_folder(folder: str) -> str:
    """Return `folder` if it exists. If it is a removed git worktree, warn and return the project's main folder.

    Raises AgentlinkError if neither exists.
    """
    if os.path.isdir(folder):
        return folder
    if not folder or not os.path.isdir(root := projects.root(folder)):
        raise AgentlinkError(f"the session's folder {folder or 'is unknown, or'} is gone; make it again first")
    terminal.warn(f"the session's folder {folder} is gone, so its project's is used: {root}")
    return root


def handoff_command(given: Namespace) -> int:
    if given.to and given.json:
        raise UsageError("--to starts a client; leave out --json")
    tokens = given.tokens
    if tokens is None:
        tokens = TOKENS_FOR_CLIENT if given.to else TOKENS
    if tokens < LEAST_TOKENS:
        raise UsageError(f"--tokens must be at least {LEAST_TOKENS}")
    # A printed handoff can be pasted into any client.
    handoff = Handoff(sessions.find(given.session), [given.to] if given.to else agents.in_use())
    if given.to:
        _start_successor(handoff, given.to, tokens)
    elif given.json:
        terminal.data(handoff.as_json(tokens))
    else:
        terminal.text(handoff.text(tokens))
    terminal.warn(*handoff.warnings())
    return 0


def _start_successor(handoff: Handoff, client: str, tokens: int) -> None:
    session = handoff.session
    arguments = agents.delivery(client).start_arguments(prompts.handoff_pointer(session.agent, session.id, tokens))
    programs.require(client)  # before any warning, so that a failure is one line
    folder = existing_folder(handoff.dossier.folder)
    terminal.warn(*handoff.warnings())
    if handoff.warnings() and terminal.can_redraw(2):
        time.sleep(_SECONDS_TO_READ)  # the client is about to clear the screen
    with project.connect(projects.key(folder)) as db, db.transaction():
        takeovers.announce(db, session.agent, session.id, takeovers.Takeover(client, "", time.time()))
    piped = ""
    if agents.handoff_route(client) == agents.BY_STDIN:
        piped = agents.as_plain_text(client, handoff.as_block(tokens))
    programs.become(client, arguments, folder, piped)


def _learn_new_sessions(folder: str) -> None:
    settings = config.load()
    try:
        with terminal.ProgressLine() as progress:
            show = progress.show if terminal.can_redraw(2) else None
            if settings["memory"] and settings["learn"]:
                if not learn.learn(folder, "transcripts", waits.LEARNING, show).is_finished:
                    terminal.warn("not all sessions have been read yet; `agentlink learn` reads the rest")
    except AgentlinkError as error:
        terminal.warn(f"the latest sessions were not read: {error}")


def why_command(given: Namespace) -> int:
    if not given.file.strip():
        raise UsageError("name a file")
    folder = paths.current_folder()
    _learn_new_sessions(folder)
    changes, total = why.changes(given.file, folder, given.limit)
    if given.json:
        terminal.data([*map(why.as_json, changes)])
        return 0
    lines = [f"{why.heading(change)}\n  {why.purpose(change)}" for change in changes]
    if total > len(changes):
        lines.append(f"There are {total - len(changes)} earlier ones; raise --limit.")
    terminal.text(envelope.defuse("\n".join(lines) or f"No session is known to have changed {given.file}."))
    return 0


def _period(given: Namespace) -> tuple[float, str]:
    """Return the start time that `--since` or `--days` gives (0: no limit), and a phrase such as "in the last day"."""
    if given.since is not None and given.days is not None:
        raise UsageError("give --days or --since, not both")
    if given.since is not None:
        day = days.named(given.since, date.today())
        return days.start_of(day), f"since {day:%A}, {day}"
    length = 1 if given.days is None else given.days
    if not length:
        return 0, "so far"
    phrase = "in the last day" if length == 1 else f"in the last {length:g} days"
    return time.time() - length * 86400, phrase


def digest_command(given: Namespace) -> int:
    since, period = _period(given)
    folder = paths.current_folder()
    is_home = paths.real(folder) == paths.real(os.path.expanduser("~"))
    digest = Digest(since, period, "" if given.all_projects or is_home else folder)
    if not digest.items and not given.all_projects and not projects.is_repository(folder):
        digest = Digest(since, period, "")  # this folder is no project, so show all projects
    if given.json:
        terminal.data([item.as_json() for item in digest.items])
    else:
        terminal.text(envelope.defuse(digest.text(in_full=given.full)))
    terminal.warn(*digest.warnings)
    return 0
