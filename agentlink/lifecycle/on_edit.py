"""Records which files an agent changes, and notices those that other sessions have changed too."""

from __future__ import annotations

import os

from .. import config, paths, projects
from ..memory import edits, workers
from ..records import Event, Reply
from ..redact import mask
from ..store import project, said
from ..store.database import Database
from . import place

_FOR_PEER = "a peer's message"


def handle(event: Event, reply: Reply) -> None:
    if not (folder := place.folder(event)):
        return
    key, settings = projects.key(folder), config.load()
    with project.database(key, write=event.kind == "after_tool") as db:
        worker = workers.get(db, event.who)
        task = _FOR_PEER if worker.turn == "peer" else worker.task
        for worktree, edited in _by_worktree(event, folder).items():
            if config.is_excluded(projects.root(worktree), settings):
                continue
            if projects.key(worktree) == key:
                _note(db, event, worktree, edited, task)
            else:
                with project.database(projects.key(worktree), write=event.kind == "after_tool") as other:
                    _note(other, event, worktree, edited, task)
    if not settings["collision_warnings"]:
        event.contested.clear()


def _by_worktree(event: Event, folder: str) -> dict[str, list[str]]:
    """Files that are in no project, such as temporary ones, are left out."""
    found: dict[str, list[str]] = {}
    own, settings = projects.worktree(folder), config.load()
    for given in event.edited:
        path = paths.real(os.path.join(event.cwd or folder, given))
        parent = os.path.dirname(path)
        worktree = projects.worktree(parent) if projects.is_repository(parent) else own
        relative = path.removeprefix(worktree.rstrip("/") + "/")
        is_storable = relative.isprintable() and worktree.isprintable() and mask(relative) == relative
        if relative != path and is_storable and not config.is_excluded(path, settings):
            found.setdefault(worktree, []).append(relative)
    return found


def _note(db: Database, event: Event, worktree: str, paths: list[str], task: str) -> None:
    for path in paths:
        others = [edit for edit in edits.of_file(db, path) if edit.session != event.session_id and not edit.settled]
        if event.kind == "before_tool":  # only a change in this same file is about to be overwritten
            others = [edit for edit in others if edit.worktree == worktree]
        if any(not said.has(db, event.who, edit.key) for edit in others):
            event.contested.append(os.path.join(worktree, path))
    if event.kind == "after_tool":
        branch = projects.branch(worktree)
        with db.transaction():
            for path in paths:
                edits.record(db, event.who, worktree, branch, path, task)
