"""The database of one project."""

from __future__ import annotations

from .. import files, paths
from . import state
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
        # `digest` stands for the text, and `source` for where it was found, such as one turn of one session.
        """CREATE TABLE memories (
            number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, kind TEXT NOT NULL, created_at REAL NOT NULL,
            replaced_by TEXT NOT NULL, author TEXT NOT NULL, role TEXT NOT NULL, agent TEXT NOT NULL,
            session TEXT NOT NULL, branch TEXT NOT NULL, git_commit TEXT NOT NULL, source TEXT NOT NULL,
            digest TEXT NOT NULL, files TEXT NOT NULL, text TEXT NOT NULL, terms TEXT NOT NULL)""",
        # Lets ranking sift thousands of matches without paging through their text.
        "CREATE INDEX memories_brief ON memories (number, created_at, kind, replaced_by)",
        "CREATE INDEX memories_by_kind ON memories (kind, created_at)",
        "CREATE INDEX memories_by_role ON memories (role, created_at)",
        "CREATE INDEX memories_by_session ON memories (session) WHERE session != ''",
        "CREATE INDEX memories_by_source ON memories (source) WHERE source != ''",
        "CREATE INDEX memories_by_digest ON memories (digest)",
        "CREATE TABLE tombstones (digest TEXT PRIMARY KEY) WITHOUT ROWID",
        # One row for a session's main agent, whose `actor` is "", and one for each of its subagents.
        """CREATE TABLE workers (
            agent TEXT NOT NULL, session TEXT NOT NULL, actor TEXT NOT NULL, role TEXT NOT NULL,
            started_at REAL NOT NULL, updated_at REAL NOT NULL, turn TEXT NOT NULL,
            task TEXT NOT NULL, task_at REAL NOT NULL, PRIMARY KEY (agent, session, actor)) WITHOUT ROWID""",
        """CREATE TABLE edits (
            path TEXT NOT NULL, agent TEXT NOT NULL, session TEXT NOT NULL, actor TEXT NOT NULL,
            worktree TEXT NOT NULL, branch TEXT NOT NULL, at REAL NOT NULL, stamp TEXT NOT NULL,
            task TEXT NOT NULL, settled INTEGER NOT NULL,
            PRIMARY KEY (path, agent, session, actor, worktree)) WITHOUT ROWID""",
        "CREATE INDEX edits_by_session ON edits (session, at)",
        # What one agent's context already holds.
        """CREATE TABLE said (
            agent TEXT NOT NULL, session TEXT NOT NULL, actor TEXT NOT NULL, key TEXT NOT NULL,
            PRIMARY KEY (agent, session, actor, key)) WITHOUT ROWID""",
        # What a session is to be told at its next hook.
        """CREATE TABLE notes (
            agent TEXT NOT NULL, session TEXT NOT NULL, created_at REAL NOT NULL, text TEXT NOT NULL)""",
        state.TABLE,
    ),
)


def database(key: str, *, write: bool = True) -> Database:
    return Database(("projects", key, FILE_NAME), MIGRATIONS, write=write)


def keys() -> list[str]:
    return sorted(files.names_in(paths.store("projects")))
