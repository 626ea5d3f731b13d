"""Stores the messages between sessions, and their delivery state, in the SQLite database mail.db.

Many processes update messages concurrently, so an update succeeds only if the row has not changed since it was read.
"""

from __future__ import annotations

import os
import time
from contextlib import contextmanager

from .. import clock, config, markers, paths
from ..errors import AgentlinkError
from ..privacy import exclude, forgotten
from ..privacy.forgotten import Tombstones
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
    (
        "ALTER TABLE letters ADD COLUMN quiet INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE letters ADD COLUMN about_agent TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE letters ADD COLUMN about_id TEXT NOT NULL DEFAULT ''",
    ),
    (
        "ALTER TABLE letters ADD COLUMN sender_folder TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE letters ADD COLUMN target_folder TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE letters ADD COLUMN retrying INTEGER NOT NULL DEFAULT 0",
        # Earlier rows have these only in words. A label ends in "ID in FOLDER".
        """UPDATE letters
           SET sender_folder = substr(sender_label, instr(sender_label, sender_id || ' in ') + length(sender_id) + 4)
           WHERE sender_id != '' AND instr(sender_label, sender_id || ' in ')""",
        """UPDATE letters
           SET target_folder = substr(target_label, instr(target_label, target_id || ' in ') + length(target_id) + 4)
           WHERE target_id != '' AND instr(target_label, target_id || ' in ')""",
        "UPDATE letters SET retrying = 1 WHERE detail LIKE '%; it will be tried again'",
        "ALTER TABLE letters ADD COLUMN branch TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE letters ADD COLUMN base TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE letters ADD COLUMN repository TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE letters ADD COLUMN checkout TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE letters ADD COLUMN model TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE letters ADD COLUMN uncommitted INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE letters ADD COLUMN has_worktree INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE letters ADD COLUMN cancelled INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE letters ADD COLUMN report TEXT NOT NULL DEFAULT ''",
    ),
)
# The fields of a Letter whose column has another name.
_COLUMNS = {
    "sender_process_key": "sender_seat",
    "target_process_key": "target_seat",
    "transcript_path": "log_path",
    "cursor": "log_offset",
    "answer_undelivered": "owed",
}
_FIELDS = {column: field for field, column in _COLUMNS.items()}
_KEEP_SECONDS = 30 * 86400
_TEXTS = ("text", "answer", "detail", "report", "sender_label", "target_label")


class Letter:
    """A message between sessions, with its state: one row of the table `letters`."""

    id: str
    revision: int
    kind: str  # question, job, notice, wait, or answer (an outcome on its way back)
    text: str
    reply_to: str  # of a worker's job: the job before
    created_at: float
    expires_at: float
    depth: int  # how many messages led to this one with no prompt from a user between them
    sender_agent: str  # "" for the command line
    sender_id: str
    sender_home: str
    sender_process_key: str
    sender_label: str
    sender_folder: str
    target_agent: str
    target_id: str
    target_home: str
    target_process_key: str
    target_label: str
    target_folder: str
    state: str
    route: str
    detail: str  # why it waits, or why it failed
    wants_fork: int
    quiet: int  # a notice that wakes nobody
    about_agent: str  # with `about_id`, the session whose work a new session is shown
    about_id: str
    parked: int  # nothing can happen to it until its target comes back
    retrying: int  # a send has failed, and a background process has been started to try again
    sent_at: float  # when one process claimed it for a route; 0 while it is still ours to route
    receipt: str  # the id with which the client can withdraw it; for a fork, the pid of the process running it
    accepted: int  # the target's client showed that it took it
    transcript_path: str  # the target's `Session.path` when it was sent
    cursor: int  # where that transcript ended then, from `Delivery.cursor`
    answer: str | None
    tokens: int
    waiting_until: float  # the asker's call is waiting, and will collect the answer itself
    answer_undelivered: int  # the asker has yet to be given the outcome
    settled: int  # nothing more will happen to it
    # The rest is for a worker's job, whose `target_folder` is its worktree.
    branch: str
    base: str  # the commit at which the branch began
    repository: str  # the git folder
    checkout: str  # the git checkout that the job was sent from
    model: str
    uncommitted: int  # how many changed files of that checkout the worker lacks
    has_worktree: int  # the worktree was created completely
    cancelled: int
    report: str  # agentlink's own report on the branch, the changed files and the tests

    def __init__(self, fields: dict[str, Any]) -> None:
        self.__dict__.update(fields)

    @property
    def wants_answer(self) -> bool:
        return self.kind in ("question", "job")

    @property
    def is_pending(self) -> bool:
        is_being_answered = self.state == "delivered" and self.wants_answer
        return is_being_answered or self.state in ("queued", "held", "watching", "running")


