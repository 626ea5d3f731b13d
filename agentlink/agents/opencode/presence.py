"""Finds the open OpenCode sessions and their states, from files that agentlink's two OpenCode plugins write.

OpenCode does not record this itself. Each process has a `PID.running` file, with the state of its sessions that are not
idle. A terminal also has `PID.screen`, which names the session on display.
"""

from __future__ import annotations

import os
import time
from contextlib import suppress

from ... import files, paths
from ...files import as_object, as_text
from ...system import processes
from . import NAME, SERVER_VARIABLE, SESSION_VARIABLE, database

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ...records import Session

_NEEDS = ("approval", "question")
_KEEP_SECONDS = 7 * 86400  # how long a dead process's files are kept: from a sandbox, a live one can look dead


def folder(*parts: str) -> str:
    return paths.store("clients", NAME, *parts)


def on_screen(pid: int) -> str:
    return as_text(files.read_object(folder(f"{pid}.screen")).get("session"))


def _is_alive(pid: int, program: str) -> bool:
    """Return True if `pid` is still an OpenCode process. `program` is the argv[0] that the process recorded.

    A killed process leaves its files behind, and its pid may be reused.
    """
    if not processes.is_running(pid):
        return False
    line = " ".join(processes.command_line(pid))
    return not line or NAME in line.lower() or (bool(program) and line.startswith(program))


def _records() -> dict[int, dict[str, Any]]:
    found = {}
    for name in files.names_in(folder()):
        stem, _, kind = name.partition(".")
        if stem.isascii() and stem.isdigit():
            record = files.read_object(folder(name))
            if kind == "running" and _is_alive(int(stem), as_text(record.get("program"))):
                found[int(stem)] = record
            elif files.modified_at(folder(name)) < time.time() - _KEEP_SECONDS and not processes.is_running(int(stem)):
                with suppress(OSError):
                    files.remove(folder(name))
    return found


def open_sessions(known: list[Session], id: str = "") -> list[Session]:
    """Return the sessions in `known` that are open, with their state set.

    Only `known` needs checking: a session has no id until its first prompt, which also puts it in the database.
    """
    by_id = {session.id: session for session in known}
    found = dict[str, "Session"]()
    for pid, record in _records().items():
        for key, state in {on_screen(pid): "idle", **as_object(record.get("sessions"))}.items():
            # If two processes have a session open, the one in which it is busy counts.
            if key in by_id and (key not in found or found[key].state == "idle"):
                session = found[key] = by_id[key]
                session.waits_for = state if state in _NEEDS else ""
                session.pid = pid
                if state == "idle":
                    session.state = "idle"
                else:
                    session.state = "waiting" if session.waits_for else "busy"
                session.process_key = str(pid)
                session.headless = bool(record.get("headless"))
    for session in found.values():
        with suppress(OSError), database.opened(database.file_of(session.path)) as db:
            session.paused = session.state == "idle" and bool(db.session(session.id).first_undone)
    return list(found.values())


def caller(meta: dict[str, Any] | None) -> str:
    """Return the id of the OpenCode session that is calling agentlink, or "".

    All sessions of a process share one MCP server, so agentlink's plugin adds the id to each call, as `_caller` in
    `meta`. Under another client that field is ignored, since a model could have written it.
    """
    if meta is None:
        return shell_session()
    return as_text(meta.get("_caller")) if os.environ.get(SERVER_VARIABLE) else ""


def shell_session() -> str:
    return os.environ.get(SESSION_VARIABLE, "")
