"""Reads Codex's own memory notes from `memories/MEMORY.md`.

That one file covers all projects. It is divided into task groups, each of which names the folders it applies to.
"""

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


def notes_on(folder: str) -> list[Note]:
    path = home("memories", "MEMORY.md")
    groups = files.read_text(path).split(_GROUP)[1:]
    if not groups or not _is_on():
        return []
    root = projects.root(folder)
    return [note for group in groups if root in map(projects.root, _folders(group)) for note in _notes_in(group, path)]


def _notes_in(group: str, path: str) -> list[Note]:
    folders = _folders(group)
    changed_at = files.modified_at(path)
    section = ""
    found = []
    for line in group.split("\n"):
        if line.startswith("#"):
            section = line.strip("# \r").lower()
        elif section in _KEPT_SECTIONS and line.startswith("- "):
            text = line[2:].partition(" [Task ")[0].strip()
            found.append(Note(text, path, changed_at, folders, is_preference=section == _PREFERENCES))
    return found


def _is_on() -> bool:
    from . import user_config

    try:
        return as_object(user_config.read(home("config.toml")).get("features")).get("memories") is True
    except AgentlinkError:
        return False  # Codex does not start with such a file


def _folders(group: str) -> list[str]:
    """Return the project folders that one task group of Codex's MEMORY.md applies to.

    They are on the line `applies_to: cwd=…; reuse_rule=…`. A model writes it, so it may list several in any style.
    """
    line = group.partition("applies_to:")[2].partition("\n")[0]
    scope = line.partition("cwd=")[2].partition("reuse_rule")[0].replace("cwd=", " ")
    for joiner in (",", ";", "|", " and ", " or "):
        scope = scope.replace(joiner, "\n")
    whole = line.partition("cwd=")[2].partition(";")[0]  # a folder's name may have a joiner in it
    written = (whole, *scope.split("\n"), *scope.split())
    named = (os.path.expanduser(each.strip("`'\",*() \r")) for each in written)
    return [folder for folder in dict.fromkeys(named) if os.path.isabs(folder)]
