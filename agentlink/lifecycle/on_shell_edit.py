"""Finds the files that a shell command changed, by their times. The handlers that follow treat them as edits."""

from __future__ import annotations

import os
import time

from .. import files, git, projects, pulse
from ..memory import edits
from ..records import Event, Reply
from ..store import project
from . import place

_SECONDS = 1.5
_MOST_FILES = 200  # more is a build or a checkout


def handle(event: Event, reply: Reply) -> None:
    if not (folder := place.folder(event)):
        return
    mark, worktree = pulse.call_mark(event), projects.worktree(folder)
    with project.database(projects.key(folder), write=False) as db:
        known = [edit for edit in edits.unsettled_in(db, worktree) if edit.session != event.session_id]
    if event.kind == "before_tool":
        event.edited = [os.path.join(worktree, path) for path in edits.paths_of(known)]  # it may change any
        files.touch(mark)
        return
    began = files.modified_at(mark) or event.began_at
    files.remove(mark)
    # A peer in the same worktree may have been at work meanwhile.
    by_peers = {(edit.path, edit.stamp) for edit in known}
    changed = _changed_since(began, worktree, event) if began else []
    own = [path for path in changed if (path, edits.stamp_of(os.path.join(worktree, path))) not in by_peers]
    event.edited = [os.path.join(worktree, path) for path in own] if len(own) <= _MOST_FILES else []


def _changed_since(began: float, worktree: str, event: Event) -> list[str]:
    words = [word.strip("'\";>()") for word in event.command[:4000].replace("\0", "").split()]
    named = {os.path.relpath(os.path.join(event.cwd, word), worktree) for word in words if word}
    try:
        listed = git.names(git.run(worktree, "ls-files", "-z", "--cached", "--others", "--exclude-standard"))
    except git.GitTrouble:
        listed = [path for path in named if os.path.isfile(os.path.join(worktree, path))]
    found, limit = [], time.monotonic() + _SECONDS
    for path in sorted(set(listed), key=lambda path: (path not in named, path)):
        whole = os.path.join(worktree, path)
        try:
            is_changed = os.lstat(whole).st_mtime >= began and not os.path.isdir(whole)
        except OSError:
            is_changed = path in named and files.modified_at(os.path.dirname(whole)) >= began  # it was deleted
        if is_changed:
            found.append(path)
        if time.monotonic() > limit:
            break
    return found
