"""Reads Claude Code's auto memory: a folder for each repository, with an index and a file for each topic."""

from __future__ import annotations

import os

from ... import files
from ...git import projects
from ...records import Note
from . import home, user_config

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_INDEX = "MEMORY.md"
_LONGEST_KEY = 200  # a longer one is cut there, and ends in a hash
_MOST_FILES = 200
_LARGEST_FILE = 100_000
_OFF_VARIABLE = "CLAUDE_CODE_DISABLE_AUTO_MEMORY"
_YES = ("1", "true", "yes", "on")
_NO = ("0", "false", "no", "off")
_PREFERENCES = ("user", "feedback")  # of the types that Claude Code gives its notes


def notes_on(folder: str) -> list[Note]:
    # The client goes by the checkout, even where the git folder is elsewhere, as a submodule's is.
    root = projects.worktree(folder) if projects.is_main_checkout(folder) else projects.root(folder)
    kept_in = _folder(root)
    names = sorted(name for name in files.names_in(kept_in) if name.endswith(".md")) if kept_in else []
    return [note for name in names[:_MOST_FILES] for note in _notes_in(os.path.join(kept_in, name), root)]


def _notes_in(path: str, root: str) -> list[Note]:
    if not os.path.isfile(path) or files.size_of(path) > _LARGEST_FILE:
        return []
    text = files.read_text(path).lstrip("\ufeff").replace("\r\n", "\n")
    changed_at = files.modified_at(path)
    found = _index_lines(text) if path.endswith(f"/{_INDEX}") else [_topic(text)]
    return [Note(words, path, changed_at, [root], is_preference=kind in _PREFERENCES) for words, kind in found if words]


def _is_switched_off(layers: list[dict[str, Any]]) -> bool:
    """Return True if Claude Code's auto memory is disabled by the settings `layers` (highest priority first).

    The variable CLAUDE_CODE_DISABLE_AUTO_MEMORY, whether true or false, overrides the `autoMemoryEnabled` setting.
    """
    environments = [*(files.as_object(layer.get("env")) for layer in layers), dict(os.environ)]
    value = next((str(env[_OFF_VARIABLE]).strip().lower() for env in environments if _OFF_VARIABLE in env), "")
    if value in (*_YES, *_NO):
        return value in _YES
    return next((layer["autoMemoryEnabled"] for layer in layers if "autoMemoryEnabled" in layer), True) is False


def _is_trusted(root: str) -> bool:
    """Tell whether the user has accepted the client's trust dialog for this very project."""
    known = files.as_object(files.read_object(user_config.state_files()[0]).get("projects"))
    return files.as_object(known.get(root)).get("hasTrustDialogAccepted") is True


def _chosen_folder(layers: list[dict[str, Any]]) -> str:
    named = (files.as_text(layer.get("autoMemoryDirectory")) for layer in layers)
    return os.path.expanduser(next(filter(None, named), ""))


def _folder(root: str) -> str:
    """Return the folder of Claude Code's own memory notes for the project `root`, or "" if it keeps none."""
    layers = user_config.layers(root)
    if _is_switched_off(layers):
        return ""
    chosen = _chosen_folder(layers)
    users_own = _chosen_folder(user_config.layers())
    if chosen != users_own and not _is_trusted(root):  # a repository could name another project's notes
        chosen = users_own
    if os.path.isabs(chosen):
        return chosen if os.path.isfile(os.path.join(chosen, _INDEX)) else ""
    key = "".join(c if c.isascii() and c.isalnum() else "-" for c in root)
    if len(key) > _LONGEST_KEY:
        alike = [name for name in files.names_in(home("projects")) if name.startswith(key[:_LONGEST_KEY] + "-")]
        key = alike[0] if len(alike) == 1 else key
    return home("projects", key, "memory")


def _index_lines(text: str) -> list[tuple[str, str]]:
    """Return a (text, type) pair for each line of MEMORY.md that is a note in itself. The type is always "".

    Each text is prefixed with its section's heading. Lines that link to a note's file are skipped, since they only
    repeat that note.
    """
    found = []
    heading = ""
    for line in map(str.strip, "".join(text.split("```")[::2]).split("\n")):
        if line.startswith("#"):
            heading = line.lstrip("# ") if line.startswith("##") else ""
        elif ".md)" not in line and any(map(str.isalnum, line)):
            text = line.removeprefix("- ").removeprefix("* ")
            found.append((f"{heading}: {text}" if heading else text, ""))
    return found


def _topic(text: str) -> tuple[str, str]:
    """Return the text of a memory note's file as one line, and the `type` from its front matter."""
    front, _, body = text[4:].partition("\n---\n") if text.startswith("---\n") else ("", "", text)
    fields = {
        name.strip(): value.strip(" \"'") for name, _, value in (line.partition(":") for line in front.split("\n"))
    }
    prose = " ".join(line.lstrip("# ") for line in body.replace("**", "").split("\n") if line.strip())
    description = fields.get("description", "").rstrip(".")
    if description and description not in prose:
        prose = f"{description}. {prose}"
    return prose, fields.get("type", "")
