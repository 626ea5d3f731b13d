"""index.db: what is known of the clients' transcripts. It is a cache, and can be deleted."""

from __future__ import annotations

import os

from .. import projects
from ..store import state
from ..store.database import Database
from ..store.fulltext import Index

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from ..records import Session

FILE_NAME = "index.db"
MIGRATIONS = (
    ("CREATE TABLE summaries (path TEXT PRIMARY KEY, stamp TEXT NOT NULL, summary TEXT NOT NULL)",),
    (
        """CREATE TABLE transcripts (
            number INTEGER PRIMARY KEY AUTOINCREMENT, agent TEXT NOT NULL, id BLOB NOT NULL,
            revision INTEGER NOT NULL, path BLOB NOT NULL, size INTEGER NOT NULL, modified REAL NOT NULL,
            cwd BLOB NOT NULL, root BLOB NOT NULL, hidden INTEGER NOT NULL, cursor INTEGER NOT NULL,
            UNIQUE (agent, id))""",
        """CREATE TABLE messages (
            number INTEGER PRIMARY KEY, transcript INTEGER NOT NULL, position INTEGER NOT NULL,
            origin TEXT NOT NULL, inherited INTEGER NOT NULL, role TEXT NOT NULL, at TEXT NOT NULL,
            text TEXT NOT NULL)""",
        "CREATE INDEX messages_in_order ON messages (transcript, position)",
        state.TABLE,
    ),
)
FULL_TEXT = Index("messages", "text")
END = 2**62  # as a cursor: nothing has been read since the transcript changed
DONE = -1

_CODEC = ("utf-8", "surrogatepass")  # a file's name need not be UTF-8
_COLUMNS = "number, agent, id, revision, path, size, modified, cwd, root, hidden, cursor"


def database(*, write: bool = True) -> Database:
    return Database([FILE_NAME], MIGRATIONS, write=write)


def _stored(name: str) -> bytes:
    return name.encode(*_CODEC)


class Mark:
    """How far one transcript is indexed. It is read from its end, and `cursor` is the position reached."""

    number: int  # 0 until it is stored
    revision: int  # rises with each change, so that two processes cannot both make one
    size: int
    modified: float
    hidden: int
    cursor: int

    def __init__(self, row: Any) -> None:
        self.number, agent, id, self.revision, path, self.size, self.modified, cwd, root, self.hidden, self.cursor = row
        self.key: tuple[str, str] = agent, id.decode(*_CODEC)
        self.path: str = path.decode(*_CODEC)
        self.cwd: str = cwd.decode(*_CODEC)
        self.root: str = root.decode(*_CODEC)  # of its project, which a removed worktree no longer tells

    @classmethod
    def blank(cls, session: Session) -> Mark:
        return cls((0, session.agent, _stored(session.id), 0, b"", 0, 0, b"", b"", 0, END))

    def describes(self, session: Session) -> bool:
        return self.modified == session.updated_at and self.size == session.size and self.path == session.path

    def project(self) -> str:
        return projects.root(self.cwd) if self.cwd and os.path.isdir(self.cwd) else self.root

    def save(self, db: Database) -> bool:
        """False if another process has changed the stored one since this was read."""
        agent, id = self.key[0], _stored(self.key[1])
        stored = db.rows("SELECT number, revision FROM transcripts WHERE agent = ? AND id = ?", agent, id)
        if stored != ([(self.number, self.revision)] if self.number else []):
            return False
        self.revision += 1
        written = db.run(
            f"INSERT OR REPLACE INTO transcripts ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            *(self.number or None, agent, id, self.revision, _stored(self.path), self.size, self.modified),
            *(_stored(self.cwd), _stored(self.root), self.hidden, self.cursor),
        )
        self.number = written.lastrowid or 0
        return True


def marks(db: Database) -> dict[tuple[str, str], Mark]:
    return {mark.key: mark for mark in map(Mark, db.rows(f"SELECT {_COLUMNS} FROM transcripts"))}


def mark_of(db: Database, session: Session) -> Mark:
    query = f"SELECT {_COLUMNS} FROM transcripts WHERE agent = ? AND id = ?"
    rows = db.rows(query, session.agent, _stored(session.id))
    return Mark(rows[0]) if rows else Mark.blank(session)


def remove_messages(db: Database, condition: str, *values: object) -> None:
    for (number,) in db.rows(f"SELECT number FROM messages WHERE {condition}", *values):
        FULL_TEXT.remove(db, number)
        db.run("DELETE FROM messages WHERE number = ?", number)


def drop(db: Database, doomed: Iterable[Mark]) -> None:
    for mark in doomed:
        remove_messages(db, "transcript = ?", mark.number)
        db.run("DELETE FROM transcripts WHERE number = ?", mark.number)
        db.run("DELETE FROM summaries WHERE path = ?", ascii(mark.path))
