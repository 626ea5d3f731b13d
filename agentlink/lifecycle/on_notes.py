"""Tells a session the notes that were left for it."""

from __future__ import annotations

from .. import agents, config, projects
from ..records import Event, Reply
from ..store import project
from ..team import notes
from . import place


def handle(event: Event, reply: Reply) -> None:
    if folder := place.folder(event):
        with project.database(projects.key(folder)) as db, db.transaction():
            taken = notes.take(db, event.agent, event.session_id, reply.room(agents.hooks(event.agent).CONTEXT_BYTES))
        reply.context += taken if config.load()["collision_warnings"] else []
