"""A project's full-text index. Whatever a query holds, it is searched for as text."""

from __future__ import annotations

from .database import Database

_MAX_TERMS = 30


def add(db: Database, id: str, scope: str, created_at: float, title: str, text: str) -> None:
    insert = "INSERT INTO knowledge (id, scope, created_at, title, text) VALUES (?, ?, ?, ?, ?)"
    db.run(insert, id, scope, created_at, title, text)


def remove(db: Database, id: str) -> None:
    db.run("DELETE FROM knowledge WHERE id = ?", id)


def find(db: Database, query: str, scope: str, limit: int, *, every_word: bool) -> list[tuple[str, float, float, str]]:
    """The best entries as (id, score, time, text); a lower score is better."""
    words = [word for word in query.replace("\0", " ").split() if any(c.isalnum() for c in word)][:_MAX_TERMS]
    if not words:
        return []
    match = (" AND " if every_word else " OR ").join('"' + word.replace('"', '""') + '"' for word in words)
    best = db.rows(
        """SELECT number, bm25(knowledge_index, 2.0, 1.0) AS score
           FROM knowledge_index JOIN knowledge ON number = knowledge_index.rowid
           WHERE knowledge_index MATCH ? AND scope = ? ORDER BY score, number DESC LIMIT ?""",
        *(match, scope, limit),
    )
    entry = "SELECT id, ?, created_at, text FROM knowledge WHERE number = ?"
    return [row for number, score in best for row in db.rows(entry, score, number)]
