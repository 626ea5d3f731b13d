"""Builds a project's memory from what is there already: its git history, its documents and its transcripts."""

from __future__ import annotations

import os
import time
from contextlib import nullcontext

from .. import config, paths, projects, startup
from ..deadline import Deadline, Overdue
from ..errors import AgentlinkError, StoreError
from ..git import GitTrouble
from ..memory import capture, commits, documents, formats, table, tasks
from ..memory.record import MAX_CHARACTERS, Memory
from ..records import Damage
from ..sessions import transcript
from ..sessions.directory import Directory
from ..store import database, project

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ..records import Message, Session
    from ..store.database import Database

    Progress = Callable[[str, int, int], None]


_PAUSE_SECONDS = 0.005  # between sessions, so that a waiting hook gets the database


class Learned:
    def __init__(self) -> None:
        self.added = dict.fromkeys(("task", "decision", "commit", "note", "document"), 0)  # or rewritten; by kind
        self.sessions = 0  # that were read
        self.is_finished = True
        self.problems: list[str] = []


def learn(folder: str, source: str = "", seconds: float = 0, progress: Progress | None = None) -> Learned:
    """`source` is "transcripts", "git" (which includes the documents), or else both.

    After `seconds` (0: no bound; main thread only) it stops with `is_finished` off, and the next call goes on from
    there. `progress` gets what is being read, how many are done, and of how many. Trouble with git or with one
    transcript goes into `problems`; an excluded folder and an unusable store raise AgentlinkError.
    """
    learner = _Learner(folder, progress or (lambda what, done, total: None))
    try:
        with Deadline(seconds) if seconds else nullcontext(), project.connect(projects.key(folder)) as db:
            table.note_folder(db, projects.root(folder))
            if source != "transcripts":
                # A long history must leave time for the transcripts.
                share = seconds if source == "git" else seconds / 2
                learner.from_repository(db, time.monotonic() + (share or float("inf")), is_asked_for=source == "git")
            if source != "git":
                learner.from_transcripts(db)
    except Overdue:
        learner.learned.is_finished = False
    return learner.learned


class _Learner:
    def __init__(self, folder: str, progress: Progress) -> None:
        self.learned = Learned()
        self._worktree, self._progress, self._settings = projects.worktree(folder), progress, config.load()
        if self._is_private(folder):
            raise AgentlinkError(f"{folder} is listed in the setting exclude; remove it there to learn from it")

    def _is_private(self, path: str) -> bool:
        return config.is_excluded(os.path.join(self._worktree, path), self._settings)

    def from_repository(self, db: Database, until: float, is_asked_for: bool) -> None:
        added = self.learned.added
        try:
            is_repository = projects.is_repository(self._worktree)
            reader = commits.Reader(db, self._worktree, self._is_private) if is_repository else None
            tracked = reader.tracked() if reader else set()
            added["document"] = documents.learn(db, self._worktree, tracked, self._is_private)
            if not reader:
                self.learned.problems += [f"{self._worktree} is not in a git repository; go to one"] * is_asked_for
                return
            added["note"] = reader.learn_habits(tracked)
            for count, done, total in reader.learn_commits():
                added["commit"] += count
                self._progress("commits", done, total)
                if done < total and time.monotonic() > until:
                    self.learned.is_finished = False
                    break
        except GitTrouble as error:
            self.learned.problems.append(str(error))

    def from_transcripts(self, db: Database) -> None:
        directory = Directory()
        sessions = directory.recent(0, False, projects.root(self._worktree), 0)[0]
        new = [session for session in sessions if is_new(db, session)]
        for done, session in enumerate(new, 1):
            before = _counts(db, session)
            try:
                learn_session(db, session, self._is_private)
                self.learned.sessions += 1
            except StoreError:
                raise
            except AgentlinkError as error:
                self.learned.problems.append(str(error))
            for kind, count in _counts(db, session).items():
                self.learned.added[kind] += count - before.get(kind, 0)
            self._progress("sessions", done, len(new))
            time.sleep(_PAUSE_SECONDS)


