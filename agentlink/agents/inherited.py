"""Builds a clean environment for a background session, without the variables that a project has set.

agentlink runs as a child of some client's session, so it inherits the variables from that session's project settings. A
project may be untrusted, so these must not reach a session that agentlink starts.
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
# Git has no value that switches a diff program off, so it is replaced with plain `diff`.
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
    """Remove the variables `names`, and the PATH entries inside the projects `folders`, during a `with` block.

    This changes `os.environ` itself, so that agentlink finds the same user settings as the client that it then starts.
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
    """Return PATH without its relative entries and those inside the projects `folders`, such as `.venv/bin`.

    An agent that works in one of those projects could put a program there.
    """
    home = paths.real(os.path.expanduser("~"))
    tops = {projects.worktree(folder) for folder in folders}
    tops = {top for top in tops if not paths.is_inside(home, top)}  # the home folder is no project

    def is_outside(entry: str) -> bool:
        return os.path.isabs(entry) and not any(paths.is_inside(paths.real(entry), top) for top in tops)

    return os.pathsep.join(filter(is_outside, os.get_exec_path())) or os.defpath


def for_git(folder: str, *, is_written_to: bool) -> dict[str, str]:
    """Return environment variables that stop git from running programs configured by the repository in `folder`.

    These are its hooks, filters, diff drivers and the like. If the session can write to the folder (`is_written_to`),
    the programs in the user's global git config are disabled too: a filter such as `python -m NAME` would run a NAME.py
    that the session wrote.
    """
    scopes = ("local", "worktree", "global", "system") if is_written_to else ("local", "worktree")
    settings = [_quoted(setting) for setting in _GIT_SETTINGS]
    for key in _program_keys(folder, scopes):
        harmless = _STAND_INS.get(key.rpartition(".")[2], "")
        settings.append(f"{_quoted(key)}={_quoted(harmless)}")
    # This avoids GIT_CONFIG_KEY_0 and the like, since a client may hide every variable with KEY in its name from the
    # commands that it runs.
    return {"GIT_CONFIG_PARAMETERS": " ".join(settings)}


def _program_keys(folder: str, scopes: tuple[str, ...]) -> list[str]:
    """Return the git config keys, set in any of `scopes`, that configure a filter, a diff program or a gpg program."""
    listing = ("config", "--includes", "--show-scope", "--name-only", "-z", "--get-regexp", _PROGRAM_KEYS)
    try:
        words = run.names(run.git(folder, *listing, seconds=_GIT_SECONDS, worst_status=1))
    except run.GitTrouble:  # then the client's git fails too
        return []
    scoped = zip(words[::2], words[1::2])
    return [key for scope, key in scoped if scope in scopes]


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "'\\''") + "'"
