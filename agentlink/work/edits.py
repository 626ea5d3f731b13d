"""Reads and writes the SQL table `edits`, which holds each agent's latest change to each file of each worktree."""

from __future__ import annotations

import os
import time

from ..git import projects
from ..privacy import forgotten

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ..store.database import Database
    from .told import Who

_COLUMNS = "path, agent, session, actor, worktree, branch, at, stamp, task, settled, head"
# The values of `Edit.settled`, which is 0 while the change is uncommitted.
OVER = 1  # it is merged or reverted
COMMITTED = 2  # it is committed on its branch, and not merged


class Edit:
    """One agent's latest change to one file, as a row of the table `edits`."""

    def __init__(self, row: Any) -> None:
        self.path: str = row[0]  # relative to the worktree
        self.agent: str = row[1]
        self.session: str = row[2]
        self.actor: str = row[3]  # the subagent, or "" for the main agent
        self.worktree: str = row[4]
        self.branch: str = row[5]
        self.at: float = row[6]
        self.stamp: str = row[7]  # `stamp_of` the file, just after the change
        self.task: str = row[8]
        self.settled: int = row[9]
        self.head: str = row[10]  # the commit that was checked out then

    @property
    def file(self) -> str:
        return os.path.join(self.worktree, self.path)

    @property
    def is_untouched(self) -> bool:
        """Return True if the file has not changed since this edit."""
        return self.stamp == stamp_of(self.file)

    def update_branch(self) -> None:
        """Set `branch` to the worktree's current one if the file is unchanged, as after `git switch -c`."""
        if not self.settled and self.is_untouched and os.path.exists(os.path.join(self.worktree, ".git")):
            self.branch = projects.branch(self.worktree) or self.branch

    @property
    def key(self) -> str:
        """Return the key that records that an agent has been warned of this edit, so that it is warned only once."""
        return f"edit {self.session} {self.path}"

    @property
    def clean_key(self) -> str:
        """Return the key that records that an agent has been told that this edit merges without conflict."""
        return f"clean {self.key}"


def stamp_of(path: str) -> str:
    """Return a file's modification time and size as one string, or "" if there is no such file."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return ""
    return f"{status.st_mtime_ns} {status.st_size}"


def record(db: Database, who: Who, worktree: str, branch: str, path: str, task: str, at: float = 0) -> None:
    """Store that the agent `who` changed the file `path` for `task`, at the time `at` (0 means now)."""
    task = forgotten.without(task)
    db.run(
        f"INSERT OR REPLACE INTO edits ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 0, ?)",
        path,
        *who,
        worktree,
        branch,
        at or time.time(),
        stamp_of(os.path.join(worktree, path)),
        task,
        projects.commit(worktree),
    )


def retitle(db: Database, who: Who, task: str, since: float = 0) -> None:
    """Set the task of every edit that the agent `who` made from the time `since` on."""
    task = forgotten.without(task)
    db.run("UPDATE edits SET task = ? WHERE agent = ? AND session = ? AND actor = ? AND at >= ?", task, *who, since)


def update(db: Database, edit: Edit) -> None:
    """Save an edit's branch and whether it was committed or merged, unless its agent has edited the file again."""
    condition = "path = ? AND agent = ? AND session = ? AND actor = ? AND worktree = ? AND at = ?"
    db.run(
        f"UPDATE edits SET branch = ?, settled = ? WHERE {condition}",
        edit.branch,
        edit.settled,
        edit.path,
        edit.agent,
        edit.session,
        edit.actor,
        edit.worktree,
        edit.at,
    )


def _select(db: Database, condition: str, *values: object) -> list[Edit]:
    """Return the matching edits, oldest first."""
    return [Edit(row) for row in db.rows(f"SELECT {_COLUMNS} FROM edits WHERE {condition} ORDER BY at", *values)]


def of_file(db: Database, path: str) -> list[Edit]:
    return _select(db, "path = ?", path)


def of_session(db: Database, agent: str, session: str, since: float = 0) -> list[Edit]:
    """Return the edits of a session and of its subagents."""
    return _select(db, "session = ? AND at >= ? AND agent = ?", session, since, agent)


def between(db: Database, worktree: str, start: float, end: float) -> list[Edit]:
    """Return every session's edits in `worktree` after the time `start` and up to `end`, oldest first."""
    return _select(db, "worktree = ? AND at > ? AND at <= ?", worktree, start, end)


def unsettled_in(db: Database, worktree: str) -> list[Edit]:
    """Return the edits in `worktree` that are not known to be committed, merged or reverted."""
    return _select(db, "worktree = ? AND NOT settled", worktree)


def paths_of(found: list[Edit]) -> list[str]:
    return list(dict.fromkeys(edit.path for edit in found))


def scrub(db: Database, scrubbed: Callable[[str], str]) -> None:
    """Rewrite each edit's task with the function `scrubbed`, which removes text that the user asked to forget."""
    for (task,) in db.rows("SELECT DISTINCT task FROM edits"):
        if (clean := scrubbed(task)) != task:
            db.run("UPDATE edits SET task = ? WHERE task = ?", clean, task)


def prune(db: Database, before: float) -> None:
    db.run("DELETE FROM edits WHERE at < ?", before)
