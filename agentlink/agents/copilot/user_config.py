"""Reads the user's Copilot CLI settings, and works out whether a session runs commands without approval."""

from __future__ import annotations

import os

from ... import markers
from ...files import as_object
from ...system import processes
from .. import allow_rules
from ..settings import read_loosely
from . import NAME, events, home
from .hooks import NO_APPROVALS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ...records import Session

_UNASKING_FLAGS = ("--allow-all", "--allow-all-tools", "--yolo", "--assisted-approval")


def settings(project: str = "") -> dict[str, Any]:
    sources = [home("config.json"), home("settings.json")]
    if project:
        folder = os.path.join(project, ".github", "copilot")
        sources += [os.path.join(folder, name) for name in ("settings.json", "settings.local.json")]
    layers = map(read_loosely, sources)
    return {key: value for layer in layers for key, value in layer.items()}


def server() -> dict[str, Any]:
    return as_object(as_object(read_loosely(home("mcp-config.json")).get("mcpServers")).get("agentlink"))


def _is_whole_shell(rule: str) -> bool:
    tool, _, pattern = rule.removesuffix(")").partition("(")
    return tool == "shell" and allow_rules.is_open_ended(pattern.rstrip(":* ").split())


def lacks_approvals(session: Session) -> bool:
    """Return True if the session runs commands without asking its user, or if its command line cannot be read."""
    words = processes.command_line(session.pid)
    tools = [tool for word in words for tool in word.removeprefix("--allow-tool=").split(",")]
    if not words or any(word in _UNASKING_FLAGS for word in words) or any(map(_is_whole_shell, tools)):
        return True
    if markers.last(NAME, session.id)[1] == NO_APPROVALS:
        return True
    for change in events.latest(session.path, "session.permissions_changed", limit=None):
        modes = (change.data.get("mode"), change.data.get("allowAllPermissionMode"))
        if change.data.get("allowAllPermissions"):
            return True
        return any(mode not in (None, "manual", "off") for mode in modes)
    return settings().get("defaultPermissionMode") not in (None, "manual")
