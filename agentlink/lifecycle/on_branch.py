"""Notes that edits have gone along to another branch, before a later switch hides it."""

from __future__ import annotations

from .. import projects
from ..memory import edits
from ..records import Event, Reply
from ..store import project
from . import place


def handle(event: Event, reply: Reply) -> None:
    if folder := place.folder(event):
        with project.connect(projects.key(folder)) as db, db.transaction():
            for edit in edits.unsettled_in(db, projects.worktree(folder)):
                edits.update(db, edit.followed())
