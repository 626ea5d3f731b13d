"""Finds the files that a shell command changed, by comparing their timestamps with the command's start.

In a large repository, a hook only has time to check the files that the command names. A background process checks the
rest.
"""

from __future__ import annotations

import os
import time

from .. import files, paths, waits
from . import projects, run

_DETACHED_SECONDS = 30
_GIT_TIME_SHARE = 2 / 3  # of the time; the rest is for looking at the files
_LARGE = 8000  # files; looking at that many takes about as long as the rest of the hook
_MOST_NAMED = 200
_CHANGE_ONLY_NAMED = frozenset("cat cp echo mv perl printf rm sed tee touch truncate".split())


def folder_after_cd(cwd: str, words: list[str]) -> str:
    """Return the folder that a command's leading `cd` enters, or `cwd` if it has none or there is no such folder."""
    target = cwd
    if len(words) > 1 and words[0] == "cd":
        target = os.path.join(cwd, os.path.expanduser(words[1]))
    return paths.real(target if os.path.isdir(target) else cwd)


def is_large(worktree: str) -> bool:
    return projects.file_count(worktree) > _LARGE


def names_its_files(commands: list[list[str]], cwd: str) -> bool:
    """Return True if `commands` can only change files that they name literally, as `sed -i s/a/b/ x.py` does.

    A glob, a variable, a folder or an unknown program makes the result False.
    """
    if commands and commands[0][0] == "cd":
        commands = commands[1:]
    words = [word for command in commands for word in command]
    if len(words) > _MOST_NAMED or any(command[0] not in _CHANGE_ONLY_NAMED for command in commands):
        return False
    return not any(set(word) & set("*?[{$~`") or os.path.isdir(os.path.join(cwd, word)) for word in words)


def _candidates(worktree: str, named: set[str], words: list[str], scope: list[str], seconds: float) -> set[str]:
    """Return the absolute paths to check for changes after a command.

    These are the files that git lists under the pathspecs `scope`, plus those of the `named` files that are outside
    `worktree`.
    """

    def listing(*arguments: str) -> list[str]:
        return run.names(run.git(worktree, *arguments, "--", *scope, seconds=seconds)) if scope else []

    existing = set(filter(os.path.isfile, named))
    try:
        listed = listing("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        if "git" in words and {"mv", "rm"} & set(words) and projects.commit(worktree):  # they left the index too
            listed += listing("ls-tree", "-r", "-z", "--name-only", "HEAD")
    except run.GitTrouble:
        return existing
    elsewhere = {path for path in existing if projects.worktree(os.path.dirname(path)) != worktree}
    return {f"{worktree.rstrip('/')}/{path}" for path in listed} | elsewhere


def since(began: float, worktree: str, cwd: str, words: list[str], ended: float = 0) -> list[str]:
    """Return the files that a command changed between the times `began` and `ended`. `words` are its arguments.

    If `ended` is 0, the caller is a hook that must be quick, so in a large repository only the files named in `words`
    are checked.
    """
    named = {os.path.normpath(os.path.join(cwd, word)) for word in words if word}
    inside = tuple(f"{path}/" for path in named if path.startswith(f"{worktree}/") and path != cwd)
    scope = ["."]
    if not ended and is_large(worktree):
        scope = sorted(path[:-1] for path in inside if not os.path.isdir(path) and path.isprintable())[:_MOST_NAMED]
    seconds = _DETACHED_SECONDS if ended else waits.CHANGED_FILES
    limit = time.monotonic() + seconds
    moves = "mv" in words
    moved = tuple(folder for folder in inside if moves and _is_moved_folder(folder, began))
    candidates = _candidates(worktree, named, words, scope, seconds * _GIT_TIME_SHARE)
    found = []
    for path in sorted(candidates, key=lambda path: (path not in named, path)):
        try:
            status = os.lstat(path)
        except OSError:
            is_changed = (path in named or path.startswith(inside)) and _deleted_at(path) >= began
        else:
            changed_at = status.st_ctime if moves else status.st_mtime  # a move keeps the time of the last write
            is_too_late = 0 < ended < changed_at
            is_changed = (changed_at >= began or path.startswith(moved)) and not is_too_late
        if is_changed and not os.path.isdir(path) and not os.path.islink(path):
            found.append(path)
        if time.monotonic() > limit:
            break
    return found


def _is_moved_folder(folder: str, began: float) -> bool:
    """Return True if `folder` seems to have been renamed since the time `began`: its ctime is newer, its mtime not."""
    try:
        status = os.stat(folder)
    except OSError:
        return False
    return status.st_mtime < began <= status.st_ctime


def _deleted_at(path: str) -> float:
    """Estimate when `path` was deleted, as the modification time of its nearest existing parent folder."""
    while not os.path.exists(path):
        path = os.path.dirname(path)
    return files.modified_at(path)
