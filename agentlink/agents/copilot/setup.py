"""Registers agentlink's hooks (in hooks/agentlink.json) and MCP server with Copilot CLI, and checks or removes them."""

from __future__ import annotations

import os
import shlex

from ... import paths
from ...files import as_list, as_object, as_text
from ...git import projects
from .. import backups, hook_entries, settings
from ..settings import Diagnosis, FileChange, Json, Wanted, read_exactly, section
from . import NAME, home, messages, user_config
from .hooks import KINDS

TESTED_VERSION = "1.0.102"
_TIMEOUT_MS = 600_000
_UNASKED_TOOLS = ("list_sessions", "read_session", "search", "recall")  # `readOnlyHint` lets these run unasked
_NO_RULES = (
    "Copilot CLI keeps no allow rules for all folders, so it asks before the other tools, even with "
    "--allow-messaging. Choose \"don't ask again\" there, or start it with --allow-tool='agentlink(remember)' "
    "and the like."
)
_LIMITS = (
    "a busy session answers after its turn; an idle one cannot be woken, and answers by fork; "
    "see `agentlink help clients`"
)


def _hooks_file() -> str:
    return home("hooks", "agentlink.json")


def _servers_file() -> str:
    return home("mcp-config.json")


def hook_groups(command: list[str]) -> dict[str, list[Json]]:
    groups = {}
    for event, kind in KINDS.items():
        watched = (messages.SHELL_TOOL, messages.SPAWN_TOOL, *messages.EDIT_TOOLS)
        matcher = {"matcher": "|".join(watched)} if kind == "before_tool" else {}
        # If the hook could fail, as when Python is missing, Copilot would deny every tool call.
        line = shlex.join([*command, event]) + hook_entries.NEVER_FAILS
        groups[event] = [{"type": "command", **matcher, "bash": line, "timeoutSec": hook_entries.HOOK_TIMEOUT_SECONDS}]
    return groups


def _hooks(command: list[str]) -> Json:
    return {"version": 1, "hooks": hook_groups(command)}


def _as_handler(entry: object) -> Json:
    """Return a Copilot hook entry as `{"command": …}`, the form that the shared hook helpers expect."""
    return {"command": as_text(as_object(entry).get("bash"))}


def _is_ours(entry: object) -> bool:
    return hook_entries.is_ours(_as_handler(entry))


def _remove_hooks(data: Json) -> None:
    table = as_object(data.get("hooks"))
    for event in [event for event, entries in table.items() if any(map(_is_ours, as_list(entries)))]:
        table[event] = [entry for entry in table[event] if not _is_ours(entry)]
        settings.drop_if_empty(table, event)
        _clear_if_bare(data, {"version": 1, "hooks": {}}, _hooks_file())


def _clear_if_bare(data: Json, bare: Json, path: str) -> None:
    """Empty the settings `data`, so that the file `path` is deleted, if only the skeleton `bare` is left.

    This applies only to a file that agentlink created. The user's own file keeps its empty table, which Copilot
    expects.
    """
    if data == bare and not os.path.exists(backups.find(path)):
        data.clear()


def _server(wanted: Wanted) -> Json:
    return {"type": "local", "command": wanted.server[0], "args": wanted.server[1:]}


def _remove_server(data: Json) -> None:
    if as_object(data.get("mcpServers")).pop("agentlink", None) is not None:
        _clear_if_bare(data, {"mcpServers": {}}, _servers_file())


def install(wanted: Wanted, added: list[str]) -> list[FileChange]:
    def add_hooks(data: Json) -> None:
        data.setdefault("version", 1)
        table = section(data, "hooks", dict, _hooks_file())
        for event, (ours,) in hook_groups(wanted.hook).items():
            present = section(table, event, list, _hooks_file())
            present[:] = [*(entry for entry in present if not _is_ours(entry)), ours]

    def add_server(data: Json) -> None:
        entry = section(section(data, "mcpServers", dict, _servers_file()), "agentlink", dict, _servers_file())
        entry.update(_server(wanted))
        entry.setdefault("tools", ["*"])
        entry.setdefault("timeout", _TIMEOUT_MS)

    server = settings.plan_addition(_servers_file(), add_server, _remove_server, comments=True)
    server.notes.append(_NO_RULES)
    return [settings.plan_addition(_hooks_file(), add_hooks, _remove_hooks), server]


def uninstall(added: list[str]) -> list[FileChange]:
    server = settings.plan_removal(_servers_file(), _remove_server, comments=True)
    return [settings.plan_removal(_hooks_file(), _remove_hooks), server]


def entries(wanted: Wanted) -> dict[str, str]:
    servers = {"mcpServers": {"agentlink": {**_server(wanted), "tools": ["*"], "timeout": _TIMEOUT_MS}}}
    return {
        _hooks_file(): settings.rewrite(None, _hooks(wanted.hook)),
        _servers_file(): settings.rewrite(None, servers),
    }


def repository_files() -> dict[str, Json]:
    return {"hooks/copilot-hooks.json": _hooks(hook_entries.hook_command(NAME))}


def is_allowed(tool: str) -> bool:
    offered = as_list(user_config.server().get("tools", ["*"]))
    return tool in _UNASKED_TOOLS and ("*" in offered or tool in offered)


def server_command() -> list[str]:
    entry = user_config.server()
    return [str(word) for word in (entry["command"], *as_list(entry.get("args")))] if "command" in entry else []


def _settings_here() -> Json:
    return user_config.settings(projects.worktree(paths.current_folder()))


def server_obstacle() -> str:
    if "agentlink" in as_list(_settings_here().get("disabledMcpServers")):
        return "it is switched off; turn it on under /mcp"
    return ""


def checks() -> list[Diagnosis]:
    if _settings_here().get("disableAllHooks"):
        fault = "disableAllHooks is on in your or this project's settings; turn it off to use the hooks"
        return [Diagnosis("copilot hooks", False, fault)]
    table = as_object(settings.parse(_hooks_file(), read_exactly(_hooks_file())).get("hooks"))
    groups = {event: [{"hooks": [*map(_as_handler, as_list(entries))]}] for event, entries in table.items()}
    found = hook_entries.check_hooks(
        NAME, {"hooks": groups}, list(KINDS), _hooks_file(), "start `copilot` and send a prompt"
    )
    return [*found, Diagnosis("copilot messages", True, _LIMITS)]
