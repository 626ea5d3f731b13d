"""Reads memories from a project's database."""

from __future__ import annotations

from ..store.fulltext import Index
from .record import Memory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..store.database import Database

# At twice the weight, bm25 gives little more for a word's repeats, and holds length less against a text.
INDEX = Index("memories", "text", "files", "terms", weight=2)
COLUMNS = (
    "number, id, kind, created_at, replaced_by, author, role, agent, session, branch, git_commit, source, files, text"
)


def _from_row(row: Any) -> Memory:
    memory = Memory(row[2], row[13], author=row[5], role=row[6], files=row[12].split("\n") if row[12] else ())
    memory.number, memory.id, _, memory.created_at, memory.replaced_by = row[:5]
    memory.agent, memory.session, memory.branch, memory.commit, memory.source = row[7:12]
    return memory


def select(db: Database, condition: str, *values: object) -> list[Memory]:
    """`condition` is SQL, and may go on to an order and a limit."""
    return [_from_row(row) for row in db.rows(f"SELECT {COLUMNS} FROM memories WHERE {condition}", *values)]


def get(db: Database, id: str) -> Memory | None:
    return next(iter(select(db, "id = ?", id)), None)


def from_source(db: Database, source: str) -> Memory | None:
    return next(iter(select(db, "source = ? AND source != ''", source)), None)


def numbered(db: Database, numbers: list[int]) -> list[Memory]:
    return select(db, f"number IN ({','.join(map(str, numbers))})")


def listed(db: Database, kind: str = "", role: str = "") -> list[Memory]:
    """Those that still hold, oldest first."""
    condition = "replaced_by = '' AND ?1 IN ('', kind) AND lower(?2) IN ('', lower(role)) ORDER BY created_at, id"
    return select(db, condition, kind, role)


def newest(db: Database, kind: str, most: int, before: float) -> list[Memory]:
    condition = "kind = ? AND replaced_by = '' AND created_at <= ? ORDER BY created_at DESC, number DESC LIMIT ?"
    return select(db, condition, kind, before, most)


def of_session(db: Database, agent: str, session: str, kind: str) -> list[Memory]:
    """Oldest first."""
    # The plus keeps SQLite off the index of kinds, which would have it read every task.
    condition = "session = ? AND session != '' AND agent = ? AND +kind = ? ORDER BY created_at, number"
    return select(db, condition, session, agent, kind)
