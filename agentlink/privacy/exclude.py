"""Decides which paths are private under the user's `exclude` setting, even after they were moved."""

from __future__ import annotations

import os

from .. import files, paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MOST_ARGUMENTS = 200
_LONGEST_PATH = 1024


def _parts(path: str) -> list[str]:
    """Split `path` into case-folded, Unicode-normalised components, since macOS ignores such differences in names."""
    if not path.isascii():
        import unicodedata

        path = unicodedata.normalize("NFC", path)
    return [part for part in os.path.normpath(path).casefold().split("/") if part]


def _covers(pattern: list[str], place: list[str]) -> bool:
    """Return True if the path `place` matches the glob `pattern`, or is inside a folder that does.

    Both are lists of path components. `**` matches any number of folders.
    """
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


def _fits_any(places: set[str], settings: dict[str, Any]) -> bool:
    written = [os.path.expanduser(path) for path in settings["exclude"]]
    patterns = [*map(_parts, {*written, *map(paths.real, written)})]
    return any(_covers(pattern, place) for place in map(_parts, places - {""}) for pattern in patterns)


def is_listed(folder: str, settings: dict[str, Any]) -> bool:
    """Return True if an entry of the `exclude` setting matches `folder` or a parent, ignoring moves and worktrees."""
    return _fits_any({folder}, settings)


def is_excluded(folder: str, settings: dict[str, Any]) -> bool:
    """Return True if the path `folder` is private under the `exclude` setting.

    That includes paths inside an excluded folder, worktrees of an excluded repository, and folders moved away from an
    excluded path.
    """
    if not folder or not settings["exclude"]:
        return False
    from ..git import homes, projects

    places = {folder, paths.real(folder)}
    link = homes.broken_link(folder)
    repository = homes.Repository(folder)  # its worktrees may be anywhere
    places |= {repository.root, repository.former_place()}
    if link:
        places |= {link, projects.root(link)}
    places.update(homes.former_places(folder))
    return _fits_any(places, settings)


def hidden_until(folder: str, settings: dict[str, Any]) -> float:
    """Return the time before which activity in `folder` must be kept private.

    This is infinity if the folder is excluded now, and 0 if it never was. It is in between if the same path earlier
    held an excluded repository or one of its worktrees.
    """
    if not folder or not settings["exclude"]:
        return 0
    if is_excluded(folder, settings):
        return float("inf")
    from ..git import homes

    return max((until for root, until in homes.earlier_projects(folder) if is_excluded(root, settings)), default=0)


def repositories(settings: dict[str, Any]) -> list[str]:
    """Return the git repositories that are listed in the `exclude` setting, or are directly inside a listed folder."""
    if not settings["exclude"]:
        return []
    from glob import glob

    written = [os.path.expanduser(entry) for entry in settings["exclude"]]
    patterns = [os.path.join(entry, depth, ".git") for entry in written for depth in ("", "*")]
    found = [path for pattern in patterns for path in glob(pattern)]
    return [os.path.dirname(path) for path in found]


def plain_folders(settings: dict[str, Any]) -> list[str]:
    """Return the existing folders that the `exclude` setting names, other than git repositories."""
    if not settings["exclude"]:
        return []
    from glob import glob

    written = [_named_folder(entry) for entry in settings["exclude"]]
    written += [os.path.expanduser(entry) for entry in settings["exclude"]]
    found = {paths.real(path) for entry in written for path in (entry, *glob(entry)) if os.path.isdir(path)}
    plain = [path for path in found if not os.path.exists(os.path.join(path, ".git", "description"))]
    return [path for path in plain if is_listed(path, settings)]


def _named_folder(entry: str) -> str:
    return os.path.normpath(os.path.expanduser(entry).rstrip("/*") or "/")


def vanished(settings: dict[str, Any]) -> list[str]:
    """Return the entries of the `exclude` setting whose folder existed at an earlier call, and is now gone."""
    found = []
    for entry in settings["exclude"]:
        folder = _named_folder(entry)
        mark = paths.store("homes", f"{paths.fingerprint(folder)}.excluded")
        if not os.path.exists(folder) and os.path.exists(mark):
            found.append(entry)
        elif os.path.exists(folder) and not os.path.exists(mark):
            try:
                paths.make_store_folder("homes")
                files.touch(mark)
            except OSError:  # a later call will
                pass
    return found


def touches_excluded(command: str, cwd: str, settings: dict[str, Any]) -> bool:
    """Tell whether a command line runs in an excluded folder, enters one, or names a path in one."""
    if not settings["exclude"]:
        return False
    from .. import shell

    named = {cwd}
    for call in shell.simple_commands(command.replace("\0", "")):
        for word in call[:_MOST_ARGUMENTS]:
            path = word.rpartition("=")[2][:_LONGEST_PATH].replace("${HOME}", "~").replace("$HOME", "~")
            if path[:2] in ("~", "~/"):
                path = os.path.expanduser(path)
            place = os.path.join(cwd, path)
            named.add(place)
        if {"cd", "pushd"} & set(call[:2]):
            cwd = place if call[1:] else os.path.expanduser("~")
    return any(is_excluded(place, settings) for place in named)
