"""The database of one project."""

from __future__ import annotations

from .. import files, paths
from .database import Database

FILE_NAME = "project.db"
MIGRATIONS = (
    (
        """CREATE TABLE outputs (
            number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, created_at REAL NOT NULL,
            command TEXT NOT NULL, exit_code INTEGER, cwd TEXT NOT NULL, git_commit TEXT NOT NULL,
            agent TEXT NOT NULL, session TEXT NOT NULL, rule TEXT NOT NULL,
            size INTEGER NOT NULL, unfiltered INTEGER NOT NULL, shown INTEGER NOT NULL,
            recalled INTEGER NOT NULL DEFAULT 0, pruned INTEGER NOT NULL DEFAULT 0)""",
        "CREATE INDEX outputs_kept ON outputs (created_at, size) WHERE pruned = 0",
        # Apart from `outputs`, so that counting and pruning never page through the text.
        "CREATE TABLE output_bodies (number INTEGER PRIMARY KEY, body BLOB NOT NULL)",
        # The key is explicit because VACUUM may renumber implicit row ids, which the index refers to.
        """CREATE TABLE knowledge (
            number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, scope TEXT NOT NULL,
            created_at REAL NOT NULL, title TEXT NOT NULL, text TEXT NOT NULL)""",
        """CREATE VIRTUAL TABLE knowledge_index USING fts5(
            title, text, content = 'knowledge', content_rowid = 'number', tokenize = 'porter unicode61')""",
        """CREATE TRIGGER knowledge_added AFTER INSERT ON knowledge BEGIN
            INSERT INTO knowledge_index (rowid, title, text) VALUES (new.number, new.title, new.text); END""",
        """CREATE TRIGGER knowledge_removed AFTER DELETE ON knowledge BEGIN
            INSERT INTO knowledge_index (knowledge_index, rowid, title, text)
            VALUES ('delete', old.number, old.title, old.text); END""",
    ),
)


def database(key: str, *, write: bool = True) -> Database:
    return Database(("projects", key, FILE_NAME), MIGRATIONS, write=write)


def keys() -> list[str]:
    return sorted(files.names_in(paths.store("projects")))
