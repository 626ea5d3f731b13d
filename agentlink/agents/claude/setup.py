"""Registers agentlink in Claude Code: hooks and permissions in settings.json, the server in .claude.json."""

from __future__ import annotations

import os

from ...files import as_list, as_object
from .. import settings
from ..settings import Diagnosis, FileChange, Json, Wanted, drop_if_empty, read_exactly, section
from . import NAME, home
from .hooks import EDIT_TOOLS, KINDS, SPAWN_TOOLS, WAKE_SUMMARY

TESTED_VERSION = "2.1.358"
_WAKING = {"asyncRewake": True, "rewakeMessage": f"{WAKE_SUMMARY}:", "rewakeSummary": WAKE_SUMMARY}


def _state_file() -> str:
    return home(".claude.json") if os.environ.get("CLAUDE_CONFIG_DIR") else os.path.expanduser("~/.claude.json")


def _read(path: str) -> Json:
    return settings.parse(path, read_exactly(path))


def hook_groups(command: list[str]) -> dict[str, list[Json]]:
    handler = {"type": "command", "command": command[0], "args": command[1:], "timeout": settings.HOOK_TIMEOUT_SECONDS}
    groups: dict[str, list[Json]] = {}
    for event, kind in KINDS.items():
        matcher = {"matcher": "|".join(("Bash", *EDIT_TOOLS, *SPAWN_TOOLS))} if kind == "before_tool" else {}
        groups[event] = [{**matcher, "hooks": [{**handler, **(_WAKING if kind == "wake" else {})}]}]
    return groups


def _rules(wanted: Wanted) -> list[str]:
    return [f"mcp__agentlink__{tool}" for tool in wanted.allowed_tools]


def _server(wanted: Wanted) -> Json:
    return {"type": "stdio", "command": wanted.server[0], "args": wanted.server[1:]}


def _remove_server(data: Json) -> None:
    if as_object(data.get("mcpServers")).pop("agentlink", None) is not None:
        drop_if_empty(data, "mcpServers")


def _remove_settings(data: Json, added: list[str]) -> None:
    settings.remove_hooks(data)
    permissions = as_object(data.get("permissions"))
    if any(rule in added for rule in as_list(permissions.get("allow"))):
        permissions["allow"] = [rule for rule in permissions["allow"] if rule not in added]
        drop_if_empty(permissions, "allow")
        drop_if_empty(data, "permissions")


def install(wanted: Wanted, added: list[str]) -> list[FileChange]:
    path = home("settings.json")

    def add_settings(data: Json) -> None:
        settings.add_hooks(data, hook_groups(wanted.hook), path)
        allow = section(section(data, "permissions", dict, path), "allow", list, path)
        missing = [rule for rule in _rules(wanted) if rule not in allow]
        allow += missing
        added.extend(rule for rule in missing if rule not in added)

    def add_server(data: Json) -> None:
        entry = section(section(data, "mcpServers", dict, _state_file()), "agentlink", dict, _state_file())
        entry.update(_server(wanted))

    edit = settings.plan_addition(path, add_settings, lambda data: _remove_settings(data, added))
    return [edit, settings.plan_addition(_state_file(), add_server, _remove_server)]


def entries(wanted: Wanted) -> dict[str, str]:
    edit = {"hooks": hook_groups(wanted.hook), "permissions": {"allow": _rules(wanted)}}
    servers = {"mcpServers": {"agentlink": _server(wanted)}}
    return {
        home("settings.json"): settings.rewrite(None, edit),
        _state_file(): settings.rewrite(None, servers),
    }


def uninstall(added: list[str]) -> list[FileChange]:
    edit = settings.plan_removal(home("settings.json"), lambda data: _remove_settings(data, added))
    return [edit, settings.plan_removal(_state_file(), _remove_server)]


def server_command() -> list[str]:
    entry = as_object(as_object(_read(_state_file()).get("mcpServers")).get("agentlink"))
    return [str(word) for word in (entry["command"], *as_list(entry.get("args")))] if "command" in entry else []


def checks() -> list[Diagnosis]:
    path = home("settings.json")
    edit = _read(path)
    if edit.get("disableAllHooks"):
        return [Diagnosis("claude hooks", False, f"disableAllHooks is on in {path}; turn it off to use the hooks")]
    return settings.check_hooks(NAME, edit, list(KINDS), path, "start `claude` and send a prompt")
