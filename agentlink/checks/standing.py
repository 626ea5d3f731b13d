"""Finds a session's last run of each test or build command, and whether files have changed since that run."""

from __future__ import annotations

from ..git import last_change, projects
from ..outputs import checks
from ..store import project
from ..work import edits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..outputs.checks import Check
    from ..records import Session
    from ..store.database import Database


class Standing:
    """Tells whether test and build results are out of date because files have changed since.

    It looks at each worktree only once, so make a new one to see later changes.
    """

    def __init__(self, db: Database) -> None:
        self._db = db
        self._changed_at: dict[str, float] = {}  # by worktree

    def of_session(self, session: Session) -> list[Check]:
        """Return the session's last run of each test or build command, marked `is_stale` if files changed since."""
        found = checks.latest_of_each(self._db, session.agent, session.id)
        for check in found:
            check.is_stale = self.is_stale(check)
        return found

    def is_stale(self, check: Check) -> bool:
        """Return True if the worktree has changed since this test run or build, or if that cannot be told."""
        top = check.worktree
        if top not in self._changed_at:
            # An agent's edit counts even where git ignores the file.
            edited = [last_change.of_file(edit.file) for edit in edits.unsettled_in(self._db, top)]
            self._changed_at[top] = max([last_change.of_worktree(top), *edited])
        return self._changed_at[top] > check.created_at or last_change.of_removals(top, check.head) > check.created_at


def of(session: Session) -> list[Check]:
    with project.connect(projects.key(session.cwd), write=False) as db:
        return Standing(db).of_session(session)
