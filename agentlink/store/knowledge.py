"""The searchable lines of a project's stored outputs."""

from __future__ import annotations

from .database import Database
from .fulltext import Index

_INDEX = Index("knowledge", "title", "text")


def add(db: Database, id: str, scope: str, created_at: float, title: str, text: str) -> None:
    insert = "INSERT INTO knowledge (id, scope, created_at, title, text) VALUES (?, ?, ?, ?, ?)"
    _INDEX.add(db, db.run(insert, id, scope, created_at, title, text).lastrowid or 0)


def remove(db: Database, id: str) -> None:
    for (number,) in db.rows("SELECT number FROM knowledge WHERE id = ?", id):
        _INDEX.remove(db, number)
        db.run("DELETE FROM knowledge WHERE number = ?", number)


def purge(db: Database) -> None:
    _INDEX.purge(db)


def find(db: Database, query: str, scope: str, limit: int, *, every_word: bool) -> list[tuple[str, float, float, str]]:
    """The best entries as (id, score, time, text); a lower score is better."""
    words = [word for word in query.replace("\0", " ").split() if any(c.isalnum() for c in word)]
    hits, values = _INDEX.hits(db, words, every_word=every_word)
    best = db.rows(
        f"""SELECT number, -score FROM ({hits}) CROSS JOIN knowledge USING (number)
            WHERE scope = ? ORDER BY score DESC, number DESC LIMIT ?""",
        *(*values, scope, limit),
    )
    entry = "SELECT id, ?, created_at, text FROM knowledge WHERE number = ?"
    return [row for number, score in best for row in db.rows(entry, score, number)]
