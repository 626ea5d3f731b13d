"""The folders that the `exclude` setting keeps private."""

from __future__ import annotations

import os

from .. import paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MOST_ARGUMENTS = 200
_LONGEST_PATH = 1024


def _parts(path: str) -> list[str]:
    """A path's names, in one case and Unicode form, since macOS takes all their spellings for one folder."""
    if not path.isascii():
        import unicodedata

        path = unicodedata.normalize("NFC", path)
    return [part for part in os.path.normpath(path).casefold().split("/") if part]


def _covers(pattern: list[str], place: list[str]) -> bool:
    """Whether a place is, or is inside, a folder that fits the pattern. `**` stands for any number of folders."""
    if not pattern:
        return True
    if pattern[0] == "**":
        return any(_covers(pattern[1:], place[at:]) for at in range(len(place) + 1))
    if not place:
        return pattern == ["*"]  # a folder is as private as all that is in it
    is_same = place[0] == pattern[0]
    if not is_same and any(sign in pattern[0] for sign in "*?["):
        from fnmatch import fnmatchcase

        is_same = fnmatchcase(place[0], pattern[0])
    return is_same and _covers(pattern[1:], place[1:])


def is_excluded(folder: str, settings: dict[str, Any]) -> bool:
    if not folder or not settings["exclude"]:
        return False
    from ..git import projects

    places = {folder, paths.real(folder), projects.root(folder)}  # a repository's worktrees may be anywhere
    written = [os.path.expanduser(path) for path in settings["exclude"]]
    patterns = [*map(_parts, {*written, *map(paths.real, written)})]
    return any(_covers(pattern, place) for place in map(_parts, places) for pattern in patterns)


def touches_excluded(command: str, cwd: str, settings: dict[str, Any]) -> bool:
    """Whether a command line runs in an excluded folder, enters one, or names a path in one."""
    if not settings["exclude"]:
        return False
    from .. import shell

    named = {cwd}
    for call in shell.simple_commands(command.replace("\0", "")):
        for word in call[:_MOST_ARGUMENTS]:
            path = word.rpartition("=")[2][:_LONGEST_PATH].replace("${HOME}", "~").replace("$HOME", "~")
            named.add(place := os.path.join(cwd, os.path.expanduser(path) if path[:2] in ("~", "~/") else path))
        if {"cd", "pushd"} & set(call[:2]):
            cwd = place if call[1:] else os.path.expanduser("~")
    return any(is_excluded(place, settings) for place in named)
