"""The schema of each project's SQLite database, and operations on all of its tables: emptying, scrubbing, merging."""

from __future__ import annotations

from .. import files, paths
from . import database
from .database import Database

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

FILE_NAME = "project.db"
HAS_OLD_TASKS = "has_old_tasks"  # in `state`: an earlier release stored or forgot tasks, with another wording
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
            replaced_by TEXT NOT NULL, author TEXT NOT NULL, role TEXT NOT NULL COLLATE NOCASE, agent TEXT NOT NULL,
            session TEXT NOT NULL, branch TEXT NOT NULL, git_commit TEXT NOT NULL, source TEXT NOT NULL,
            digest TEXT NOT NULL, breadth REAL NOT NULL,
            files TEXT NOT NULL, text TEXT NOT NULL, terms TEXT NOT NULL)""",
        # Lets ranking sift thousands of matches without paging through their text.
        "CREATE INDEX memories_brief ON memories (number, created_at, kind, replaced_by, role, breadth)",
        "CREATE INDEX memories_by_time ON memories (created_at)",
        "CREATE INDEX memories_by_kind ON memories (kind, created_at)",
        "CREATE INDEX memories_by_role ON memories (role, created_at)",
        "CREATE INDEX memories_by_session ON memories (session) WHERE session != ''",
        "CREATE INDEX memories_by_source ON memories (source) WHERE source != ''",
        "CREATE INDEX memories_by_digest ON memories (digest)",
        "CREATE TABLE tombstones (digest TEXT PRIMARY KEY) WITHOUT ROWID",
        # One row for a session's main agent, whose `actor` is "", and one for each of its subagents.
        """CREATE TABLE workers (
            agent TEXT NOT NULL, session TEXT NOT NULL, actor TEXT NOT NULL, role TEXT NOT NULL,
            started_at REAL NOT NULL, updated_at REAL NOT NULL, turn TEXT NOT NULL, prompt TEXT NOT NULL,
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
        # The files about which a session is to hear at its next hook.
        """CREATE TABLE notes (
            agent TEXT NOT NULL, session TEXT NOT NULL, created_at REAL NOT NULL, path TEXT NOT NULL)""",
        # Test and build runs. `is_settled`: a hook has processed it. `is_cleared`: a later run superseded its failure.
        """CREATE TABLE checks (
            number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, agent TEXT NOT NULL, session TEXT NOT NULL,
            created_at REAL NOT NULL, command TEXT NOT NULL, folder TEXT NOT NULL,
            worktree TEXT NOT NULL, branch TEXT NOT NULL, verdict TEXT NOT NULL, summary TEXT NOT NULL,
            ran INTEGER NOT NULL, is_whole INTEGER NOT NULL, is_led INTEGER NOT NULL,
            is_settled INTEGER NOT NULL DEFAULT 0, is_cleared INTEGER NOT NULL DEFAULT 0)""",
        "CREATE INDEX checks_by_session ON checks (session, created_at)",
        "CREATE INDEX checks_failed ON checks (worktree, created_at) WHERE verdict = 'failed'",
        # `state` is open, repeated (a later row stands for it), changed (to another error), fixed or gone.
        """CREATE TABLE failures (
            number INTEGER PRIMARY KEY, check_number INTEGER NOT NULL, name TEXT NOT NULL, error TEXT NOT NULL,
            signature TEXT NOT NULL, digest TEXT NOT NULL, details TEXT NOT NULL, is_test INTEGER NOT NULL,
            state TEXT NOT NULL DEFAULT 'open')""",
        "CREATE INDEX failures_by_check ON failures (check_number)",
        "CREATE INDEX failures_open ON failures (signature) WHERE state = 'open'",
        # The memory of a failure's latest fix, which outlasts the output that showed the failure.
        "CREATE TABLE fixes (signature TEXT PRIMARY KEY, memory TEXT NOT NULL, output TEXT NOT NULL) WITHOUT ROWID",
        database.STATE_TABLE,
    ),
    (
        # `goal` and `latest` are the ids of tasks. `stems` and their `weights` are what the session was about.
        """CREATE TABLE accounts (
            agent TEXT NOT NULL, session TEXT NOT NULL, at REAL NOT NULL, goal TEXT NOT NULL, latest TEXT NOT NULL,
            stopped TEXT NOT NULL, role TEXT NOT NULL, branch TEXT NOT NULL, files TEXT NOT NULL,
            stems TEXT NOT NULL, weights TEXT NOT NULL, PRIMARY KEY (agent, session))""",
        "CREATE INDEX accounts_by_time ON accounts (at)",
        "ALTER TABLE workers ADD COLUMN turn_id TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE memories ADD COLUMN quoted INTEGER NOT NULL DEFAULT 0",
        "CREATE INDEX memories_quoted ON memories (created_at) WHERE quoted",
    ),
    ("ALTER TABLE edits ADD COLUMN head TEXT NOT NULL DEFAULT ''",),
    (
        """CREATE TABLE takeovers (
            agent TEXT NOT NULL, session TEXT NOT NULL, heir_agent TEXT NOT NULL, heir TEXT NOT NULL, at REAL NOT NULL,
            PRIMARY KEY (agent, session)) WITHOUT ROWID""",
        "ALTER TABLE workers ADD COLUMN cause TEXT NOT NULL DEFAULT 'user'",
        "ALTER TABLE workers ADD COLUMN sender TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE workers ADD COLUMN own_task TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE workers ADD COLUMN asked_by TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE checks ADD COLUMN head TEXT NOT NULL DEFAULT ''",
        # `command` and `way` are digests. A fix's lesson outlasts the output that showed the failure.
        """CREATE TABLE lessons (
            signature TEXT NOT NULL, agent TEXT NOT NULL, session TEXT NOT NULL, at REAL NOT NULL, memory TEXT NOT NULL,
            output TEXT NOT NULL, command TEXT NOT NULL, way TEXT NOT NULL, needs_setup INTEGER NOT NULL,
            PRIMARY KEY (signature, agent, session)) WITHOUT ROWID""",
        "INSERT INTO lessons SELECT signature, '', '', 0, memory, output, '', '', 0 FROM fixes",
        "DROP TABLE fixes",
        "CREATE TABLE passes (command TEXT PRIMARY KEY, session TEXT NOT NULL, at REAL NOT NULL) WITHOUT ROWID",
        # What a memory's text was made from. They are NULL in the rows of earlier formats.
        "ALTER TABLE memories ADD COLUMN details TEXT",
        "ALTER TABLE memories ADD COLUMN latest TEXT",
        "ALTER TABLE memories ADD COLUMN outcome TEXT",
        "ALTER TABLE memories ADD COLUMN caveat TEXT",
        "ALTER TABLE memories ADD COLUMN stopped TEXT",
        "ALTER TABLE memories ADD COLUMN pairs TEXT",
        "ALTER TABLE memories ADD COLUMN refused TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE memories ADD COLUMN worked TEXT NOT NULL DEFAULT ''",
        f"""INSERT INTO state SELECT '{HAS_OLD_TASKS}', 1
            WHERE EXISTS (SELECT 1 FROM memories WHERE kind = 'task') OR EXISTS (SELECT 1 FROM tombstones)""",
    ),
)
# These columns say whose a row is and where it belongs. They are never scrubbed, even if they match forgotten words.
_IDENTIFYING_COLUMNS = {
    "head",
    "heir",
    "heir_agent",
    "id",
    "agent",
    "session",
    "actor",
    "cwd",
    "folder",
    "worktree",
    "digest",
    "signature",
    "git_commit",
}
_DERIVED = {"stems", "weights"}  # made anew from the memories, and in step with each other
_ROW_NUMBERS = ("number", "check_number")
_SCRUBBED_BY_OWNER = ("memories", "state")  # a memory's hash and index follow its text; `state` has no prose


