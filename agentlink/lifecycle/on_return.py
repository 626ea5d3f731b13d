"""Catches a session up after compaction or a resume."""

from __future__ import annotations

from .. import config, fast, projects
from ..records import Event, Reply
from ..store import project, said
from ..team import catch_up
from . import blocks, place


def handle(event: Event, reply: Reply) -> None:
    if not config.load()["catch_up"] or not (folder := place.folder(event)):
        return
    with project.database(projects.key(folder)) as db:
        text, told = catch_up.text(
            db, event.agent, event.session_id, projects.worktree(folder), blocks.room(event, reply)
        )
        key = f"catch-up {fast.digest(text)}"  # a resumed session still has the last one
        if text and not said.has(db, event.who, key):
            said.add(db, event.who, [key, *(edit.key for edit in told)])
            reply.context.append(text)
            reply.memory_bytes += len(text.encode(errors="replace"))
