"""What git says of a worktree: its branch, its new commits, its uncommitted files and its diff.

The worktree's files are read here and never by git, which would run the repository's filters on them.
"""

from __future__ import annotations

import os
import time

from .. import config, git, hunks, merges, projects
from ..git import GitTrouble
from ..redact import mask

_SECONDS = 10
_MOST_FILES = 300
_MOST_COMMITS = 100


class Worktree:
    """`began` is when the work began, and `edited` are its files. Raises GitTrouble."""

    def __init__(self, folder: str, began: float, edited: list[str]) -> None:
        self.top, self.branch, self.head = projects.worktree(folder), projects.branch(folder), projects.commit(folder)
        if not self.head:
            raise GitTrouble("the folder is gone" if not os.path.isdir(folder) else "it has no repository or no commit")
        self._edited, self._settings = edited, config.load()
        self.base = self._base(began)
        log = self._git("log", f"-{_MOST_COMMITS}", "--format=%h %s", f"{self.base}..HEAD")
        self.commits = mask(log.decode(errors="replace")).splitlines()  # newest first
        staged = self._names("diff-index", "--cached", "--name-only", "-z", "HEAD")
        suspects = dict.fromkeys([*self._touched(), *staged, *self._untracked()])
        shown = [path for path in suspects if not config.is_excluded(os.path.join(self.top, path), self._settings)]
        self.uncommitted = sorted(merges.uncommitted(self.top, shown[:_MOST_FILES]))
        self.is_complete = len(shown) <= _MOST_FILES

    def _git(self, *arguments: str) -> bytes:
        return git.run(self.top, *arguments, seconds=_SECONDS)

    def _names(self, *arguments: str) -> list[str]:
        return git.names(self._git(*arguments))

    def _base(self, began: float) -> str:
        """Return where its branch left the main one or, on the main one, the last commit from before the work."""
        forks = {merges.base_of(self.top, self.head, trunk) for trunk in merges.trunks(self.top)} - {""}
        if forks and self.head not in forks and self.branch not in projects.TRUNKS:
            return self._git("rev-list", "-1", *forks).decode().strip()
        earlier = self._git("rev-list", "-1", "--first-parent", f"--min-age={int(began)}", "HEAD") if began else b""
        return earlier.decode().strip() or self.head

    def _touched(self) -> list[str]:
        """Return the tracked files whose time or size is not what git's index noted."""
        found, path = [], b""
        for part in self._git("ls-files", "-z", "--debug").split(b"\0"):
            *noted, following = part.split(b"\n", 5) if path else [part]
            if path and not self._is_as_noted(os.fsdecode(path), b"\n".join(noted).decode(errors="replace")):
                found.append(os.fsdecode(path))
            path = following
        return found

    def _is_as_noted(self, path: str, noted: str) -> bool:
        file = os.path.join(self.top, path)
        is_elsewhere = int(noted.rpartition("flags: ")[2] or "0", 16) & 0x40000000  # left out of a sparse checkout
        return bool(is_elsewhere) or os.path.isdir(file) or os.path.islink(file) or merges.is_as_noted(file, noted)

    def _untracked(self) -> list[str]:
        found = self._names("ls-files", "-z", "--others", "--exclude-standard")
        return [path for path in found if not path.endswith("/") and not os.path.islink(os.path.join(self.top, path))]

    def diff(self, room: int) -> str:
        """Return the diff from `base` to the files as they are, within `room` bytes. It names what does not fit."""
        committed = self._names("diff-tree", "-r", "-z", "--name-only", self.base, self.head)
        changed = sorted({*committed, *self.uncommitted}, key=lambda path: (path not in self._edited, path))
        changed = [path for path in changed if not config.is_excluded(os.path.join(self.top, path), self._settings)]
        # A file that git does not know and that the session did not write may be anything, such as private notes.
        strangers = set(self._untracked()) - set(self._edited) if self._edited else set()
        parts, left_out, limit = [], [], time.monotonic() + _SECONDS * 2
        for path in changed:
            part = "" if path in strangers or time.monotonic() > limit else self._diff_of(path)
            if part and len(part.encode(errors="replace")) <= room:
                parts.append(part)
                room -= len(part.encode(errors="replace"))
            else:
                left_out.append(path)
        more = f" and {len(left_out) - _MOST_FILES} more" * (len(left_out) > _MOST_FILES)
        rest = [f"Also changed or new, but not shown here: {', '.join(left_out[:_MOST_FILES])}{more}"]
        return mask("".join(parts + rest * bool(left_out)))

    def _diff_of(self, path: str) -> str:
        (before,) = git.contents(self.top, [(self.base, path)])
        file = os.path.join(self.top, path)
        after = merges.as_committed(self.top, path)
        if hunks.is_binary(before) or hunks.is_binary(after) or os.path.realpath(file) != file:
            return ""
        old, new = "/dev/null" if before is None else f"a/{path}", "/dev/null" if after is None else f"b/{path}"
        return f"--- {old}\n+++ {new}\n{hunks.unified(before or b'', after or b'')}"
