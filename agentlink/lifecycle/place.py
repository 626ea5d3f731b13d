"""The project that an event belongs to."""

from __future__ import annotations

from .. import config, paths, projects
from ..records import Event


def folder(event: Event) -> str:
    """Where the agent is, unless `cd` has taken it out of its project. "" if nothing may be recorded there."""
    home = event.start_folder or paths.current_folder()
    root = projects.root(home)
    if config.is_excluded(home, settings := config.load()) or config.is_excluded(root, settings):
        return ""
    return event.cwd if event.cwd not in ("", home) and projects.root(event.cwd) == root else home
