"""Turns a repository's commits, and the habits that they show, into memories."""

from __future__ import annotations

import time

from .. import fast, projects
from ..redact import mask
from ..store import state
from . import habits, keeping, roles, shelf, terms
from .git_history import History
from .record import Memory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from ..store.database import Database
    from .git_history import Commit

MOST_COMMITS = 3000
_HABIT_COMMITS = 500
_BATCH = 100  # commits in one transaction, for which hooks have to wait
_LONGEST_TEXT = 1500
_MOST_FILES = 12  # a sweeping commit would otherwise match any task that names a file
_HABITS_AT = "habits_at"  # in `state`: the commit up to which they were read


class Reader:
    """`is_private` tells the repository's paths that must not be recorded."""

    def __init__(self, db: Database, worktree: str, is_private: Callable[[str], bool]) -> None:
        self._db, self._worktree, self._is_private = db, worktree, is_private
        self._history = History(worktree)
        self._ids = self._history.newest(MOST_COMMITS)

    def tracked(self) -> set[str]:
        return self._history.tracked() if self._ids else set()

    def learn_commits(self) -> Iterator[tuple[int, int, int]]:
        """Newest first. After each batch that is stored: how many it added, how many are read, and of how many."""
        stored = "SELECT source FROM memories WHERE kind = 'commit' UNION ALL SELECT digest FROM tombstones"
        known = {source for (source,) in self._db.rows(stored)}
        new = [id for id in self._ids if _source(id) not in known]
        main = projects.commit(projects.root(self._worktree))
        unmerged = set(self._history.newest(MOST_COMMITS, beyond=main) if main and new else ())
        for start in range(0, len(new), _BATCH):
            commits = self._history.commits(new[start : start + _BATCH])
            found = [memory for commit in commits if (memory := self._memory(commit, commit.id in unmerged))]
            with self._db.transaction():
                added = sum(keeping.add(self._db, memory) is memory for memory in found)
            yield added, start + len(commits), len(new)

    def _memory(self, commit: Commit, is_unmerged: bool) -> Memory | None:
        files = [path for path in commit.files if not self._is_private(path)]
        if not terms.telling(commit.text) or (commit.files and not files):
            return None
        text = mask(commit.text)
        text = text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 1] + "…"
        memory = Memory("commit", text, author="import", role=roles.from_paths(files[:100]), files=files[:_MOST_FILES])
        memory.created_at, memory.commit, memory.source = min(commit.at, time.time()), commit.id, _source(commit.id)
        memory.branch = projects.branch(self._worktree) if is_unmerged else ""
        return memory

    def learn_habits(self, tracked: set[str]) -> int:
        """Returns how many notes are new or rewritten."""
        if not self._ids or state.get(self._db, _HABITS_AT) == self._ids[0]:
            return 0
        commits = self._history.commits(self._ids[:_HABIT_COMMITS])
        named = {path for commit in commits for path in commit.files} & tracked
        notes = habits.notes(commits, {path for path in named if not self._is_private(path)})
        changed = 0
        with self._db.transaction():
            for topic, note in notes.items():
                source = fast.digest(f"habit {topic}")
                if note:
                    memory = Memory("note", note[0], author="import", files=note[1])
                    memory.created_at, memory.source = min(commits[0].at, time.time()), source
                    changed += keeping.add(self._db, memory) is memory
                elif stale := shelf.from_source(self._db, source):
                    keeping.remove(self._db, stale)
            state.put(self._db, _HABITS_AT, self._ids[0])
        return changed


def _source(id: str) -> str:
    return fast.digest(f"commit {id}")
