"""Finds the open Codex sessions and whether each is busy.

A session is open while Codex holds its lock file. The last start or end of a turn in its log gives its state.
"""

from __future__ import annotations

import os
import time

from ... import files, markers, paths
from ...files import as_text
from ...records import Session, is_uuid
from ...system import descriptors, processes
from . import NAME, home, rollouts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_WITHOUT_WINDOW = ("exec", "e", "app-server", "mcp-server", "queue")
_RECENT_SECONDS = 15 * 60
_GOAL_SECONDS = 60  # an active goal starts its next turn at once, so after this long it has been dropped


def has_locks() -> bool:
    return os.path.isdir(home("thread-writer-locks"))


def open_sessions(known: list[Session], id: str = "") -> list[Session]:
    if has_locks():
        by_id = {session.id: session for session in known}
        found = []
        for name in files.names_in(home("thread-writer-locks")):
            thread = name.removesuffix(".lock")
            lock = home("thread-writer-locks", name)
            if (
                name.endswith(".lock")
                and not name.startswith(".")
                and id in ("", thread)
                and descriptors.is_locked(lock)
            ):
                found.append(by_id.get(thread) or Session(NAME, thread, updated_at=files.modified_at(lock)))
    else:
        recent = time.time() - _RECENT_SECONDS
        found = [session for session in known if session.updated_at > recent and session.path.endswith(".jsonl")]
        found = [session for session in found if not rollouts.is_archived(session.path)]
    for session in found:
        event, trigger = rollouts.last_turn(session.path) if session.path else ("", "")
        # Its latest turn decides, not its first: either kind of client can resume the other's thread.
        session.headless = trigger == "exec" if trigger else _began_headless(session.path)
        session.paused = event == "turn_aborted"
        session.state = "idle"
        if event == "task_started":
            session.state = "busy"
            if markers.last(NAME, session.id)[0] == "permission":
                session.state = "waiting"
                session.waits_for = "approval"
                session.state_since = markers.changed_at(NAME, session.id)
            elif rollouts.is_asking(session.path):
                session.state = "waiting"
                session.waits_for = "question"
        elif event != "turn_aborted" and session.path and session.updated_at > time.time() - _GOAL_SECONDS:
            session.goes_on_for = "goal" if rollouts.has_active_goal(session.path) else ""
    return found


def terminal_process(session: Session) -> int:
    """Return the pid of the Codex terminal program that shows this session, or 0 if that is unclear.

    It is found by the session's id on its command line, or else as the only one in the session's folder.
    """
    shown = {}
    for pid, words in processes.command_lines().items():
        is_window = words and os.path.basename(words[0]) == NAME and not set(_WITHOUT_WINDOW).intersection(words[1:2])
        if is_window and processes.is_own_process(pid) and processes.terminal_of(pid):
            if session.id in words:
                return pid
            if not any(map(is_uuid, words)) and processes.folder_of(pid) == paths.real(session.cwd):
                shown[processes.terminal_of(pid)] = pid
    return next(iter(shown.values())) if len(shown) == 1 else 0


def _began_headless(path: str) -> bool:
    try:
        with rollouts.open_log(path) as file:
            return rollouts.header(file).get("source") == "exec"
    except OSError:
        return False


def caller(meta: dict[str, Any] | None) -> str:
    """Return the id of the Codex session that is calling, or "". For a subagent it is the main session's id."""
    if meta is None:
        return shell_session()
    return as_text(meta.get("sessionId") or meta.get("threadId")) if "threadId" in meta else ""


def shell_session() -> str:
    return os.environ.get("CODEX_THREAD_ID", "")
