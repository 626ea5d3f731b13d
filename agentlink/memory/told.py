"""What one agent's context already holds, so that nothing is said to it twice."""

from __future__ import annotations

from ..store.database import Database

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    Who = tuple[str, str, str]  # the client, the session, and the subagent or ""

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


def inherit(db: Database, who: Who, parent: str = "") -> None:
    """Count as said the memories that the session `parent` was given; if it is unknown, any of the same client."""
    given = "agent = ? AND ? IN ('', session) AND actor = '' AND key IN (SELECT id FROM memories)"
    db.run(f"INSERT OR IGNORE INTO said SELECT agent, ?, ?, key FROM said WHERE {given}", *who[1:], who[0], parent)


def take_one(db: Database, who: Who) -> bool:
    """Remove any one key, if there is one."""
    key = min(keys(db, who), default=None)
    return bool(db.run(f"DELETE FROM said WHERE {_WHO} AND key = ?", *who, key).rowcount)
