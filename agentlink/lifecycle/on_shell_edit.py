"""Finds the files that a shell command changed, by their times. The handlers that follow treat them as edits."""

from __future__ import annotations

import os
import time

from .. import config, files, git, markers, paths, projects
from ..memory import edits
from ..records import Event, Reply
from ..shell import simple_commands
from ..store import project
from . import place

_SECONDS = 1.5
_MOST_FILES = 200  # more is a build or a checkout


def handle(event: Event, reply: Reply) -> None:
    if not (folder := place.folder(event)):
        return
    words = [word for command in simple_commands(event.command.replace("\0", "")) for word in command]
    cwd = _after_cd(event.cwd or folder, words)
    mark, worktree = markers.call_mark(event), projects.worktree(cwd if projects.is_repository(cwd) else folder)
    if config.is_excluded(worktree, config.load()):
        return
    with project.connect(projects.key(worktree), write=False) as db:
        known = [edit for edit in edits.unsettled_in(db, worktree) if (edit.session, edit.actor) != event.who[1:]]
    if event.kind == "before_tool":
        event.edited = list(dict.fromkeys(edit.file for edit in known))  # it may change any
        files.touch(mark)
        return
    began = files.modified_at(mark) or event.began_at
    files.remove(mark)
    # A peer or a subagent in the same worktree may have been at work meanwhile.
    by_others = {(edit.file, edit.stamp) for edit in known}
    changed = _changed_since(began, worktree, cwd, words) if began else []
    own = [path for path in changed if (path, edits.stamp_of(path)) not in by_others]
    event.edited = own if len(own) <= _MOST_FILES else []


def _after_cd(cwd: str, words: list[str]) -> str:
    """Where a command that opens with `cd` works. A client may report that folder already."""
    target = os.path.join(cwd, os.path.expanduser(words[1])) if words[:1] == ["cd"] and words[1:] else cwd
    return paths.real(target if os.path.isdir(target) else cwd)


def _candidates(worktree: str, named: set[str], words: list[str]) -> set[str]:
    """What git does not ignore, and the named files that it does not look after."""
    existing = set(filter(os.path.isfile, named))
    try:
        listed = git.names(git.run(worktree, "ls-files", "-z", "--cached", "--others", "--exclude-standard"))
        if "git" in words and {"mv", "rm"} & set(words) and projects.commit(worktree):  # they left the index too
            listed += git.names(git.run(worktree, "ls-tree", "-r", "-z", "--name-only", "HEAD"))
    except git.GitTrouble:
        return existing
    elsewhere = {path for path in existing if projects.worktree(os.path.dirname(path)) != worktree}
    return {f"{worktree.rstrip('/')}/{path}" for path in listed} | elsewhere


def _changed_since(began: float, worktree: str, cwd: str, words: list[str]) -> list[str]:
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
    """Its own entry has changed, and none of those in it."""
    try:
        status = os.stat(folder)
    except OSError:
        return False
    return status.st_mtime < began <= status.st_ctime


def _deleted_at(path: str) -> float:
    """At the latest."""
    while not os.path.exists(path):
        path = os.path.dirname(path)
    return files.modified_at(path)
