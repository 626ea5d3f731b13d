"""Stores the work of a turn as memories: when it ends, and whenever it might otherwise be lost."""

from __future__ import annotations

from .. import prompts
from ..errors import AgentlinkError
from ..git import projects
from ..memory import capture, table, tasks
from ..memory.record import Memory
from ..records import INTERRUPTED, Delegation, Event, Session
from ..work import edits, told, workers
from ..work.workers import Worker
from .context import Context


def store_turn(context: Context) -> None:
    db, event = context.database(), context.event
    is_over = event.kind in ("stop", "finish", "idle", "end") or event.source == "resume"
    answer = event.text if event.kind in ("stop", "finish") else ""
    ending = capture.Work("", answer=answer)
    if not answer and (is_over or event.kind == "prompt") and not event.in_subagent:
        ending.stopped = event.error or INTERRUPTED * is_over
        _add_unreported_ending(ending, event, workers.get(db, event.who))
    with db.transaction():
        keeper = _Keeper(context, workers.get(db, event.who))
        if event.delegation:
            _name_task(context, event.delegation)
        elif event.kind == "done":
            keeper.keep_item(tasks.of(prompts.clean(event.text)), event.role)
        elif event.kind in ("stop", "finish") or keeper.worker.turn:
            keeper.keep(ending, ends_turn=is_over)
        if event.kind == "compact" or event.source == "compact":
            told.clear(db, event.who)


def _add_unreported_ending(ending: capture.Work, event: Event, worker: Worker) -> None:
    """Only the transcript has a plan that awaits the user, and the error of a turn that ended without a hook."""
    if not worker.turn or not event.transcript or event.error:
        return
    from ..work import turns

    try:
        last = turns.read(Session(event.agent, event.session_id, event.transcript), most=2)
    except AgentlinkError:
        return  # it has not been written yet
    for turn in last:
        if tasks.typed(turn.typed) == worker.prompt and turn.is_proposal:
            ending.answer, ending.is_proposal, ending.stopped = turn.answer, True, ""
        elif tasks.typed(turn.typed) == worker.prompt and ending.stopped:
            ending.stopped = turn.stopped or ending.stopped


def _name_task(context: Context, delegation: Delegation) -> None:
    """The call returns at once for a subagent in the background, and after its end for one in the foreground."""
    db, event = context.database(), context.event
    child = workers.get(db, (event.agent, event.session_id, delegation.child))
    has_finished = bool(child.task) and not child.turn
    child.role = delegation.role or child.role
    child.take_on(tasks.of(prompts.clean(delegation.prompt)) or child.task)
    edits.retitle(db, child.who, child.task)
    workers.save(db, child)
    if has_finished:
        _Keeper(context, child).keep(capture.Work(""), ends_turn=True)


class _Keeper:
    def __init__(self, context: Context, worker: Worker) -> None:
        self.worker = worker
        self._db, self._folder = context.database(), context.folder
        self._remembers = context.settings["memory"]

    def keep(self, work: capture.Work, *, ends_turn: bool) -> None:
        """Store the worker's turn. `work` tells how it ended, and the rest is filled in here."""
        db, worker = self._db, self.worker
        changes = [edit for edit in self._edits() if edit.task == worker.task]
        # A teammate's later turns have no event at their start. A main agent's are those of a Stop hook.
        is_wanted = worker.turn not in ("", "peer") or bool(worker.actor)
        if is_wanted and worker.task and self._remembers:
            work.task, work.typed, work.actor = worker.task, worker.prompt, worker.actor
            work.kind = prompts.REQUEST if worker.actor else worker.turn
            work.has_edits = any(edit.at >= worker.updated_at for edit in changes)
            origin = self._origin(changes)
            self._close(capture.record_turn(db, origin, work), origin)
        if ends_turn:
            worker.prompt = worker.turn = ""
        workers.save(db, worker)

    def keep_item(self, task: str, role: str) -> None:
        """An item of a task list, with the files changed since the session's last stored task."""
        if task and self._remembers:
            earlier = table.of_session(self._db, self.worker.agent, self.worker.session, "task")
            origin = self._origin(self._edits(max([self.worker.task_at, *(done.created_at for done in earlier)])))
            origin.role = role or origin.role
            stored = capture.record_task(self._db, origin, capture.Work(task, answer="Marked as completed."))
            self._close([stored] if stored else [], origin)

    def _edits(self, since: float = 0) -> list[edits.Edit]:
        worker = self.worker
        found = edits.of_session(self._db, worker.agent, worker.session, since)
        return [edit for edit in found if edit.actor == worker.actor]

    def _origin(self, changes: list[edits.Edit]) -> Memory:
        origin = Memory("task", "", role=self.worker.role, files=edits.paths_of(changes))
        origin.made_in(changes[-1].worktree if changes else self._folder, *self.worker.who[:2])
        for last in changes[-1:]:
            last.update_branch()
            if last.branch and last.branch != origin.branch:  # it has switched since
                origin.branch, origin.commit = last.branch, projects.tip(self._folder, last.branch) or origin.commit
        return origin

    def _close(self, stored: list[Memory], origin: Memory) -> None:
        capture.summarise(self._db, origin)
        for actor in {self.worker.actor, ""}:  # a subagent's result goes to its parent
            told.add(self._db, (*self.worker.who[:2], actor), [memory.id for memory in stored])
