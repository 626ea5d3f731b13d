"""Catches a session up after compaction or a resume."""

from __future__ import annotations

from .. import config, projects, startup
from ..memory import told
from ..records import Event, Reply
from ..store import project
from ..team import catch_up
from . import blocks, place


def handle(event: Event, reply: Reply) -> None:
    if not config.load()["catch_up"] or not (folder := place.folder(event)):
        return
    with project.connect(projects.key(folder)) as db:
        text, said_keys = catch_up.text(
            db, event.agent, event.session_id, projects.worktree(folder), blocks.room(event, reply)
        )
        key = f"catch-up {startup.digest(text)}"  # a resumed session still has the last one
        if text and not told.has(db, event.who, key):
            told.add(db, event.who, [key, *(edit.key for edit in said_keys)])
            reply.context.append(text)
            reply.memory_bytes += len(text.encode(errors="replace"))
