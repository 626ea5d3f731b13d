"""Finds the open Copilot CLI sessions and their states, from Copilot's lock files and its list of terminal sessions."""

from __future__ import annotations

import os

from ... import files
from ...files import as_object
from ...records import Session
from ...system import descriptors
from . import NAME, SESSION_VARIABLE, events, home, messages, serving

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_DIALOG_TOOLS = {"ask_user": "question", "exit_plan_mode": "dialog"}
_ASKED = "permission.requested"
_DECIDED = "permission.completed"


def _holder(id: str) -> int:
    """Return the pid of the process that has the session open, or 0.

    A killed process leaves its files behind, but not its lock.
    """
    for name in files.names_in(events.folder(id)):
        pid = name.removeprefix("inuse.").removesuffix(".hold")
        if pid.isascii() and pid.isdigit() and descriptors.is_locked(events.folder(id, name)):
            return int(pid)
    return 0


def _in_terminals() -> dict[str, Any]:
    """Return Copilot's record of each session that is open in a terminal, by id. A crash leaves stale entries."""
    return files.read_object(home("open-sessions-state.json"))


def _waits_for(log: str) -> str:
    """Return what a busy session is waiting for from its user: "approval", "question", "dialog", or "" for nothing."""
    settled = set()
    for record in events.latest(log, _ASKED, _DECIDED, messages.CALL, messages.RESULT, messages.USER, *messages.STOPS):
        key = record.text("requestId") or record.text("toolCallId")
        if record.type in (_DECIDED, messages.RESULT):
            settled.add(key)
        elif record.type in (_ASKED, messages.CALL):
            needed = "approval" if record.type == _ASKED else _DIALOG_TOOLS.get(record.text("toolName"))
            if needed and key not in settled:
                return needed
        elif not record.actor:
            break
    return ""


def open_sessions(known: list[Session], id: str = "") -> list[Session]:
    by_id = {session.id: session for session in known}
    in_terminals = _in_terminals()
    found = []
    for one in [id] if id else events.ids():
        pid = _holder(one)
        if not pid and not (one in in_terminals and serving.is_served(one)):
            continue
        session = by_id.get(one) or Session(NAME, one, updated_at=files.modified_at(events.folder(one)))
        session.cwd = events.workspace(events.folder(one)).get("cwd", "")
        session.pid = pid
        session.process_key = str(pid or "")
        session.headless = one not in in_terminals
        session.state = "idle"
        if session.headless or (pid and as_object(in_terminals[one]).get("working")):
            session.waits_for = "" if session.headless else _waits_for(session.path)
            session.state = "waiting" if session.waits_for else "busy"
        found.append(session)
    return found


def root_of(id: str) -> str:
    """Return the id of the open session that started the subagent `id`, or `id` itself if it is no subagent."""
    if not os.path.isdir(events.folder(id)):
        for parent in filter(_holder, events.ids()):
            started = events.latest(events.folder(parent, events.LOG), "subagent.started", limit=None)
            if any(record.actor == id for record in started):
                return parent
    return id


def caller(meta: dict[str, Any] | None) -> str:
    """Return the id of the Copilot session that is calling agentlink, or "" if another client is calling.

    Another client that was started from Copilot's shell inherits the session id variable. It is recognised by extra
    keys in `meta`, the MCP call's `_meta` field.
    """
    is_other_client = meta and any(key != "progressToken" and not key.startswith("io.modelcontext") for key in meta)
    return "" if is_other_client else shell_session()


def shell_session() -> str:
    id = os.environ.get(SESSION_VARIABLE, "")
    return id and root_of(id)
