"""What a reader should know before trusting a memory: its files are gone, its work is not in this checkout,
or it quotes a decision that no longer holds.
"""

from __future__ import annotations

import os

from .. import fast, projects
from ..errors import AgentlinkError
from ..store import state
from . import edits, terms

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..store.database import Database
    from .record import Memory

_MOST_REPLACED = 50
_DEEPEST = 20
_MOST_ASKED = 3  # branches that one briefing asks git about; the others are only named, until a later one


class Marks:
    def __init__(self, db: Database, folder: str) -> None:
        self._db, self._worktree = db, projects.worktree(folder)
        self._branch, self._head = projects.branch(folder), projects.commit(folder)
        self._merged: dict[str, bool | None] = {}
        self._learned: dict[str, str] = {}
        self._exists: dict[str, bool] = {}
        replaced = "SELECT text FROM memories WHERE kind = 'decision' AND replaced_by != '' ORDER BY created_at DESC"
        self._replaced = [text.rstrip(".") for (text,) in db.rows(f"{replaced} LIMIT ?", _MOST_REPLACED)]

    def text_of(self, memory: Memory) -> str:
        text = memory.text
        for decision in self._replaced if memory.kind in ("task", "summary") else ():
            text = text.replace(decision, "[a decision that was later replaced]")
        return text

    def of(self, memory: Memory) -> list[str]:
        if memory.branch and memory.branch != self._branch:
            if memory.branch not in self._merged:
                self._merged[memory.branch] = self._has_branch(memory.branch)
            merged = self._merged[memory.branch]
            if not merged or self._is_uncommitted(memory):
                return [f"{'' if merged is None else 'unmerged '}branch {terms.clip(memory.branch, 40)}"]
        is_gone = bool(memory.files) and not any(map(self._has_file, memory.files))
        return ["files gone"] if is_gone else []

    def save(self) -> None:
        """Keep what git said, inside the caller's transaction."""
        for name, value in self._learned.items():
            state.put(self._db, name, value)

    def _has_file(self, path: str) -> bool:
        if path not in self._exists:
            folder = path.rpartition("/")[0]
            is_possible = not folder or path.count("/") > _DEEPEST or self._has_file(folder)
            self._exists[path] = is_possible and "\0" not in path and os.access(f"{self._worktree}/{path}", os.F_OK)
        return self._exists[path]

    def _has_branch(self, branch: str) -> bool | None:
        """None if that is not known. A deleted branch counts as merged."""
        tip = projects.tip(self._worktree, branch)
        if tip in ("", self._head):
            return True
        name, question = f"merged {fast.digest(f'{branch} {self._worktree}')}", f"{tip} {self._head}"
        asked, _, answer = state.get(self._db, name).rpartition(" ")
        if asked != question:
            if len(self._learned) == _MOST_ASKED:
                return None
            try:
                answer = "yes" if fast.load("merges").has_branch(self._worktree, tip) else "no"
            except (AgentlinkError, OSError):
                return None
            self._learned[name] = f"{question} {answer}"
        return bool(answer == "yes")

    def _is_uncommitted(self, memory: Memory) -> bool:
        """Whether its changes still stand, just as its session left them, in another worktree only."""
        for edit in edits.of_session(self._db, memory.agent, memory.session) if memory.files else ():
            theirs = os.path.join(edit.worktree, edit.path)
            if edit.path in memory.files and edit.worktree != self._worktree and edit.stamp == edits.stamp_of(theirs):
                if edit.stamp and projects.commit(edit.worktree) == memory.commit and self._differs(edit):
                    return True
        return False

    def _differs(self, edit: edits.Edit) -> bool:
        merges = fast.load("merges")
        theirs = merges.on_disk(edit.worktree, edit.path)
        if merges.are_same(theirs, merges.on_disk(self._worktree, edit.path)):
            return False
        try:
            return self._head == projects.commit(edit.worktree) or bool(merges.uncommitted(edit.worktree, [edit.path]))
        except (AgentlinkError, OSError):
            return False
