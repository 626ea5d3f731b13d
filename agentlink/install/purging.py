"""Deletes the store."""

from __future__ import annotations

import os
import shutil

from .. import files, paths
from ..outputs import spool
from ..store import project

_ENTRIES = ("pulse", "pending", "bytecode", "filters", "log", "tap.sh", "config.json", "install.json", "forgotten")


def _delete(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    else:
        os.unlink(path)


def purge() -> str:
    """Only by name, in case AGENTLINK_HOME points at a folder that holds other things too."""
    for key in project.keys():
        if all(name.startswith(project.FILE_NAME) for name in files.names_in(paths.store("projects", key)) or [""]):
            _delete(paths.store("projects", key))
    for name in files.names_in(paths.store()):
        if name in _ENTRIES or name.startswith(("mail.db", "index.db")):
            _delete(paths.store(name))
    for folder in spool.folders():
        _delete(folder)
    for folder in (paths.store("projects"), paths.store()):
        if os.path.isdir(folder) and not os.path.islink(folder) and not files.names_in(folder):
            os.rmdir(folder)
    if files.names_in(paths.store()):
        return f"Deleted agentlink's files in {paths.store()}; it holds others too, which stay."
    return f"Deleted the store {paths.store()}."