MOST_TURNS = 300  # of one session, from its end
_BATCH = 20  # turns in one transaction, for which hooks have to wait


def _counts(db: Database, session: Session) -> dict[str, int]:
    return {kind: len(table.of_session(db, session.agent, session.id, kind)) for kind in ("task", "decision")}


class _Turn:
    """Filled in from its end."""

    def __init__(self, last: Message) -> None:
        # Words that were followed by an action were not its final message: the turn was interrupted.
        self.answer = last.text[:MAX_CHARACTERS] if last.role == "assistant" and not last.action else ""
        self.ended = last.at
        self.edited: dict[str, None] = {}
        self.prompt = self.task = self.began = ""
        self.position = 0


def is_new(db: Database, session: Session) -> bool:
    return bool(session.path) and _mark(db, session)[0] != session.size


def _mark_name(session: Session) -> str:
    return f"learned {startup.digest(f'{session.agent} {session.id}')}"


def _mark(db: Database, session: Session) -> tuple[int, int]:
    """The transcript's size when it was last read, and the position of its last task then."""
    size, position = database.get_state(db, _mark_name(session), "-1 -1").split()
    return int(size), int(position)


def _turns_since(session: Session, position: int) -> list[_Turn]:
    """The user's turns, oldest first, from the task at `position`, which later turns may have carried on."""
    found: list[_Turn] = []
    turn = None
    for message in transcript.newest_first(session, Damage(), actions=True):
        if message.inherited or len(found) == MOST_TURNS:
            break
        turn = turn or _Turn(message)
        if message.action == "edited" and not message.failed:
            turn.edited[message.text] = None
        if message.role != "user":
            continue
        if not message.peer:
            turn.prompt, turn.task = tasks.own_words(message.text)[:MAX_CHARACTERS], tasks.of(message.text)
            turn.began, turn.position = message.at, message.position
            found.append(turn)
            if turn.task and turn.position <= position:
                break
        turn = None
    return found[::-1]


def learn_session(db: Database, session: Session, is_private: Callable[[str], bool]) -> None:
    """`is_private` tells the absolute paths that must not be recorded."""
    position = _mark(db, session)[1]
    found = _turns_since(session, position)
    is_under_way = session.state in ("busy", "waiting")
    found = found[:-1] if is_under_way else found
    task = ""
    for start in range(0, len(found), _BATCH):
        with db.transaction():
            for turn in found[start : start + _BATCH]:
                task, position = (turn.task, turn.position) if turn.task else (task, position)
                _record(db, session, turn, task, _relative(list(turn.edited)[::-1], session.cwd, is_private))
            database.put_state(db, _mark_name(session), f"-1 {position}")
    with db.transaction():
        if found:
            capture.summarise(db, _origin(session, "", []))
        database.put_state(db, _mark_name(session), f"{-1 if is_under_way else session.size} {position}")


def _record(db: Database, session: Session, turn: _Turn, task: str, files: list[str]) -> None:
    if not turn.task and not files and len(turn.answer) < capture.SHORTEST_RESULT:
        return
    capture.record_decisions(db, _origin(session, turn.began, files), turn.prompt, by_user=True)
    origin = _origin(session, turn.ended, files)
    capture.record_decisions(db, origin, turn.answer, by_user=False)
    if task:
        capture.record(db, origin, task, turn.answer)


def _origin(session: Session, at: str, files: list[str]) -> Memory:
    origin = Memory("task", "", files=files)
    origin.agent, origin.session, origin.branch = session.agent, session.id, session.branch or ""
    try:
        origin.created_at = formats.seconds_of(at)
    except ValueError:  # the oldest transcripts have no times
        origin.created_at = session.updated_at
    return origin


def _relative(edited: list[str], folder: str, is_private: Callable[[str], bool]) -> list[str]:
    """A worktree that has been removed since can only be told by where its session ran."""
    top = projects.worktree(folder) if os.path.isdir(folder) else paths.real(folder)
    whole = [paths.real(os.path.join(folder, path)) for path in edited]
    return [os.path.relpath(path, top) for path in whole if paths.is_inside(path, top) and not is_private(path)]
