"""Stores the work of a turn as memories: when it ends, and whenever it might otherwise be lost."""

from __future__ import annotations

import time

from .. import prompts
from ..errors import AgentlinkError
from ..git import projects
from ..memory import capture, table
from ..records import ASIDE, BY_USER, INTERRUPTED, REQUEST, Delegation, Session
from ..work import edits, told, workers
from ..work.account import Request
from ..work.turn import Turn, task_of
from ..work.workers import Worker
from .context import Context

_TURNS_OF_A_REQUEST = 20  # in which its commits are looked for


def store_turn(context: Context) -> None:
    db = context.database()
    event = context.event
    is_over = event.kind in ("stop", "finish", "idle", "end") or event.source == "resume"
    has_answer = event.kind in ("stop", "finish") and bool(event.text)
    is_cut_short = not has_answer and (is_over or event.kind == "prompt") and not event.in_subagent
    recorded = _recorded_turns(context, workers.get(db, event.who), is_cut_short)
    with db.transaction():
        worker = workers.get(db, event.who)
        if event.delegation:
            _name_task(context, event.delegation)
        elif event.kind == "done":
            _keep_item(context, worker)
        elif event.kind in ("stop", "finish") or worker.turn:
            if event.kind == "stop" and recorded and (not worker.turn or event.may_follow_template):
                _take_prompt_from(recorded[-1], context, worker)
            turn = worker.as_turn()
            if has_answer:
                turn.answer = event.text
            elif is_cut_short:
                turn.stopped = event.error or (INTERRUPTED if is_over else "")
            _add_from_transcript(turn, recorded)
            _keep(context, worker, turn, ends_turn=is_over)
        if event.kind == "compact" or event.source == "compact":
            told.clear(db, event.who)


def _recorded_turns(context: Context, worker: Worker, is_cut_short: bool) -> list[Turn]:
    """Return the transcript's last turns, but only if they tell something that no hook does."""
    event = context.event
    if event.in_subagent or not event.transcript:
        return []
    if event.kind == "stop" and not prompts.has_topic(worker.task):
        most = _TURNS_OF_A_REQUEST
    elif event.kind == "stop" and (not worker.turn or event.may_follow_template):
        most = 1
    elif is_cut_short and worker.turn and not event.error:
        most = 2  # a new prompt may be in it already
    else:
        return []
    from ..work import reading

    session = Session(event.agent, event.session_id, event.transcript, time.time())
    session.cwd = context.folder
    try:
        return reading.read(session, most=most, in_detail=0)
    except AgentlinkError:
        return []  # it has not been written yet


def _take_prompt_from(recorded: Turn, context: Context, worker: Worker) -> None:
    """Open the worker's turn with the transcript's prompt, if no hook gave the right one.

    No prompt hook fires for a goal or for mail at a turn's end, and a slash command may arrive as its template.
    """
    is_command = recorded.cause == BY_USER and recorded.said.startswith("/")
    if worker.turn and not is_command:
        return
    worker.open_turn(recorded)
    worker.updated_at = recorded.began
    if recorded.kind == REQUEST:
        edits.retitle(context.database(), worker.who, worker.task, recorded.began)


def _add_from_transcript(turn: Turn, recorded: list[Turn]) -> None:
    """Add the commits, a plan that awaits the user, and the error of a turn that ended without a hook."""
    turn.shipped = [shipment for each in recorded if each.task == turn.task for shipment in each.shipped]
    if turn.answer:
        return
    for same in (each for each in recorded if (each.cause, each.typed) == (turn.cause, turn.said)):
        if same.is_proposal:
            turn.answer = same.answer
            turn.is_proposal = True
            turn.stopped = ""
        elif turn.stopped == INTERRUPTED:
            turn.stopped = same.stopped or INTERRUPTED


def _name_task(context: Context, delegation: Delegation) -> None:
    """Give a subagent the task and the role from the call that spawned it.

    That call returns at once for a subagent in the background, and after its end for one in the foreground.
    """
    db = context.database()
    child = workers.get(db, (context.event.agent, context.event.session_id, delegation.child))
    has_finished = bool(child.task) and not child.turn
    child.role = delegation.role or child.role
    child.take_on(_task_in(delegation.prompt) or child.task)
    edits.retitle(db, child.who, child.task)
    workers.save(db, child)
    if has_finished:
        _keep(context, child, child.as_turn(), ends_turn=True)


def _task_in(text: str) -> str:
    prompt = prompts.clean(text)
    return task_of(prompt) if prompts.kind(prompt) == REQUEST else ""


def _keep(context: Context, worker: Worker, turn: Turn, *, ends_turn: bool) -> None:
    """Store the worker's turn, with the files that hooks saw it change."""
    db = context.database()
    if any(edit.task == worker.task or turn.kind == ASIDE for edit in _edits_of(context, worker, worker.updated_at)):
        turn.note_edits()
        if worker.turn == ASIDE:  # it has turned out to be work
            edits.retitle(db, worker.who, turn.task, worker.updated_at)
            worker.take_kind_of(turn)
    # A teammate's later turns have no event at their start.
    is_known = bool(worker.task) if worker.actor else bool(worker.turn)
    if is_known and context.settings["memory"]:
        _place(turn, [edit for edit in _edits_of(context, worker, 0) if edit.task == turn.task], context.folder)
        _close(context, worker, [memory.id for memory in capture.record_turn(db, turn)])
    if ends_turn:
        worker.end_turn()
    workers.save(db, worker)


def _keep_item(context: Context, worker: Worker) -> None:
    """Store an item of a task list, with the files changed since the session's last stored task."""
    db = context.database()
    task = _task_in(context.event.text)
    if not task or not context.settings["memory"]:
        return
    earlier = table.of_session(db, worker.agent, worker.session, "task")
    since = max([worker.task_at, *(done.created_at for done in earlier)])
    turn = Turn(worker.agent, worker.session)
    turn.kind = REQUEST
    turn.task = task
    turn.role = context.event.role or worker.role
    turn.answer = "Marked as completed."
    _place(turn, _edits_of(context, worker, since), context.folder)
    stored = capture.record_task(db, turn, Request(task))
    _close(context, worker, [stored.id] if stored else [])


def _edits_of(context: Context, worker: Worker, since: float) -> list[edits.Edit]:
    found = edits.of_session(context.database(), worker.agent, worker.session, since)
    return [edit for edit in found if edit.actor == worker.actor]


def _place(turn: Turn, changes: list[edits.Edit], folder: str) -> None:
    """Give the turn its files, its time, and the branch and the commit on which it worked."""
    worktree = changes[-1].worktree if changes else folder
    turn.files = edits.paths_of(changes)
    turn.ended = time.time()
    turn.branch = projects.branch(worktree)
    turn.commit = projects.commit(worktree)
    if changes:
        last = changes[-1]
        last.update_branch()
        if last.branch and last.branch != turn.branch:  # it has switched since
            turn.branch = last.branch
            turn.commit = projects.tip(folder, last.branch) or turn.commit


def _close(context: Context, worker: Worker, stored_ids: list[str]) -> None:
    db = context.database()
    capture.summarise(db, worker.agent, worker.session)
    for actor in {worker.actor, ""}:  # a subagent's result goes to its parent
        told.add(db, (worker.agent, worker.session, actor), stored_ids)
