"""index.db: what is known of the clients' transcripts. It is a cache, and can be deleted."""

from __future__ import annotations

import os
from contextlib import contextmanager

from .. import files, forgotten, log, paths, projects, startup
from ..errors import StoreError
from ..forgotten import Tombstones
from ..records import Session
from ..redact import mask
from ..store import database
from ..store.database import DAMAGED_SUFFIX, Database
from ..store.fulltext import Index
from .transcript import summarise

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any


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
        database.TABLE,
    ),
)
FULL_TEXT = Index("messages", "text", merge_at=16)
END = 2**62  # as a cursor: nothing has been read since the transcript changed
DONE = -1

_CODEC = ("utf-8", "surrogatepass")  # a file's name need not be UTF-8
_COLUMNS = "number, agent, id, revision, path, size, modified, cwd, root, hidden, cursor"


def connect(*, write: bool = True) -> Database:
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


def marks(db: Database, condition: str = "1", *values: object) -> list[Mark]:
    return [Mark(row) for row in db.rows(f"SELECT {_COLUMNS} FROM transcripts WHERE {condition}", *values)]


def mark_of(db: Database, session: Session) -> Mark:
    found = marks(db, "agent = ? AND id = ?", session.agent, _stored(session.id))
    return found[0] if found else Mark.blank(session)


def in_folders(db: Database, is_wanted: Callable[[Mark], bool], condition: str = "1") -> list[Mark]:
    """`is_wanted` is asked about one transcript of each folder, since there are far fewer folders."""
    wanted = [mark.number for mark in marks(db, f"{condition} GROUP BY cwd") if is_wanted(mark)]
    folders = f"SELECT cwd FROM transcripts WHERE number IN ({','.join(map(str, wanted))})"
    return marks(db, f"{condition} AND cwd IN ({folders})") if wanted else []


def compare(db: Database, sessions: list[Session]) -> tuple[set[Session], list[Mark]]:
    """The sessions that are new or have changed, and the marks whose transcript has been deleted.

    Every search does this for every session, so it makes no Mark that it does not return.
    """
    stored = set(db.run("SELECT path, size, modified FROM transcripts"))
    changed = set()
    for session in sessions:
        try:
            stored.remove((session.path.encode(*_CODEC), session.size, session.updated_at))
        except KeyError:
            changed.add(session)
    # One that is only out of sight belongs to a client's other home, and stays.
    gone = {path for path, _, _ in stored if not os.path.exists(path.decode(*_CODEC))}
    deleted = [mark for mark in marks(db) if _stored(mark.path) in gone] if gone else []
    return changed, deleted


def remove_messages(db: Database, condition: str, *values: object) -> None:
    for (number,) in db.rows(f"SELECT number FROM messages WHERE {condition}", *values):
        FULL_TEXT.remove(db, number)
        db.run("DELETE FROM messages WHERE number = ?", number)


def drop(db: Database, doomed: Iterable[Mark]) -> None:
    for mark in doomed:
        remove_messages(db, "transcript = ?", mark.number)
        db.run("DELETE FROM transcripts WHERE number = ?", mark.number)
        db.run("DELETE FROM summaries WHERE path = ?", ascii(mark.path))


# Remembers each transcript's summary in index.db, for as long as its size and time stay the same.

_FIELDS = ("title", "opening", "cwd", "branch", "headless", "hidden", "archived")
_READER = 1  # raise it when summaries change, so that old ones are made anew


class SummaryCache:
    """If the store is read-only or broken, everything still works without it."""

    def __init__(self, forgotten: Tombstones) -> None:
        self._forgotten = forgotten
        self._new: list[tuple[str, str, str]] = []
        try:
            with connect(write=False) as db:
                self._known = {row[0]: row[1:] for row in db.rows("SELECT path, stamp, summary FROM summaries")}
        except StoreError:
            self._known = {}

    def fill(self, session: Session) -> None:
        stamp, summary = self._known.get(ascii(session.path), ("", ""))
        if session.state == "closed" and stamp == self._stamp(session):
            for name, value in zip(_FIELDS, startup.loads(summary)):
                setattr(session, name, value)
            return
        summarise(session, self._forgotten)
        is_forgotten = self._forgotten.has_projects and self._forgotten.project_time(projects.root(session.cwd))
        if session.state == "closed" and not is_forgotten:
            summary = startup.dumps([getattr(session, name) for name in _FIELDS])
            self._new.append((ascii(session.path), self._stamp(session), summary))

    def forget(self, session: Session) -> None:
        self._new = [entry for entry in self._new if entry[0] != ascii(session.path)]
        if ascii(session.path) in self._known:
            self._new.append((ascii(session.path), "", ""))

    def save(self) -> None:
        if not self._new:
            return
        try:
            with connect() as db, db.transaction():
                for path, stamp, summary in self._new if self._forgotten.are_current() else ():
                    db.run("DELETE FROM summaries WHERE path = ?", path)
                    if stamp:
                        db.run("INSERT INTO summaries VALUES (?, ?, ?)", path, stamp, summary)
        except StoreError as error:
            log.trouble("index", error)

    @staticmethod
    def _stamp(session: Session) -> str:
        return f"{_READER} {session.size} {session.updated_at!r}"


# Takes forgotten text out of index.db, for good. The clients' transcripts keep it.

_MOST_ANCHORS = 50  # with more, sifting by them is no quicker than reading everything


def forget_text(*texts: str) -> None:
    """Give all the texts of one memory at once: each call rebuilds the full-text index."""

    def scrub(db: Database) -> None:
        can_sift = 0 < len(anchors) <= _MOST_ANCHORS and all(map(str.isascii, anchors))  # LIKE knows only their case
        patterns = [f"%{word}%" for word in anchors] if can_sift else ["%"]
        rows = db.run(
            f"SELECT number, text FROM messages WHERE {' OR '.join(['text LIKE ?'] * len(patterns))}", *patterns
        )
        known = forgotten.Tombstones()
        changed = [(scrubbed, number) for number, held in rows if (scrubbed := known.scrub(held)) != held]
        db.run_many("UPDATE messages SET text = ? WHERE number = ?", changed)

    with _writing():
        anchors = {word for text in texts for word in forgotten.add_text(mask(text))}
        _erase(scrub)


def forget_project(root: str) -> None:
    """All that its sessions have said so far."""
    with _writing():
        forgotten.add_project(root)
        _erase(lambda db: drop(db, [mark for mark in marks(db) if root in (mark.root, mark.project())]))


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        problem = f"cannot write to the store {paths.store()}: {error.strerror}"
        raise StoreError(f"{problem}; repair it or, inside a sandbox, use agentlink's MCP tools") from None


def _erase(change: Callable[[Database], None]) -> None:
    try:
        if os.path.exists(paths.store(FILE_NAME)):
            with connect() as db, db.transaction():
                change(db)
                db.run("DELETE FROM summaries")  # their titles are cut short, so no match would be sure
                FULL_TEXT.purge(db)
    except StoreError:
        if os.path.exists(paths.store(FILE_NAME)):  # else it was damaged, and has been set aside
            raise
    for name in files.names_in(paths.store()):
        if name.startswith(FILE_NAME + DAMAGED_SUFFIX):
            files.remove(paths.store(name))
