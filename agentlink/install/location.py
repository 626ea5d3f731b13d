"""Chooses the Python interpreter and the copy of agentlink that the installed hooks and MCP server will run.

It avoids virtual environments, caches and temporary folders, since deleting one of those would break the hooks.
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from .. import files, paths, waits
from ..system import machine

COPY_FOLDER = "package"  # in the store
_COPY = (COPY_FOLDER, "agentlink")
_CACHES = (".cache", "Caches")
_TOOL_RECEIPTS = ("pipx_metadata.json", "uv-receipt.toml")  # in the environment of a tool that was installed to stay
_PROBE = """
import sqlite3, sys
sqlite3.connect(":memory:").execute("CREATE VIRTUAL TABLE probe USING fts5(text)")
if sys.version_info >= (3, 9) and sys.implementation.name == "cpython": print(sys.executable)
"""


class Location(NamedTuple):
    python: str
    launcher: str

    def command(self) -> list[str]:
        return [self.python, "-I", "-S", self.launcher]

    def temporary_parts(self) -> list[str]:
        return [path for path in self if os.path.isabs(path) and is_temporary(path)]


def lasting() -> Location:
    """Return the paths of a Python and of agentlink's launch.py that are unlikely to be deleted, for clients to run.

    If the running agentlink is in a temporary place, the result points into agentlink's data folder. The caller must
    then copy the code there with `update_copy`.
    """
    python = _lasting_python()
    launcher = _copied_launcher() if is_temporary(paths.LAUNCHER) else paths.LAUNCHER
    return Location(python, launcher)


def for_client(registered: list[str], best: Location) -> Location:
    """Return the Python and launch.py from a client's `registered` command if they run this agentlink; else `best`.

    A working command is kept, because Codex asks the user to trust the hooks again whenever their command changes.
    """
    if registered[1:-1] != ["-I", "-S"]:
        return best
    now = Location(registered[0], registered[-1])
    is_this_copy = paths.real(now.launcher) in map(paths.real, (paths.LAUNCHER, best.launcher))
    works = is_this_copy and (paths.real(now.python) == paths.real(sys.executable) or _probe(now.python))
    return now if works else best


def is_temporary(path: str) -> bool:
    """Return True if `path` is in a virtual environment, a cache or a temporary folder, and so may be deleted.

    The environments of pipx and `uv tool` count as permanent, as does a folder that also holds agentlink's data.
    """
    for folder in Path(path).parents:
        if paths.is_inside(paths.real(paths.store()), paths.real(str(folder))):
            break
        names = files.names_in(str(folder))
        if "pyvenv.cfg" in names or ("conda-meta" in names and folder.parent.name == "envs"):
            if not any(receipt in names for receipt in _TOOL_RECEIPTS):
                return True
        elif "CACHEDIR.TAG" in names or folder.name in _CACHES or paths.real(str(folder)) in _temporary_folders():
            return True
    return False


def _temporary_folders() -> list[str]:
    return [paths.real(folder) for folder in ("/tmp", *map(os.environ.get, ("TMPDIR", "XDG_CACHE_HOME"))) if folder]


def _lasting_python() -> str:
    """Return a path to this Python that is likely to survive upgrades, or else to another suitable Python.

    A path with no version number is preferred, because Homebrew removes `python3` from its python@3.N folder once a
    newer Python becomes the default.
    """
    real = paths.real(sys.executable)
    aliases = [os.path.join(os.path.dirname(sys.executable), "python3"), *machine.on_path("python3")]
    names = [path for path in aliases if paths.real(path) == real and not re.search(r"\d\.\d", path)]
    names.append(sys.executable)
    while os.path.islink(names[-1]):  # out of a virtual environment
        names.append(os.path.normpath(os.path.join(os.path.dirname(names[-1]), os.readlink(names[-1]))))
    if found := [path for path in names if machine.is_program(path) and not is_temporary(path)]:
        return found[0]
    others = map(_probe, (os.path.join(sys.base_prefix, "bin", "python3"), *machine.on_path("python3")))
    return next((path for path in others if path and not is_temporary(path)), sys.executable)


def _probe(python: str) -> str:
    """Run `python`, which may be a shim, and return its `sys.executable`; or "" unless it is CPython 3.9+ with FTS5."""
    try:
        done = subprocess.run(
            [python, "-I", "-S", "-c", _PROBE], capture_output=True, timeout=waits.PYTHON_PROBE, cwd="/"
        )
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return ""
    return os.fsdecode(done.stdout).strip()


def _copied_launcher() -> str:
    return paths.store(*_COPY, os.path.basename(paths.LAUNCHER))


def is_copy(launcher: str) -> bool:
    return launcher == _copied_launcher()


def _contents(package: str) -> dict[Path, bytes]:
    found = (path.relative_to(package) for path in Path(package).rglob("*") if path.is_file())
    return {name: (package / name).read_bytes() for name in found if "__pycache__" not in name.parts}


def is_copy_current() -> bool:
    return _contents(paths.store(*_COPY)) == _contents(paths.PACKAGE)


def update_copy() -> None:
    """Copy the running agentlink's code into its data folder, for clients to start from there.

    Files are replaced one by one, so that a hook that fires meanwhile finds none missing.
    """
    ours = _contents(paths.PACKAGE)
    copied = _contents(paths.store(*_COPY))
    for name, data in ours.items():
        if copied.get(name) != data:
            folder = paths.make_store_folder(*_COPY, *name.parent.parts)
            files.replace(os.path.join(folder, name.name), data, durable=True)
            shutil.rmtree(os.path.join(folder, "__pycache__"), ignore_errors=True)
    for name in copied.keys() - ours.keys():
        files.remove(paths.store(*_COPY, str(name)))


def remove_copy() -> None:
    shutil.rmtree(paths.store(COPY_FOLDER), ignore_errors=True)
