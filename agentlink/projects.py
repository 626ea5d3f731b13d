"""A project is a git repository with all its worktrees and subfolders, otherwise the folder. Git is never run."""

from __future__ import annotations

import os

from . import files, paths


def _git_folders(folder: str) -> tuple[str, str] | None:
    """The worktree's own git folder, and the one that all worktrees share."""
    folder = os.path.realpath(folder)
    while True:
        own = os.path.join(folder, ".git")
        link = files.read_text(own)
        if link.startswith("gitdir:"):
            own = os.path.join(folder, link[len("gitdir:") :].strip())
        if os.path.exists(os.path.join(own, "HEAD")):
            common = files.read_text(os.path.join(own, "commondir")).strip()
            return own, os.path.realpath(os.path.join(own, common))
        if folder == os.path.dirname(folder):
            return None
        folder = os.path.dirname(folder)


def root(folder: str) -> str:
    found = _git_folders(folder)
    return found[1].removesuffix("/.git") if found else os.path.realpath(folder)


def key(folder: str) -> str:
    path = root(folder)
    return f"{paths.file_name(os.path.basename(path))[:40]}-{paths.fingerprint(path)}"


def commit(folder: str) -> str:
    """The commit checked out in `folder`, or "" if there is none."""
    found = _git_folders(folder)
    if not found:
        return ""
    own, common = found
    head = files.read_text(os.path.join(own, "HEAD")).strip()
    if head.startswith("ref: "):
        ref = head[len("ref: ") :]
        head = files.read_text(os.path.join(common, ref)).strip()
        if not head:
            packed = files.read_text(os.path.join(common, "packed-refs"))
            end = packed.find(f" {ref}\n")
            head = packed[packed.rfind("\n", 0, end) + 1 : end] if end > 0 else ""
    return head if len(head) in (40, 64) and head.isalnum() else ""
