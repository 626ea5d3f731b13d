"""Determines whether a change has been merged. It compares file contents, so squashes and rebases count too."""

from __future__ import annotations

import os

from ..system import descriptors
from . import projects, run

_VERSIONS = 20  # of a file; a merged change is in one of them even if later ones rewrote it
_FILES_OF_BRANCH = 30
LARGEST_BYTES = 8 * 2**20


def on_disk(worktree: str, path: str) -> bytes | None:
    try:
        with open(descriptors.open_no_wait(os.path.join(worktree, path)), "rb") as file:
            return file.read(LARGEST_BYTES) or b""
    except OSError:
        return None


def as_committed(worktree: str, path: str) -> bytes | None:
    """Return the content that git would commit for `path`, without running the repository's filters.

    With a clean filter, such as LFS or nbstripout, the file on disk never equals its blob. So if the file's mtime and
    size still match git's index, this returns the blob in the index. Otherwise it returns the file on disk, or None if
    there is none.
    """
    if not os.path.exists(file := os.path.join(worktree, path)):
        return None
    noted = run.git(worktree, "ls-files", "-z", "--debug", "--", path).partition(b"\0")[2].decode(errors="replace")
    if is_as_noted(file, noted):
        return run.contents(worktree, [(":0", path)])[0]
    return on_disk(worktree, path)


def is_as_noted(file: str, noted: str) -> bool:
    """Return True if the mtime and size of `file` match `noted`, its index entry from `git ls-files --debug`."""
    try:
        status = os.stat(file)
    except OSError:
        return False
    seconds, nanoseconds = divmod(status.st_mtime_ns, 10**9)
    return f"mtime: {seconds}:{nanoseconds}\n" in noted and f"size: {status.st_size}\t" in noted


def _lines(text: bytes | None) -> list[bytes] | None:
    return None if text is None else text[:LARGEST_BYTES].splitlines()


def are_same(first: bytes | None, second: bytes | None) -> bool:
    """Return True if two file contents are equal apart from line endings, which git may convert on checkout."""
    return _lines(first) == _lines(second)


def _contains_change(target: bytes | None, base: bytes | None, changed: bytes | None) -> bool:
    """Return True if the file content `target` includes the change from `base` to `changed`.

    That means it has all the added lines and none of the removed ones. None stands for a missing file.
    """
    if are_same(changed, base) or are_same(changed, target):
        return True
    if changed is None or target is None:
        return False
    before, after, there = (set(_lines(text) or ()) for text in (base, changed, target))
    added = after - before
    removed = before - after
    return before != after and added <= there and removed.isdisjoint(there)


def base_of(folder: str, first: str, second: str) -> str:
    """Return the merge base of two commits, or "" if they have none (where `git merge-base` fails)."""
    if first == second:
        return first
    printed = run.git(folder, "rev-parse", f"{first}...{second}").decode()
    return printed.partition("^")[2].partition("\n")[0]


def _has_reached(folder: str, target: str, base: str, path: str, changed: bytes | None) -> bool:
    """Return True if a change to the file `path` is in the commit `target`, or in one of its recent ancestors.

    The change is the difference between the file in the commit `base` and the content `changed`.
    """
    commits = [target]
    if base != target:
        commits += run.git(folder, "rev-list", f"-{_VERSIONS}", f"{base}..{target}", "--", path).decode().split()
    original, *versions = run.contents(folder, [(commit, path) for commit in (base, *commits)])
    return any(_contains_change(version, original, changed) for version in versions)


def trunks(folder: str) -> list[str]:
    """Return the tip commits of the main branch (main, master and so on), both local and on `origin`."""
    refs = [f"{place}/{name}" for name in projects.TRUNKS for place in ("refs/heads", "refs/remotes/origin")]
    refs.append("refs/remotes/origin/HEAD")
    lines = run.git(folder, "for-each-ref", "--format=%(objectname) %(refname)", *refs).decode(errors="replace")
    found = (line.partition(" ") for line in lines.split("\n"))
    return [commit for commit, _, ref in found if ref in refs]  # git also lists develop/anything


def has_change(folder: str, target: str, tip: str, path: str, changed: bytes | None) -> bool:
    """Return True if the commit `target` already includes the changes that a branch made to the file `path`.

    `tip` is the branch's latest commit, and `changed` is the branch's content of the file.
    """
    base = base_of(folder, tip, target)
    return bool(base) and _has_reached(folder, target, base, path, changed)


def has_commit(folder: str, path: str, since: float, among: str = "HEAD") -> bool:
    return bool(run.git(folder, "rev-list", "-1", f"--max-age={int(since)}", among, "--", path))


def is_ignored(worktree: str, path: str) -> bool:
    return bool(run.git(worktree, "ls-files", "--others", "--ignored", "--exclude-standard", "--", path))


def uncommitted(worktree: str, paths: list[str]) -> set[str]:
    committed = run.contents(worktree, [("HEAD", path) for path in paths])
    differing = [(path, text) for path, text in zip(paths, committed) if not are_same(text, on_disk(worktree, path))]
    return {path for path, text in differing if not are_same(text, as_committed(worktree, path))}


def lacking(folder: str, tip: str) -> list[str]:
    """Return [] if the branch at the commit `tip` is merged into HEAD in `folder`, or else all files it changed."""
    head = projects.commit(folder)
    base = base_of(folder, tip, head)
    if base == tip:
        return []
    paths = run.names(run.git(folder, "diff-tree", "-r", "-z", "--name-only", base or head, tip))
    changed = run.contents(folder, [(tip, path) for path in paths[:_FILES_OF_BRANCH]])
    has_all = base and all(_has_reached(folder, head, base, path, text) for path, text in zip(paths, changed))
    return [] if has_all else paths
