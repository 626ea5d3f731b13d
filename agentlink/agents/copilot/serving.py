"""Holds a lock file while agentlink's MCP server runs for a Copilot CLI session, to show that the session is open.

This is needed because Copilot does not lock a resumed session until its first prompt.
"""

from __future__ import annotations

import os
import time
from contextlib import suppress

from ... import files, paths
from ...system import descriptors
from . import NAME, SESSION_VARIABLE

_SUFFIX = ".served"
_KEEP_SECONDS = 86400


def _file(id: str) -> str:
    return paths.store("clients", NAME, paths.file_name(id) + _SUFFIX)


def begin() -> None:
    if not (id := os.environ.get(SESSION_VARIABLE)):
        return
    with suppress(OSError):  # the session then only looks closed
        folder = paths.make_store_folder("clients", NAME)
        for path in (os.path.join(folder, name) for name in files.names_in(folder)):
            if files.modified_at(path) < time.time() - _KEEP_SECONDS and not descriptors.is_locked(path):
                files.remove(path)
        files.touch(_file(id))
        descriptors.try_lock(descriptors.open_no_wait(_file(id)))  # held until this process ends


def is_served(id: str) -> bool:
    return descriptors.is_locked(_file(id))
