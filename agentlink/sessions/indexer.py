"""Which sessions a search covers, and what of their words it may hold."""

from __future__ import annotations

import os
import time
from collections import deque

from .. import agents, config, projects
from ..errors import AgentlinkError
from ..forgotten import Tombstones
from ..records import Damage, Session
from ..redact import mask
from . import index, transcript
from .index import DONE, END, Mark

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ..records import Entry
    from ..store.database import Database

    Progress = Callable[[int, int], None]  # the sessions done, and how many there are to do


LONGEST_MESSAGE = 200_000
_LONGEST_SECRET = 20_000  # masked past the cut too, since half a secret would not be recognised
_BETWEEN = "\n\0\n"


class Reach:
    def __init__(self, here: str, all_projects: bool) -> None:
        self.tombstones = Tombstones()
        self._settings = config.load()
        self._project = "" if all_projects else projects.root(here)
        self._excluded: dict[str, bool] = {}
        self._projects: dict[str, str] = {}
        self._roots = {"": ""}

    def excludes(self, folder: str) -> bool:
        if folder not in self._excluded:
            self._excluded[folder] = config.is_excluded(folder, self._settings)
        return self._excluded[folder]

    def excluded_among(self, db: Database) -> list[Mark]:
        """Those that were indexed before their folder was excluded."""
        return index.in_folders(db, lambda mark: self.excludes(mark.cwd)) if self._settings["exclude"] else []

    def covers(self, mark: Mark) -> bool:
        if mark.hidden or self.excludes(mark.cwd):
            return False
        if self._project and mark.cwd not in self._projects:
            self._projects[mark.cwd] = mark.project()
        return not self._project or self._projects[mark.cwd] == self._project

    def describe(self, mark: Mark, session: Session) -> None:
        """Bring the mark up to date with the transcript's ends. Raises OSError or ValueError if it is unreadable."""
        session = Session(session.agent, session.id, session.path, session.updated_at, session.size)
        agents.transcripts(session.agent).summarise(session)  # on a copy: its title is not masked
        if session.cwd not in self._roots:
            self._roots[session.cwd] = projects.root(session.cwd)
        if session.cwd != mark.cwd:
            mark.cwd, mark.root = session.cwd, self._roots[session.cwd]
        mark.path, mark.size, mark.modified = session.path, session.size, session.updated_at
        mark.hidden = session.hidden

    def texts_of(self, mark: Mark, entries: list[Entry]) -> list[str]:
        """Masked, and without what was forgotten."""
        forgotten_at = self.tombstones.has_projects and self.tombstones.project_time(mark.project())
        most = LONGEST_MESSAGE + _LONGEST_SECRET
        texts = ["" if forgotten_at and e.at <= forgotten_at else e.text[:most].replace("\0", " ") for e in entries]
        masked = mask(_BETWEEN.join(texts)).split(_BETWEEN)  # several times quicker than one by one
        if len(masked) != len(texts):  # something that looks like a key ran from one into the next
            masked = [mask(text) for text in texts]
        return [self.tombstones.scrub(text)[:LONGEST_MESSAGE] for text in masked]


def speaker(entry: Entry) -> str:
    return "peer" if entry.peer else entry.role


# Brings the search index up to date, newest session first, in steps that may stop anywhere.
#
# A transcript is read from its end until a message turns up that is already indexed. Whatever the index held
# after that message and was not met on the way has been rewound, and goes.

_BATCH_CHARACTERS = 1_000_000  # bounds both memory and the time for which the index is locked
_BATCH_SECONDS = 0.5
_INSERT = "INSERT INTO messages (transcript, position, origin, at, inherited, role, text) VALUES (?, ?, ?, ?, ?, ?, ?)"


class _Step:
    """`entries` take the place of the transcript's indexed messages whose position is between `low` and `high`."""

    def __init__(self, session: Session, mark: Mark) -> None:
        self.session, self.mark = session, mark
        self.low = self.high = DONE
        self.entries: list[Entry] = []
        self.texts: list[str] = []  # theirs, as they may be stored
        self.characters = 0

    def rows(self) -> list[tuple[object, ...]]:
        return [
            (self.mark.number, entry.position, *identity(entry), int(entry.inherited), speaker(entry), text)
            for entry, text in zip(self.entries, self.texts)
        ]


def identity(entry: Entry) -> tuple[str, str]:
    """Its origin and time, in ASCII, since a transcript may hold what SQLite refuses."""
    return ascii(entry.origin)[1:-1], ascii(entry.at)[1:-1]


