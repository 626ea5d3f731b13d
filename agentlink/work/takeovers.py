"""Owns the `takeovers` table: for each session whose work was handed over, who was last given it."""

from __future__ import annotations

from .. import files, markers, paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..store.database import Database


class Takeover:
    """`heir` is the new session's id, or "" while only its client is known."""

    def __init__(self, heir_agent: str, heir: str, at: float) -> None:
        self.heir_agent = heir_agent
        self.heir = heir
        self.at = at


def of(db: Database, agent: str, session: str) -> Takeover | None:
    rows = db.rows("SELECT heir_agent, heir, at FROM takeovers WHERE agent = ? AND session = ?", agent, session)
    return Takeover(*rows[0]) if rows else None


def record(db: Database, agent: str, session: str, takeover: Takeover) -> None:
    """Store a takeover, unless a later one is known."""
    known = of(db, agent, session)
    if known and known.heir and (known.at > takeover.at or known.heir == takeover.heir):
        return
    values = (agent, session, takeover.heir_agent, takeover.heir, takeover.at)
    db.run("INSERT OR REPLACE INTO takeovers VALUES (?, ?, ?, ?, ?)", *values)


def announce(db: Database, agent: str, session: str, takeover: Takeover) -> None:
    """Store a takeover that is happening now, and have the old session told at its next turn."""
    record(db, agent, session, takeover)
    paths.make_store_folder("pulse")
    files.touch(markers.takeover_flag(agent, session))
