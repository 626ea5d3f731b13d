"""Detects memories that may be out of date, so that a briefing can warn about them.

A memory may be stale because its files were deleted, its changes are not merged into this checkout, or it quotes a
decision that was later replaced.
"""

from __future__ import annotations

import os

from .. import startup
from ..errors import AgentlinkError
from ..git import projects
from ..memory import table
from ..store import database
from ..text import clip
from ..work import edits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..memory.record import Memory
    from ..store.database import Database

_MOST_REPLACED = 50
_DEEPEST = 20
_MOST_LACKING = 300  # files of a branch; one with more counts as unmerged in all
_ALL = "/"
_MOST_COMPARED = 10  # files of other worktrees, with their last commit
_MOST_ASKED = 3  # branches that one briefing asks git about; the others are only named, until a later one


class Staleness:
    def __init__(self, db: Database, folder: str) -> None:
        self._db = db
        self._worktree = projects.worktree(folder)
        self._branch = projects.branch(folder)
        self._head = projects.commit(folder)
        self._lacking: dict[str, set[str] | None] = {}
        self._learned: dict[str, str] = {}
        self._exists: dict[str, bool] = {}
        self._differing: dict[str, bool] = {}
        self._by_session: dict[str, list[edits.Edit]] = {}
        self._replaced = [decision.text.rstrip(".") for decision in table.replaced_decisions(db, _MOST_REPLACED)]

    def text_of(self, memory: Memory) -> str:
        return self.without_replaced(memory.text) if memory.kind in ("task", "summary") else memory.text

    def without_replaced(self, text: str) -> str:
        for decision in self._replaced:
            text = text.replace(decision, "[a decision that was later replaced]")
        return text

    def of(self, memory: Memory) -> list[str]:
        """Return the warnings to show beside a memory, such as "files gone" or "unmerged branch x"."""
        is_gone = bool(memory.files) and not any(map(self.has_file, memory.files))
        if not memory.branch and self._is_elsewhere(memory):
            return ["unmerged, in another worktree"]
        if memory.branch and memory.branch != self._branch:
            name = f"branch {clip(memory.branch, 40)}"
            # The main branch moves on all day, and nearly all of its work is here all the same.
            is_trunk = memory.branch in projects.TRUNKS
            lacking = set() if is_trunk and not is_gone else self._unmerged_files(memory.branch)
            is_lacking = bool(lacking and (not memory.files or lacking & {_ALL, *memory.files}))
            if lacking is None or (is_trunk and is_lacking):
                return [name]
            if is_lacking or self._is_elsewhere(memory):
                return [f"unmerged {name}"]
        return ["files gone"] if is_gone else []

    def save(self) -> None:
        """Cache in the database what git said about unmerged branches, for later briefings. Call in a transaction."""
        for name, value in self._learned.items():
            database.put_state(self._db, name, value)

    def has_file(self, path: str) -> bool:
        if path not in self._exists:
            folder = path.rpartition("/")[0]
            is_possible = not folder or path.count("/") > _DEEPEST or self.has_file(folder)
            self._exists[path] = is_possible and "\0" not in path and os.access(f"{self._worktree}/{path}", os.F_OK)
        return self._exists[path]

    def _unmerged_files(self, branch: str) -> set[str] | None:
        """Return the files whose changes on `branch` are not merged into this worktree, or None if that is unknown.

        A deleted branch counts as merged.
        """
        if branch not in self._lacking:
            self._lacking[branch] = self._compare_with_head(branch, projects.tip(self._worktree, branch))
        return self._lacking[branch]

    def _compare_with_head(self, subject: str, tip: str) -> set[str] | None:
        """Return the files changed up to the commit `tip` if they are not merged here, or None if that is unknown.

        Git's answer is cached under `subject`, the name of the branch or worktree.
        """
        if tip in ("", self._head):
            return set()
        name = f"merged {startup.digest(f'{subject} {self._worktree}')}"
        question = f"{tip} {self._head}"
        asked, *paths = (self._learned.get(name) or database.get_state(self._db, name)).split("\n")
        if asked != question:
            if len(self._learned) == _MOST_ASKED:
                return None
            from ..git import merges

            try:
                paths = merges.lacking(self._worktree, tip)
            except (AgentlinkError, OSError):
                return None
            paths = [path for path in paths if path.isprintable()] if len(paths) <= _MOST_LACKING else [_ALL]
            self._learned[name] = "\n".join([question, *paths])
        return set(paths)

    def _is_elsewhere(self, memory: Memory) -> bool:
        """Return True if the edits behind `memory` exist only in another worktree, unchanged since they were made."""
        if not memory.files or not memory.session:
            return False
        for edit in self._edits(memory):
            if edit.path in memory.files and edit.worktree != self._worktree and edit.stamp and edit.is_untouched:
                if edit.file not in self._differing:
                    self._differing[edit.file] = self._differs(edit)
                if self._differing[edit.file]:
                    return True
        return False

    def _edits(self, memory: Memory) -> list[edits.Edit]:
        """Return the file edits that the session behind `memory` had made by the time the memory was created."""
        if memory.session not in self._by_session:
            self._by_session[memory.session] = edits.of_session(self._db, memory.agent, memory.session)
        return [edit for edit in self._by_session[memory.session] if edit.at <= memory.created_at]

    def _differs(self, edit: edits.Edit) -> bool:
        from ..git import merges

        tip = projects.commit(edit.worktree)
        if merges.are_same(merges.on_disk(edit.worktree, edit.path), merges.on_disk(self._worktree, edit.path)):
            return False
        branch = projects.branch(edit.worktree)  # the work may have been given one since, or still have none
        if branch not in projects.TRUNKS and edit.path in (self._compare_with_head(branch or edit.worktree, tip) or ()):
            return True
        if tip == self._head:
            return True
        if len(self._differing) >= _MOST_COMPARED:
            return False
        try:
            return bool(merges.uncommitted(edit.worktree, [edit.path]))
        except (AgentlinkError, OSError):
            return False
