"""Registers agentlink in Claude Code: hooks and permissions in settings.json, the server in .claude.json."""

from __future__ import annotations

import os
import shlex
from fnmatch import fnmatchcase

from ... import paths
from ...files import as_list, as_object
from ...git import projects
from .. import hook_entries, plugins, programs, settings
from ..settings import Diagnosis, FileChange, Json, Wanted, drop_if_empty, read_exactly, section
from . import NAME, home, plugin, user_config
from .hooks import EDIT_TOOLS, KINDS, SPAWN_TOOLS, WAKE_SUMMARY

TESTED_VERSION = "2.1.358"
_USUAL_HISTORY_DAYS = 30
_SERVER_RULE = "mcp__agentlink"
_NO_HOOKS = ("--settings", '{"disableAllHooks":true}')  # or even `mcp get` would fire SessionEnd
_WAKING = {"asyncRewake": True, "rewakeMessage": f"{WAKE_SUMMARY}:", "rewakeSummary": WAKE_SUMMARY}


def _state_file() -> str:
    return user_config.state_files()[0]


def _read(path: str) -> Json:
    return settings.parse(path, read_exactly(path))


def hook_groups(command: list[str]) -> dict[str, list[Json]]:
    """Return agentlink's entries for Claude Code's `hooks` table, keyed by event name.

    Each entry has `command` as one plain shell line, because other programs run Claude Code's hooks too: they ignore a
    separate `args` list, and Cursor appends a here-document to the line.
    """
    # The client or the user puts a path in place of these two, and it may have a space.
    stand_ins = (plugin.LAUNCHER, hook_entries.PLACEHOLDER)
    line = " ".join(f'"{word}"' if word in stand_ins else shlex.quote(word) for word in command)
    handler = {"type": "command", "command": line, "timeout": hook_entries.HOOK_TIMEOUT_SECONDS}
    groups: dict[str, list[Json]] = {}
    for event, kind in KINDS.items():
        matcher = {"matcher": "|".join(("Bash", *EDIT_TOOLS, *SPAWN_TOOLS))} if kind == "before_tool" else {}
        waking = _WAKING if kind == "wake" else {}
        groups[event] = [{**matcher, "hooks": [{**handler, **waking}]}]
    return groups


def repository_files() -> dict[str, Json]:
    of_plugin = hook_groups(hook_entries.hook_command(NAME, plugins.PYTHON, plugin.LAUNCHER))
    by_hand = hook_groups(hook_entries.hook_command(NAME))
    return {"hooks/claude-settings.json": {"hooks": by_hand}, **plugin.manifests({"hooks": of_plugin})}


def _server_rule() -> str:
    return "mcp__" + plugin.SERVER.replace(":", "_") if plugin.enabled() else _SERVER_RULE


def _rules(wanted: Wanted, server: str = _SERVER_RULE) -> list[str]:
    # The user's rules against a tool do not know the name that it has in the plugin.
    tools = [t for t in wanted.allowed_tools if server == _SERVER_RULE or not _is_restricted(_SERVER_RULE, t)]
    return [f"{server}__{tool}" for tool in tools]


def _has_rule(kind: str, server: str, tool: str) -> bool:
    layers = user_config.layers()
    if user_config.strongest(user_config.managed(), "allowManagedPermissionRulesOnly"):
        layers = user_config.managed()
    rules = user_config.rules(layers, kind)
    rules = [rule for rule in rules if kind != "allow" or rule.startswith(server)]  # no wider pattern allows
    return any(rule == server or fnmatchcase(f"{server}__{tool}", rule) for rule in rules)


def _is_restricted(server: str, tool: str) -> bool:
    return _has_rule("ask", server, tool) or _has_rule("deny", server, tool)


def is_allowed(tool: str) -> bool:
    return _has_rule("allow", _server_rule(), tool) and not _is_restricted(_server_rule(), tool)


def _server(wanted: Wanted) -> Json:
    return {"type": "stdio", "command": wanted.server[0], "args": wanted.server[1:]}


def _remove_server(data: Json) -> None:
    if as_object(data.get("mcpServers")).pop("agentlink", None) is not None:
        drop_if_empty(data, "mcpServers")


def _remove_settings(data: Json, added: list[str]) -> None:
    hook_entries.remove_hooks(data)
    permissions = as_object(data.get("permissions"))
    if any(rule in added for rule in as_list(permissions.get("allow"))):
        permissions["allow"] = [rule for rule in permissions["allow"] if rule not in added]
        drop_if_empty(permissions, "allow")
        drop_if_empty(data, "permissions")


