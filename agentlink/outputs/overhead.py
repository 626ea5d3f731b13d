"""Counts what our hooks have added to agents' contexts in a project, which `stats` takes off the filter's savings."""

from __future__ import annotations

from ..store import database

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..store.database import Database

_BYTES = "added_bytes"  # in `state`


def total(db: Database) -> int:
    return int(database.get_state(db, _BYTES, 0))


def add(db: Database, size: int) -> None:
    """Add `size` bytes to the total that agentlink has put into contexts. Call inside a transaction."""
    database.put_state(db, _BYTES, total(db) + size)
