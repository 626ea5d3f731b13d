"""Reads and writes index.db, a deletable cache of the transcripts' titles and of their messages for search."""

from __future__ import annotations

import os
from collections import Counter

from .. import agents, paths
from ..git import projects
from ..privacy import forgotten
from ..privacy.forgotten import Tombstones
from ..records import Session
from ..store import database
from ..store.database import Database
from ..store.fulltext import Index

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Generator, Iterable, Iterator
    from typing import Any

    from ..records import Entry
    from ..store.query import Query

    Row = tuple[int, str, str, int, str, str]  # a message's position, origin, time, whether inherited, speaker and text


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
        database.STATE_TABLE,
    ),
    # A transcript that has shrunk is indexed again. A huge size forces that for all, as more of each is now indexed.
    (f"UPDATE transcripts SET size = {2**62}",),
    (f"UPDATE transcripts SET size = {2**62}",),  # for goals and subagents' reports
)
_FULL_TEXT = Index("messages", "text", merge_at=16)
END = 2**62  # as a cursor: nothing has been read since the transcript changed
DONE = -1

_CODEC = ("utf-8", "surrogatepass")  # a file's name need not be UTF-8
_COLUMNS = "number, agent, id, revision, path, size, modified, cwd, root, hidden, cursor"
_REPAIRED = "forgotten_repaired"  # in `state`
_MESSAGES_WEIGHED = 300
_LATER_SHARE = 0.3
_MOST_ANCHORS = 50  # search words; with more, filtering by them is no quicker than checking every text


def connect(*, write: bool = True) -> Database:
    return Database([FILE_NAME], MIGRATIONS, write=write)


def _encoded(name: str) -> bytes:
    return name.encode(*_CODEC)


class Bookmark:
    """Records how much of one transcript is in the search index: a row of the `transcripts` table.

    A transcript is indexed backwards from its end, and `cursor` is the position reached.
    """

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
    def blank(cls, session: Session) -> Bookmark:
        return cls((0, session.agent, _encoded(session.id), 0, b"", 0, 0, b"", b"", 0, END))

    def is_current(self, session: Session) -> bool:
        """Return True if the session's transcript is unchanged since this bookmark was made."""
        return self.modified == session.updated_at and self.size == session.size and self.path == session.path

    def project(self) -> str:
        if not self.cwd or os.path.isdir(self.cwd):
            return self.cwd and projects.root(self.cwd)
        return projects.root(self.cwd if self.root == paths.real(self.cwd) else self.root)

    def save(self, db: Database) -> bool:
        """Write this row and return True; or return False if another process has changed it since it was read."""
        agent = self.key[0]
        id = _encoded(self.key[1])
        stored = db.rows("SELECT number, revision FROM transcripts WHERE agent = ? AND id = ?", agent, id)
        if stored != ([(self.number, self.revision)] if self.number else []):
            return False
        self.revision += 1
        written = db.run(
            f"INSERT OR REPLACE INTO transcripts ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            self.number or None,
            agent,
            id,
            self.revision,
            _encoded(self.path),
            self.size,
            self.modified,
            _encoded(self.cwd),
            _encoded(self.root),
            self.hidden,
            self.cursor,
        )
        self.number = written.lastrowid or 0
        return True


def _select(db: Database, condition: str = "1", *values: object) -> list[Bookmark]:
    return [Bookmark(row) for row in db.rows(f"SELECT {_COLUMNS} FROM transcripts WHERE {condition}", *values)]


def bookmark_of(db: Database, session: Session) -> Bookmark:
    found = _select(db, "agent = ? AND id = ?", session.agent, _encoded(session.id))
    return found[0] if found else Bookmark.blank(session)


def numbered(db: Database, number: int) -> Bookmark | None:
    return next(iter(_select(db, "number = ?", number)), None)


def in_folders(db: Database, is_wanted: Callable[[Bookmark], bool], *, unfinished_only: bool = False) -> list[Bookmark]:
    """Return the index rows of the transcripts whose session ran in a folder that `is_wanted` accepts.

    `is_wanted` is called with just one row from each folder.
    """
    condition = f"cursor != {DONE} AND NOT hidden" if unfinished_only else "1"
    wanted = [mark.number for mark in _select(db, f"{condition} GROUP BY cwd") if is_wanted(mark)]
    folders = f"SELECT cwd FROM transcripts WHERE number IN ({','.join(map(str, wanted))})"
    return _select(db, f"{condition} AND cwd IN ({folders})") if wanted else []


