"""Tracks which Gemini CLI sessions are open, and whether they are busy.

Gemini CLI does not record this, so agentlink's hooks keep a JSON file for each of its processes. The file names the
process's session, and holds no folder and no conversation text.
"""

from __future__ import annotations

import os
import time
from contextlib import contextmanager, suppress

from ... import files, markers, paths, startup
from ...files import as_text
from ...records import Session
from ...system import descriptors, processes
from .. import NAMES
from . import NAME, chats

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from ...records import Event

_FOLDER = ("clients", NAME, "open")
_KEEP_SECONDS = 7 * 86400  # how long a dead process's file is kept: from a sandbox, a live one can look dead
_IS_HEADLESS_BY_FLAG = {
    **dict.fromkeys(("-p", "--prompt"), True),
    **dict.fromkeys(("-i", "--prompt-interactive", "--acp", "--experimental-acp"), False),
}


def _path(pid: int) -> str:
    return paths.store(*_FOLDER, str(pid))


def _record(pid: int) -> dict[str, Any]:
    """Return the JSON record that agentlink's hooks saved for the process `pid`, or {} if it is missing or stale."""
    record = files.read_object(_path(pid))
    return (
        record if as_text(record.get("session")) and processes.is_running(pid, as_text(record.get("started"))) else {}
    )


def _save(pid: int, record: dict[str, Any]) -> None:
    files.replace(_path(pid), startup.dumps(record).encode())


def _client() -> int:
    """Return the pid of the Gemini CLI process that ran this hook, skipping a shell in between."""
    pid = os.getppid()
    return processes.parent_of(pid) if processes.command_line(pid)[1:2] == ["-c"] else pid


def _new_record(pid: int, event: Event, source: str) -> dict[str, Any]:
    # The first flag counts: on macOS, the words of a prompt look like further arguments.
    flags = (_IS_HEADLESS_BY_FLAG.get(word.partition("=")[0]) for word in processes.command_line(pid))
    is_headless = next((flag for flag in flags if flag is not None), None)
    if is_headless is None:
        is_headless = not processes.is_at_terminal(pid)
    return {"session": event.session_id, "started": processes.start_of(pid), "headless": is_headless, "start": source}


def _turn_start(record: dict[str, Any]) -> int:
    """Return the log's size in bytes at the latest prompt, as saved in a process's `record`; or 0."""
    size = record.get("size")
    return size if isinstance(size, int) and size > 0 else 0


@contextmanager
def _locked() -> Iterator[None]:
    """Lock the folder of per-process records for the duration of a `with` block.

    This is needed because `gemini -i` runs the start hook and the first prompt's hook at the same time.
    """
    descriptor = os.open(paths.make_store_folder(*_FOLDER), os.O_RDONLY)
    try:
        while not descriptors.try_lock(descriptor):
            time.sleep(0.005)
        yield
    finally:
        os.close(descriptor)


def note_start(event: Event) -> bool:
    """Record that a session has started. Return False if this hook comes after the session's first prompt."""
    pid = _client()
    record = _new_record(pid, event, event.source or "startup")
    with _locked():
        known = _record(pid)
        is_in_time = known.get("session") != event.session_id or bool(known.get("start"))
        if is_in_time:
            _save(pid, record)
    return is_in_time


def note_prompt(event: Event) -> str:
    """Record that a prompt was sent. Return why the session needs its start-up briefing now, or "" if it does not.

    The reason is a word such as "startup", "resume", "compact" or "rewind".
    """
    pid = _client()
    record = _record(pid)
    if record.get("session") != event.session_id:  # /resume fires no start hook
        has_past = any(record.get("model") for record in chats.latest(event.transcript))
        record = _new_record(pid, event, "resume" if has_past else "startup")
    source = as_text(record.get("start"))
    if source in ("", "resume"):
        with suppress(OSError):
            since = _turn_start(record) or chats.last_prompt(event.transcript)
            source = chats.lost_context(event.transcript, since) or source
    with _locked():
        _save(pid, {**record, "start": "", "size": files.size_of(event.transcript)})
    return source


def note_end(event: Event) -> None:
    pid = _client()
    if _record(pid).get("session") == event.session_id:
        files.remove(_path(pid))


def _state(session: Session, record: dict[str, Any]) -> str:
    kind = markers.last(NAME, session.id)[0]
    if record.get("start") or kind in ("", "stop") or chats.was_cut_short(session.path, _turn_start(record)):
        return "busy" if record.get("headless") else "idle"
    return "waiting" if kind == "permission" else "busy"


def open_sessions(known: list[Session], id: str = "") -> list[Session]:
    by_id = {session.id: session for session in known}
    found = dict[str, Session]()
    for pid in (int(name) for name in files.names_in(paths.store(*_FOLDER)) if name.isascii() and name.isdigit()):
        record = _record(pid)
        if not record and files.modified_at(_path(pid)) < time.time() - _KEEP_SECONDS:
            with suppress(OSError):
                files.remove(_path(pid))
        if not record or id not in ("", record["session"]):
            continue
        if record.get("headless") and record["session"] in found:
            continue
        session = by_id.get(record["session"])
        if not session and not known and not id:
            session = Session(NAME, record["session"])
        # A session with no log is skipped, since its folder might be excluded. The client writes a log as it starts.
        if session and (session.path or chats.find(session.id)):
            session.state = _state(session, record)
            session.headless = bool(record.get("headless"))
            session.pid = pid
            session.process_key = f"{pid}:{record.get('started', '')}"
            found[session.id] = session
    return list(found.values())


def caller(meta: dict[str, Any] | None) -> str:
    """Return the id of the Gemini CLI session that is calling agentlink, or "".

    It is found among this process's ancestors, since Gemini CLI gives no session id to MCP servers or shell commands.
    """
    if not os.environ.get("GEMINI_CLI") or (meta and "threadId" in meta):
        return ""
    for pid in processes.ancestors():
        if record := _record(pid):
            return as_text(record["session"])
        if os.path.basename("".join(processes.command_line(pid)[:1])) in NAMES:
            break  # a client that was started from Gemini CLI's shell
    return ""


def shell_session() -> str:
    return caller(None)
