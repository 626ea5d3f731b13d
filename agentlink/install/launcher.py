"""Writes and removes `~/.local/bin/agentlink`, the shell script that provides the `agentlink` command."""

from __future__ import annotations

import os
import shlex
import sys

from .. import files, paths
from ..system import machine
from .location import Location

_HEAD = "#!/bin/sh\n# Written by `agentlink install`, and removed by `agentlink uninstall`.\n"
_REMEDY = "run `python3 -m agentlink install` in the folder that now holds agentlink/"
_CHECK = rf"""[ -e "$file" ] || {{ printf 'agentlink: %s is gone; {_REMEDY}\n' "$file" >&2; exit 1; }}"""
_START_UP_FILES = {"zsh": "~/.zshrc", "bash": "~/.bashrc"}


def _path() -> str:
    return os.path.expanduser("~/.local/bin/agentlink")


def _is_ours() -> bool:
    return not os.path.islink(_path()) and files.read_text(_path()).startswith(_HEAD)


def install(location: Location, dry_run: bool) -> list[str]:
    """Write the `agentlink` shell script, unless another file has its name, and return lines to show the user."""
    path = _path()
    command = shlex.join(location.command())
    needed = shlex.join(filter(os.path.isabs, location))
    script = os.fsencode(f'{_HEAD}for file in {needed}; do\n  {_CHECK}\ndone\nexec {command} "$@"\n')
    if paths.real(path) == paths.real(sys.argv[0]):  # pipx or uv put it there, and it runs this copy
        return _path_advice()
    if os.path.lexists(path) and not _is_ours():
        return [f"{path} was not written by this command, and stays as it is. To run this copy: {command}"]
    if files.read_text(path) == script.decode(errors="replace") and machine.is_program(path):
        return _path_advice()
    if dry_run:
        return [f"The command {path} would run {command}"]
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        files.remove_unfinished(path)
        files.replace(path, script, 0o755)
    except OSError as error:
        return [f"Cannot write the command {path}: {error.strerror}. To run agentlink: {command}"]
    return [f"Wrote the command {path}", *_path_advice()]


def _path_advice() -> list[str]:
    found = machine.on_path("agentlink")
    if paths.real(_path()) not in map(paths.real, found):
        if os.path.basename(machine.login_shell()) == "fish":
            return ["~/.local/bin is not on your PATH. Run: fish_add_path ~/.local/bin"]
        where = _START_UP_FILES.get(os.path.basename(machine.login_shell()), "~/.profile")
        return [
            f'~/.local/bin is not on your PATH. Run this, and add it to {where}: export PATH="$HOME/.local/bin:$PATH"'
        ]
    if paths.real(found[0]) != paths.real(_path()):
        return [f"{found[0]} comes before it on your PATH."]
    return []


def uninstall() -> list[str]:
    files.remove_unfinished(_path())
    if not _is_ours():
        return []
    try:
        os.unlink(_path())
    except OSError as error:
        return [f"Cannot remove the command {_path()}: {error.strerror}"]
    return [f"Removed the command {_path()}"]
