"""Stores the work of a turn as memories: when it ends, and whenever it might otherwise be lost."""

from __future__ import annotations

from .. import projects
from ..memory import capture, edits, table, tasks, told, workers
from ..memory.record import Memory
from ..memory.workers import Worker
from ..records import Delegation
from .context import Context


def store_turn(context: Context) -> None:
    db, event = context.database(), context.event
    with db.transaction():
        work = _Work(context, workers.get(db, event.who))
        if event.delegation:
            _name_task(context, event.delegation)
        elif event.kind == "done":
            work.keep_item(tasks.of(event.text), event.role)
        elif event.kind in ("stop", "finish"):
            work.keep(event.text, ends_turn=True)
        elif work.worker.turn:
            work.keep("", ends_turn=event.kind in ("idle", "end") or event.source == "resume")
        if event.kind == "compact" or event.source == "compact":
            told.clear(db, event.who)


def _name_task(context: Context, delegation: Delegation) -> None:
    """The call returns at once for a subagent in the background, and after its end for one in the foreground."""
    db, event = context.database(), context.event
    child = workers.get(db, (event.agent, event.session_id, delegation.child))
    has_finished = bool(child.task) and not child.turn
    child.role = delegation.role or child.role
    child.take_on(tasks.of(delegation.prompt) or child.task)
    edits.retitle(db, child.who, child.task)
    workers.save(db, child)
    if has_finished:
        _Work(context, child).keep("", ends_turn=True)


class _Work:
    def __init__(self, context: Context, worker: Worker) -> None:
        self.worker = worker
        self._db, self._folder = context.database(), context.folder
        self._remembers = context.settings["memory"]

    def keep(self, answer: str, *, ends_turn: bool) -> None:
        db, worker = self._db, self.worker
        changes = [edit for edit in self._edits() if edit.task == worker.task]
        # A teammate's later turns have no event at their start. A main agent's are those of a Stop hook.
        is_wanted = worker.turn in ("task", "steering") or bool(worker.actor)
        if is_wanted and worker.task and self._remembers:
            if worker.turn == "steering" and len(answer) < capture.SHORTEST_RESULT:
                answer = answer if any(edit.at >= worker.updated_at for edit in changes) else ""
            origin = self._origin(changes)
            stored = capture.record_decisions(db, origin, worker.prompt, by_user=True)
            stored += capture.record_decisions(db, origin, answer, by_user=False)
            self._close([*stored, capture.record(db, origin, worker.task, answer, worker.actor)], origin)
        worker.prompt, worker.turn = "", "" if ends_turn else worker.turn
        workers.save(db, worker)

    def keep_item(self, task: str, role: str) -> None:
        """An item of a task list, with the files changed since the session's last stored task."""
        if task and self._remembers:
            earlier = table.of_session(self._db, self.worker.agent, self.worker.session, "task")
            origin = self._origin(self._edits(max([self.worker.task_at, *(done.created_at for done in earlier)])))
            origin.role = role or origin.role
            self._close([capture.record(self._db, origin, task, "Marked as completed.")], origin)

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

    def _close(self, stored: list[Memory | None], origin: Memory) -> None:
        capture.summarise(self._db, origin)
        for actor in {self.worker.actor, ""}:  # a subagent's result goes to its parent
            told.add(self._db, (*self.worker.who[:2], actor), [memory.id for memory in stored if memory])
