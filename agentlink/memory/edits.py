"""Who changed which file: the latest change by each agent to each file of each worktree."""

from __future__ import annotations

import os
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..store.database import Database
    from ..store.said import Who

_COLUMNS = "path, agent, session, actor, worktree, branch, at, stamp, task, settled"


class Edit:
    def __init__(self, row: Any) -> None:
        self.path: str = row[0]  # relative to the worktree
        self.agent: str = row[1]
        self.session: str = row[2]
        self.actor: str = row[3]
        self.worktree: str = row[4]
        self.branch: str = row[5]
        self.at: float = row[6]
        self.stamp: str = row[7]  # of the file, just after the change
        self.task: str = row[8]
        self.settled = bool(row[9])  # it has been seen merged or reverted

    @property
    def key(self) -> str:
        """Under which a warning about it counts as said."""
        return f"edit {self.session} {self.path}"


def stamp_of(path: str) -> str:
    """Differs after any change to the file. "" if there is none."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return ""
    return f"{status.st_mtime_ns} {status.st_size}"


def record(db: Database, who: Who, worktree: str, branch: str, path: str, task: str) -> None:
    db.run(
        f"INSERT OR REPLACE INTO edits ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 0)",
        *(path, *who, worktree, branch, time.time(), stamp_of(os.path.join(worktree, path)), task),
    )


def retitle(db: Database, who: Who, task: str) -> None:
    db.run("UPDATE edits SET task = ? WHERE agent = ? AND session = ? AND actor = ?", task, *who)


def settle(db: Database, edit: Edit) -> None:
    condition = "path = ? AND agent = ? AND session = ? AND worktree = ? AND at <= ?"
    db.run(
        f"UPDATE edits SET settled = 1 WHERE {condition}", edit.path, edit.agent, edit.session, edit.worktree, edit.at
    )


def _select(db: Database, condition: str, *values: object) -> list[Edit]:
    return [Edit(row) for row in db.rows(f"SELECT {_COLUMNS} FROM edits WHERE {condition} ORDER BY at", *values)]


def of_file(db: Database, path: str) -> list[Edit]:
    """Oldest first, as all of these are."""
    return _select(db, "path = ?", path)


def of_session(db: Database, agent: str, session: str, since: float = 0) -> list[Edit]:
    """Its subagents' too."""
    return _select(db, "session = ? AND at >= ? AND agent = ?", session, since, agent)


def between(db: Database, worktree: str, start: float, end: float) -> list[Edit]:
    """By any session."""
    return _select(db, "worktree = ? AND at > ? AND at <= ?", worktree, start, end)


def unsettled_in(db: Database, worktree: str) -> list[Edit]:
    return _select(db, "worktree = ? AND NOT settled", worktree)


def paths_of(found: list[Edit]) -> list[str]:
    return list(dict.fromkeys(edit.path for edit in found))
