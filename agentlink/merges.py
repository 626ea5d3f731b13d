"""Whether a change has been merged. It goes by the lines, so that squashes, rebases and cherry-picks count."""

from __future__ import annotations

import os

from . import git, projects

_TRUNKS = ("main", "master", "trunk", "develop")
_VERSIONS = 20  # of a file; a merged change is in one of them even if later ones rewrote it
_FILES_OF_BRANCH = 30
_LARGEST_BYTES = 8 * 2**20


def on_disk(worktree: str, path: str) -> bytes | None:
    try:
        with open(os.open(os.path.join(worktree, path), os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            return file.read(_LARGEST_BYTES) or b""
    except OSError:
        return None


def _lines(text: bytes | None) -> list[bytes] | None:
    return None if text is None else text[:_LARGEST_BYTES].splitlines()


def are_same(first: bytes | None, second: bytes | None) -> bool:
    """Git may check a file out with other line endings."""
    return _lines(first) == _lines(second)


def _holds(target: bytes | None, base: bytes | None, changed: bytes | None) -> bool:
    """Whether `target` has the change that led from `base` to `changed`."""
    if are_same(changed, base) or are_same(changed, target):
        return True
    if changed is None or target is None:
        return False
    before, after, there = (set(_lines(text) or ()) for text in (base, changed, target))
    return before != after and after - before <= there and not (before - after) & there


def _base(folder: str, first: str, second: str) -> str:
    return first if first == second else git.run(folder, "merge-base", first, second).decode().strip()


def _has_reached(folder: str, target: str, base: str, path: str, changed: bytes | None) -> bool:
    commits = [target]
    if base != target:
        commits += git.run(folder, "rev-list", f"-{_VERSIONS}", f"{base}..{target}", "--", path).decode().split()
    original, *versions = git.contents(folder, [(commit, path) for commit in (base, *commits)])
    return any(_holds(version, original, changed) for version in versions)


def _targets(folder: str) -> list[str]:
    """What is checked out here, and the main branch as it stands here and as it was last fetched."""
    refs = [f"{place}/{name}" for name in _TRUNKS for place in ("refs/heads", "refs/remotes/origin")]
    trunks = git.run(folder, "for-each-ref", "--format=%(objectname)", *refs).decode().split()
    return list(dict.fromkeys(filter(None, [projects.commit(folder), *trunks])))


def is_unmerged(here: str, worktree: str, branch: str, path: str) -> bool:
    """Whether `path` has a change, made in `worktree` on `branch`, that neither `here` nor the main branch has."""
    if os.path.exists(os.path.join(worktree, ".git")) and projects.branch(worktree) == branch:
        tip, changed = projects.commit(worktree), on_disk(worktree, path)
    elif tip := projects.tip(here, branch):
        (changed,) = git.contents(here, [(tip, path)])
    else:
        return False  # its branch is gone: merged or given up
    if not tip:
        return changed is not None
    return not any(_has_reached(here, target, _base(here, tip, target), path, changed) for target in _targets(here))


def uncommitted(worktree: str, paths: list[str]) -> set[str]:
    committed = git.contents(worktree, [("HEAD", path) for path in paths])
    return {path for path, text in zip(paths, committed) if not are_same(text, on_disk(worktree, path))}


def has_branch(folder: str, tip: str) -> bool:
    """Whether what is checked out in `folder` has the work that leads up to the commit `tip`."""
    head = projects.commit(folder)
    base = _base(folder, tip, head)
    if base == tip:
        return True
    paths = git.names(git.run(folder, "diff-tree", "-r", "-z", "--name-only", base, tip))[:_FILES_OF_BRANCH]
    changed = git.contents(folder, [(tip, path) for path in paths])
    return all(_has_reached(folder, head, base, path, text) for path, text in zip(paths, changed))
