"""Finds the time at which any file in a worktree last changed, whoever changed it.

Git is used only to list the files, so no program from the repository's configuration runs. The time used is the ctime,
which also changes when a file is renamed, or copied with its old mtime.
"""

from __future__ import annotations

import os

from .. import files, waits
from . import projects, run

UNKNOWN = float("inf")  # later than anything, so that nothing passes for current
_MOST_FILES_WITHOUT_GIT = 20_000
_BY_PRODUCTS = frozenset((".git", ".DS_Store", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"))
_NOT_WALKED = _BY_PRODUCTS | {"node_modules", ".venv"}


def of_worktree(top: str) -> float:
    """Return the latest time at which a non-ignored file in the worktree `top` was written, added or removed.

    Return UNKNOWN, which is later than any time, if the files cannot be listed.
    """
    try:
        found = _listed_by_git(top) if projects.is_repository(top) else _walked(top)
    except run.GitTrouble:
        return UNKNOWN
    if found is None:
        return UNKNOWN
    folders = {top, *map(os.path.dirname, found)}
    return max([*map(_of_entry, found), *map(_last_removal_in, folders)])


def of_removals(top: str, commit: str) -> float:
    """Estimate when a file of `commit` was last removed from the worktree `top` with `git rm`.

    Return 0 if none was removed, and UNKNOWN if git fails.
    """
    if not commit:
        return 0
    arguments = ("--cached", "--name-only", "-z", "--no-renames", "--diff-filter=D", commit, "--")
    try:
        removed = run.names(run.git(top, "diff-index", *arguments, seconds=waits.GIT_FOR_COMMAND))
    except run.GitTrouble:
        return UNKNOWN
    return max((of_file(os.path.join(top, path)) for path in removed), default=0)


def of_file(path: str) -> float:
    """Return the ctime of `path` or, if it has been deleted, that of its nearest existing parent folder."""
    try:
        return os.lstat(path).st_ctime
    except OSError:
        parent = os.path.dirname(path)
        return UNKNOWN if parent == path else of_file(parent)


def _listed_by_git(top: str) -> list[str]:
    """Return the absolute paths of the tracked and the non-ignored untracked files in the worktree `top`.

    Tool caches, and files that a sparse checkout omits, are left out.
    """
    arguments = ("-z", "-t", "--cached", "--others", "--exclude-standard")
    found = []
    for line in run.names(run.git(top, "ls-files", *arguments, seconds=waits.GIT_FOR_COMMAND)):
        tag, _, path = line.partition(" ")
        file = os.path.join(top, path.rstrip("/"))
        is_absent = tag == "S" and not os.path.lexists(file)
        is_by_product = tag == "?" and not _BY_PRODUCTS.isdisjoint(path.split("/"))
        if not is_absent and not is_by_product:
            found.append(file)
    return found


def _walked(top: str) -> list[str] | None:
    """Return the paths of all files under `top`, a folder outside git, or None if there are too many."""
    found = []
    for folder, below, names in os.walk(top):
        below[:] = [name for name in below if name not in _NOT_WALKED]
        found += [os.path.join(folder, name) for name in names if name not in _BY_PRODUCTS]
        if len(found) > _MOST_FILES_WITHOUT_GIT:
            return None
    return found


def _of_entry(path: str) -> float:
    is_submodule = os.path.exists(os.path.join(path, ".git")) and not os.path.islink(path)
    return of_worktree(path) if is_submodule and projects.worktree(path) == path else of_file(path)


def _last_removal_in(folder: str) -> float:
    """Return the time at which a file was deleted from `folder`, if that is its most recent change, or else 0."""
    changed_at = files.modified_at(folder) if os.path.isdir(folder) else UNKNOWN
    for name in files.names_in(folder):
        if name != ".git" and of_file(os.path.join(folder, name)) >= changed_at:
            return 0
    return of_file(folder)
