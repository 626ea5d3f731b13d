"""Keeps backups of the user's client settings files, as they were before `agentlink install` changed them.

The backups go in agentlink's data folder rather than beside the originals, because settings can hold API keys and a
client's folder is often part of a dotfiles repository.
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
    """Return the path of the backup of the settings file `path`. The backup may not exist yet."""
    return path + _SUFFIX if os.path.exists(path + _SUFFIX) else _in_store(path)


def save(path: str, text: bytes) -> None:
    paths.make_store_folder(_FOLDER)
    files.replace(os.path.join(folder(), ".gitignore"), b"*\n")  # the home folder itself may be a repository
    files.replace(_in_store(path), text, durable=True)
    files.remove(path + _SUFFIX)


def tidy(path: str) -> None:
    """Delete half-written backups of the settings file `path`, and move an old-style backup to the data folder.

    Earlier releases kept the backup beside the settings file.
    """
    for backup in (path + _SUFFIX, _in_store(path)):
        files.remove_unfinished(backup)
    if os.path.isfile(path + _SUFFIX):
        with open(path + _SUFFIX, "rb") as file:
            save(path, file.read())
