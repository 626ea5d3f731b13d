"""One file for each session with unsettled mail, so that a hook can tell there is none without opening mail.db.

A flag's modification time is when that mail next deserves a look.
"""

from __future__ import annotations

import os
import time

from .. import files, paths, pulse

LOOK_AGAIN_SECONDS = 3


def _path(name: str = "") -> str:
    return paths.store("pending", name)


def any_raised() -> bool:
    return bool(files.names_in(_path()))


def is_raised(agent: str, session_id: str) -> bool:
    return os.path.exists(_path(pulse.session_key(agent, session_id)))


def any_due() -> bool:
    now = time.time()
    return any(files.modified_at(_path(name)) <= now for name in files.names_in(_path()))


def postpone_due() -> None:
    """Called by whoever starts a courier, so that the next hooks do not each start another."""
    now = time.time()
    for name in files.names_in(_path()):
        if 0 < files.modified_at(_path(name)) <= now:
            files.touch(_path(name), now + LOOK_AGAIN_SECONDS)


def set_all(due: dict[tuple[str, str], float]) -> None:
    times = {pulse.session_key(*session): at for session, at in due.items()}
    paths.make_store_folder("pending")
    for name in set(files.names_in(_path())) - set(times):
        files.remove(_path(name))
    for name, at in times.items():
        files.touch(_path(name), at)
