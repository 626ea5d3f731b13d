"""Owns the `takeovers` table: for each session whose work was handed over, who was last given it."""

from __future__ import annotations

from .. import files, markers, paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..store.database import Database


class Takeover:
    """The record that a session's work was handed to another session.

    `heir_agent` is the new session's client, and `heir` is its id, or "" until that is known.
    """

    def __init__(self, heir_agent: str, heir: str, at: float) -> None:
        self.heir_agent = heir_agent
        self.heir = heir
        self.at = at


def of(db: Database, agent: str, session: str) -> Takeover | None:
    rows = db.rows("SELECT heir_agent, heir, at FROM takeovers WHERE agent = ? AND session = ?", agent, session)
    return Takeover(*rows[0]) if rows else None


def record(db: Database, agent: str, session: str, takeover: Takeover) -> None:
    """Store which session took over this one's work, unless the same or a later handover is already stored."""
    known = of(db, agent, session)
    if known and known.heir and (known.at > takeover.at or known.heir == takeover.heir):
        return
    values = (agent, session, takeover.heir_agent, takeover.heir, takeover.at)
    db.run("INSERT OR REPLACE INTO takeovers VALUES (?, ?, ?, ?, ?)", *values)


def announce(db: Database, agent: str, session: str, takeover: Takeover) -> None:
    """Store that another session is taking over this one's work, and have this one told at its next turn."""
    record(db, agent, session, takeover)
    paths.make_store_folder("pulse")
    files.touch(markers.takeover_flag(agent, session))
