"""Briefs a session that starts, and has the project's past read if nobody has lately."""

from __future__ import annotations

import time

from .. import config, markers, paths, projects, system
from ..memory import briefing, table, told, workers
from ..records import Event, Reply
from ..store import project
from . import blocks, place

_LEARN_SECONDS = 86400


def handle(event: Event, reply: Reply) -> None:
    if not (folder := place.folder(event)):
        return
    key, settings = projects.key(folder), config.load()
    with project.connect(key) as db:
        if event.source == "fork":  # its parent, whose briefing it has, is not named
            told.inherit(db, event.who)
        block = blocks.start(db, event, folder, reply)
        if event.source != "fork":
            briefing.for_session(block, db, event.session_id, projects.branch(folder), time.time())
        with db.transaction():
            table.note_folder(db, projects.root(folder))
            workers.save(db, workers.get(db, event.who))
            blocks.give(db, event, block, reply)
    if settings["memory"] and settings["learn"] and markers.is_time_for(f"learn.{key}", _LEARN_SECONDS):
        system.start_detached(paths.own_command("courier", "learn", folder))
