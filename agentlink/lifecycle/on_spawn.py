"""Briefs a subagent: through the call that spawns it, which has its task, or else when it starts."""

from __future__ import annotations

import time

from .. import projects
from ..memory import briefing, tasks, told, workers
from ..records import Event, Reply
from ..store import project
from ..store.database import Database
from . import blocks, place

# Calls and starts cannot be matched to each other, so briefed calls are only counted, under this actor's name.
_BRIEFED_CALLS = "briefed calls"


def handle(event: Event, reply: Reply) -> None:
    if folder := place.folder(event):
        with project.connect(projects.key(folder)) as db:
            (_brief_start if event.kind == "spawn" else _brief_call)(db, event, folder, reply)


def _brief_call(db: Database, event: Event, folder: str, reply: Reply) -> None:
    assert event.delegation
    block = blocks.start(db, event, folder, reply, is_fresh=not event.delegation.inherits)
    if tasks.OPENING not in event.delegation.prompt:
        briefing.for_task(block, db, event.delegation.role, event.delegation.prompt, time.time())
    with db.transaction():
        block.marks.save()
        told.add(db, (event.agent, event.session_id, _BRIEFED_CALLS), [event.call_id])
    reply.briefing = block.text


def _brief_start(db: Database, event: Event, folder: str, reply: Reply) -> None:
    with db.transaction():
        worker = workers.get(db, event.who)
        is_briefed = told.has(db, event.who, "started") or told.take_one(db, (*event.who[:2], _BRIEFED_CALLS))
        told.add(db, event.who, ["started"])
        if event.source == "fork":
            told.inherit(db, event.who, event.session_id)
        worker.role, worker.turn = event.role or worker.role, "task"
        if not worker.task:
            worker.take_on(workers.get(db, (*event.who[:2], "")).task)
        workers.save(db, worker)
    if not is_briefed:
        block = blocks.start(db, event, folder, reply)
        briefing.for_task(block, db, worker.role, worker.task, time.time())
        with db.transaction():
            blocks.give(db, event, block, reply)
