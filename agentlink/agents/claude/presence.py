"""Finds the open Claude Code sessions, by checking the client's `sessions/PID.json` files against live processes."""

from __future__ import annotations

import os

from ... import files
from ...files import as_text
from ...records import Session
from ...system import processes
from . import NAME, home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_WAITS_FOR = {"permission prompt": "approval", "input needed": "question", "dialog open": "dialog"}


def registration(pid: int) -> dict[str, Any]:
    """Return the content of Claude Code's `sessions/PID.json` for process `pid`, or {} if that process has ended.

    The process's start time is checked too, because a killed client leaves its file behind and the pid may be reused.
    """
    record = files.read_object(home("sessions", f"{pid}.json"))
    if not record and os.path.exists(home("sessions", f"{pid}.json")):
        record = files.read_object(home("sessions", f"{pid}.json"))  # it is rewritten in place
    alive = as_text(record.get("sessionId")) and processes.is_running(pid, str(record.get("procStart") or ""))
    return record if alive else {}


def is_hidden_by_sandbox() -> bool:
    """Return True if this process runs in a sandbox that hides the processes of registered sessions.

    A sandbox on Linux has its own PID namespace. It differs from a container in that the client's files are read-only.
    """
    if os.access(home("sessions"), os.W_OK):
        return False
    names = [name for name in files.names_in(home("sessions")) if name.endswith(".json")]
    domains = [as_text(files.read_object(home("sessions", name)).get("pidDomain")) for name in names]
    return any(domain and not domain.endswith(processes.process_namespace()) for domain in domains)


def _state(status: object, *, is_headless: bool) -> str:
    if status in ("busy", "waiting"):
        return str(status)
    return "busy" if is_headless and not status else "idle"


def open_sessions(known: list[Session], id: str = "") -> list[Session]:
    by_id = {session.id: session for session in known}
    found = {}
    stems = [name.removesuffix(".json") for name in files.names_in(home("sessions")) if name.endswith(".json")]
    for pid in (int(stem) for stem in stems if stem.isascii() and stem.isdigit()):
        record = registration(pid)
        # A window whose session moved to the background keeps its entry, marked as parked.
        if not record or record.get("parkedJobId") or id not in ("", record["sessionId"]):
            continue
        entrypoint = as_text(record.get("entrypoint"))
        headless = entrypoint == "sdk-cli"  # an editor that embeds the client has sdk-ts
        if entrypoint.startswith("sdk") and record["sessionId"] in found:
            continue  # also open in a terminal, which is the one to talk to
        session = by_id.get(record["sessionId"]) or Session(NAME, record["sessionId"])
        if not session.path:
            changed = files.modified_at(home("sessions", f"{pid}.json"))
            session.updated_at = changed
            session.title = as_text(record.get("name")) or None
        status = record.get("status")
        session.state = _state(status, is_headless=headless)
        session.goes_on_for = "background" if status == "shell" else ""
        session.waits_for = _WAITS_FOR.get(as_text(record.get("waitingFor")), "")
        if isinstance(milliseconds := record.get("statusUpdatedAt"), int) and 0 < milliseconds < 10**13:
            session.state_since = milliseconds / 1000
        session.cwd = as_text(record.get("cwd"))
        session.pid = pid
        session.process_key = f"{pid}:{record.get('procStart', '')}"
        session.headless = headless
        found[session.id] = session
    return list(found.values())


def caller(meta: dict[str, Any] | None) -> str:
    """Return the id of the Claude Code session that is calling agentlink, or "" if there is none.

    The id is looked up by parent process first, because CLAUDE_CODE_SESSION_ID keeps its old value after /clear.
    """
    if meta and "threadId" in meta:
        return ""  # another client, even if it was started from a Claude Code shell
    for pid in processes.ancestors():
        if record := registration(pid):
            return as_text(record["sessionId"])
    return shell_session()


def shell_session() -> str:
    return os.environ.get("CLAUDE_CODE_SESSION_ID", "")
