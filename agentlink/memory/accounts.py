"""Reads and writes the SQL table `accounts`: for each session, its first and latest task, files, and why it stopped.

A row refers to the tasks by id. Their text is in the table `memories`, as is the session's summary, and `capture` keeps
the three consistent.
"""

from __future__ import annotations

from ..privacy import forgotten

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..store.database import Database

_COLUMNS = "agent, session, at, goal, latest, stopped, role, branch, files, stems, weights"
_OF_SESSION = "agent = ? AND session = ?"


class AccountRow:
    """The stored overview of one session: its first and latest task, its changed files and its topic words."""

    def __init__(self, agent: str, session: str) -> None:
        self.agent = agent
        self.session = session
        self.at = 0.0
        self.goal = self.latest = ""  # the ids of its first task and of its last
        self.stopped = ""  # why the work on its latest request stopped early
        self.role = self.branch = ""
        self.files: list[str] = []
        self.stems = self.weights = ""  # from `topics.profile`


def _select(db: Database, condition: str, *values: object) -> list[AccountRow]:
    return [_from_row(row) for row in db.rows(f"SELECT {_COLUMNS} FROM accounts WHERE {condition}", *values)]


def _from_row(row: Any) -> AccountRow:
    account = AccountRow(row[0], row[1])
    account.at, account.goal, account.latest, account.stopped, account.role, account.branch = row[2:8]
    account.files = row[8].split("\n") if row[8] else []
    account.stems = row[9]
    account.weights = row[10]
    return account


def get(db: Database, agent: str, session: str) -> AccountRow:
    """Return a session's stored overview (its goal, latest task and files), or a blank one if there is none."""
    return next(iter(_select(db, _OF_SESSION, agent, session)), AccountRow(agent, session))


def newest(db: Database, most: int, before: float) -> list[AccountRow]:
    """Return the overviews of the `most` newest sessions up to the time `before`, newest first."""
    return _select(db, "at <= ? ORDER BY at DESC LIMIT ?", before, most)


def time_before_newest(db: Database, count: int, before: float) -> float:
    """Skip the `count` newest sessions up to the time `before`, and return the next one's time; 0 if there is none."""
    found = db.rows("SELECT at FROM accounts WHERE at <= ? ORDER BY at DESC LIMIT 1 OFFSET ?", before, count)
    return float(found[0][0]) if found else 0


def save(db: Database, account: AccountRow) -> None:
    account.stopped = forgotten.without(account.stopped)
    db.run(
        f"INSERT OR REPLACE INTO accounts ({_COLUMNS}) VALUES (?{', ?' * 10})",
        account.agent,
        account.session,
        account.at,
        account.goal,
        account.latest,
        account.stopped,
        account.role,
        account.branch,
        "\n".join(account.files),
        account.stems,
        account.weights,
    )


def remove(db: Database, account: AccountRow) -> None:
    db.run(f"DELETE FROM accounts WHERE {_OF_SESSION}", account.agent, account.session)
