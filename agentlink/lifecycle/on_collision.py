"""Warns an agent that a file which it has changed has another session's unmerged work."""

from __future__ import annotations

from .. import projects
from ..records import Event, Reply
from ..store import project
from ..team import collisions
from . import place


def handle(event: Event, reply: Reply) -> None:
    for worktree, paths in place.by_worktree(event.contested, place.folder(event)).items():
        with project.connect(projects.key(worktree)) as db:
            if event.kind == "before_tool":
                collisions.settle_before(db, event.who, worktree, paths)
            elif warning := collisions.warning(db, event.who, worktree, paths):
                reply.context.append(warning)
