"""Tells a session that a peer has since changed its files."""

from __future__ import annotations

from .. import config, projects
from ..records import Event, Reply
from ..store import project
from ..team import collisions
from . import place


def handle(event: Event, reply: Reply) -> None:
    if folder := place.folder(event):
        with project.connect(projects.key(folder)) as db:
            with db.transaction():
                paths = collisions.take_notes(db, event.agent, event.session_id)
            if config.load()["collision_warnings"] and (note := collisions.news(db, event.who, paths)):
                reply.context.append(note)
