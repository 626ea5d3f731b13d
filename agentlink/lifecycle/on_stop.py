"""The hook handler that stores a turn's work as memories, when the turn ends or is interrupted or compacted."""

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
            _save_todo_item(context, worker)
        elif event.kind in ("stop", "finish") or worker.turn:
            if event.kind == "stop" and recorded and (not worker.turn or event.may_follow_template):
                _take_prompt_from(recorded[-1], context, worker)
            turn = worker.as_turn()
            if has_answer:
                turn.answer = event.text
            elif is_cut_short:
                turn.stopped = event.error or (INTERRUPTED if is_over else "")
            _add_from_transcript(turn, recorded)
            _save_turn(context, worker, turn, ends_turn=is_over)
        if event.kind == "compact" or event.source == "compact":
            told.clear(db, event.who)


def _recorded_turns(context: Context, worker: Worker, is_cut_short: bool) -> list[Turn]:
    """Read the session's last few turns from its transcript, if the hooks have missed something. Otherwise return [].

    Hooks miss, for example, the prompt of some turns and the error that cut a turn short.
    """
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
    """Set the agent's current prompt from the transcript's turn `recorded`, if no hook reported the real prompt.

    No prompt hook fires when a client continues towards a goal, or for a message delivered at the end of a turn. For a
    slash command, the hook may get the expanded template instead of what the user typed.
    """
    is_command = recorded.cause == BY_USER and recorded.said.startswith("/")
    if worker.turn and not is_command:
        return
    worker.open_turn(recorded)
    worker.updated_at = recorded.began
    if recorded.kind == REQUEST:
        edits.retitle(context.database(), worker.who, worker.task, recorded.began)


def _add_from_transcript(turn: Turn, recorded: list[Turn]) -> None:
    """Copy into `turn` what only the transcript's turns (`recorded`) show.

    That is its commits, any plan that awaits the user's approval, and the error that ended it.
    """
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
    """Record a subagent's task and role, taking them from the finished tool call that spawned it.

    That call returns at once for a background subagent, but only after a foreground subagent has finished. In the
    second case the subagent's work is stored now.
    """
    db = context.database()
    child = workers.get(db, (context.event.agent, context.event.session_id, delegation.child))
    has_finished = bool(child.task) and not child.turn
    child.role = delegation.role or child.role
    child.take_on(_task_in(delegation.prompt) or child.task)
    edits.retitle(db, child.who, child.task)
    workers.save(db, child)
    if has_finished:
        _save_turn(context, child, child.as_turn(), ends_turn=True)


def _task_in(text: str) -> str:
    prompt = prompts.clean(text)
    return task_of(prompt) if prompts.kind(prompt) == REQUEST else ""


def _save_turn(context: Context, worker: Worker, turn: Turn, *, ends_turn: bool) -> None:
    """Store `turn` as memories, along with the files that the agent edited, and save the agent's state `worker`."""
    db = context.database()
    if any(edit.task == worker.task or turn.kind == ASIDE for edit in _edits_of(context, worker, worker.updated_at)):
        turn.note_edits()
        if worker.turn == ASIDE:  # it has turned out to be work
            edits.retitle(db, worker.who, turn.task, worker.updated_at)
            worker.take_kind_of(turn)
    # A teammate's later turns have no event at their start.
    is_known = bool(worker.task) if worker.actor else bool(worker.turn)
    if is_known and context.settings["memory"]:
        _set_files_and_branch(
            turn, [edit for edit in _edits_of(context, worker, 0) if edit.task == turn.task], context.folder
        )
        _update_summary(context, worker, [memory.id for memory in capture.record_turn(db, turn)])
    if ends_turn:
        worker.end_turn()
    workers.save(db, worker)


def _save_todo_item(context: Context, worker: Worker) -> None:
    """Store a completed to-do item as a task, with the files changed since the session's previous stored task."""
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
    _set_files_and_branch(turn, _edits_of(context, worker, since), context.folder)
    stored = capture.record_task(db, turn, Request(task))
    _update_summary(context, worker, [stored.id] if stored else [])


def _edits_of(context: Context, worker: Worker, since: float) -> list[edits.Edit]:
    found = edits.of_session(context.database(), worker.agent, worker.session, since)
    return [edit for edit in found if edit.actor == worker.actor]


def _set_files_and_branch(turn: Turn, changes: list[edits.Edit], folder: str) -> None:
    """Set the files, end time, branch and commit of `turn`, from its edits `changes` and the repository's state."""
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


def _update_summary(context: Context, worker: Worker, stored_ids: list[str]) -> None:
    """Refresh the session's summary, and mark the new memories `stored_ids` as already known to this session."""
    db = context.database()
    capture.summarise(db, worker.agent, worker.session)
    for actor in {worker.actor, ""}:  # a subagent's result goes to its parent
        told.add(db, (worker.agent, worker.session, actor), stored_ids)
