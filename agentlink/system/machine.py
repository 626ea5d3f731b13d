"""Facts about this machine and its user: names, the login shell, managed preferences and installed programs."""

from __future__ import annotations

import os
import sys

from .. import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

IS_MAC = sys.platform == "darwin"
_MANAGED_PREFERENCES = "/Library/Managed Preferences"


def user_id() -> int:
    return os.getuid()


def machine_name() -> str:
    return os.uname().nodename


def _user_entry() -> tuple[str, str]:
    """Return the current user's (login name, shell) from the password database, or ("", "unknown")."""
    import pwd

    try:
        entry = pwd.getpwuid(os.getuid())
    except KeyError:
        return "", "unknown"
    return entry.pw_name, entry.pw_shell


def login_shell() -> str:
    """Return the path of the user's shell in the user database, or "unknown"."""
    return _user_entry()[1]


def managed_preferences(domain: str) -> list[dict[str, Any]]:
    """Return the macOS managed (MDM) preferences of the application `domain`: the user's, then the machine's."""
    if not IS_MAC:
        return []
    import plistlib
    from xml.parsers.expat import ExpatError

    found = []
    for folder in (os.path.join(_MANAGED_PREFERENCES, _user_entry()[0]), _MANAGED_PREFERENCES):
        try:
            with open(os.path.join(folder, f"{domain}.plist"), "rb") as file:
                found.append(files.as_object(plistlib.load(file)))
        except (OSError, ValueError, ExpatError):
            pass
    return found


def on_path(name: str) -> list[str]:
    """Return the path of every executable called `name` on PATH.

    Relative PATH entries are skipped, because they could run a file from an untrusted project.
    """
    folders = filter(os.path.isabs, os.environ.get("PATH", os.defpath).split(os.pathsep))
    return [path for folder in folders if is_program(path := os.path.join(folder, name))]


def is_program(path: str) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)


def core_count() -> int:
    """Return how many processors this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
