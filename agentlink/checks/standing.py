"""Where a session's checks stand: the last run of each, and whether that still tells of the files as they are."""

from __future__ import annotations

from .. import files
from ..git import projects
from ..outputs import checks
from ..store import project
from ..work import edits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..outputs.checks import Check
    from ..records import Session
    from ..store.database import Database


def of_session(db: Database, session: Session) -> list[Check]:
    """Return the session's last run of each check. It is stale if a file that agents edit there has changed since."""
    found = checks.latest_of_each(db, session.agent, session.id)
    for worktree in {check.worktree for check in found}:
        changed = {edit.file: edit.at for edit in edits.between(db, worktree, 0, float("inf"))}
        changed_at = max((files.modified_at(file) or at for file, at in changed.items()), default=0)
        for check in found:
            check.is_stale |= check.worktree == worktree and changed_at > check.created_at
    return found


def of(session: Session) -> list[Check]:
    with project.connect(projects.key(session.cwd), write=False) as db:
        return of_session(db, session)
