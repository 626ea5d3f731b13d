"""Finds which session carried on the work that another session left unfinished."""

from __future__ import annotations

from ..records import session_name
from ..work import takeovers
from . import accounts, table
from .record import OUTCOME

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..store.database import Database


def successor(db: Database, agent: str, session: str, task: str, stopped_at: float) -> str:
    """Return the name of the session that took over or finished the `task` that `session` left undone; or "".

    Only what happened from the time `stopped_at` on counts.
    """
    takeover = takeovers.of(db, agent, session)
    if takeover and takeover.heir and takeover.at >= stopped_at:
        return session_name(takeover.heir_agent, takeover.heir)
    for again in table.tasks_called(db, task, stopped_at):
        row = accounts.get(db, again.agent, again.session)
        is_done = again.part(OUTCOME) and not (row.stopped and row.latest == again.id)
        if again.session != session and is_done:
            return session_name(again.agent, again.session)
    return ""


def of_stored(db: Database, row: accounts.AccountRow) -> str:
    """Return the name of the session that carried on the unfinished last task of the session in `row`; or ""."""
    latest = table.get(db, row.latest) if row.stopped else None
    return successor(db, row.agent, row.session, latest.headline, latest.created_at) if latest else ""