class Mailbox:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._in_transaction = False
        self._settings = config.load()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        if self._in_transaction:
            yield
            return
        with self._db.transaction():
            self._in_transaction = True
            try:
                yield
                self._update_flags()  # under the lock, so that they cannot be set out of order
            finally:
                self._in_transaction = False

    def _update_flags(self) -> None:
        soon = time.time() + markers.LOOK_AGAIN_SECONDS
        due = self._db.rows(
            """SELECT target_agent, target_id, min(CASE WHEN parked THEN max(expires_at, ?) ELSE ? END)
               FROM letters WHERE settled = 0 GROUP BY 1, 2""",
            soon,
            soon,
        )
        markers.set_mail_flags({(agent, id): at for agent, id, at in due})

    def _is_private(self, letter: Letter) -> bool:
        return any(letter.created_at < exclude.hidden_until(folder, self._settings) for folder in folders(letter))

    def _select(self, condition: str, *values: object) -> list[Letter]:
        """Return the messages that match an SQL `condition`, except those from or to an excluded folder."""
        return [letter for letter in self._stored(condition, *values) if not self._is_private(letter)]

    def _stored(self, condition: str, *values: object) -> list[Letter]:
        cursor = self._db.run(f"SELECT * FROM letters WHERE {condition} ORDER BY created_at", *values)
        names = [_FIELDS.get(column, column) for column, *_ in cursor.description]
        return [Letter(dict(zip(names, row))) for row in cursor.fetchall()]

    def get(self, id: str, *, even_excluded: bool = False) -> Letter:
        select = self._stored if even_excluded else self._select
        found = select("id = ?", id)
        if not found:
            raise AgentlinkError(f"there is no message {id}; check the id (`agentlink mail` lists the pending ones)")
        return found[0]

    def get_or_failed(self, id: str) -> Letter:
        """Return the message with this id, or a blank one in the state "failed" if it has been deleted or excluded."""
        found = self._select("id = ?", id)
        return found[0] if found else Letter({"id": id, "kind": "", "state": "failed"})

    def unsettled(self, target_id: str = "") -> list[Letter]:
        """Return the messages that are still pending, or whose answer has not reached the asker, oldest first.

        With `target_id`, only the messages to that session are returned.
        """
        return self._select("settled = 0 AND ? IN ('', target_id)", target_id)

    def everything(self) -> list[Letter]:
        """Return every message, even those from or to folders in the `exclude` setting. This is for erasing text."""
        return self._stored("1")

    def stop_excluded(self) -> None:
        """Mark as failed each pending message whose sender's or recipient's folder is now in the `exclude` setting."""
        if not self._settings["exclude"]:
            return
        for letter in filter(self._is_private, self._stored("settled = 0")):
            ending = {"state": "failed", "detail": "its folder was excluded"} if letter.is_pending else {}
            self.change(letter, answer_undelivered=0, **ending)

    def keep_waiting(self, ids: list[str], until: float) -> None:
        """Record that the sender of the questions `ids` is waiting for their answers until the Unix time `until`.

        This does not increase the rows' `revision`, so it does not make a concurrent `change` in another process fail.
        """
        self._db.run_many("UPDATE letters SET waiting_until = ? WHERE id = ?", [(until, id) for id in ids])

    def leave_window(self, process_key: str, session_id: str) -> None:
        """Record that the client process `process_key` now runs the session `session_id`, as after /resume.

        The process is unlinked from the messages of all other sessions. Otherwise a message for the session that it ran
        before would be delivered to this one.
        """
        for side in ("sender", "target"):
            update = f"UPDATE letters SET {side}_seat = '', revision = revision + 1"
            self._db.run(f"{update} WHERE {side}_seat = ? AND {side}_id != ?", process_key, session_id)

    def written_since(self, since: float) -> list[Letter]:
        """Return the questions, jobs and notices created at or after the Unix time `since`.

        Messages that only carry an answer are left out, because each answer is also stored with its question.
        """
        return self._select("kind IN ('question', 'job', 'notice') AND created_at >= ?", since)

    def workers_jobs(self) -> list[Letter]:
        """Return the jobs that were given to workers, oldest first."""
        return self._select("route = 'worker'")

    def answered_with_any(self, query: Query) -> list[Letter]:
        """Return the answered questions that have any word of the query."""
        test, values = query.scan("(text || ' ' || answer)", every_word=False)
        return self._select(f"kind = 'question' AND state = 'answered' AND ({test}) > 0", *values)

    def deepest_since(self, target_id: str, since: float) -> int | None:
        """Return the largest `depth` of the messages sent to a session since the time `since`, or None if none was.

        A message's depth is the number of agent-to-agent messages that led to it with no user prompt in between.
        """
        query = "SELECT max(depth) FROM letters WHERE target_id = ? AND sent_at >= ? AND route NOT IN ('fork', 'watch')"
        deepest: int | None = self._db.rows(query, target_id, since)[0][0]
        return deepest

    def add(self, **fields: object) -> Letter:
        with self.transaction():
            self._prune()
            _erase_forgotten_text(fields)
            columns = ", ".join(_COLUMNS.get(name, name) for name in fields)
            marks = ", ".join("?" * len(fields))
            self._db.run(f"INSERT INTO letters ({columns}) VALUES ({marks})", *fields.values())
        return self.get(str(fields["id"]))

    def _prune(self) -> None:
        self._db.run("DELETE FROM letters WHERE settled = 1 AND created_at < ?", clock.expiry(_KEEP_SECONDS))

    def delete(self, letter: Letter) -> None:
        self._db.run("DELETE FROM letters WHERE id = ?", letter.id)

    def with_answer(self, id: str) -> list[Letter]:
        """Return the message `id` together with its question or its answer, so that they can be erased together.

        Messages from or to folders in the `exclude` setting are included.
        """
        letter = self.get(id, even_excluded=True)
        question = letter.reply_to if letter.kind == "answer" else id
        return self._stored("id IN (?, ?) OR (kind = 'answer' AND reply_to = ?)", id, question, question)

    def change(self, letter: Letter, **fields: object) -> bool:
        """Set `fields` on the message `letter`, in the database and on the object, and return True.

        Return False, and change nothing, if another process has updated the message since it was read.
        """
        if all(getattr(letter, name) == value for name, value in fields.items()):
            return True
        after = Letter({**letter.__dict__, **fields})
        fields.update(revision=letter.revision + 1, settled=int(not after.is_pending and not after.answer_undelivered))
        assignments = ", ".join(f"{_COLUMNS.get(name, name)} = ?" for name in fields)
        with self.transaction():
            _erase_forgotten_text(fields)
            update = f"UPDATE letters SET {assignments} WHERE id = ? AND revision = ?"
            changed = self._db.run(update, *fields.values(), letter.id, letter.revision).rowcount == 1
        if changed:
            letter.__dict__.update(fields)
        return changed

    def change_if_pending(self, id: str, **fields: object) -> Letter:
        """Set `fields` on the stored message unless it has already ended, and return the message as it is now."""
        with self.transaction():
            letter = self.get_or_failed(id)
            if letter.is_pending:
                self.change(letter, **fields)
        return letter


