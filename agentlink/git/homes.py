"""Lets a project outlive its folders: it records which project a worktree belongs to, and follows a move.

`homes/` in the store has one file for each such folder and for each repository. Each holds a project's main folder.
"""

from __future__ import annotations

import os

from .. import config, files, paths
from ..privacy import exclude
from . import projects


def note(folder: str) -> None:
    """Record what will be needed if `folder` is removed or moved, and bring its memory along if it has been moved."""
    git_folder = projects.git_folder(folder)
    if not git_folder or not os.access(paths.store(), os.W_OK):
        return
    root, worktree = projects.root(folder), projects.worktree(folder)
    record = _repository_record(git_folder)
    former = files.read_text(record) if record else root
    if (former != root or worktree != root) and not exclude.is_excluded(folder, config.load()):
        if worktree != root:
            adopt(worktree, root)
        if former != root and (not former or _repository_record(projects.git_folder(former)) != record):
            if former:  # and this is no copy, since the original is not there any more
                _follow_move(former, root)
            _write(record, root)


def note_worktrees(folder: str) -> None:
    """Record every worktree that git knows of, even one whose folder is gone."""
    listed = os.path.join(projects.git_folder(folder) or os.devnull, "worktrees")
    for name in files.names_in(listed):
        if link := files.read_text(os.path.join(listed, name, "gitdir")).strip():
            adopt(paths.real(os.path.join(listed, name, os.path.dirname(link))), projects.root(folder))


def adopt(folder: str, root: str) -> None:
    _write(projects.home_record(folder), root)


def has_remote(folder: str, address: str) -> bool:
    """Tell whether the repository in `folder` has a remote with this address."""
    settings = files.read_text(os.path.join(projects.git_folder(folder) or os.devnull, "config"))
    return bool(address) and f"url = {address}\n" in settings


def _write(record: str, root: str) -> None:
    if files.read_text(record) != root:
        paths.make_store_folder("homes")
        files.replace(record, os.fsencode(root))


def _repository_record(git_folder: str) -> str:
    """A repository is known by when git wrote its `description`, which a move keeps and a new clone does not share."""
    try:
        made_at = os.stat(os.path.join(git_folder or os.devnull, "description")).st_mtime_ns
    except OSError:
        return ""
    return paths.store("homes", f"repository-{made_at}")


def _follow_move(former: str, root: str) -> None:
    from ..privacy import forgotten

    if exclude.is_excluded(former, config.load()):
        return
    old, new = (paths.store("projects", projects.key_of_root(each)) for each in (former, root))
    forgotten.move_project(former, root)
    if os.path.isdir(old) and not os.path.exists(new):
        os.rename(old, new)
    adopt(former, root)
