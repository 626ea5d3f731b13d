"""Notes the task that a prompt or a new subagent is given, and briefs it."""

from __future__ import annotations

from .. import envelope, prompts
from ..git import projects
from ..memory import table, tasks
from ..records import Delegation
from ..work import told, workers
from .context import Context


def take_prompt(context: Context) -> None:
    db, event = context.database(), context.event
    prompt = prompts.clean(event.text) if event.source == "user" else ""
    worker, briefing = workers.get(db, event.who), context.start_briefing()
    worker.role = event.role or worker.role
    # A question always opens a turn. Without ids, nothing else shows that the turn before was cut short.
    is_new_turn = not worker.turn or event.turn_id != worker.turn_id or envelope.has_question(event.text)
    if task := tasks.of(prompt):
        worker.take_on(task)
        worker.turn, worker.prompt = prompts.REQUEST, tasks.typed(event.text)
        briefing.for_prompt(worker.role, event.text)
    elif is_new_turn:
        worker.turn = "peer" if event.source == "peer" else prompts.kind(prompt)
        worker.prompt = tasks.typed(event.text) if prompt else ""
    worker.turn_id = event.turn_id
    with db.transaction():
        table.note_folder(db, projects.root(context.folder))
        workers.save(db, worker)
        context.give(briefing.block)


def brief_subagent(context: Context) -> None:
    """Brief it through the call that spawns it, which has its task, or else when it starts."""
    if context.event.delegation:
        _brief_call(context, context.event.delegation)
    else:
        _brief_start(context)


def _brief_call(context: Context, delegation: Delegation) -> None:
    db, event = context.database(), context.event
    briefing = context.start_briefing(is_fresh=not delegation.inherits)
    if prompts.BRIEFING_START not in delegation.prompt:
        briefing.for_task(delegation.role, delegation.prompt)
    with db.transaction():
        briefing.block.staleness.save()
        told.note_briefed_call(db, event.agent, event.session_id, event.call_id)
    context.reply.briefing = briefing.block.text


def _brief_start(context: Context) -> None:
    db, event = context.database(), context.event
    with db.transaction():
        worker, is_briefed = workers.get(db, event.who), told.note_start(db, event.who)
        if event.source == "fork":
            context.inherit_memories(event.session_id)
        worker.role, worker.turn = event.role or worker.role, prompts.REQUEST
        if not worker.task:
            worker.take_on(workers.get(db, (*event.who[:2], "")).task)
        workers.save(db, worker)
    if not is_briefed:
        briefing = context.start_briefing()
        briefing.for_task(worker.role, worker.task)
        with db.transaction():
            context.give(briefing.block)
