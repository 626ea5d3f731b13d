"""Implements `agentlink learn`, which builds a project's memory from its git history, documents and old transcripts.

It can be interrupted and repeated, and brings back nothing that the user asked to forget.
"""

from __future__ import annotations

import os
import time
from contextlib import nullcontext

from .. import config, paths, prompts, startup
from ..deadline import Deadline, Overdue
from ..errors import AgentlinkError, StoreError
from ..git import homes, projects
from ..git.run import GitTrouble
from ..privacy import exclude
from ..records import BY_USER, REQUEST
from ..sessions.directory import Directory
from ..store import database, project
from ..work import reading, takeovers
from . import accounts, capture, commits, documents, hindsight, moving, relearning, table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ..records import Session
    from ..store.database import Database
    from ..work.turn import Turn

    Progress = Callable[[str, int, int], None]


_KINDS = ("task", "decision", "commit", "note", "document")
_PAUSE_SECONDS = 0.005  # between sessions, so that a waiting hook gets the database
_REPOSITORY_SHARE = 0.5  # of the time, when transcripts are read too


class Learned:
    """The result of one run of `learn`: how many memories it added, whether it finished, and what it could not read."""

    def __init__(self) -> None:
        self.added = dict.fromkeys(_KINDS, 0)  # memories added or rewritten, by kind
        self.sessions = 0  # that were read
        self.is_finished = True
        self.problems: list[str] = []


def learn(folder: str, source: str = "", seconds: float = 0, progress: Progress | None = None) -> Learned:
    """Store memories from the transcripts and git history of the project in `folder`, and return counts of them.

    `source` is "transcripts", "git" (which includes the documents), or "" for both. After `seconds` (0: no limit; main
    thread only) the run stops with `is_finished` False, and the next call goes on from there. `progress` is called with
    (what is being read, number done, total). An error from git or in one transcript goes into `problems`, and the rest
    is still read. An excluded folder or an unusable database raises AgentlinkError.
    """
    learner = _Learner(folder, progress or (lambda what, done, total: None))
    moving.note(folder)
    try:
        with Deadline(seconds) if seconds else nullcontext(), project.connect(projects.key(folder)) as db:
            table.note_folder(db, projects.root(folder))
            if source != "transcripts":
                # A long history must leave time for the transcripts.
                share = seconds if source == "git" else seconds * _REPOSITORY_SHARE
                learner.from_repository(db, time.monotonic() + (share or float("inf")), is_asked_for=source == "git")
            if source != "git":
                learner.from_transcripts(db)
    except Overdue:
        learner.learned.is_finished = False
    return learner.learned


class _Learner:
    def __init__(self, folder: str, progress: Progress) -> None:
        self.learned = Learned()
        self._worktree = projects.worktree(folder)
        self._progress = progress
        self._settings = config.load()
        if self._is_private(folder):
            raise AgentlinkError(f"{folder} is listed in the setting exclude; remove it there to learn from it")

    def _is_private(self, path: str) -> bool:
        return exclude.is_excluded(os.path.join(self._worktree, path), self._settings)

    def from_repository(self, db: Database, until: float, is_asked_for: bool) -> None:
        """Store documents, commit patterns and commits, until the `time.monotonic()` value `until`.

        A folder outside git is reported as a problem only if the user named git as the source (`is_asked_for`).
        """
        added = self.learned.added
        try:
            is_repository = projects.is_repository(self._worktree)
            reader = commits.CommitReader(db, self._worktree, self._is_private) if is_repository else None
            tracked = reader.tracked() if reader else set()
            added["document"] = documents.learn(db, self._worktree, tracked, self._is_private)
            if not reader:
                if is_asked_for:
                    self.learned.problems.append(f"{self._worktree} is not in a git repository; go to one")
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

    def _own_among(self, sessions: list[Session]) -> list[Session]:
        """Return the `sessions` that ran in this project. If a session's folder is gone, its git remote decides."""
        root = projects.root(self._worktree)
        moving.note(self._worktree)  # there may have been no store until now
        homes.note_worktrees(self._worktree)
        for session in sessions:
            if session.cwd and not os.path.exists(session.cwd) and homes.has_remote(root, session.remote):
                if projects.root(session.cwd) == paths.real(session.cwd):
                    homes.adopt(paths.real(session.cwd), root)
        roots = {folder: projects.root(folder) for folder in {session.cwd for session in sessions} if folder}
        return [session for session in sessions if roots.get(session.cwd) == root]

    def from_transcripts(self, db: Database) -> None:
        directory = Directory()
        sessions = self._own_among(directory.recent(0, False, "", 0)[0])
        new = [session for session in sessions if is_new(db, session)]
        for done, session in enumerate(new, 1):
            before = _counts(db, session)
            try:
                learn_session(db, session)
                self.learned.sessions += 1
            except StoreError:
                raise
            except AgentlinkError as error:
                self.learned.problems.append(str(error))
            for kind, count in _counts(db, session).items():
                self.learned.added[kind] += count - before.get(kind, 0)
            self._progress("sessions", done, len(new))
            time.sleep(_PAUSE_SECONDS)
        with db.transaction():
            relearning.add_missing_accounts(db)


