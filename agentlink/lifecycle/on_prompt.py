"""Notes the task that a prompt or a new subagent is given, and briefs it."""

from __future__ import annotations

import time

from .. import envelope, projects
from ..memory import briefing, table, tasks, told, workers
from ..records import Delegation
from ..redact import mask
from .context import Context


def take_prompt(context: Context) -> None:
    db, event = context.database(), context.event
    prompt = tasks.own_words(event.text) if event.source == "user" else ""
    worker, block = workers.get(db, event.who), context.start_briefing()
    worker.role = event.role or worker.role
    if task := tasks.of(prompt):
        worker.take_on(task)
        worker.turn, worker.prompt = "task", mask(prompt[: tasks.READ_CHARACTERS])
        briefing.for_prompt(block, db, worker.role, prompt, time.time())
    elif envelope.has_question(event.text):  # it opens a turn, so any earlier one was interrupted
        worker.turn = "peer"
    else:
        worker.turn = worker.turn or ("peer" if event.source == "peer" else "steering")
    with db.transaction():
        table.note_folder(db, projects.root(context.folder))
        workers.save(db, worker)
        context.give(block)


def brief_subagent(context: Context) -> None:
    """Brief it through the call that spawns it, which has its task, or else when it starts."""
    if context.event.delegation:
        _brief_call(context, context.event.delegation)
    else:
        _brief_start(context)


def _brief_call(context: Context, delegation: Delegation) -> None:
    db, event = context.database(), context.event
    block = context.start_briefing(is_fresh=not delegation.inherits)
    if tasks.OPENING not in delegation.prompt:
        briefing.for_task(block, db, delegation.role, delegation.prompt, time.time())
    with db.transaction():
        block.staleness.save()
        told.note_briefed_call(db, event.agent, event.session_id, event.call_id)
    context.reply.briefing = block.text


def _brief_start(context: Context) -> None:
    db, event = context.database(), context.event
    with db.transaction():
        worker, is_briefed = workers.get(db, event.who), told.note_start(db, event.who)
        if event.source == "fork":
            told.inherit(db, event.who, event.session_id)
        worker.role, worker.turn = event.role or worker.role, "task"
        if not worker.task:
            worker.take_on(workers.get(db, (*event.who[:2], "")).task)
        workers.save(db, worker)
    if not is_briefed:
        block = context.start_briefing()
        briefing.for_task(block, db, worker.role, worker.task, time.time())
        with db.transaction():
            context.give(block)
