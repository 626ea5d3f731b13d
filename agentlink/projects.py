"""A project is a git repository with all its worktrees and subfolders, otherwise the folder. Git is never run."""

from __future__ import annotations

import os

from . import files, paths

TRUNKS = ("main", "master", "trunk", "develop")  # the usual names of the main branch
_BRANCHES = "refs/heads/"


def _git_folders(folder: str) -> tuple[str, str, str] | None:
    """The worktree's own git folder, the one that all worktrees share, and the worktree."""
    folder = paths.real(folder)
    while True:
        own = os.path.join(folder, ".git")
        link = files.read_text(own)
        if link.startswith("gitdir:"):
            own = os.path.join(folder, link[len("gitdir:") :].strip())
        if os.path.exists(os.path.join(own, "HEAD")):
            common = files.read_text(os.path.join(own, "commondir")).strip()
            return own, paths.real(os.path.join(own, common)), folder
        if folder == os.path.dirname(folder):
            return None
        folder = os.path.dirname(folder)


def root(folder: str) -> str:
    found = _git_folders(folder)
    return found[1].removesuffix("/.git") if found else paths.real(folder)


def key(folder: str) -> str:
    path = root(folder)
    return f"{paths.file_name(os.path.basename(path))[:40]}-{paths.fingerprint(path)}"


def is_repository(folder: str) -> bool:
    return _git_folders(folder) is not None


def worktree(folder: str) -> str:
    """The top of the checkout that holds `folder`; outside git, the folder itself."""
    found = _git_folders(folder)
    return found[2] if found else paths.real(folder)


def branch(folder: str) -> str:
    """The branch checked out in `folder`, or "" if there is none."""
    found = _git_folders(folder)
    head = files.read_text(os.path.join(found[0], "HEAD")).strip() if found else ""
    name = head.partition(f"ref: {_BRANCHES}")[2]
    return "" if name == ".invalid" else name  # a repository that keeps its refs in a table


def commit(folder: str) -> str:
    """The commit checked out in `folder`, or "" if there is none."""
    found = _git_folders(folder)
    return _resolve(found[1], files.read_text(os.path.join(found[0], "HEAD")).strip()) if found else ""


def tip(folder: str, branch: str) -> str:
    """The commit that a local branch is at, or "" if there is no such branch."""
    found = _git_folders(folder)
    return _resolve(found[1], f"ref: {_BRANCHES}{branch}") if found and branch and "\0" not in branch else ""


def _resolve(common: str, head: str) -> str:
    if head.startswith("ref: "):
        ref = head[len("ref: ") :]
        head = files.read_text(os.path.join(common, ref)).strip()
        if not head:
            packed = files.read_text(os.path.join(common, "packed-refs"))
            end = packed.find(f" {ref}\n")
            head = packed[packed.rfind("\n", 0, end) + 1 : end] if end > 0 else ""
    return head if len(head) in (40, 64) and head.isalnum() else ""
