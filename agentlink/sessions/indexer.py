"""Brings the search index up to date, newest session first, in batches that can be interrupted at any point.

A transcript is read backwards until a message turns up that is already indexed. Any later message that is in the index
but no longer in the transcript was undone by a rewind, and is removed.
"""

from __future__ import annotations

import time
from collections import deque

from .. import agents, config, startup
from ..errors import AgentlinkError
from ..git import projects
from ..privacy import exclude
from ..privacy.forgotten import Tombstones
from ..privacy.redact import mask
from ..records import Damage, Session
from ..words import composed
from . import helpers, index, transcript
from .directory import gathered
from .index import DONE, END, Bookmark

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ..records import Entry
    from ..store.database import Database

    Progress = Callable[[int, int], None]  # the sessions done, and how many there are to do


LONGEST_MESSAGE = 200_000
_LONGEST_SECRET = 20_000  # masked past the cut too, since half a secret would not be recognised
_SEPARATOR = "\n\0\n"
_BATCH_CHARACTERS = 1_000_000  # bounds both memory and the time for which the index is locked
_BATCH_SECONDS = 0.5


class Coverage:
    """Decides which sessions a search covers, and removes secrets and forgotten text before messages are indexed."""

    def __init__(self, here: str, all_projects: bool) -> None:
        self.tombstones = Tombstones()
        self._settings = config.load()
        self.project = "" if all_projects else projects.root(here)
        self._hidden_until: dict[str, float] = {}  # by folder
        self._projects: dict[str, str] = {}
        self._roots = {"": ""}

    def _private_before(self, mark: Bookmark) -> float:
        if mark.cwd not in self._hidden_until:
            self._hidden_until[mark.cwd] = exclude.hidden_until(mark.cwd, self._settings)
        return self._hidden_until[mark.cwd]

    def excludes(self, mark: Bookmark) -> bool:
        private_before = self._private_before(mark)
        if not private_before:
            return False
        return transcript.began_before(Session(*mark.key, mark.path, mark.modified, mark.size), private_before)

    def excluded_among(self, db: Database) -> list[Bookmark]:
        """Return the index's records of transcripts whose folder has been excluded since they were indexed."""
        if not self._settings["exclude"]:
            return []
        suspects = index.in_folders(db, lambda mark: bool(self._private_before(mark)))
        return [mark for mark in suspects if self.excludes(mark)]

    def covers(self, mark: Bookmark) -> bool:
        if mark.hidden or self.excludes(mark):
            return False
        if self.project and mark.cwd not in self._projects:
            self._projects[mark.cwd] = mark.project()
        return not self.project or self._projects[mark.cwd] == self.project

    def describe(self, mark: Bookmark, session: Session) -> None:
        """Copy a session's folder, path, size and time into `mark`, the index's record of its transcript.

        Raises OSError or ValueError if the transcript is unreadable.
        """
        session = Session(session.agent, session.id, session.path, session.updated_at, session.size)
        agents.transcripts(session.agent).summarise(session)  # on a copy: its title is not masked
        if session.cwd not in self._roots:
            self._roots[session.cwd] = projects.root(session.cwd)
        if session.cwd != mark.cwd:
            mark.cwd = session.cwd
            mark.root = self._roots[session.cwd]
        mark.path = session.path
        mark.size = session.size
        mark.modified = session.updated_at
        mark.hidden = session.hidden

    def texts_of(self, mark: Bookmark, entries: list[Entry]) -> list[str]:
        """Return the entries' texts for the index, with secrets masked and without text that the user had forgotten."""
        root = mark.project() if self.tombstones.has_projects else ""
        most = LONGEST_MESSAGE + _LONGEST_SECRET
        texts = ["" if self.tombstones.went_with_project(root, e.at) else e.text[:most] for e in entries]
        texts = [composed(text.replace("\0", " ")) for text in texts]
        masked = mask(_SEPARATOR.join(texts)).split(_SEPARATOR)  # several times quicker than one by one
        if len(masked) != len(texts):  # something that looks like a key ran from one into the next
            masked = [mask(text) for text in texts]
        return [self.tombstones.scrub(text, mark.root, e.at)[:LONGEST_MESSAGE] for text, e in zip(masked, entries)]


def speaker(entry: Entry) -> str:
    if entry.action == "reported":
        return "subagent"
    return "peer" if entry.peer else entry.role


class _Replacement:
    """Holds new entries of one transcript, which replace its indexed messages at positions between `low` and `high`."""

    def __init__(self, session: Session, mark: Bookmark) -> None:
        self.session = session
        self.mark = mark
        self.low = self.high = DONE
        self.entries: list[Entry] = []
        self.texts: list[str] = []  # theirs, as they may be stored
        self.characters = 0

    def rows(self) -> list[index.Row]:
        return [
            (entry.position, *index.identity(entry), int(entry.inherited), speaker(entry), text)
            for entry, text in zip(self.entries, self.texts)
        ]


