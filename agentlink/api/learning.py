"""Builds a project's memory from what is there already: its git history, its documents and its transcripts."""

from __future__ import annotations

import os
import time
from contextlib import nullcontext

from .. import config, projects
from ..deadline import Deadline, Overdue
from ..errors import AgentlinkError, StoreError
from ..git import GitTrouble
from ..memory import commits, documents, keeping
from ..sessions.directory import Directory
from ..store import project
from ..team import past_sessions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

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
        with Deadline(seconds) if seconds else nullcontext(), project.database(projects.key(folder)) as db:
            keeping.note_folder(db, projects.root(folder))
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
        new = [session for session in sessions if past_sessions.is_new(db, session)]
        for done, session in enumerate(new, 1):
            before = _counts(db, session.id)
            try:
                past_sessions.learn(db, session, self._is_private)
                self.learned.sessions += 1
            except StoreError:
                raise
            except AgentlinkError as error:
                self.learned.problems.append(str(error))
            for kind, count in _counts(db, session.id).items():
                self.learned.added[kind] += count - before.get(kind, 0)
            self._progress("sessions", done, len(new))
            time.sleep(_PAUSE_SECONDS)


def _counts(db: Database, session: str) -> dict[str, int]:
    own = "session = ? AND session != '' AND +kind IN ('task', 'decision')"
    return dict(db.rows(f"SELECT kind, count(*) FROM memories WHERE {own} GROUP BY +kind", session))