def install(wanted: Wanted, added: list[str]) -> list[FileChange]:
    path = home("settings.json")
    key = plugin.enabled()

    def add_settings(data: Json) -> None:
        if key:
            hook_entries.remove_hooks(data)
        else:
            hook_entries.add_hooks(data, hook_groups(wanted.hook), path)
        allow = section(section(data, "permissions", dict, path), "allow", list, path)
        missing = [rule for rule in _rules(wanted, _server_rule()) if rule not in allow]
        allow += missing
        added.extend(rule for rule in missing if rule not in added)

    def add_server(data: Json) -> None:
        entry = section(section(data, "mcpServers", dict, _state_file()), "agentlink", dict, _state_file())
        entry.update(_server(wanted))

    edit = settings.plan_addition(path, add_settings, lambda data: _remove_settings(data, added))
    if key:
        edit.notes.append(
            f"The plugin {key} brings Claude Code's hooks and server, so its settings get only the rules."
        )
        return [edit, settings.plan_removal(_state_file(), _remove_server)]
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
    if key := plugin.enabled():
        edit.notes.append(f"The plugin stays on; `claude plugin uninstall {key}` removes it.")
    return [edit, *(settings.plan_removal(path, _remove_server) for path in user_config.state_files())]


def _registered_server() -> list[str]:
    entry = as_object(as_object(_read(_state_file()).get("mcpServers")).get("agentlink"))
    return [str(word) for word in (entry["command"], *as_list(entry.get("args")))] if "command" in entry else []


def server_command() -> list[str]:
    if registered := _registered_server():
        return registered
    key = plugin.enabled(paths.current_folder())
    if not key:
        return []
    return [plugins.PYTHON, "-I", "-S", os.path.join(plugin.folder(key), "agentlink", "launch.py")]


def server_obstacle() -> str:
    here = paths.current_folder()
    name = "agentlink" if _registered_server() else plugin.SERVER
    denied = [entry for layer in user_config.layers(here) for entry in as_list(layer.get("deniedMcpServers"))]
    project = as_object(as_object(_read(_state_file()).get("projects")).get(projects.root(here)))
    if path := user_config.managed_servers_file():
        return f"{path} shuts out every other server; ask your administrator to add agentlink there"
    if {"serverName": name} in denied or {"serverCommand": server_command()} in denied:
        return "deniedMcpServers in Claude Code's settings names it; take it out, or ask your administrator"
    if name != plugin.SERVER and user_config.is_only_for_plugins("mcp"):
        return "your company's strictPluginOnlyCustomization allows only plugins' servers; use the plugin"
    if name in as_list(project.get("disabledMcpServers")):
        return "it is switched off in this project; turn it on under /mcp"
    # Not in this folder, where the client would start the project's own server of that name.
    if programs.find(NAME) and (name != plugin.SERVER or plugin.enabled()):
        if "No MCP server" in "".join(programs.run(NAME, [*_NO_HOOKS, "mcp", "get", name])[1:]):
            return f"`claude mcp get {name}` does not find it; ask your administrator about allowedMcpServers"
    return ""


def _hooks_obstacle(here: str, key: str) -> str:
    managed = user_config.managed()
    if user_config.strongest(user_config.layers(here), "disableAllHooks"):
        return "disableAllHooks is on in your, this project's or your company's settings; turn it off to use the hooks"
    if user_config.strongest(managed, "allowManagedHooksOnly") and not plugin.enabled_in(managed):
        return "your company's allowManagedHooksOnly blocks them; ask your administrator to enable the plugin"
    if not key and user_config.is_only_for_plugins("hooks"):
        return "your company's strictPluginOnlyCustomization allows only plugins' hooks; use the plugin"
    return ""


def checks() -> list[Diagnosis]:
    here = paths.current_folder()
    path = home("settings.json")
    if_silent = "start `claude` and send a prompt"
    own = _read(path)
    key = plugin.enabled(here)
    if obstacle := _hooks_obstacle(here, key):
        found = [Diagnosis("claude hooks", False, obstacle)]
    elif key:
        found = hook_entries.check_firing(NAME, list(KINDS), if_silent)
    else:
        found = hook_entries.check_hooks(NAME, own, list(KINDS), path, if_silent)
    is_doubled = bool(key) and (hook_entries.has_our_hooks(own) or bool(_registered_server()))
    if is_doubled and not plugin.enabled():
        found.append(Diagnosis("claude plugin", False, f"{key} doubles what install added; disable it in this project"))
    elif key:
        found.append(hook_entries.check_plugin(NAME, key, is_doubled))
    if path := user_config.managed_servers_file():
        why = f"under {path} no fork can do without MCP servers, so closed sessions cannot be asked"
        found.append(Diagnosis("claude forks", False, f"{why}; read them instead"))
    return [*found, _history(here)]


def _history(here: str) -> Diagnosis:
    days = user_config.strongest(user_config.layers(here), "cleanupPeriodDays")
    if not isinstance(days, int):
        days = _USUAL_HISTORY_DAYS
    loss = f"Claude Code deletes a transcript after {days} days, and then only its memories are left"
    return Diagnosis("claude history", True, f"{loss}; cleanupPeriodDays in {home('settings.json')} changes that")
