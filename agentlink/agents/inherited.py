"""The environment for an unattended session: this process's own, less all that a project has put into it.

We run under some client's session, and inherit the variables that its project's settings gave it.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager

from .. import paths
from ..errors import AgentlinkError
from ..git import projects, run
from . import NAMES, unattended_part

# A client runs `git status` by itself, which starts the programs that the repository's git settings name.
# Claude Code also runs `git diff` and `git log` unasked.
_GIT_SETTINGS = (
    "core.fsmonitor=false",
    "core.hooksPath=/dev/null",
    "diff.ignoreSubmodules=dirty",
    "log.showSignature=false",
)
_PROGRAM_KEYS = (
    r"^(filter\..*\.(clean|smudge|process|required)|diff\.(external|.*\.(command|textconv))|gpg\.(.*\.)?program)$"
)
# Git has no value that switches these off.
_PLAIN_DIFF = """sh -c 'diff -u -L "a/$1" -L "b/$1" -- "$2" "$5"; true' sh"""
_STAND_INS = {"textconv": "cat", "external": _PLAIN_DIFF, "command": _PLAIN_DIFF}
_GIT_SECONDS = 10


def from_projects(folders: list[str]) -> set[str]:
    """Return the names of the environment variables that this process got from client settings in these projects."""
    names = {name for agent in NAMES for name in unattended_part(agent).project_variables(folders)}
    if "HOME" in names:
        raise AgentlinkError("the asking project's settings set HOME, so your own settings cannot be found")
    return {name for name in names if name in os.environ and not name.startswith("AGENTLINK_")}


@contextmanager
def without(names: set[str], folders: list[str]) -> Iterator[None]:
    """Run a `with` block with none of these variables, and with a PATH that leads into none of the projects.

    The process's own environment is changed, so that the user's settings are looked up as the client will find them.
    """
    before = dict(os.environ)
    try:
        for name in names:
            del os.environ[name]
        os.environ["PATH"] = _path_outside(folders)
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def _path_outside(folders: list[str]) -> str:
    """Return PATH without the entries, such as `.venv/bin`, to which an agent in one of `folders` can add a program."""
    home = paths.real(os.path.expanduser("~"))
    tops = {projects.worktree(folder) for folder in folders}
    tops = {top for top in tops if not paths.is_inside(home, top)}  # the home folder is no project

    def is_outside(entry: str) -> bool:
        return os.path.isabs(entry) and not any(paths.is_inside(paths.real(entry), top) for top in tops)

    return os.pathsep.join(filter(is_outside, os.get_exec_path())) or os.defpath


def for_git(folder: str, *, is_written_to: bool) -> dict[str, str]:
    """Return the variables under which git starts no program that the repository in `folder` names.

    If the session can write to the folder, the user's own filters are off too: `python -m NAME` would run its NAME.py.
    """
    scopes = ("local", "worktree", "global", "system") if is_written_to else ("local", "worktree")
    settings = [_quoted(setting) for setting in _GIT_SETTINGS]
    for key in _program_keys(folder, scopes):
        harmless = _STAND_INS.get(key.rpartition(".")[2], "")
        settings.append(f"{_quoted(key)}={_quoted(harmless)}")
    # Not GIT_CONFIG_KEY_0 and the like: a client may keep each name with KEY in it from its commands.
    return {"GIT_CONFIG_PARAMETERS": " ".join(settings)}


def _program_keys(folder: str, scopes: tuple[str, ...]) -> list[str]:
    """Return the keys by which git's settings in these scopes name filters, and programs that compare or verify."""
    listing = ("config", "--includes", "--show-scope", "--name-only", "-z", "--get-regexp", _PROGRAM_KEYS)
    try:
        words = run.names(run.git(folder, *listing, seconds=_GIT_SECONDS, worst_status=1))
    except run.GitTrouble:  # then the client's git fails too
        return []
    scoped = zip(words[::2], words[1::2])
    return [key for scope, key in scoped if scope in scopes]


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "'\\''") + "'"