class Indexer:
    def __init__(self, db: Database, covered: Reach, damage: Damage) -> None:
        self._db, self._reach, self._damage = db, covered, damage

    def update(self, sessions: list[Session], stop_at: float, progress: Progress | None) -> list[Session]:
        """Returns the sessions still to do at `stop_at`, a monotonic time."""
        late, deleted = behind(self._db, sessions, self._reach)
        self._drop(deleted, self._reach.excluded_among(self._db))
        queue = deque(late)
        while queue:
            steps = self._gather(queue, min(stop_at, time.monotonic() + _BATCH_SECONDS))
            self._write(steps)
            # At the back, so that one huge transcript cannot starve the rest.
            queue.extend(step.session for step in steps if not self._is_done(step.session))
            if time.monotonic() >= stop_at:
                break
            if progress and queue:
                progress(len(late) - len(queue), len(late))
        return list(queue)

    def _is_done(self, session: Session) -> bool:
        mark = index.mark_of(self._db, session)
        return mark.describes(session) and (mark.cursor == DONE or not self._reach.covers(mark))

    def _drop(self, deleted: list[Mark], excluded: list[Mark]) -> None:
        if excluded or deleted:
            with self._db.transaction():
                index.drop(self._db, excluded + deleted)
                if excluded:
                    index.FULL_TEXT.purge(self._db)

    def _gather(self, queue: deque[Session], until: float) -> list[_Step]:
        steps: list[_Step] = []
        room = _BATCH_CHARACTERS
        while queue and room > 0:
            session = queue.popleft()
            step = _Step(session, index.mark_of(self._db, session))
            try:
                self._fill(step, until)
            except (OSError, ValueError, AgentlinkError):
                self._damage.files.append(session.path)
                continue
            if self._reach.excludes(step.mark.cwd):
                if step.mark.number:  # it has moved there
                    self._drop([], [step.mark])
            else:
                steps.append(step)
                room -= step.characters
            if time.monotonic() >= until:
                break
        return steps

    def _fill(self, step: _Step, until: float) -> None:
        session, mark = step.session, step.mark
        status = os.stat(session.path)
        session.size, session.updated_at = status.st_size, status.st_mtime
        if not mark.describes(session):
            is_rewritten = mark.path == session.path and session.size <= mark.size
            is_part_read = mark.cursor not in (DONE, END)
            if is_rewritten or (is_part_read and (mark.path != session.path or not self._reach.covers(mark))):
                step.high = mark.cursor = END  # start again from nothing
                self._reach.describe(mark, session)
                return
            if not is_part_read:  # else that reading is finished first, so that it leaves no gap
                self._reach.describe(mark, session)
                mark.cursor = END
        if mark.cursor != DONE and self._reach.covers(mark):
            self._read(step, until)
            step.texts = self._reach.texts_of(mark, step.entries)

    def _read(self, step: _Step, until: float) -> None:
        mark = step.mark
        step.high, mark.cursor = mark.cursor, DONE
        newest = "SELECT max(position) FROM messages WHERE transcript = ? AND position < ?"
        known_up_to = self._db.rows(newest, mark.number, step.high)[0][0]
        for entry in transcript.newest_first(step.session, Damage(), False, None if step.high == END else step.high):
            if entry.position >= step.high:
                continue
            if known_up_to is not None and entry.position <= known_up_to and self._is_indexed(mark, entry):
                step.low = entry.position
                return
            step.entries.append(entry)
            step.characters += len(entry.text)
            if step.characters > _BATCH_CHARACTERS or time.monotonic() >= until:
                step.low, mark.cursor = entry.position - 1, entry.position
                return

    def _is_indexed(self, mark: Mark, entry: Entry) -> bool:
        query = "SELECT 1 FROM messages WHERE transcript = ? AND position = ? AND origin = ? AND at = ?"
        return bool(self._db.rows(query, mark.number, entry.position, *identity(entry)))

    def _write(self, steps: list[_Step]) -> None:
        """A step that has been overtaken is left out, and so taken again."""
        if not steps:
            return
        db = self._db
        with db.transaction():
            if not self._reach.tombstones.are_current():
                self._reach.tombstones = Tombstones()
                return
            saved = [step for step in steps if step.mark.save(db)]
            for step in saved:
                between = "transcript = ? AND position > ? AND position < ?"
                index.remove_messages(db, between, step.mark.number, step.low, step.high)
            last = db.rows("SELECT coalesce(max(number), 0) FROM messages")[0][0]
            db.run_many(_INSERT, [row for step in saved for row in step.rows()])
            index.FULL_TEXT.add_after(db, last)


def behind(db: Database, sessions: list[Session], covered: Reach) -> tuple[list[Session], list[Mark]]:
    """The sessions that the index has to look at, in their order; and the marks whose transcript has been deleted."""
    changed, deleted = index.compare(db, sessions)
    unfinished = {mark.path for mark in index.in_folders(db, covered.covers, f"cursor != {DONE} AND NOT hidden")}
    return [session for session in sessions if session in changed or session.path in unfinished], deleted
