"""Asks git whether an agent's edit is still unmerged, was merged or reverted, or would conflict in a merge."""

from __future__ import annotations

import os

from .. import config
from ..git import merges, projects, run
from ..git.run import GitTrouble
from ..privacy import exclude
from ..work import edits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..store.database import Database
    from ..work.edits import Edit


def by_others(db: Database, session: str, paths: list[str]) -> list[Edit]:
    """Return the edits to `paths` by sessions other than `session`, except those in excluded folders.

    Each edit's `branch` is brought up to date.
    """
    settings = config.load()
    found = [edit for path in paths for edit in edits.of_file(db, path) if edit.session != session]
    for edit in found:
        edit.update_branch()
    return [edit for edit in found if not exclude.is_excluded(edit.file, settings)]


def is_in_file(edit: Edit) -> bool:
    """Return True if `edit` may still be uncommitted: its file is unchanged since, or has had no commit since.

    The result is False for an edit that is already recorded as committed, merged or reverted.
    """
    return not edit.settled and (edit.is_untouched or not merges.has_commit(edit.worktree, edit.path, edit.at + 1))


def is_unmerged(edit: Edit, here: str, *, trunk_only: bool = False) -> bool:
    """Return True if `edit` is neither on the main branch nor in the HEAD commit of the worktree `here`.

    With `trunk_only`, only the main branch is checked. A reverted edit, or a failure of git, gives False.
    """
    if edit.settled == edits.OVER:
        return False
    if not projects.is_repository(here):
        return True
    try:
        return _is_unmerged(edit, here, trunk_only)
    except GitTrouble:
        return False


def _place(edit: Edit, here: str) -> tuple[bool, str]:
    """Return whether the edit's branch is still checked out where it was made, and that branch's last commit."""
    is_out = os.path.exists(os.path.join(edit.worktree, ".git")) and projects.branch(edit.worktree) == edit.branch
    return is_out, projects.commit(edit.worktree) if is_out else projects.tip(here, edit.branch)


def _version(edit: Edit, here: str, is_out: bool, tip: str) -> bytes | None:
    """Return the contents of the edited file: from its worktree if still uncommitted, or else at the commit `tip`."""
    if is_out and is_in_file(edit):
        return merges.as_committed(edit.worktree, edit.path)
    return run.contents(here, [(tip, edit.path)])[0]


def conflicts(edit: Edit, here: str) -> list[range] | None:
    """Return the ranges of lines that would conflict if another worktree's edit were merged into the one at `here`.

    None means that the file conflicts as a whole. Raises GitTrouble if git cannot tell.
    """
    from ..git import hunks

    is_out, tip = _place(edit, here)
    if not (tip and (head := projects.commit(here)) and (base := merges.base_of(here, tip, head))):
        raise GitTrouble("the branches have no commit in common")
    (original,) = run.contents(here, [(base, edit.path)])
    return hunks.conflicts(original, merges.as_committed(here, edit.path), _version(edit, here, is_out, tip))


def _is_unmerged(edit: Edit, here: str, trunk_only: bool) -> bool:
    is_out, tip = _place(edit, here)
    if not tip:  # the repository has no commit yet; or else the branch is gone, merged or given up
        return is_out and os.path.exists(edit.file)
    if is_out and not edit.is_untouched and _was_reverted(edit):
        return False
    changed = _version(edit, here, is_out, tip)
    trunks = merges.trunks(here)
    targets = trunks if trunk_only and trunks else [projects.commit(here), *trunks]
    if any(merges.has_change(here, target, tip, edit.path, changed) for target in dict.fromkeys(targets) if target):
        return False
    is_shared = edit.worktree == here and not trunk_only
    return is_shared or not is_out or not merges.is_ignored(edit.worktree, edit.path)


def _was_reverted(edit: Edit) -> bool:
    """Return True if the edit was undone: the file has no uncommitted change from it, and no commit since."""
    is_gone = bool(edit.settled) or not merges.uncommitted(edit.worktree, [edit.path])
    return is_gone and not merges.has_commit(edit.worktree, edit.path, edit.at)


def stands(edit: Edit, here: str) -> bool:
    """Return True if the edit was kept, merged or not, rather than reverted. In doubt, return False."""
    try:
        return edit.is_untouched or is_unmerged(edit, here) or merges.has_commit(here, edit.path, edit.at + 1, "--all")
    except GitTrouble:
        return False
