"""Small files that a hook can test without opening a database.

`pulse/` has when each event last fired and what each session did last. `pending/` has one flag for each session with
unsettled mail; the flag's modification time is when that mail next deserves a look.
"""

from __future__ import annotations

import os
import time

from . import files, paths
from .records import Event

LOOK_AGAIN_SECONDS = 3
_KEEP_SECONDS = 30 * 86400
_SWEEP_SECONDS = 86400
_TELLING_IN_SUBAGENT = ("permission", "after_tool")  # the kinds of event that tell what state a session is in
_TELLING = (*_TELLING_IN_SUBAGENT, "start", "prompt", "before_tool", "stop", "wake")


def session_key(agent: str, session_id: str) -> str:
    return f"{agent}-{paths.file_name(session_id)}"


def _path(agent: str, session_id: str) -> str:
    return paths.store("pulse", session_key(agent, session_id))


def record(event: Event) -> None:
    folder = paths.make_store_folder("pulse")
    files.touch(os.path.join(folder, f"{event.agent}.{event.name}"))
    if event.kind == "end":
        files.remove(_path(event.agent, event.session_id))
        files.remove(bell(event.agent, event.session_id))
    elif event.kind in (_TELLING_IN_SUBAGENT if event.in_subagent else _TELLING):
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
    """Delete the markers of sessions that have long been silent."""
    from . import clock

    oldest = clock.expiry(_KEEP_SECONDS)
    for name in files.names_in(folder):
        if "." not in name and files.modified_at(os.path.join(folder, name)) < oldest:
            files.remove(os.path.join(folder, name))


def last(agent: str, session_id: str) -> tuple[str, str]:
    """Return the kind of a session's latest event and its permission mode; both "" if its hooks never ran."""
    kind, _, mode = files.read_text(_path(agent, session_id)).partition(" ")
    return kind, mode


def changed_at(agent: str, session_id: str) -> float:
    """Return when the kind of its latest event last changed."""
    return files.modified_at(_path(agent, session_id))


def began_by_clearing(agent: str, session_id: str) -> bool:
    """Tell whether the session was started by /clear, and so continues the one before it in the same window."""
    return os.path.exists(_path(agent, session_id) + "-cleared")


def has_hooks(agent: str, session_id: str) -> bool:
    return bool(last(agent, session_id)[0])


def is_in_turn(agent: str, session_id: str) -> bool:
    return last(agent, session_id)[0] not in ("", "start", "stop")


def notes_flag(agent: str, session_id: str) -> str:
    """Return the path of the marker file that exists while notes about peers' edits are waiting for the session."""
    return _path(agent, session_id) + "-notes"


def trouble_flag(agent: str, session_id: str) -> str:
    """Return the path of the marker file that says that a command failed in a turn not yet learned from."""
    return _path(agent, session_id) + "-trouble"


def takeover_flag(agent: str, session_id: str) -> str:
    """Return the file that exists until the session is told that its work was handed over."""
    return _path(agent, session_id) + "-taken"


def watch_lock(agent: str, session_id: str) -> str:
    """Return the file that is locked while a process follows the session's turn for `notify`."""
    return _path(agent, session_id) + "-watched"


def call_mark(event: Event) -> str:
    """Return the path of the marker file whose modification time records when a tool call began."""
    return f"{_path(event.agent, event.session_id)}-{paths.file_name(event.call_id)}"


def fired_at(agent: str, event_name: str) -> float:
    return files.modified_at(paths.store("pulse", f"{agent}.{event_name}"))


def bell(agent: str, session_id: str) -> str:
    """Return the file that a session watches, so that writing to it wakes the session."""
    return _path(agent, session_id) + "-bell"


def is_time_for(chore: str, seconds: float) -> bool:
    """Return True at most once in every `seconds`, also after the clock has been put back."""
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
    now = time.time()
    return any(files.modified_at(_mail_path(name)) <= now for name in files.names_in(_mail_path()))


def postpone_due() -> None:
    """Briefly put off all mail that is due, so that the next hooks do not each start a process to deliver it."""
    now = time.time()
    for name in files.names_in(_mail_path()):
        if 0 < files.modified_at(_mail_path(name)) <= now:
            files.touch(_mail_path(name), now + LOOK_AGAIN_SECONDS)


def set_mail_flags(due: dict[tuple[str, str], float]) -> None:
    times = {session_key(*session): at for session, at in due.items()}
    paths.make_store_folder("pending")
    for name in set(files.names_in(_mail_path())) - set(times):
        files.remove(_mail_path(name))
    for name, at in times.items():
        files.touch(_mail_path(name), at)
