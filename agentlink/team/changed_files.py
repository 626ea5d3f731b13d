"""Finds the files that a shell command changed, by their times."""

from __future__ import annotations

import os
import time

from .. import files, git, paths, projects

_SECONDS = 1.5


def folder_after_cd(cwd: str, words: list[str]) -> str:
    """Return where a command that opens with `cd` works. A client may report that folder already."""
    target = os.path.join(cwd, os.path.expanduser(words[1])) if words[:1] == ["cd"] and words[1:] else cwd
    return paths.real(target if os.path.isdir(target) else cwd)


def _candidates(worktree: str, named: set[str], words: list[str]) -> set[str]:
    """Return the files that git does not ignore, and the named files that it does not look after."""
    existing = set(filter(os.path.isfile, named))
    try:
        listed = git.names(git.run(worktree, "ls-files", "-z", "--cached", "--others", "--exclude-standard"))
        if "git" in words and {"mv", "rm"} & set(words) and projects.commit(worktree):  # they left the index too
            listed += git.names(git.run(worktree, "ls-tree", "-r", "-z", "--name-only", "HEAD"))
    except git.GitTrouble:
        return existing
    elsewhere = {path for path in existing if projects.worktree(os.path.dirname(path)) != worktree}
    return {f"{worktree.rstrip('/')}/{path}" for path in listed} | elsewhere


def since(began: float, worktree: str, cwd: str, words: list[str]) -> list[str]:
    named = {os.path.normpath(os.path.join(cwd, word)) for word in words if word}
    inside = tuple(f"{path}/" for path in named if path.startswith(f"{worktree}/") and path != cwd)
    found, limit, moves = [], time.monotonic() + _SECONDS, "mv" in words
    moved = tuple(folder for folder in inside if moves and _is_moved_folder(folder, began))
    for path in sorted(_candidates(worktree, named, words), key=lambda path: (path not in named, path)):
        try:
            status = os.lstat(path)
        except OSError:
            is_changed = (path in named or path.startswith(inside)) and _deleted_at(path) >= began
        else:
            # A move keeps the time of the last write.
            is_changed = (status.st_ctime if moves else status.st_mtime) >= began or path.startswith(moved)
        if is_changed and not os.path.isdir(path) and not os.path.islink(path):
            found.append(path)
        if time.monotonic() > limit:
            break
    return found


def _is_moved_folder(folder: str, began: float) -> bool:
    """Tell whether the folder's own entry has changed since then, while none of the entries in it has."""
    try:
        status = os.stat(folder)
    except OSError:
        return False
    return status.st_mtime < began <= status.st_ctime


def _deleted_at(path: str) -> float:
    """Return the latest time at which `path` can have been deleted: the time of its nearest remaining parent."""
    while not os.path.exists(path):
        path = os.path.dirname(path)
    return files.modified_at(path)