def _erase_forgotten_text(fields: dict[str, object]) -> None:
    for name in ("text", "answer", "detail", "report"):
        if isinstance(text := fields.get(name), str):
            fields[name] = forgotten.without(text)


@contextmanager
def opened(*, write: bool = True) -> Iterator[Mailbox]:
    with Database([FILE_NAME], MIGRATIONS, write=write) as db:
        yield Mailbox(db)


def can_settle() -> bool:
    """Return True if mail.db exists and this process can write to it, which it may not inside a sandbox."""
    return os.access(paths.store(FILE_NAME), os.W_OK) and os.access(paths.store(), os.W_OK)


def answered(query: Query) -> list[tuple[int, Letter]]:
    """Search the answered questions for `query`, and return (rank, question) pairs, best first.

    The rank is 0 if the question and its answer together contain every word of the query, and 1 if only some.
    """
    with opened(write=False) as box:
        letters = box.answered_with_any(query)
    found = [(int(not query.has_every_word(words(letter))), letter) for letter in reversed(letters)]
    return sorted(found, key=lambda hit: (hit[0], -query.closeness(words(hit[1]))))


def words(letter: Letter) -> str:
    """Return a message's text and its answer, joined into one string for searching."""
    return f"{letter.text}\n{letter.answer or ''}"


def folders(letter: Letter) -> list[str]:
    """Return the working folders of a message's sender and recipient, leaving out any that is unknown."""
    return [*filter(None, (letter.sender_folder, letter.target_folder))]


def scrub() -> None:
    """Erase from all stored messages the text that the user has asked agentlink to forget."""
    if os.path.exists(paths.store(FILE_NAME)):
        known = Tombstones()
        with opened() as box, box.transaction():
            for letter in box.everything():
                for folder in folders(letter) or [""]:
                    texts = {name: text for name in _TEXTS if (text := getattr(letter, name))}
                    clean = {name: known.scrub(text, folder, letter.created_at) for name, text in texts.items()}
                    box.change(letter, **clean)
