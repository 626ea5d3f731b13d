"""Owns the `said` table: what one agent's context already holds, so that nothing is said to it twice."""

from __future__ import annotations

from .. import startup
from ..store.database import Database

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    Who = tuple[str, str, str]  # the client, the session, and the subagent or ""

# Calls and starts cannot be matched to each other, so briefed calls are only counted, under this actor's name.
_BRIEFED_CALLS = "briefed calls"
_STARTED = "started"
_WHO = "agent = ? AND session = ? AND actor = ?"


def keys(db: Database, who: Who) -> set[str]:
    return {key for (key,) in db.rows(f"SELECT key FROM said WHERE {_WHO}", *who)}


def has(db: Database, who: Who, key: str) -> bool:
    return bool(db.rows(f"SELECT 1 FROM said WHERE {_WHO} AND key = ?", *who, key))


def add(db: Database, who: Who, new: Iterable[str]) -> None:
    for key in new:
        db.run("INSERT OR IGNORE INTO said VALUES (?, ?, ?, ?)", *who, key)


def clear(db: Database, who: Who) -> None:
    db.run(f"DELETE FROM said WHERE {_WHO}", *who)


def drop_session(db: Database, agent: str, session: str) -> None:
    db.run("DELETE FROM said WHERE agent = ? AND session = ?", agent, session)


def keys_of_parent(db: Database, agent: str, parent: str) -> list[str]:
    """Return the keys of the notices given to the session `parent` or, if that is "", to any of the client's."""
    given = "SELECT DISTINCT key FROM said WHERE agent = ? AND ? IN ('', session) AND actor = ''"
    return [key for (key,) in db.rows(given, agent, parent)]


def note_briefed_call(db: Database, agent: str, session: str, call_id: str) -> None:
    add(db, (agent, session, _BRIEFED_CALLS), [call_id])


def note_start(db: Database, who: Who) -> bool:
    """Record that a subagent has started, and return whether it has already been given its start-up context."""
    if has(db, who, _STARTED):
        return True
    add(db, who, [_STARTED])
    calls = (who[0], who[1], _BRIEFED_CALLS)
    call_id = min(keys(db, calls), default=None)
    return bool(db.run(f"DELETE FROM said WHERE {_WHO} AND key = ?", *calls, call_id).rowcount)


def note_catch_up(db: Database, who: Who, text: str) -> bool:
    """Record that a session is given this recap of its work, and return False if it has had the same one before."""
    is_new = not has(db, who, key := f"catch-up {startup.digest(text)}")
    add(db, who, [key])
    return is_new
