"""Hook handlers that record the task in a prompt or given to a new subagent, and add relevant memories to it."""

from __future__ import annotations

from .. import envelope, prompts
from ..git import projects
from ..memory import table
from ..records import BY_JOB, BY_NEWS, BY_QUESTION, BY_USER, REQUEST, Delegation, Event
from ..work import edits, told, workers
from ..work.workers import Worker
from .context import Context

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..work.turn import Turn


def take_prompt(context: Context) -> None:
    from ..work.turn import Turn  # imported late, since briefing a subagent does not need it

    db = context.database()
    event = context.event
    worker = workers.get(db, event.who)
    worker.role = event.role or worker.role
    turn = Turn(event.agent, event.session_id)
    turn.open_with(*_opening(event))
    briefing = context.start_briefing()
    if turn.cause == BY_USER and turn.said.startswith(prompts.CARRY_ON):  # its handoff tells it more than memory can
        from ..sessions import transcript

        turn.call_after(transcript.task_handed_over(turn.said) or turn.prompt)
    elif turn.kind == REQUEST or turn.cause == BY_USER:  # a new rule also bears on "commit and push"
        briefing.for_prompt(worker.role, turn.said)
    is_first_request = turn.kind == REQUEST and not worker.task
    if _opens_turn(turn, event, worker):
        worker.open_turn(turn)
    worker.turn_id = event.turn_id
    with db.transaction():
        table.note_folder(db, projects.root(context.folder))
        if is_first_request:  # work before the first request belongs to that request
            edits.retitle(db, worker.who, worker.task)
        workers.save(db, worker)
        context.give(briefing.block)


def _opening(event: Event) -> tuple[str, str, str]:
    """Return (text, cause, sender) for a prompt event.

    The cause is a `BY_` constant, such as BY_USER. The sender names the other agent, and is "" if no agent sent the
    prompt.
    """
    if event.source == "user":
        return event.text, BY_USER, ""
    if event.source == "peer" and (messages := envelope.unwrap_all(event.text)):
        text = "\n\n".join(body for _, body in messages)
        first_sender = messages[0][0]
        return text, envelope.kind_of(event.text), first_sender
    return event.from_peer or ("", BY_NEWS, "")


def _opens_turn(turn: Turn, event: Event, worker: Worker) -> bool:
    """Return True if a prompt starts a new turn. A prompt that arrives mid-turn does so only if it sets a new task."""
    if not worker.turn or event.turn_id != worker.turn_id:
        return True
    if turn.cause == BY_USER:
        return turn.kind == REQUEST
    # Without ids, nothing but a question shows that the turn before was cut short.
    return not event.turn_id and turn.cause in (BY_QUESTION, BY_JOB)


def brief_subagent(context: Context) -> None:
    """Give a new subagent the memories relevant to its task.

    They are appended to the prompt in the tool call that spawns it if possible, and otherwise added when the subagent
    starts.
    """
    if context.event.delegation:
        _brief_call(context, context.event.delegation)
    else:
        _brief_start(context)


def _brief_call(context: Context, delegation: Delegation) -> None:
    db = context.database()
    event = context.event
    briefing = context.start_briefing(is_fresh=not delegation.inherits)
    if prompts.BRIEFING_START not in delegation.prompt:
        briefing.for_task(delegation.role, delegation.prompt)
    context.reply.briefing = briefing.block.text
    with db.transaction():
        briefing.block.staleness.save()
        context.count_added()
        told.note_briefed_call(db, event.agent, event.session_id, event.call_id)


def _brief_start(context: Context) -> None:
    db = context.database()
    event = context.event
    with db.transaction():
        worker = workers.get(db, event.who)
        is_briefed = told.note_start(db, event.who)
        if event.source == "fork":
            context.inherit_memories()
        worker.role = event.role or worker.role
        worker.turn = REQUEST
        if not worker.task:
            worker.take_on(workers.get(db, (*event.who[:2], "")).task)
        workers.save(db, worker)
    if not is_briefed:
        briefing = context.start_briefing()
        briefing.for_task(worker.role, worker.task)
        with db.transaction():
            context.give(briefing.block)
