"""Keeps session state in small marker files, which a hook can check without opening a database.

The folder `pulse/` records when each kind of hook event last fired, and each session's latest event. The folder
`pending/` has one file for each session with messages that are still to be delivered or answered. That file's
modification time is when those messages should next be checked.
"""

from __future__ import annotations

import os
import time

from . import files, paths
from .records import Event

LOOK_AGAIN_SECONDS = 3
_KEEP_SECONDS = 30 * 86400
_SWEEP_SECONDS = 86400
_STATE_EVENTS_IN_SUBAGENT = ("permission", "after_tool")  # the kinds of event that tell what state a session is in
_STATE_EVENTS = (*_STATE_EVENTS_IN_SUBAGENT, "start", "prompt", "before_tool", "stop", "wake")


def session_key(agent: str, session_id: str) -> str:
    return f"{agent}-{paths.file_name(session_id)}"


def _path(agent: str, session_id: str) -> str:
    return paths.store("pulse", session_key(agent, session_id))


def record(event: Event) -> None:
    """Update the marker files for a hook event: when it fired, and the latest state of its session."""
    folder = paths.make_store_folder("pulse")
    files.touch(os.path.join(folder, f"{event.agent}.{event.name}"))
    state_events = _STATE_EVENTS_IN_SUBAGENT if event.in_subagent else _STATE_EVENTS
    if event.kind == "end":
        files.remove(_path(event.agent, event.session_id))
        files.remove(bell(event.agent, event.session_id))
    elif event.kind in state_events:
        known = last(event.agent, event.session_id)
        latest = (event.kind, event.permission_mode or known[1])
        if latest != known:
            files.replace(_path(event.agent, event.session_id), " ".join(latest).encode(errors="replace"))
    if event.kind == "start" and event.source == "clear":
        files.touch(_path(event.agent, event.session_id) + "-cleared")
    elif event.kind == "start" and event.source != "compact":
        files.remove(_path(event.agent, event.session_id) + "-cleared")
    if event.kind == "start" and is_time_for("sweep", _SWEEP_SECONDS):
        _sweep(folder)


def _sweep(folder: str) -> None:
    """Delete the sessions' marker files in `folder` that have not changed for 30 days."""
    from . import clock

    oldest = clock.expiry(_KEEP_SECONDS)
    for name in files.names_in(folder):
        if "." not in name and files.modified_at(os.path.join(folder, name)) < oldest:
            files.remove(os.path.join(folder, name))


def last(agent: str, session_id: str) -> tuple[str, str]:
    """Return (kind, permission mode) of a session's latest hook event, or ("", "") if none is recorded."""
    kind, _, mode = files.read_text(_path(agent, session_id)).partition(" ")
    return kind, mode


def changed_at(agent: str, session_id: str) -> float:
    """Return the time at which a session's latest event kind or permission mode changed, or 0 if none is recorded."""
    return files.modified_at(_path(agent, session_id))


def began_by_clearing(agent: str, session_id: str) -> bool:
    """Return True if the session was started by /clear, and so follows another session in the same client process."""
    return os.path.exists(_path(agent, session_id) + "-cleared")


def has_hooks(agent: str, session_id: str) -> bool:
    return bool(last(agent, session_id)[0])


def is_in_turn(agent: str, session_id: str) -> bool:
    return last(agent, session_id)[0] not in ("", "start", "stop")


def notes_flag(agent: str, session_id: str) -> str:
    """Return the path of the marker file that exists while a session has unread notices about other agents' edits."""
    return _path(agent, session_id) + "-notes"


def trouble_flag(agent: str, session_id: str) -> str:
    """Return the path of the marker file that records that one of the session's commands showed an error.

    The file exists until a hook has searched that turn for fixes and workarounds to remember.
    """
    return _path(agent, session_id) + "-trouble"


def takeover_flag(agent: str, session_id: str) -> str:
    """Return the path of the marker file that exists until a session is told that another has taken over its work."""
    return _path(agent, session_id) + "-taken"


def watch_lock(agent: str, session_id: str) -> str:
    """Return the path of the lock file held by the process that watches a session's turn to notify the user."""
    return _path(agent, session_id) + "-watched"


def call_mark(event: Event) -> str:
    """Return the path of the marker file whose modification time records when a tool call began."""
    return f"{_path(event.agent, event.session_id)}-{paths.file_name(event.call_id)}"


def fired_at(agent: str, event_name: str) -> float:
    """Return the time at which the client `agent` last fired the named hook event, or 0 if it never has."""
    return files.modified_at(paths.store("pulse", f"{agent}.{event_name}"))


def bell(agent: str, session_id: str) -> str:
    """Return the path of the file that the session's client watches for changes. Writing to it wakes the session."""
    return _path(agent, session_id) + "-bell"


def is_time_for(chore: str, seconds: float) -> bool:
    """Rate-limit the periodic task named `chore`: return True at most once every `seconds`, across processes.

    Setting the system clock back does not stall the task.
    """
    path = paths.store("pulse", f"chore.{chore}")
    if due := abs(time.time() - files.modified_at(path)) > seconds:
        files.touch(path)
    return due


def _mail_path(name: str = "") -> str:
    return paths.store("pending", name)


def any_mail() -> bool:
    return bool(files.names_in(_mail_path()))


def has_mail(agent: str, session_id: str) -> bool:
    return os.path.exists(_mail_path(session_key(agent, session_id)))


def any_due() -> bool:
    """Return True if any session has pending messages that are due to be checked now."""
    now = time.time()
    return any(files.modified_at(_mail_path(name)) <= now for name in files.names_in(_mail_path()))


def postpone_due() -> None:
    """Delay the check of all due messages by a few seconds, so that the next hooks do not each start a process."""
    now = time.time()
    for name in files.names_in(_mail_path()):
        if 0 < files.modified_at(_mail_path(name)) <= now:
            files.touch(_mail_path(name), now + LOOK_AGAIN_SECONDS)


def set_mail_flags(due: dict[tuple[str, str], float]) -> None:
    """Replace the files in `pending/`. `due` maps (client, session id) to when its messages are next checked."""
    times = {session_key(*session): at for session, at in due.items()}
    paths.make_store_folder("pending")
    for name in set(files.names_in(_mail_path())) - set(times):
        files.remove(_mail_path(name))
    for name, at in times.items():
        files.touch(_mail_path(name), at)
