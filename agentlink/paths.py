"""Path helpers, and the locations of agentlink's data folder (the "store"), its code and its temporary folder."""

from __future__ import annotations

import _thread
import os
import sys

from . import startup
from .system import machine

PACKAGE = os.path.dirname(os.path.abspath(__file__))
LAUNCHER = os.path.join(PACKAGE, "launch.py")
# Every name in the store. `uninstall --purge` deletes only these, in case the folder holds other things too.
STORE_NAMES = (
    "pulse",
    "pending",
    "bytecode",
    "package",
    "filters",
    "homes",
    "clients",
    "backups",
    "log",
    "tap.sh",
    "config.json",
    "install.json",
    "forgotten",
)
STORE_DATABASES = ("mail.db", "index.db")  # each with the files whose names start with its own
_this_thread = _thread._local()  # the server's threads may each be in another account of a client


def overrides() -> dict[str, str]:
    """Return the environment variables that are overridden for this thread only. A value of "" means unset."""
    return getattr(_this_thread, "overrides", {})


def override(values: dict[str, str]) -> None:
    _this_thread.overrides = values


def variable_value(name: str) -> str:
    return overrides().get(name, os.environ.get(name, ""))


def home(variable: str, default: str) -> str:
    """Return the absolute path of the folder named by the environment `variable`, or of `default` if it is unset."""
    return os.path.abspath(os.path.expanduser(variable_value(variable) or default))


@startup.once_if_brief
def _store_folder(variable: str) -> str:
    return home(variable, "~/.agentlink")


def store(*parts: str) -> str:
    """Return the path of `parts` inside agentlink's data folder, which is `$AGENTLINK_HOME` or `~/.agentlink`."""
    return os.path.join(_store_folder("AGENTLINK_HOME"), *parts)


def make_store_folder(*parts: str) -> str:
    """Create the folder `parts` inside agentlink's data folder, with mode 0700 at every level. Return its path."""
    path = store(*parts)
    if not os.path.isdir(path):
        if parts:
            make_store_folder(*parts[:-1])
        os.makedirs(path, 0o700, exist_ok=True)
    return path


def own_command(*arguments: str) -> list[str]:
    """Return the argv that runs this copy of agentlink with `arguments`, regardless of PATH and PYTHONPATH."""
    return [sys.executable, "-I", "-S", LAUNCHER, *arguments]


def current_folder() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        return "/"


def real(path: str) -> str:
    """Return `os.path.realpath(path)`, after dropping NULs and replacing any characters that cannot be encoded."""
    try:
        return os.path.realpath(path.replace("\0", ""))
    except UnicodeEncodeError:
        return os.path.realpath(path.replace("\0", "").encode(errors="replace").decode())


def is_inside(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def fingerprint(text: str) -> str:
    """Return a stable 16-digit hex hash of `text`, for naming things after a path.

    This uses FNV-1a, because `hashlib` is too slow to import in a hook.
    """
    value = 0xCBF29CE484222325
    for byte in os.fsencode(text):
        value = (value ^ byte) * 0x100000001B3 % 2**64
    return f"{value:016x}"


def spool_name() -> str:
    """Return the name of the temporary folder where sandboxed commands leave their output for a hook to store."""
    return f"agentlink-{machine.user_id()}-{fingerprint(store())[:8]}"


def file_name(text: str) -> str:
    """Return untrusted `text` as a safe file name: at most 100 ASCII letters, digits, `-` and `_`."""
    name = ""
    for character in text[:100]:
        is_safe = character.isascii() and (character.isalnum() or character in "-_")
        name += character if is_safe else "_"
    return name
