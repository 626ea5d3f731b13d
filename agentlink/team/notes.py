"""The files about which a session is to hear at its next hook. This wakes nobody.

The note is worded only then, since the peer's work may have been merged or reverted meanwhile.
"""

from __future__ import annotations

import time

from .. import files, paths, pulse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..store.database import Database


def leave(db: Database, agent: str, session: str, changed: list[str]) -> None:
    """Inside the caller's transaction, as is `take`."""
    for path in changed:
        db.run("INSERT INTO notes VALUES (?, ?, ?, ?)", agent, session, time.time(), path)
    paths.make_store_folder("pulse")
    files.touch(pulse.notes_flag(agent, session))


def take(db: Database, agent: str, session: str) -> list[str]:
    waiting = db.rows("SELECT DISTINCT path FROM notes WHERE agent = ? AND session = ?", agent, session)
    db.run("DELETE FROM notes WHERE agent = ? AND session = ?", agent, session)
    files.remove(pulse.notes_flag(agent, session))
    return [path for (path,) in waiting]