def compare(db: Database, sessions: list[Session]) -> tuple[set[Session], list[Bookmark]]:
    """Return the sessions that are new or changed since indexing, and the index rows of deleted transcripts.

    Every search does this for every session, so Bookmark objects are built only if a transcript was deleted.
    """
    stored = set(db.run("SELECT agent, path, size, modified FROM transcripts"))
    changed = set()
    for session in sessions:
        try:
            stored.remove((session.agent, session.path.encode(*_CODEC), session.size, session.updated_at))
        except KeyError:
            changed.add(session)
    # An unlisted transcript that still exists is in another configuration folder of its client, and stays indexed.
    gone = {
        path
        for agent, path, _, _ in stored
        if agent in agents.NAMES and not agents.transcripts(agent).exists(path.decode(*_CODEC))
    }
    deleted = [mark for mark in _select(db) if _encoded(mark.path) in gone] if gone else []
    return changed, deleted


def _remove_messages(db: Database, condition: str, *values: object) -> None:
    for (number,) in db.rows(f"SELECT number FROM messages WHERE {condition}", *values):
        _FULL_TEXT.remove(db, number)
        db.run("DELETE FROM messages WHERE number = ?", number)


def drop(db: Database, doomed: Iterable[Bookmark]) -> None:
    """Delete the transcripts `doomed` from the index, with their messages and cached summaries."""
    for mark in doomed:
        _remove_messages(db, "transcript = ?", mark.number)
        db.run("DELETE FROM transcripts WHERE number = ?", mark.number)
        db.run("DELETE FROM summaries WHERE path = ?", ascii(mark.path))


def drop_project(db: Database, root: str) -> None:
    drop(db, [mark for mark in _select(db) if root in (mark.root, mark.project())])


def erase_removed_words(db: Database) -> None:
    """Rebuild the full-text index, which otherwise keeps the words of removed messages for a while."""
    _FULL_TEXT.purge(db)


def identity(entry: Entry) -> tuple[str, str]:
    """Return a message's id (`origin`) and time, escaped to ASCII, since they may hold text that SQLite refuses."""
    return ascii(entry.origin)[1:-1], ascii(entry.at)[1:-1]


def has_message(db: Database, mark: Bookmark, entry: Entry) -> bool:
    query = "SELECT 1 FROM messages WHERE transcript = ? AND position = ? AND origin = ? AND at = ?"
    return bool(db.rows(query, mark.number, entry.position, *identity(entry)))


def last_position(db: Database, mark: Bookmark, below: int) -> int | None:
    """Return the highest position under `below` at which a transcript has an indexed message, or None."""
    query = "SELECT max(position) FROM messages WHERE transcript = ? AND position < ?"
    position: int | None = db.rows(query, mark.number, below)[0][0]
    return position


def remove_between(db: Database, mark: Bookmark, low: int, high: int) -> None:
    """Remove a transcript's messages whose position is above `low` and below `high`."""
    _remove_messages(db, "transcript = ? AND position > ? AND position < ?", mark.number, low, high)


def add_messages(db: Database, messages: Iterable[tuple[Bookmark, Row]]) -> None:
    last = db.rows("SELECT coalesce(max(number), 0) FROM messages")[0][0]
    db.run_many(
        "INSERT INTO messages (transcript, position, origin, at, inherited, role, text) VALUES (?, ?, ?, ?, ?, ?, ?)",
        [(mark.number, *row) for mark, row in messages],
    )
    _FULL_TEXT.add_after(db, last)


def message(db: Database, number: int) -> tuple[int, str, str, str]:
    """Return a message's position, speaker, time and text."""
    found: tuple[int, str, str, str] = db.rows(
        "SELECT position, role, at, text FROM messages WHERE number = ?", number
    )[0]
    return found


def position_after(db: Database, transcript: int, position: int, steps: int) -> int:
    """Return the position of the message that is `steps` messages after `position`, or else of the last message."""
    query = "SELECT position FROM messages WHERE transcript = ? AND position >= ? ORDER BY position LIMIT ?"
    return int(db.rows(query, transcript, position, steps + 1)[-1][0])


