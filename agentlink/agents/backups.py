"""Copies of the user's settings from before the install.

They are in the store, since a client's folder is often part of a dotfiles repository, and settings can hold keys.
"""

from __future__ import annotations

import os

from .. import files, paths

_FOLDER = "backups"
_SUFFIX = ".agentlink-backup"  # of those that earlier releases left beside the file


def folder() -> str:
    return paths.store(_FOLDER)


def _in_store(path: str) -> str:
    return os.path.join(folder(), f"{paths.fingerprint(paths.real(path))}-{os.path.basename(path)}")


def find(path: str) -> str:
    """Return where the backup of a file is, or would be."""
    return path + _SUFFIX if os.path.exists(path + _SUFFIX) else _in_store(path)


def save(path: str, text: bytes) -> None:
    paths.make_store_folder(_FOLDER)
    files.replace(os.path.join(folder(), ".gitignore"), b"*\n")  # the home folder itself may be a repository
    files.replace(_in_store(path), text, durable=True)
    files.remove(path + _SUFFIX)


def tidy(path: str) -> None:
    """Move a settings file's backup from beside it into agentlink's data folder, and delete half-written backups."""
    for backup in (path + _SUFFIX, _in_store(path)):
        files.remove_unfinished(backup)
    if os.path.isfile(path + _SUFFIX):
        with open(path + _SUFFIX, "rb") as file:
            save(path, file.read())
