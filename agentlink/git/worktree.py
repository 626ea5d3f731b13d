"""Reads the state of a git worktree: its branch, its new commits and its uncommitted files.

This module reads the worktree's files itself, because git would run the repository's filter programs on them.
"""

from __future__ import annotations

import os
import stat

from .. import config, waits
from ..privacy import exclude
from ..privacy.redact import mask
from . import merges, projects, run
from .run import GitTrouble

_MOST_FILES = 300
_MOST_COMMITS = 100
# Git's modes.
_LINK = "120000"
_SUBMODULE = "160000"
_PROGRAM = "100755"
# The flags in git's index that make it pass over a file. A sparse checkout sets the first.
_SKIP_WORKTREE = 0x40000000
_ASSUME_UNCHANGED = 0x8000


def _git(top: str, *arguments: str) -> bytes:
    return run.git(top, *arguments, seconds=waits.GIT_FOR_COMMAND)


def check_is_checkout(folder: str) -> None:
    """Raise GitTrouble, stating the reason, unless `folder` exists and is inside a git checkout."""
    if not os.path.isdir(folder):
        raise GitTrouble("the folder is gone")
    if not projects.git_folder(folder):
        raise GitTrouble("it has no repository")
    if not projects.is_repository(folder):
        raise GitTrouble("it is a workspace of jj's, which git cannot read")


def untracked(top: str) -> list[str]:
    """Return the files that git neither tracks nor ignores."""
    printed = _git(top, "ls-files", "-z", "--others", "--exclude-standard")
    return [path for path in run.names(printed) if not path.endswith("/")]


def fork_points(top: str, tip: str) -> set[str]:
    """Return the merge bases of the commit `tip` with the main branch, both the local one and that on `origin`."""
    return {merges.base_of(top, tip, trunk) for trunk in merges.trunks(top)} - {""}


def base_of_work(top: str, branch: str, tip: str, began: float) -> str:
    """Return the commit from which the work on `branch` (now at `tip`) started, or "" if no commit precedes it.

    For a feature branch, that is where it left the main branch, or the branch that it is stacked on. On the main branch
    it is the last commit before the time `began`, or `tip` itself if `began` is 0.
    """
    forks = fork_points(top, tip)
    if forks and tip not in forks and branch not in projects.TRUNKS:
        forks |= _branches_below(top, branch, tip, began)
        return _git(top, "rev-list", "-1", "--topo-order", *forks).decode().strip()
    if not began:
        return tip
    printed = _git(top, "rev-list", "-1", "--first-parent", f"--min-age={int(began)}", tip)
    if not printed and projects.shallow_edge(top):  # its oldest commit only seems to be the first
        return tip
    return printed.decode().strip()


def _branches_below(top: str, branch: str, tip: str, began: float) -> set[str]:
    """Return the tips of the other local branches that are ancestors of `tip` and older than the time `began`."""
    columns = "--format=%(objectname) %(committerdate:unix) %(refname)"
    printed = _git(top, "for-each-ref", f"--merged={tip}", columns, "refs/heads")
    found = set()
    for line in printed.decode(errors="replace").split("\n")[:-1]:
        commit, made_at, ref = line.split(" ", 2)
        if ref != f"refs/heads/{branch}" and int(made_at or 0) < int(began):
            found.add(commit)
    return found


class Worktree:
    """A snapshot of the checkout that contains `folder`: its branch, HEAD, base commit and uncommitted files.

    `began` is the time at which the work started, or 0 if unknown. Raises GitTrouble if git cannot read the checkout.
    """

    def __init__(self, folder: str, began: float) -> None:
        check_is_checkout(folder)
        self.top = projects.worktree(folder)
        self.branch = projects.branch(folder)
        self.head = projects.commit(folder)
        if not self.head:
            raise GitTrouble("its repository has no commit")
        self.base = base_of_work(self.top, self.branch, self.head, began)
        new = [*self._names("diff-index", "--cached", "--name-only", "-z", "HEAD"), *untracked(self.top)]
        others = self._changed_links_and_modes(new)
        suspects = dict.fromkeys([*others, *self._touched(), *new])
        settings = config.load()
        shown = [path for path in suspects if not exclude.is_excluded(os.path.join(self.top, path), settings)]
        self.uncommitted = sorted({*merges.uncommitted(self.top, shown[:_MOST_FILES]), *others.intersection(shown)})
        self.is_complete = len(shown) <= _MOST_FILES

    def _names(self, *arguments: str) -> list[str]:
        return run.names(_git(self.top, *arguments))

    def commits(self, until: float) -> tuple[list[str], int]:
        """Return (the commits after `base` up to the time `until`, how many were made later).

        Each commit is a line "HASH SUBJECT", and the newest comes first.
        """
        span = f"{self.base}..HEAD" if self.base else "HEAD"
        log = _git(self.top, "log", f"-{_MOST_COMMITS}", "--format=%h %s", f"--min-age={int(until)}", span)
        later = _git(self.top, "rev-list", "--count", f"--max-age={int(until) + 1}", span)
        return mask(log.decode(errors="replace")).splitlines(), int(later)

    def _changed_links_and_modes(self, new: list[str]) -> set[str]:
        """Return the paths that differ from HEAD other than in text: symlinks, submodules, and changed file modes."""
        entries = (line.partition("\t") for line in self._names("ls-tree", "-r", "-z", "HEAD"))
        committed = {path: facts.split() for facts, _, path in entries}
        has_modes = _git(self.top, "config", "--type=bool", "--default=true", "core.fileMode").strip() == b"true"
        added = [path for path in new if path not in committed]
        found = {path for path in added if not stat.S_ISREG(self._mode(path) or stat.S_IFREG)}
        links = []
        for path, (mode, _, id) in committed.items():
            file = os.path.join(self.top, path)
            now = self._mode(path)
            if mode == _SUBMODULE:
                is_changed = os.path.exists(os.path.join(file, ".git")) and projects.commit(file) != id
            elif mode == _LINK:
                is_changed = False
                if stat.S_ISLNK(now):
                    links.append(path)
            else:
                is_program = bool(now & stat.S_IXUSR) if has_modes else mode == _PROGRAM
                is_changed = bool(now) and (not stat.S_ISREG(now) or is_program != (mode == _PROGRAM))
            if is_changed:
                found.add(path)
        return found | self._redirected(links)

    def _redirected(self, links: list[str]) -> set[str]:
        """Return the links that point elsewhere than they do in HEAD."""
        targets = zip(links, run.contents(self.top, [("HEAD", path) for path in links]))
        return {path for path, old in targets if os.fsencode(os.readlink(os.path.join(self.top, path))) != old}

    def _mode(self, path: str) -> int:
        try:
            return os.lstat(os.path.join(self.top, path)).st_mode
        except OSError:
            return 0

    def _touched(self) -> list[str]:
        """Return the tracked files whose mtime or size differs from git's index, and which may thus have changed."""
        found = []
        path = b""
        for part in _git(self.top, "ls-files", "-z", "--debug").split(b"\0"):
            *noted, following = part.split(b"\n", 5) if path else [part]
            if path and not self._is_as_noted(os.fsdecode(path), b"\n".join(noted).decode(errors="replace")):
                found.append(os.fsdecode(path))
            path = following
        return found

    def _is_as_noted(self, path: str, noted: str) -> bool:
        file = os.path.join(self.top, path)
        flags = int(noted.rpartition("flags: ")[2] or "0", 16)
        if flags & (_SKIP_WORKTREE | _ASSUME_UNCHANGED):
            return True
        return os.path.isdir(file) or os.path.islink(file) or merges.is_as_noted(file, noted)