def searches(db: Database, query: Query) -> Iterator[tuple[int, bool, Generator[Any, None, None]]]:
    """Yield the SQL searches to try for `query`, strictest first, each as (tier, adds, rows).

    `tier` is 0 if a match has every word, and 1 if only some. `adds` is True if the rows are wanted even when a
    stricter search found some. A row is a message's number, transcript, position and origin. No SQL runs until the rows
    are read.
    """
    is_phrase = query.is_tokenizable and len(query.words) > 1
    if is_phrase:
        yield 0, False, _best_first(db, *_FULL_TEXT.hits(db, [query.text], every_word=True))
    for step, (tier, matches) in enumerate(_FULL_TEXT.attempts(db, query)):
        rows = _by_session(db, *matches) if tier else _best_first(db, *matches)
        adds = query.is_paraphrase if tier else is_phrase and not step
        yield tier, adds, rows


def _best_first(db: Database, matches: str, values: list[str]) -> Generator[Any, None, None]:
    # The copies of a message have one score, so the original comes first.
    yield from db.run(
        f"""SELECT number, transcript, position, origin FROM ({matches}) CROSS JOIN messages USING (number)
            ORDER BY score DESC, at DESC, inherited, transcript DESC""",
        *values,
    )


def _by_session(db: Database, matches: str, values: list[str]) -> Generator[Any, None, None]:
    """Yield the rows that the SQL `matches` selects, with those of the sessions that match most first.

    A session's score is the sum of its matches' scores, in which each further match counts for less.
    """
    ranked = f"""SELECT number, transcript, position, origin, score FROM ({matches}) CROSS JOIN messages USING (number)
                 ORDER BY score DESC, at DESC, inherited, transcript DESC"""
    rows = db.run(ranked, *values)
    best = rows.fetchmany(_MESSAGES_WEIGHED)
    totals = Counter[int]()
    counts = Counter[int]()
    for _, transcript, _, _, score in best:
        totals[transcript] += score * _LATER_SHARE ** counts[transcript]
        counts[transcript] += 1
    yield from (row[:4] for row in sorted(best, key=lambda row: -totals[row[1]]))
    yield from (row[:4] for row in rows)


def summaries(db: Database) -> dict[str, tuple[str, str]]:
    """Return the cached (stamp, summary) of each transcript, by its path."""
    return {path: (stamp, summary) for path, stamp, summary in db.rows("SELECT path, stamp, summary FROM summaries")}


def put_summary(db: Database, path: str, stamp: str, summary: str) -> None:
    """Replace the cached summary of the transcript at `path`, or only delete it if `stamp` is empty."""
    db.run("DELETE FROM summaries WHERE path = ?", path)
    if stamp:
        db.run("INSERT INTO summaries VALUES (?, ?, ?)", path, stamp, summary)


def drop_summaries(db: Database) -> None:
    db.run("DELETE FROM summaries")


def scrub(db: Database, anchors: set[str]) -> None:
    """Erase the text that the user asked to forget from the indexed messages.

    For speed, a message that has none of the words in `anchors` may be skipped.
    """
    can_sift = 0 < len(anchors) <= _MOST_ANCHORS and all(map(str.isascii, anchors))  # LIKE folds only ASCII
    patterns = [f"%{word}%" for word in anchors] if can_sift else ["%"]
    sifted = " OR ".join(["text LIKE ?"] * len(patterns))
    known = Tombstones()
    roots = {mark.number: mark.root for mark in _select(db)}
    rows = db.run(f"SELECT number, text, transcript, at FROM messages WHERE {sifted}", *patterns)
    changed = [
        (scrubbed, number)
        for number, held, holder, at in rows
        if (scrubbed := known.scrub(held, roots.get(holder, ""), at)) != held
    ]
    db.run_many("UPDATE messages SET text = ? WHERE number = ?", changed)


def repair(db: Database) -> None:
    """Drop, once, the transcripts in which an older `forget` may have erased too much, so they are indexed anew."""
    if database.get_state(db, _REPAIRED) or not os.path.exists(paths.store(forgotten.FILE_NAME)):
        return
    with db.transaction():
        holders = "number IN (SELECT transcript FROM messages WHERE instr(text, ?))"
        drop(db, _select(db, holders, forgotten.GONE))
        database.put_state(db, _REPAIRED, 1)
