"""Notes that wait for a session's next hook. They wake nobody."""

from __future__ import annotations

import time

from .. import files, paths, pulse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..store.database import Database

_KEEP_SECONDS = 86400
_MOST_AT_ONCE = 3


def leave(db: Database, agent: str, session: str, text: str) -> None:
    """Inside the caller's transaction, as is `take`."""
    db.run("INSERT INTO notes VALUES (?, ?, ?, ?)", agent, session, time.time(), text)
    paths.make_store_folder("pulse")
    files.touch(pulse.notes_flag(agent, session))


def take(db: Database, agent: str, session: str, room: int) -> list[str]:
    """The oldest few that fit. The others wait for the next hook."""
    db.run("DELETE FROM notes WHERE created_at < ?", time.time() - _KEEP_SECONDS)
    waiting = db.rows("SELECT rowid, text FROM notes WHERE agent = ? AND session = ? ORDER BY rowid", agent, session)
    taken = []
    for number, text in waiting[:_MOST_AT_ONCE]:
        room -= len(text.encode()) + 2
        if room >= 0:
            taken.append(text)
            db.run("DELETE FROM notes WHERE rowid = ?", number)
    if len(taken) == len(waiting):
        files.remove(pulse.notes_flag(agent, session))
    return taken
