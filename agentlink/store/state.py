"""Named values in a database's `state` table."""

from __future__ import annotations

from .database import Database

TABLE = "CREATE TABLE state (name TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def get(db: Database, name: str, default: Any = "") -> Any:
    found = db.rows("SELECT value FROM state WHERE name = ?", name)
    return found[0][0] if found else default


def put(db: Database, name: str, value: str | float) -> None:
    db.run("INSERT OR REPLACE INTO state VALUES (?, ?)", name, value)
