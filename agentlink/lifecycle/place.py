"""The project that an event belongs to."""

from __future__ import annotations

import os

from .. import config, paths, projects
from ..records import Event


def folder(event: Event) -> str:
    """Where the agent is, unless `cd` has taken it out of its project. "" if nothing may be recorded there."""
    home = event.start_folder or paths.current_folder()
    if config.is_excluded(home, config.load()):
        return ""
    return event.cwd if event.cwd not in ("", home) and projects.root(event.cwd) == projects.root(home) else home


def by_worktree(files: list[str], folder: str) -> dict[str, list[str]]:
    """Real paths, made relative to their worktrees. Those in no project, such as temporary files, are left out."""
    found: dict[str, list[str]] = {}
    for path in files:
        parent = os.path.dirname(path)
        worktree = projects.worktree(parent if projects.is_repository(parent) else folder)
        relative = path.removeprefix(worktree.rstrip("/") + "/")
        if relative != path and not relative.startswith(".git/"):
            found.setdefault(worktree, []).append(relative)
    return found
