"""Reads Claude Code's auto memory: a folder for each repository, with an index and a file for each topic."""

from __future__ import annotations

import os

from ... import files
from ...records import Note
from . import home

_INDEX = "MEMORY.md"
_LONGEST_KEY = 200  # a longer one is cut there, and ends in a hash
_MOST_FILES = 200
_LARGEST_FILE = 100_000
_PREFERENCES = ("user", "feedback")  # of the types that Claude Code gives its notes


def notes_on(root: str) -> list[Note]:
    folder, found = _folder(root), []
    names = sorted(name for name in files.names_in(folder) if name.endswith(".md")) if folder else []
    for path in (os.path.join(folder, name) for name in names[:_MOST_FILES]):
        if os.path.isfile(path) and files.size_of(path) <= _LARGEST_FILE:
            text, at = files.read_text(path).lstrip("\ufeff").replace("\r\n", "\n"), files.modified_at(path)
            is_index = path.endswith(f"/{_INDEX}")
            for words, kind in _index_lines(text) if is_index else [_topic(text)]:
                found += [Note(words, path, at, root, is_preference=kind in _PREFERENCES)] if words else []
    return found


def _folder(root: str) -> str:
    """Return where the notes on `root` are, or "" if auto memory is off."""
    settings = {}
    for path in (home("settings.json"), f"{root}/.claude/settings.json", f"{root}/.claude/settings.local.json"):
        settings.update(files.read_object(path))
    if settings.get("autoMemoryEnabled") is False:
        return ""
    if os.path.isabs(chosen := os.path.expanduser(files.as_text(settings.get("autoMemoryDirectory")))):
        # A repository's settings can name any folder, so it must be one that holds such notes.
        return chosen if os.path.isfile(os.path.join(chosen, _INDEX)) else ""
    key = "".join(c if c.isascii() and c.isalnum() else "-" for c in root)
    if len(key) > _LONGEST_KEY:
        alike = [name for name in files.names_in(home("projects")) if name.startswith(key[:_LONGEST_KEY] + "-")]
        key = alike[0] if len(alike) == 1 else key
    return home("projects", key, "memory")


def _index_lines(text: str) -> list[tuple[str, str]]:
    """Return what the index says itself, each line under its heading. A line that links to a topic only repeats it."""
    found, heading = [], ""
    for line in map(str.strip, "".join(text.split("```")[::2]).split("\n")):
        if line.startswith("#"):
            heading = line.lstrip("# ") if line.startswith("##") else ""
        elif ".md)" not in line and any(map(str.isalnum, line)):
            found.append((f"{heading}: " * bool(heading) + line.removeprefix("- ").removeprefix("* "), ""))
    return found


def _topic(text: str) -> tuple[str, str]:
    """Return a topic's words, and the type that its front matter gives it."""
    front, _, body = text[4:].partition("\n---\n") if text.startswith("---\n") else ("", "", text)
    fields = {
        name.strip(): value.strip(" \"'") for name, _, value in (line.partition(":") for line in front.split("\n"))
    }
    prose = " ".join(line.lstrip("# ") for line in body.replace("**", "").split("\n") if line.strip())
    description = fields.get("description", "").rstrip(".")
    return f"{description}. {prose}" if description and description not in prose else prose, fields.get("type", "")
