"""Owns the `workers` table: the agents at work in a project, and the task that each has in hand."""

from __future__ import annotations

import time

from ..privacy import forgotten
from . import told

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ..store.database import Database
    from .told import Who

_COLUMNS = "agent, session, actor, role, started_at, updated_at, turn, prompt, task, task_at, turn_id"


class Worker:
    """A session's main agent, whose `actor` is "", or one of its subagents."""

    def __init__(self, who: Who) -> None:
        self.agent, self.session, self.actor = self.who = who
        self.role = ""  # only one that it was given
        self.started_at, self.updated_at = time.time(), 0.0
        self.turn = ""  # what opened the turn under way: "task", "steering", "chore" or "peer"; "" between turns
        self.turn_id = ""  # the client's, if it gives one
        self.prompt = ""  # what the user typed to open that turn
        self.task = ""  # stays until the next one
        self.task_at = 0.0

    def take_on(self, task: str) -> None:
        self.task, self.task_at = task, time.time()


def _from_row(row: Any) -> Worker:
    worker = Worker(row[:3])
    worker.role, worker.started_at, worker.updated_at = row[3:6]
    worker.turn, worker.prompt, worker.task, worker.task_at, worker.turn_id = row[6:]
    return worker


def get(db: Database, who: Who) -> Worker:
    """Return the stored worker, or else a new one."""
    rows = db.rows(f"SELECT {_COLUMNS} FROM workers WHERE agent = ? AND session = ? AND actor = ?", *who)
    return _from_row(rows[0]) if rows else Worker(who)


def everyone(db: Database) -> list[Worker]:
    return [_from_row(row) for row in db.rows(f"SELECT {_COLUMNS} FROM workers ORDER BY started_at")]


def in_a_turn(db: Database, since: float, before: float) -> list[Worker]:
    """Return the main agents whose user's turn began in that time and was not seen to end, newest first."""
    busy = "actor = '' AND turn NOT IN ('', 'peer') AND task != '' AND updated_at BETWEEN ? AND ?"
    rows = db.rows(f"SELECT {_COLUMNS} FROM workers WHERE {busy} ORDER BY updated_at DESC", since, before)
    return [_from_row(row) for row in rows]


def save(db: Database, worker: Worker) -> None:
    worker.prompt = forgotten.without(worker.prompt)
    worker.task = forgotten.without(worker.task)
    db.run(
        f"INSERT OR REPLACE INTO workers ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        *(*worker.who, worker.role, worker.started_at, time.time()),
        *(worker.turn, worker.prompt, worker.task, worker.task_at, worker.turn_id),
    )


def has_busy_subagent(db: Database, agent: str, session: str) -> bool:
    busy = "SELECT 1 FROM workers WHERE agent = ? AND session = ? AND actor != '' AND turn != ''"
    return bool(db.rows(busy, agent, session))


def scrub(db: Database, scrubbed: Callable[[str], str]) -> None:
    for column in ("task", "prompt"):
        for (text,) in db.rows(f"SELECT DISTINCT {column} FROM workers"):
            if (clean := scrubbed(text)) != text:
                db.run(f"UPDATE workers SET {column} = ? WHERE {column} = ?", clean, text)


def prune(db: Database, before: float) -> None:
    """Drop the sessions that have been silent since `before`, and what they were told. Their memories stay."""
    for agent, session in db.rows(
        "SELECT agent, session FROM workers GROUP BY 1, 2 HAVING max(updated_at) < ?", before
    ):
        told.drop_session(db, agent, session)
        db.run("DELETE FROM workers WHERE agent = ? AND session = ?", agent, session)
