"""The copies of sessions that forks leave behind when they are killed."""

from __future__ import annotations

import glob
import os
import shutil
import tempfile

from .. import files, paths


def remove(older_than: float) -> None:
    """Delete the forks' scratch folders, in the store or the temporary folder, last changed before `older_than`."""
    in_store = os.path.join(glob.escape(paths.store("clients")), "*", "fork", "copies", "*")
    temporary = os.path.join(glob.escape(tempfile.gettempdir()), "agentlink-fork-*")
    for folder in glob.glob(in_store) + glob.glob(temporary):
        if files.modified_at(folder) < older_than:
            shutil.rmtree(folder, ignore_errors=True)  # which follows no link, and another user's is not ours
