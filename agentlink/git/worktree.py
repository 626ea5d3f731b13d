"""What git says of a worktree: its branch, its new commits, its uncommitted files and its diff.

The worktree's files are read here and never by git, which would run the repository's filters on them.
"""

from __future__ import annotations

import os
import stat
import time

from .. import config
from ..privacy import exclude
from ..privacy.redact import mask
from ..text import listed
from . import hunks, merges, projects, run
from .run import GitTrouble

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_SECONDS = 10
_MOST_FILES = 300
_MOST_COMMITS = 100
_LINK, _SUBMODULE, _PROGRAM = "120000", "160000", "100755"  # git's modes


class Worktree:
    """`began` is when the work began, and `edited` are its files. Raises GitTrouble."""

    def __init__(self, folder: str, began: float, edited: list[str]) -> None:
        self.top, self.branch, self.head = projects.worktree(folder), projects.branch(folder), projects.commit(folder)
        if not self.head:
            raise GitTrouble("the folder is gone" if not os.path.isdir(folder) else "it has no repository or no commit")
        self._edited, self._settings = edited, config.load()
        self.base = self._base(began)
        staged = self._names("diff-index", "--cached", "--name-only", "-z", "HEAD")
        others = self._changed_but_for_text([*staged, *self._untracked()])
        suspects = dict.fromkeys([*others, *self._touched(), *staged, *self._untracked()])
        shown = [path for path in suspects if not exclude.is_excluded(os.path.join(self.top, path), self._settings)]
        self.uncommitted = sorted({*merges.uncommitted(self.top, shown[:_MOST_FILES]), *others.intersection(shown)})
        self.is_complete = len(shown) <= _MOST_FILES

    def _git(self, *arguments: str) -> bytes:
        return run.git(self.top, *arguments, seconds=_SECONDS)

    def _names(self, *arguments: str) -> list[str]:
        return run.names(self._git(*arguments))

    def _base(self, began: float) -> str:
        """Return where its branch left the main one or, on the main one, the last commit from before the work."""
        forks = {merges.base_of(self.top, self.head, trunk) for trunk in merges.trunks(self.top)} - {""}
        if forks and self.head not in forks and self.branch not in projects.TRUNKS:
            return self._git("rev-list", "-1", *forks).decode().strip()
        earlier = self._git("rev-list", "-1", "--first-parent", f"--min-age={int(began)}", "HEAD") if began else b""
        return earlier.decode().strip() or self.head

    def commits(self, until: float) -> tuple[list[str], int]:
        """Return the commits from `base` up to a time, newest first, and how many were made after it."""
        span = f"{self.base}..HEAD"
        log = self._git("log", f"-{_MOST_COMMITS}", "--format=%h %s", f"--min-age={int(until)}", span)
        later = self._git("rev-list", "--count", f"--max-age={int(until) + 1}", span)
        return mask(log.decode(errors="replace")).splitlines(), int(later)

    def _changed_but_for_text(self, new: list[str]) -> set[str]:
        """Return the links and submodules that differ from HEAD, and the files whose mode does."""
        entries = (line.partition("\t") for line in self._names("ls-tree", "-r", "-z", "HEAD"))
        committed = {path: facts.split() for facts, _, path in entries}
        has_modes = self._git("config", "--type=bool", "--default=true", "core.fileMode").strip() == b"true"
        found = {path for path in new if path not in committed and not stat.S_ISREG(self._mode(path) or stat.S_IFREG)}
        links = []
        for path, (mode, _, id) in committed.items():
            file, now = os.path.join(self.top, path), self._mode(path)
            if mode == _SUBMODULE:
                is_changed = os.path.exists(os.path.join(file, ".git")) and projects.commit(file) != id
            elif mode == _LINK:
                is_changed = False
                links += [path] * stat.S_ISLNK(now)
            else:
                is_program = bool(now & stat.S_IXUSR) if has_modes else mode == _PROGRAM
                is_changed = bool(now) and (not stat.S_ISREG(now) or is_program != (mode == _PROGRAM))
            found.update([path] * is_changed)
        targets = zip(links, run.contents(self.top, [("HEAD", path) for path in links]))
        return found | {path for path, old in targets if os.fsencode(os.readlink(os.path.join(self.top, path))) != old}

    def _mode(self, path: str) -> int:
        try:
            return os.lstat(os.path.join(self.top, path)).st_mode
        except OSError:
            return 0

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
        return [path for path in found if not path.endswith("/")]

    def diff(self, room: int, may_read: Callable[[str], bool]) -> str:
        """Return the diff from `base` to the files as they are, within `room` bytes. It names what it leaves out."""
        committed = self._names("diff-tree", "-r", "-z", "--name-only", self.base, self.head)
        changed = sorted({*committed, *self.uncommitted}, key=lambda path: (path not in self._edited, path))
        changed = [path for path in changed if not exclude.is_excluded(os.path.join(self.top, path), self._settings)]
        # A file that git does not know and that the session did not write may be anything, such as private notes.
        strangers = set(self._untracked()) - set(self._edited) if self._edited else set()
        parts, left_out, limit = [], [], time.monotonic() + _SECONDS * 2
        for path in changed:
            is_shown = path not in strangers and time.monotonic() < limit and may_read(os.path.join(self.top, path))
            try:
                part = self._diff_of(path) if is_shown else ""
            except GitTrouble:  # one huge file must not cost the rest
                part = ""
            if part and len(part.encode(errors="replace")) <= room:
                parts.append(part)
                room -= len(part.encode(errors="replace"))
            else:
                left_out.append(path)
        rest = [f"Also changed or new, but not shown here: {listed(left_out, _MOST_FILES)}"]
        return mask("".join(parts + rest * bool(left_out)))

    def _diff_of(self, path: str) -> str:
        file = os.path.join(self.top, path)
        if os.path.realpath(file) != file or os.path.isdir(file) or not path.isprintable():
            return ""
        (before,), after = run.contents(self.top, [(self.base, path)]), merges.as_committed(self.top, path)
        if hunks.is_binary(before) or hunks.is_binary(after):
            return ""
        old, new = "/dev/null" if before is None else f"a/{path}", "/dev/null" if after is None else f"b/{path}"
        lines = hunks.unified(before or b"", after or b"")
        return lines and f"--- {old}\n+++ {new}\n{lines}"
