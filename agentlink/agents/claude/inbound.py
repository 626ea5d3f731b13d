"""Whether the user has a Claude Code session hold or refuse peer messages.

The client enforces this on its socket. We work it out so as to tell the sender, and so that our own routes obey it.
"""

from __future__ import annotations

import os

from ... import fast, files, projects, pulse, system
from ...files import as_object
from ...records import Session
from . import NAME, home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_KEY = "crossSessionInbound"
_STRICTNESS = ("", "accept", "hold", "refuse")
_MANAGED_FOLDERS = ("/etc/claude-code", "/Library/Application Support/ClaudeCode")
_BYPASS = "bypassPermissions"


def _option(argv: list[str], name: str) -> str:
    values = [after for word, after in zip(argv, argv[1:]) if word == name]
    return "".join((values + [word.partition("=")[2] for word in argv if word.startswith(name + "=")])[-1:])


def _from_flag(argv: list[str], cwd: str) -> dict[str, Any]:
    value = _option(argv, "--settings")
    try:
        return as_object(fast.loads(value))
    except ValueError:
        return files.read_object(os.path.join(cwd, value)) if value else {}


def _managed() -> list[dict[str, Any]]:
    found = [home("remote-settings.json")]
    for folder in _MANAGED_FOLDERS:
        extra = sorted(files.names_in(f"{folder}/managed-settings.d"), reverse=True)
        found += [*(f"{folder}/managed-settings.d/{name}" for name in extra), f"{folder}/managed-settings.json"]
    return [files.read_object(path) for path in found]


def _value(settings: dict[str, Any]) -> str:
    value = settings.get(_KEY, "")
    return value if value in _STRICTNESS else "hold"  # as the client does with a value it does not know


def control(session: Session) -> tuple[str, bool]:
    """ "hold", "refuse" or "", and whether a setting says so rather than the session's permission mode."""
    argv = system.command_line(session.pid) if session.pid else []
    own = [*_managed(), _from_flag(argv, session.cwd), files.read_object(home("settings.json"))]
    folders = {session.cwd, projects.root(session.cwd)} if session.cwd else set()
    names = ("settings.local.json", "settings.json")
    project = [files.read_object(os.path.join(folder, ".claude", name)) for name in names for folder in folders]
    chosen = next(filter(None, map(_value, own)), "")
    tightened = [value for value in map(_value, project) if value != "accept"]  # a project may only tighten
    chosen = max([chosen, *tightened], key=_STRICTNESS.index)
    if chosen:
        return ("" if chosen == "accept" else chosen), True
    return ("hold" if session.pid and _bypasses(session, argv, [*own, *project]) else ""), False


def _bypasses(session: Session, argv: list[str], settings: list[dict[str, Any]]) -> bool:
    defaults = [as_object(each.get("permissions")).get("defaultMode") for each in settings]
    started_in = _option(argv, "--permission-mode") or next(filter(None, defaults), "")
    available = started_in == _BYPASS or "--dangerously-skip-permissions" in argv
    mode = pulse.last(NAME, session.id)[1]
    if mode == "plan":
        return available or "--allow-dangerously-skip-permissions" in argv
    return mode == _BYPASS if mode else available
