"""Cleans up the scratch folders that a fork (a temporary copy of a session) leaves behind if it is killed."""

from __future__ import annotations

import glob
import os
import shutil
import tempfile

from .. import files, paths


def remove(older_than: float) -> None:
    """Delete the scratch folders of forks that were last modified before the Unix time `older_than`.

    It looks both in agentlink's data folder and in the system's temporary folder.
    """
    in_store = os.path.join(glob.escape(paths.store("clients")), "*", "fork", "copies", "*")
    temporary = os.path.join(glob.escape(tempfile.gettempdir()), "agentlink-fork-*")
    for folder in glob.glob(in_store) + glob.glob(temporary):
        if files.modified_at(folder) < older_than:
            shutil.rmtree(folder, ignore_errors=True)  # this follows no symlink, and skips another user's folder