_BATCH = 20  # turns in one transaction, for which hooks have to wait


def _counts(db: Database, session: Session) -> dict[str, int]:
    return {kind: len(table.of_session(db, session.agent, session.id, kind)) for kind in ("task", "decision", "note")}


def is_new(db: Database, session: Session) -> bool:
    """Return True if the session's transcript has changed in size since `learn` last read it all, or was never read."""
    return bool(session.path) and _bookmark(db, session)[0] != session.size


def _bookmark_key(session: Session) -> str:
    """Return the key in the table `state` that records how far `learn` has read a session's transcript.

    Raise the number in the key when a new release can learn more from a transcript, so that all are read again.
    """
    return f"learned 4 {startup.digest(f'{session.agent} {session.id}')}"


def _bookmark(db: Database, session: Session) -> tuple[int, int]:
    """Return (transcript size, position of its last request) as of the last read by `learn`. -1 means not known."""
    size, position = database.get_state(db, _bookmark_key(session), "-1 -1").split()
    return int(size), int(position)


def learn_session(db: Database, session: Session) -> None:
    """Store the memories from the part of a session's transcript that `learn` has not read yet.

    At most the last `reading.MOST_TURNS` turns are read, and the output of the last `hindsight.STEPS_READ` steps.
    Subagents' transcripts are not read, and files that shell commands changed are not seen. A turn that is still
    running is left for later.
    """
    position = _bookmark(db, session)[1]
    found = reading.read(session, position, in_detail=hindsight.STEPS_READ)
    is_under_way = session.state in ("busy", "waiting")
    if is_under_way:
        found = found[:-1]
    if found and position < 0:
        with db.transaction():
            found = _begin_anew(db, session, found)
    for start in range(0, len(found), _BATCH):
        with db.transaction():
            for turn in found[start : start + _BATCH]:
                capture.record_turn(db, turn)
                _record_takeover(db, turn)
                if turn.kind == REQUEST:
                    position = turn.position
            database.put_state(db, _bookmark_key(session), f"-1 {position}")
    with db.transaction():
        if found:
            capture.summarise(db, session.agent, session.id)
            hindsight.record(db, session, found)
        size = -1 if is_under_way else session.size
        database.put_state(db, _bookmark_key(session), f"{size} {position}")


def _record_takeover(db: Database, turn: Turn) -> None:
    """If the user's prompt in `turn` says to carry on another session's work, store that this session took it over."""
    if turn.cause != BY_USER:
        return
    earlier_agent, earlier = prompts.handed_over_by(turn.said)
    if earlier:
        takeovers.record(db, earlier_agent, earlier, takeovers.Takeover(turn.agent, turn.session, turn.began))


def _begin_anew(db: Database, session: Session, turns: list[Turn]) -> list[Turn]:
    """Clear the session's stored first task, so that it is learned again, and return those of `turns` to learn.

    Turns of a task that the user asked an earlier release to forget are left out.
    """
    row = accounts.get(db, session.agent, session.id)
    if row.goal:  # hooks may have joined the session late
        row.goal = ""
        accounts.save(db, row)
    return relearning.upgrade_old_tasks(db, turns) if database.get_state(db, project.HAS_OLD_TASKS) else turns
