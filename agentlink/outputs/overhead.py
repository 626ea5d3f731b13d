"""Counts the bytes that agentlink's hooks have added to agents' contexts in a project.

`agentlink stats` subtracts this total from what the output filter saved.
"""

from __future__ import annotations

from ..store import database

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..store.database import Database

_BYTES = "added_bytes"  # the key in the table `state`


def total(db: Database) -> int:
    return int(database.get_state(db, _BYTES, 0))


def add(db: Database, size: int) -> None:
    """Add `size` to the count of bytes that agentlink has put into agents' contexts. Call this inside a transaction."""
    database.put_state(db, _BYTES, total(db) + size)
