"""Implements `agentlink resume`, which reopens a closed session, or switches to the tmux pane of an open session."""

from __future__ import annotations

import os
import shlex
import sys
from argparse import Namespace

from .. import agents, config, files, paths
from ..agents import accounts, programs
from ..api import recall
from ..api.sessions import find
from ..errors import AgentlinkError, UsageError
from ..git import projects
from ..records import Session, is_id
from ..sessions import attention, directory, windows
from ..system import spawning
from ..text import ago, clip
from . import terminal
from .team import existing_folder

_CHOICES = 15


def resume_command(given: Namespace) -> int:
    session = _picked() if given.session is None else _session_for(given.session)
    if session.state != "closed" and not given.print:
        return _go_to(session)
    if session.hidden or not session.path:
        raise AgentlinkError("that is a subagent or an empty session, which no client reopens")
    arguments = agents.delivery(session.agent).resume_arguments(session)
    account = accounts.of(session)
    if not given.print:
        programs.require(session.agent)
        with account:
            programs.become(session.agent, arguments, existing_folder(session.cwd))
    program = os.path.expanduser(config.load()[f"{session.agent}_command"]) or session.agent
    command = account.shell_prefix() + shlex.join([program, *arguments])
    terminal.text(f"cd {shlex.quote(existing_folder(session.cwd))} && {command}")
    return 0


def _session_for(name: str) -> Session:
    """Look up the session called `name`. If `name` is a memory's or an output's id, return the session that made it."""
    if not any(is_id(name, prefix) for prefix in "mo"):
        return find(name)
    if not (id := recall.fetch(name, paths.current_folder(), None, "").fields.get("session")):
        raise AgentlinkError(f"{name} came from no session; `agentlink recall {name}` shows it")
    return find(id)


def _picked() -> Session:
    """Ask the user to pick from a numbered list of recent sessions, and return the chosen session.

    The list has this project's sessions or, if there are none, those of all projects.
    """
    listed = directory.Directory()
    here = listed.recent(0, False, projects.root(paths.current_folder()), _CHOICES)[0]
    sessions = here or listed.recent(0, False, "", _CHOICES)[0]
    if not sessions:
        raise AgentlinkError("there is no session yet")
    lines = [_choice(number, session, with_folder=not here) for number, session in enumerate(sessions, 1)]
    terminal.aside(*lines)
    files.write_all(2, f"Resume which (1-{len(sessions)})? ".encode())
    answer = sys.stdin.buffer.readline().decode(errors="replace").strip()
    if not answer:
        raise AgentlinkError("no session was picked")
    numbers = [str(number) for number in range(1, len(sessions) + 1)]
    if answer not in numbers:
        raise UsageError(f"{clip(answer, 40)!r} is not one of the numbers 1 to {len(sessions)}")
    return sessions[numbers.index(answer)]


def _choice(number: int, session: Session, *, with_folder: bool) -> str:
    place = [os.path.basename(session.cwd) if with_folder else "", session.branch or ""]
    state = attention.state_of(session)
    title = clip(directory.caption(session), 60)
    where = clip(" ".join(filter(None, place)), 40)
    return f"{number:2}  {session.agent:8} {state:7} {ago(session.updated_at):>10}  {title}  {where}".rstrip()


def _go_to(session: Session) -> int:
    window = windows.of(session)
    if window and window.shares_our_server and window.switch_to():
        return 0
    is_outside_tmux = "TMUX" not in os.environ and os.isatty(0) and os.isatty(1)
    if window and window.pane and is_outside_tmux and window.select():
        spawning.become([*window.tmux, "attach-session", "-t", window.pane_id], dict(os.environ))
    place = f"the {window.name}" if window else session.cwd
    raise AgentlinkError(f"that session is already open, in {place}; go to its window, or use --print")
