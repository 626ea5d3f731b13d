"""mail.db: every message and its state. Many processes settle mail at once, so each change is conditional."""

from __future__ import annotations

import os
import time
from contextlib import contextmanager

from .. import markers, paths, projects
from ..errors import AgentlinkError
from ..forgotten import Tombstones
from ..store.database import Database

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from ..store.query import Query


FILE_NAME = "mail.db"
MIGRATIONS = (
    (
        """CREATE TABLE letters (
            id TEXT PRIMARY KEY, revision INTEGER NOT NULL DEFAULT 0,
            kind TEXT NOT NULL, text TEXT NOT NULL, reply_to TEXT NOT NULL DEFAULT '',
            created_at REAL NOT NULL, expires_at REAL NOT NULL, depth INTEGER NOT NULL DEFAULT 0,
            sender_agent TEXT NOT NULL, sender_id TEXT NOT NULL, sender_home TEXT NOT NULL,
            sender_seat TEXT NOT NULL, sender_label TEXT NOT NULL,
            target_agent TEXT NOT NULL, target_id TEXT NOT NULL, target_home TEXT NOT NULL,
            target_seat TEXT NOT NULL, target_label TEXT NOT NULL,
            state TEXT NOT NULL DEFAULT 'queued', route TEXT NOT NULL DEFAULT '', detail TEXT NOT NULL DEFAULT '',
            wants_fork INTEGER NOT NULL DEFAULT 0, parked INTEGER NOT NULL DEFAULT 0,
            sent_at REAL NOT NULL DEFAULT 0, receipt TEXT NOT NULL DEFAULT '', accepted INTEGER NOT NULL DEFAULT 0,
            log_path TEXT NOT NULL DEFAULT '', log_offset INTEGER NOT NULL DEFAULT 0,
            answer TEXT, tokens INTEGER NOT NULL DEFAULT 0,
            waiting_until REAL NOT NULL DEFAULT 0, owed INTEGER NOT NULL DEFAULT 0,
            settled INTEGER NOT NULL DEFAULT 0)""",
        "CREATE INDEX letters_unsettled ON letters (created_at) WHERE settled = 0",
        "CREATE INDEX letters_by_target ON letters (target_id, sent_at)",
    ),
)
_KEEP_SECONDS = 30 * 86400


class Letter:
    """One row of `letters`."""

    id: str
    revision: int
    kind: str  # question, notice, or answer (a question's outcome on its way to the asker)
    text: str
    reply_to: str
    created_at: float
    expires_at: float
    depth: int  # how many messages led to this one with no prompt from a user between them
    sender_agent: str  # "" for the command line
    sender_id: str
    sender_home: str
    sender_seat: str
    sender_label: str
    target_agent: str
    target_id: str
    target_home: str
    target_seat: str
    target_label: str
    state: str
    route: str
    detail: str  # why it waits, or why it failed
    wants_fork: int
    parked: int  # nothing can happen to it until its target comes back
    sent_at: float  # when one process claimed it for a route; 0 while it is still ours to route
    receipt: str
    accepted: int  # the target's client showed that it took it
    log_path: str  # where the target's transcript ended when it was sent
    log_offset: int
    answer: str | None
    tokens: int
    waiting_until: float  # the asker's call is waiting, and will collect the answer itself
    owed: int  # the asker has yet to be given the outcome
    settled: int

    def __init__(self, fields: dict[str, Any]) -> None:
        self.__dict__.update(fields)

    @property
    def is_pending(self) -> bool:
        return self.state in ("queued", "held") or (self.state == "delivered" and self.kind == "question")