class Indexer:
    def __init__(self, db: Database, coverage: Coverage, damage: Damage) -> None:
        self._db = db
        self._coverage = coverage
        self._damage = damage

    def update(self, sessions: list[Session], stop_at: float, progress: Progress | None) -> list[Session]:
        """Index `sessions` until `time.monotonic()` reaches `stop_at`, and return those that are not finished."""
        index.repair(self._db)
        late, deleted = outdated(self._db, sessions, self._coverage)
        self._drop(deleted, self._coverage.excluded_among(self._db))
        own, *others = helpers.shares(late)
        if not others:
            return self.work(late, stop_at, progress)

        def in_proportion(done: int, of_own: int) -> None:
            if progress:
                progress(done * len(late) // of_own, len(late))

        with helpers.Helpers(others, self._coverage.project, stop_at) as started:
            finished = set(own) - set(self.work(own, stop_at, in_proportion))
            started.wait()
        left = [session for session in outdated(self._db, sessions, self._coverage)[0] if session not in finished]
        return self.work(left, stop_at, None) if time.monotonic() < stop_at else left

    def work(self, late: list[Session], stop_at: float, progress: Progress | None) -> list[Session]:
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
        mark = index.bookmark_of(self._db, session)
        return mark.is_current(session) and (mark.cursor == DONE or not self._coverage.covers(mark))

    def _drop(self, deleted: list[Bookmark], excluded: list[Bookmark]) -> None:
        if excluded or deleted:
            with self._db.transaction():
                index.drop(self._db, excluded + deleted)
                if excluded:
                    index.erase_removed_words(self._db)

    def _gather(self, queue: deque[Session], until: float) -> list[_Replacement]:
        """Take sessions off the queue and read them, until a batch is full or its time is up."""
        steps: list[_Replacement] = []
        room = _BATCH_CHARACTERS
        while queue and room > 0:
            session = queue.popleft()
            step = _Replacement(session, index.bookmark_of(self._db, session))
            try:
                self._fill(step, until)
            except (OSError, ValueError, AgentlinkError):
                self._damage.files.append(session.path)
                continue
            if self._coverage.excludes(step.mark):
                if step.mark.number:  # it was indexed before the session moved to an excluded folder
                    self._drop([], [step.mark])
            else:
                steps.append(step)
                room -= step.characters
            if time.monotonic() >= until:
                break
        return steps

    def _fill(self, step: _Replacement, until: float) -> None:
        """Read the next unindexed messages of a transcript into `step`, or have it start over if it was rewritten."""
        session = step.session
        mark = step.mark
        agents.transcripts(session.agent).refresh(session)
        if not mark.is_current(session):
            is_rewritten = mark.path == session.path and session.size <= mark.size
            is_part_read = mark.cursor not in (DONE, END)
            if is_rewritten or (is_part_read and (mark.path != session.path or not self._coverage.covers(mark))):
                step.high = mark.cursor = END  # start again from nothing
                self._coverage.describe(mark, session)
                return
            if not is_part_read:  # else that reading is finished first, so that it leaves no gap
                self._coverage.describe(mark, session)
                mark.cursor = END
        if mark.cursor != DONE and self._coverage.covers(mark):
            self._read(step, until)
            step.texts = self._coverage.texts_of(mark, step.entries)

    def _read(self, step: _Replacement, until: float) -> None:
        mark = step.mark
        step.high = mark.cursor
        mark.cursor = DONE
        known_up_to = index.last_position(self._db, mark, step.high)
        for entry in transcript.newest_first(step.session, Damage(), False, None if step.high == END else step.high):
            if entry.position >= step.high or entry.is_imported:
                continue
            if known_up_to is not None and entry.position <= known_up_to and index.has_message(self._db, mark, entry):
                step.low = entry.position
                return
            step.entries.append(entry)
            step.characters += len(entry.text)
            if step.characters > _BATCH_CHARACTERS or time.monotonic() >= until:
                step.low = entry.position - 1
                mark.cursor = entry.position
                return

    def _write(self, steps: list[_Replacement]) -> None:
        """Write a batch of messages to the index, skipping transcripts that another process has updated meanwhile."""
        if not steps:
            return
        db = self._db
        with db.transaction():
            if not self._coverage.tombstones.are_current():
                self._coverage.tombstones = Tombstones()
                return
            saved = [step for step in steps if step.mark.save(db)]
            for step in saved:
                index.remove_between(db, step.mark, step.low, step.high)
            index.add_messages(db, ((step.mark, row) for step in saved for row in step.rows()))


def index_share(job: bytes) -> None:
    """Index some sessions in a child process. `job` is JSON: [project, seconds allowed, [[client, path], …]]."""
    project, seconds, share = startup.loads(job)
    stop_at = float("inf") if seconds is None else time.monotonic() + seconds
    known = {s.path: s for agent in {agent for agent, _ in share} for s in gathered(agent)}
    with index.connect() as db:
        builder = Indexer(db, Coverage(project, not project), Damage())
        builder.work([known[path] for _, path in share if path in known], stop_at, None)


def outdated(db: Database, sessions: list[Session], coverage: Coverage) -> tuple[list[Session], list[Bookmark]]:
    """Return the sessions that need indexing, in their order, and the index's records of deleted transcripts."""
    changed, deleted = index.compare(db, sessions)
    unfinished = {mark.path for mark in index.in_folders(db, coverage.covers, unfinished_only=True)}
    return [session for session in sessions if session in changed or session.path in unfinished], deleted