def connect(key: str, *, write: bool = True) -> Database:
    return Database(("projects", key, FILE_NAME), MIGRATIONS, write=write)


def keys() -> list[str]:
    return sorted(files.names_in(paths.store("projects")))


def _tables(db: Database) -> list[str]:
    """Return the names of the data tables: all but SQLite's own, the full-text indexes and `tombstones`.

    `tombstones` holds the hashes of what the user has asked agentlink to forget.
    """
    names = [name for (name,) in db.rows("SELECT name FROM sqlite_master WHERE type = 'table'")]
    return [name for name in names if name != "tombstones" and "_index" not in name and not name.startswith("sqlite_")]


def empty(db: Database) -> None:
    """Delete the rows of every table except `tombstones`, which holds the hashes of forgotten memories.

    The caller must then purge the full-text indexes.
    """
    for name in _tables(db):
        db.run(f"DELETE FROM {name}")


def scrub(db: Database, scrubbed: Callable[[str], str]) -> set[str]:
    """Replace each stored text with `scrubbed(text)`, and return the names of the tables that changed.

    Columns that hold ids and folders are skipped, as are the tables `memories` and `state`.
    """
    changed = set()
    for table in (name for name in _tables(db) if name not in _SCRUBBED_BY_OWNER):
        for _, column, kind, *_ in db.rows(f"PRAGMA table_info({table})"):
            if kind == "TEXT" and column not in _IDENTIFYING_COLUMNS | _DERIVED:
                texts = db.run(f"SELECT DISTINCT {column} FROM {table} WHERE {column} != ''")
                if changes := [(clean, text) for (text,) in texts if (clean := scrubbed(text)) != text]:
                    db.run_many(f"UPDATE OR REPLACE {table} SET {column} = ? WHERE {column} = ?", changes)
                    changed.add(table)
    return changed


def attach(db: Database, key: str) -> None:
    """Attach the database of the project `key` to the connection `db`, so that `copy_attached` can read it."""
    with connect(key) as other:  # which brings it to the current format
        db.run("ATTACH DATABASE ? AS other", other.path)


def copy_attached(db: Database) -> None:
    """Copy all rows of the database opened by `attach` into `db`, skipping rows whose key already exists.

    The caller must then purge the full-text indexes.
    """
    tables = [*_tables(db), "tombstones"]
    columns = {table: [column for _, column, *_ in db.rows(f"PRAGMA table_info({table})")] for table in tables}
    numbered = [table for table in tables if "number" in columns[table]]
    # All row numbers move by the same amount, so that rows which refer to each other still do.
    shift = max(db.rows(f"SELECT coalesce(max(number), 0) FROM main.{table}")[0][0] for table in numbered)
    for table, names in columns.items():
        values = [f"{name} + {shift}" if name in _ROW_NUMBERS else name for name in names]
        db.run(f"INSERT OR IGNORE INTO main.{table} ({', '.join(names)}) SELECT {', '.join(values)} FROM other.{table}")