class Mailbox:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._in_transaction = False

    @contextmanager
    def transaction(self) -> Iterator[None]:
        if self._in_transaction:
            yield
            return
        with self._db.transaction():
            self._in_transaction = True
            try:
                yield
                self._raise_flags()  # under the lock, so that they cannot be set out of order
            finally:
                self._in_transaction = False

    def _raise_flags(self) -> None:
        soon = time.time() + markers.LOOK_AGAIN_SECONDS
        due = self._db.rows(
            """SELECT target_agent, target_id, min(CASE WHEN parked THEN max(expires_at, ?) ELSE ? END)
               FROM letters WHERE settled = 0 GROUP BY 1, 2""",
            *(soon, soon),
        )
        markers.set_mail_flags({(agent, id): at for agent, id, at in due})

    def select(self, condition: str, *values: object) -> list[Letter]:
        cursor = self._db.run(f"SELECT * FROM letters WHERE {condition} ORDER BY created_at", *values)
        names = [column[0] for column in cursor.description]
        return [Letter(dict(zip(names, row))) for row in cursor.fetchall()]

    def get(self, id: str) -> Letter:
        found = self.select("id = ?", id)
        if not found:
            raise AgentlinkError(f"there is no message {id}; check the id (`agentlink mail` lists the pending ones)")
        return found[0]

    def unsettled(self, target_id: str = "") -> list[Letter]:
        return self.select("settled = 0 AND ? IN ('', target_id)", target_id)

    def deepest_since(self, target_id: str, since: float) -> int | None:
        query = "SELECT max(depth) FROM letters WHERE target_id = ? AND sent_at >= ? AND route != 'fork'"
        deepest: int | None = self._db.rows(query, target_id, since)[0][0]
        return deepest

    def add(self, **fields: object) -> Letter:
        with self.transaction():
            self._db.run("DELETE FROM letters WHERE settled = 1 AND created_at < ?", time.time() - _KEEP_SECONDS)
            marks = ", ".join("?" * len(fields))
            self._db.run(f"INSERT INTO letters ({', '.join(fields)}) VALUES ({marks})", *fields.values())
        return self.get(str(fields["id"]))

    def delete(self, letter: Letter) -> None:
        self._db.run("DELETE FROM letters WHERE id = ?", letter.id)

    def change(self, letter: Letter, **fields: object) -> bool:
        """Apply `fields`, unless another process has changed the letter since it was read."""
        if all(getattr(letter, name) == value for name, value in fields.items()):
            return True
        after = Letter({**letter.__dict__, **fields})
        fields.update(revision=letter.revision + 1, settled=int(not after.is_pending and not after.owed))
        assignments = ", ".join(f"{name} = ?" for name in fields)
        with self.transaction():
            update = f"UPDATE letters SET {assignments} WHERE id = ? AND revision = ?"
            changed = self._db.run(update, *fields.values(), letter.id, letter.revision).rowcount == 1
        if changed:
            letter.__dict__.update(fields)
        return changed

    def change_if_pending(self, id: str, **fields: object) -> Letter:
        """For news that holds whatever else has happened to the letter, short of its end."""
        with self.transaction():
            letter = self.get(id)
            if letter.is_pending:
                self.change(letter, **fields)
        return letter


@contextmanager
def opened(*, write: bool = True) -> Iterator[Mailbox]:
    with Database([FILE_NAME], MIGRATIONS, write=write) as db:
        yield Mailbox(db)


def can_settle() -> bool:
    """False if there is no mail yet, or if the store is read-only here."""
    return os.access(paths.store(FILE_NAME), os.W_OK) and os.access(paths.store(), os.W_OK)


# Looks through past messages.


def answered(query: Query) -> list[tuple[int, Letter]]:
    """The answered questions that match, best first, each with its tier: 0 has every word, 1 some."""
    with opened(write=False) as box:
        test, values = query.scan("(text || ' ' || answer)", every_word=False)
        letters = box.select(f"kind = 'question' AND state = 'answered' AND ({test}) > 0", *values)
    found = [(int(not query.has_every_word(words(letter))), letter) for letter in reversed(letters)]
    return sorted(found, key=lambda hit: (hit[0], -query.closeness(words(hit[1]))))


def words(letter: Letter) -> str:
    return f"{letter.text}\n{letter.answer or ''}"


def folders(letter: Letter) -> list[str]:
    """Of its sender and its target, as their labels name them. Those outlast the transcripts."""
    sides = ((letter.sender_id, letter.sender_label), (letter.target_id, letter.target_label))
    return [folder for id, label in sides if id and (folder := label.partition(f"{id} in ")[2])]


# Takes forgotten text out of mail.db.

_TEXTS = ("text", "answer", "detail", "sender_label", "target_label")  # a label has its session's title


def forget_text() -> None:
    """Whatever there is a tombstone for."""
    if os.path.exists(paths.store(FILE_NAME)):
        known = Tombstones()
        with opened() as box, box.transaction():
            for letter in box.select("1"):
                box.change(letter, **{name: known.scrub(text) for name in _TEXTS if (text := getattr(letter, name))})


def forget_project(root: str) -> None:
    """The messages from or to its sessions, apart from those still on their way."""
    if os.path.exists(paths.store(FILE_NAME)):
        with opened() as box, box.transaction():
            for letter in box.select("settled"):
                if root in map(projects.root, folders(letter)):
                    box.delete(letter)
