"""Reads Codex's memories. One file holds those of every project, in groups that name the folders they apply to."""

from __future__ import annotations

import os

from ... import files
from ...errors import AgentlinkError
from ...files import as_object
from ...git import projects
from ...records import Note
from . import home

_GROUP = "# Task Group:"
_PREFERENCES = "user preferences"
_KEPT_SECTIONS = (_PREFERENCES, "reusable knowledge", "failures and how to do differently")


def notes_on(root: str) -> list[Note]:
    path, found = home("memories", "MEMORY.md"), []
    groups = files.read_text(path).split(_GROUP)[1:]
    for group in groups if groups and _is_on() else ():
        if folder := next((each for each in _folders(group) if projects.root(each) == root), ""):
            section, at = "", files.modified_at(path)
            for line in group.split("\n"):
                if line.startswith("#"):
                    section = line.strip("# \r").lower()
                elif section in _KEPT_SECTIONS and line.startswith("- "):
                    text = line[2:].partition(" [Task ")[0].strip()
                    found.append(Note(text, path, at, folder, is_preference=section == _PREFERENCES))
    return found


def _is_on() -> bool:
    from . import user_config

    try:
        return as_object(user_config.read(home("config.toml")).get("features")).get("memories") is True
    except AgentlinkError:
        return False  # Codex does not start with such a file


def _folders(group: str) -> list[str]:
    """Return the folders in a group's `applies_to: cwd=…; reuse_rule=…`, where a model may have listed several."""
    scope = group.partition("applies_to:")[2].partition("\n")[0].partition("cwd=")[2].partition(";")[0]
    named = (os.path.expanduser(each.strip("`'\",* \r")) for each in (scope, *scope.split()))
    return [folder for folder in named if os.path.isabs(folder)]
