"""Reads and writes the SQL table `workers`, which lists a project's agents and subagents with their current tasks."""

from __future__ import annotations

import time

from ..privacy import forgotten
from ..records import ASIDE, BY_USER, REQUEST
from . import told

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ..store.database import Database
    from .told import Who
    from .turn import Turn

_COLUMNS = """agent, session, actor, role, started_at, updated_at, turn, prompt, task, task_at, turn_id,
    cause, sender, own_task, asked_by"""


class Worker:
    """The stored task and current turn of one agent. `actor` is a subagent's id, or "" for a session's main agent."""

    def __init__(self, who: Who) -> None:
        self.agent, self.session, self.actor = self.who = who
        self.role = ""  # only a role that it was given, never an inferred one
        self.started_at = time.time()
        self.updated_at = 0.0
        self.turn = ""  # the kind of the turn under way; "" between turns
        self.turn_id = ""  # the client's, if it gives one
        self.prompt = ""  # what the user typed to open that turn
        self.cause = BY_USER  # this and the next two are that turn's, as in Turn
        self.sender = ""
        self.own_task = ""
        self.task = ""  # kept between turns, until the next request
        self.task_at = 0.0
        self.asked_by = ""  # the other agent that sent the task, if any

    def take_on(self, task: str, asked_by: str = "") -> None:
        """Make `task` this agent's current task. `asked_by` names the other agent that sent it, if any."""
        self.task = task
        self.task_at = time.time()
        self.asked_by = asked_by

    def open_turn(self, turn: Turn) -> None:
        self.prompt = turn.typed
        self.cause = turn.cause
        self.sender = turn.sender
        self.own_task = turn.own_task
        self.take_kind_of(turn)

    def take_kind_of(self, turn: Turn) -> None:
        """Copy the kind of `turn` and, if that is a new request, make the request this agent's current task."""
        self.turn = turn.kind
        if turn.kind == REQUEST:
            self.take_on(turn.own_task, turn.sender)

    def end_turn(self) -> None:
        self.turn = self.prompt = self.sender = self.own_task = ""
        self.cause = BY_USER

    def as_turn(self) -> Turn:
        """Return a Turn for this agent's current work, filled with what was recorded when its prompt arrived."""
        from .turn import Turn  # imported late, as the hook that records an edit does not need it

        turn = Turn(self.agent, self.session)
        turn.actor = self.actor
        turn.role = self.role
        turn.kind = REQUEST if self.actor else self.turn
        turn.cause = self.cause
        turn.sender = self.sender
        turn.said = self.prompt
        turn.own_task = self.own_task
        turn.task = self.task
        return turn


def _from_row(row: Any) -> Worker:
    worker = Worker(row[:3])
    worker.role, worker.started_at, worker.updated_at = row[3:6]
    worker.turn, worker.prompt, worker.task, worker.task_at, worker.turn_id = row[6:11]
    worker.cause, worker.sender, worker.own_task, worker.asked_by = row[11:]
    return worker


def get(db: Database, who: Who) -> Worker:
    """Return the stored record of this agent or subagent, or a blank one if there is none."""
    rows = db.rows(f"SELECT {_COLUMNS} FROM workers WHERE agent = ? AND session = ? AND actor = ?", *who)
    return _from_row(rows[0]) if rows else Worker(who)


def everyone(db: Database) -> list[Worker]:
    return [_from_row(row) for row in db.rows(f"SELECT {_COLUMNS} FROM workers ORDER BY started_at")]


def in_a_turn(db: Database, since: float, before: float) -> list[Worker]:
    """Return the main agents that seem to be mid-task and were last saved between the two times, newest first."""
    busy = f"actor = '' AND turn NOT IN ('', '{ASIDE}') AND task != '' AND updated_at BETWEEN ? AND ?"
    rows = db.rows(f"SELECT {_COLUMNS} FROM workers WHERE {busy} ORDER BY updated_at DESC", since, before)
    return [_from_row(row) for row in rows]


def save(db: Database, worker: Worker) -> None:
    worker.prompt = forgotten.without(worker.prompt)
    worker.task = forgotten.without(worker.task)
    worker.own_task = forgotten.without(worker.own_task)
    db.run(
        f"INSERT OR REPLACE INTO workers ({_COLUMNS}) VALUES (?{', ?' * 14})",
        *worker.who,
        worker.role,
        worker.started_at,
        time.time(),
        worker.turn,
        worker.prompt,
        worker.task,
        worker.task_at,
        worker.turn_id,
        worker.cause,
        worker.sender,
        worker.own_task,
        worker.asked_by,
    )


def has_busy_subagent(db: Database, agent: str, session: str) -> bool:
    busy = "SELECT 1 FROM workers WHERE agent = ? AND session = ? AND actor != '' AND turn != ''"
    return bool(db.rows(busy, agent, session))


def scrub(db: Database, scrubbed: Callable[[str], str]) -> None:
    """Rewrite the stored tasks and prompts with `scrubbed`, which removes text that the user asked to forget."""
    for column in ("task", "prompt", "own_task"):
        for (text,) in db.rows(f"SELECT DISTINCT {column} FROM workers"):
            if (clean := scrubbed(text)) != text:
                db.run(f"UPDATE workers SET {column} = ? WHERE {column} = ?", clean, text)


def prune(db: Database, before: float) -> None:
    """Delete the rows of sessions inactive since `before`, and the record of what they were told. Memories stay."""
    inactive = "SELECT agent, session FROM workers GROUP BY 1, 2 HAVING max(updated_at) < ?"
    for agent, session in db.rows(inactive, before):
        told.drop_session(db, agent, session)
        db.run("DELETE FROM workers WHERE agent = ? AND session = ?", agent, session)
