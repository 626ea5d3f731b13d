"""Reads and writes the SQL table `takeovers`, which records which session took over another session's work."""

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
    """Return the record of who took over the work of `session`, or None if nobody did."""
    rows = db.rows("SELECT heir_agent, heir, at FROM takeovers WHERE agent = ? AND session = ?", agent, session)
    return Takeover(*rows[0]) if rows else None


def record(db: Database, agent: str, session: str, takeover: Takeover) -> None:
    """Store who took over the work of `session`, unless the same or a later takeover is already stored."""
    known = of(db, agent, session)
    if known and known.heir and (known.at > takeover.at or known.heir == takeover.heir):
        return
    values = (agent, session, takeover.heir_agent, takeover.heir, takeover.at)
    db.run("INSERT OR REPLACE INTO takeovers VALUES (?, ?, ?, ?, ?)", *values)


def announce(db: Database, agent: str, session: str, takeover: Takeover) -> None:
    """Store who is taking over the work of `session`, and set a flag so that a hook soon tells that session."""
    record(db, agent, session, takeover)
    paths.make_store_folder("pulse")
    files.touch(markers.takeover_flag(agent, session))
