"""The command lines that are written into the clients' settings."""

from __future__ import annotations

import os
import sys

from .. import paths
from ..agents import programs

PLACEHOLDER = "/path/to/agentlink"
# Given a missing script, Python exits 2, which to a client means "block this prompt". This way a deleted
# folder is exit 1, which blocks nothing.
_RUN_FILE = "import sys; exec(open(sys.argv[1]).read())"


def interpreter() -> str:
    """This Python, by a name with no version in it if there is one, so that an upgrade does not break the hooks."""
    folder = os.path.dirname(sys.executable)
    for path in (os.path.join(folder, "python3"), *programs.on_path("python3")):
        if os.path.realpath(path) == os.path.realpath(sys.executable):
            return path
    return sys.executable


def server() -> list[str]:
    return [interpreter(), "-I", "-S", paths.LAUNCHER]


def hook(agent: str, python: str = "", launcher: str = paths.LAUNCHER) -> list[str]:
    return [python or interpreter(), "-I", "-S", "-c", _RUN_FILE, launcher, "hook", agent]


def hook_for_copying(agent: str) -> list[str]:
    return hook(agent, "python3", f"{PLACEHOLDER}/launch.py")
