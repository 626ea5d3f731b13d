"""Tells whether a change has been merged. It goes by the lines, so that squashes, rebases and cherry-picks count."""

from __future__ import annotations

import os

from .. import system
from . import projects, run

_VERSIONS = 20  # of a file; a merged change is in one of them even if later ones rewrote it
_FILES_OF_BRANCH = 30
LARGEST_BYTES = 8 * 2**20


def on_disk(worktree: str, path: str) -> bytes | None:
    try:
        with open(system.open_no_wait(os.path.join(worktree, path)), "rb") as file:
            return file.read(LARGEST_BYTES) or b""
    except OSError:
        return None


def as_committed(worktree: str, path: str) -> bytes | None:
    """Return a file's text as git would store it, as far as that is known without running the repository's filters.

    Under a clean filter, such as LFS's or nbstripout, a file never equals its blob. But while the file has the time
    and size that git's index noted, the blob in the index is what it would store.
    """
    if not os.path.exists(file := os.path.join(worktree, path)):
        return None
    noted = run.git(worktree, "ls-files", "-z", "--debug", "--", path).partition(b"\0")[2].decode(errors="replace")
    if is_as_noted(file, noted):
        return run.contents(worktree, [(":0", path)])[0]
    return on_disk(worktree, path)


def is_as_noted(file: str, noted: str) -> bool:
    """Tell whether a file has the time and size that `git ls-files --debug` printed for it."""
    try:
        status = os.stat(file)
    except OSError:
        return False
    seconds, nanoseconds = divmod(status.st_mtime_ns, 10**9)
    return f"mtime: {seconds}:{nanoseconds}\n" in noted and f"size: {status.st_size}\t" in noted


def _lines(text: bytes | None) -> list[bytes] | None:
    return None if text is None else text[:LARGEST_BYTES].splitlines()


def are_same(first: bytes | None, second: bytes | None) -> bool:
    """Tell whether two texts have the same lines. Git may check a file out with other line endings."""
    return _lines(first) == _lines(second)


def _holds(target: bytes | None, base: bytes | None, changed: bytes | None) -> bool:
    """Tell whether `target` has the change that led from `base` to `changed`."""
    if are_same(changed, base) or are_same(changed, target):
        return True
    if changed is None or target is None:
        return False
    before, after, there = (set(_lines(text) or ()) for text in (base, changed, target))
    added = after - before
    removed = before - after
    return before != after and added <= there and removed.isdisjoint(there)


def base_of(folder: str, first: str, second: str) -> str:
    """Return the common ancestor of two commits, or "" if there is none, where `merge-base` would fail."""
    if first == second:
        return first
    printed = run.git(folder, "rev-parse", f"{first}...{second}").decode()
    return printed.partition("^")[2].partition("\n")[0]


def _has_reached(folder: str, target: str, base: str, path: str, changed: bytes | None) -> bool:
    """Tell whether a recent version of `path`, up to the commit `target`, has the change from `base` to `changed`."""
    commits = [target]
    if base != target:
        commits += run.git(folder, "rev-list", f"-{_VERSIONS}", f"{base}..{target}", "--", path).decode().split()
    original, *versions = run.contents(folder, [(commit, path) for commit in (base, *commits)])
    return any(_holds(version, original, changed) for version in versions)


def trunks(folder: str) -> list[str]:
    """Return the commits of the main branch, as it stands here and as it was last fetched."""
    refs = [f"{place}/{name}" for name in projects.TRUNKS for place in ("refs/heads", "refs/remotes/origin")]
    refs.append("refs/remotes/origin/HEAD")
    lines = run.git(folder, "for-each-ref", "--format=%(objectname) %(refname)", *refs).decode(errors="replace")
    found = (line.partition(" ") for line in lines.split("\n"))
    return [commit for commit, _, ref in found if ref in refs]  # git also lists develop/anything


def has_change(folder: str, target: str, tip: str, path: str, changed: bytes | None) -> bool:
    """Tell whether the commit `target` already has a branch's changes to `path`.

    The branch is at the commit `tip`, and `changed` is its version of the file.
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
    """Return the files that the branch at the commit `tip` changed, or [] if `folder`'s HEAD has all those changes."""
    head = projects.commit(folder)
    base = base_of(folder, tip, head)
    if base == tip:
        return []
    paths = run.names(run.git(folder, "diff-tree", "-r", "-z", "--name-only", base or head, tip))
    changed = run.contents(folder, [(tip, path) for path in paths[:_FILES_OF_BRANCH]])
    has_all = base and all(_has_reached(folder, head, base, path, text) for path, text in zip(paths, changed))
    return [] if has_all else paths
