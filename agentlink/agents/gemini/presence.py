"""Which Gemini CLI sessions are open. The client records nothing of it, so our hooks keep a file for each process.

The file names the process's session, and holds no folder and no words.
"""

from __future__ import annotations

import os
import time
from contextlib import contextmanager, suppress

from ... import files, markers, paths, startup, system
from ...files import as_text
from ...records import Session
from .. import NAMES
from . import NAME, chats

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from ...records import Event

_FOLDER = ("clients", NAME, "open")
_KEEP_SECONDS = 7 * 86400  # for the file of a killed process. Inside a sandbox a live one can look dead
_IS_HEADLESS_BY_FLAG = {
    **dict.fromkeys(("-p", "--prompt"), True),
    **dict.fromkeys(("-i", "--prompt-interactive", "--acp", "--experimental-acp"), False),
}


def _path(pid: int) -> str:
    return paths.store(*_FOLDER, str(pid))


def _record(pid: int) -> dict[str, Any]:
    """Return what our hooks noted of a live process, or {}."""
    record = files.read_object(_path(pid))
    return record if as_text(record.get("session")) and system.is_running(pid, as_text(record.get("started"))) else {}


def _save(pid: int, record: dict[str, Any]) -> None:
    files.replace(_path(pid), startup.dumps(record).encode())


def _client() -> int:
    """Return the pid of the Gemini CLI process that ran this hook, skipping a shell in between."""
    pid = os.getppid()
    return system.parent_of(pid) if system.command_line(pid)[1:2] == ["-c"] else pid


def _new_record(pid: int, event: Event, source: str) -> dict[str, Any]:
    # The first flag counts: on macOS, the words of a prompt look like further arguments.
    flags = (_IS_HEADLESS_BY_FLAG.get(word.partition("=")[0]) for word in system.command_line(pid))
    if (is_headless := next((flag for flag in flags if flag is not None), None)) is None:
        is_headless = not system.is_at_terminal(pid)
    return {"session": event.session_id, "started": system.start_of(pid), "headless": is_headless, "start": source}


def _turn_start(record: dict[str, Any]) -> int:
    """Return the size that the log had at the latest prompt."""
    return size if isinstance(size := record.get("size"), int) and size > 0 else 0


@contextmanager
def _locked() -> Iterator[None]:
    """Hold the lock on our records of processes for a `with` block.

    Under `gemini -i`, the hooks of the start and of the first prompt run side by side.
    """
    descriptor = os.open(paths.make_store_folder(*_FOLDER), os.O_RDONLY)
    try:
        while not system.try_lock(descriptor):
            time.sleep(0.005)
        yield
    finally:
        os.close(descriptor)


def note_start(event: Event) -> bool:
    """Record that a session has started. Return False if this hook comes after the session's first prompt."""
    record = _new_record(pid := _client(), event, event.source or "startup")
    with _locked():
        known = _record(pid)
        if is_in_time := known.get("session") != event.session_id or bool(known.get("start")):
            _save(pid, record)
    return is_in_time


def note_prompt(event: Event) -> str:
    """Record a prompt, and return why the session is still owed its start-up context, such as "resume"; or ""."""
    record = _record(pid := _client())
    if record.get("session") != event.session_id:  # /resume fires no start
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
    if _record(pid := _client()).get("session") == event.session_id:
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
        if not record or id not in ("", record["session"]) or (record.get("headless") and record["session"] in found):
            continue
        # With no log its folder is unknown, and might be excluded. But the client writes one as it starts.
        session = by_id.get(record["session"]) or (None if known or id else Session(NAME, record["session"]))
        if session and (session.path or chats.find(session.id)):
            session.state = _state(session, record)
            session.headless = bool(record.get("headless"))
            session.pid = pid
            session.process_key = f"{pid}:{record.get('started', '')}"
            found[session.id] = session
    return list(found.values())


def caller(meta: dict[str, Any] | None) -> str:
    """Return the id of the session whose client this process descends from, or "".

    The client tells neither our server nor a command which session it serves.
    """
    if not os.environ.get("GEMINI_CLI") or (meta and "threadId" in meta):
        return ""
    for pid in system.ancestors():
        if record := _record(pid):
            return as_text(record["session"])
        if os.path.basename("".join(system.command_line(pid)[:1])) in NAMES:
            break  # a client that was started from Gemini CLI's shell
    return ""


def shell_session() -> str:
    return caller(None)
