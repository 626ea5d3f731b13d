"""remember, forget, memories and context."""

from __future__ import annotations

import sys
import time
from argparse import Namespace

from .. import agents, files, paths, projects
from ..api import context, memories
from ..errors import UsageError
from ..memory import dates
from ..memory.record import MAX_CHARACTERS
from ..records import Session
from . import printing


def _text(given: str | None) -> str:
    return (given or "").encode(errors="replace").decode()


def _agent_at_work() -> Session | None:
    """The session in whose shell this runs. What an agent saves must not pass for the user's own rule."""
    running = ((agent, agents.presence(agent).shell_session()) for agent in reversed(agents.NAMES))
    return next((Session(agent, id) for agent, id in running if id), None)


def remember_command(given: Namespace) -> int:
    text = _text(given.text)
    if text == "-":
        text = files.read_up_to(sys.stdin.buffer, MAX_CHARACTERS * 4).decode("utf-8-sig", errors="replace")
    by = _agent_at_work()
    details = (given.kind, _text(given.role), _text(given.replaces))
    memory = memories.remember(paths.current_folder(), by, "agent" if by else "user", text, *details)
    if given.json:
        printing.data({"id": memory.id})
    else:
        whose = " It is an agent's, since this is an agent's shell." if memory.author != "user" else ""
        printing.text(f"Remembered as {memory.id} ({memory.kind}).{whose}")
    return 0


def forget_command(given: Namespace) -> int:
    folder = paths.current_folder()
    if given.project == bool(given.id):
        raise UsageError("give either a memory's id or --project")
    if given.project and not given.yes:
        raise UsageError(f"this deletes every memory and stored output of {projects.root(folder)}; add --yes to do it")
    if given.project:
        id, what = projects.key(folder), f"{projects.root(folder)} (memories: {memories.forget_project(folder):,})"
    else:
        id = what = memories.forget(_text(given.id), folder).id
    if given.json:
        printing.data({"id": id})
    else:
        printing.text(f"Forgot {what}.")
    return 0


def memories_command(given: Namespace) -> int:
    found = memories.listed(paths.current_folder(), given.kind or "", _text(given.role))
    if given.json:
        printing.data([memories.as_json(memory) for memory in found])
    else:
        printing.text("\n".join(map(memories.row, found)) or "No memories. `agentlink learn` reads the project's past.")
    return 0


def context_command(given: Namespace) -> int:
    try:
        now = time.time() if given.as_of is None else dates.seconds_of(given.as_of)
    except ValueError as error:
        raise UsageError(f"the time {error}") from None
    if given.budget == 0:
        raise UsageError("the budget must be above 0")
    asked = (_text(given.role), _text(given.task), _text(given.prompt))
    block = context.preview(paths.current_folder(), *asked, given.budget or 0, now)
    if given.json:
        printing.data(context.as_json(block))
    elif block.text:
        printing.text(block.text, *(["", *context.explanation(block)] if given.explain else ()))
    else:
        printing.warn("an agent would get nothing")
    return 0
