"""Records which files an agent changes, and notices those that other sessions have changed too."""

from __future__ import annotations

import os

from .. import config, paths, projects
from ..memory import edits, told, workers
from ..records import Event, Reply
from ..redact import mask
from ..store import project
from ..store.database import Database
from . import place

_FOR_PEER = "a peer's message"


def handle(event: Event, reply: Reply) -> None:
    if not (folder := place.folder(event)):
        return
    key, settings = projects.key(folder), config.load()
    with project.connect(key, write=event.kind == "after_tool") as db:
        worker = workers.get(db, event.who)
        task = _FOR_PEER if worker.turn == "peer" else worker.task
        for worktree, edited in _storable(event, folder).items():
            if projects.key(worktree) == key:
                _note(db, event, worktree, edited, task)
            else:
                with project.connect(projects.key(worktree), write=event.kind == "after_tool") as other:
                    _note(other, event, worktree, edited, task)
    if not settings["collision_warnings"]:
        event.contested.clear()


def _storable(event: Event, folder: str) -> dict[str, list[str]]:
    settings = config.load()
    given = (paths.real(os.path.join(event.cwd or folder, path)) for path in event.edited)
    allowed = [path for path in given if path.isprintable() and not config.is_excluded(path, settings)]
    found = place.by_worktree(allowed, folder)
    return {worktree: [path for path in edited if mask(path) == path] for worktree, edited in found.items()}


def _may_clash(edit: edits.Edit, event: Event, worktree: str) -> bool:
    if event.kind == "before_tool":  # only a change in this same file is about to be overwritten
        return edit.worktree == worktree and not edit.settled
    if edit.settled == edits.COMMITTED:
        return (edit.worktree, edit.branch) != (worktree, projects.branch(worktree))
    return not edit.settled


def _note(db: Database, event: Event, worktree: str, paths: list[str], task: str) -> None:
    for path in paths:
        others = [edit for edit in edits.of_file(db, path) if edit.session != event.session_id]
        if any(_may_clash(edit, event, worktree) and not told.has(db, event.who, edit.key) for edit in others):
            event.contested.append(os.path.join(worktree, path))
    if event.kind == "after_tool":
        branch = projects.branch(worktree)
        with db.transaction():
            for path in paths:
                edits.record(db, event.who, worktree, branch, path, task)
