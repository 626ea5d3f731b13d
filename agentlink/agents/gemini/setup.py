"""Registers agentlink's hooks, MCP server and tool policy file with Gemini CLI, and checks or removes them."""

from __future__ import annotations

import json
import os
import shlex

from ... import paths
from ...errors import AgentlinkError
from ...files import as_list, as_object, as_text
from .. import hook_entries, settings
from ..settings import Diagnosis, FileChange, Json, Wanted, read_exactly, section
from . import NAME, config_folder, messages, user_config
from .hooks import KINDS
from .user_config import SERVER

TESTED_VERSION = "0.72.0"
_HEADING = (
    "# `agentlink install` writes this file, and `agentlink uninstall` deletes it. Put your own rules in another.\n"
)
# Gemini CLI hides these variables from an MCP server unless the server's entry lists them. Never list a key or a token
# here: `gemini mcp add` writes the value of each into the settings file.
_PASSED_ON = """
    GOOGLE_CLOUD_PROJECT CODEX_CA_CERTIFICATE SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS SSH_AUTH_SOCK
""".split()
_NOTES = (
    "Gemini CLI runs agentlink only in folders that you trust, and its output cannot be filtered.",
    "It is told to give the server SSH_AUTH_SOCK, your certificates' paths and GOOGLE_CLOUD_PROJECT, and no API key. "
    "So a fork that one of its sessions asks for needs a stored login.",
)
_NO_FILTER = (
    "not possible: each way to replace a command's output hides the command from you or weakens a check of Gemini CLI's"
)
_NO_WAKING = (
    "a session cannot be woken: a fork answers questions, and notices wait for its next tool call or prompt; "
    "see `agentlink help clients`"
)


def _settings_file() -> str:
    return config_folder("settings.json")


def _policy_file() -> str:
    return config_folder("policies", "agentlink.toml")


def _own_settings() -> Json:
    return settings.parse(_settings_file(), read_exactly(_settings_file()), comments=True)


def hook_groups(command: list[str]) -> dict[str, list[Json]]:
    line = shlex.join(command) + hook_entries.NEVER_FAILS
    timeout = hook_entries.HOOK_TIMEOUT_SECONDS * 1000
    tools = {"matcher": f"^({'|'.join((messages.SHELL_TOOL, *messages.EDIT_TOOLS, messages.SPAWN_TOOL))})$"}
    handler = {"name": SERVER, "type": "command", "command": line, "timeout": timeout}
    groups: dict[str, list[Json]] = {}
    for event, kind in KINDS.items():
        matcher = tools if kind == "before_tool" else {}
        groups[event] = [{**matcher, "hooks": [{**handler}]}]
    return groups


def _server(wanted: Wanted) -> Json:
    return {"command": wanted.server[0], "args": wanted.server[1:], "env": {name: f"${name}" for name in _PASSED_ON}}


def _stale(entry: Json) -> list[str]:
    """Return the names of the variables in agentlink's MCP server `entry` whose value is a path that is gone."""
    given = {name: as_text(as_object(entry.get("env")).get(name)) for name in _PASSED_ON}
    return [
        name for name, path in given.items() if os.path.isabs(path) and "$" not in path and not os.path.exists(path)
    ]


def _own_entry() -> Json:
    return as_object(as_object(_own_settings().get("mcpServers")).get(SERVER))


def _policy(tools: list[str]) -> str:
    """Return the text of the policy file that allows these tools.

    Its rule has the lowest priority, so that the user's own rules decide. Plan mode keeps its own limits.
    """
    if not tools:
        return _HEADING
    rule = f'mcpName = "{SERVER}"\ntoolName = {json.dumps(tools)}\nmodes = ["default", "autoEdit", "yolo"]\n'
    return _HEADING + f'[[rule]]\n{rule}decision = "allow"\npriority = 0\n'


def _remove(data: Json) -> None:
    hook_entries.remove_hooks(data)
    if as_object(data.get("mcpServers")).pop(SERVER, None) is not None:
        settings.drop_if_empty(data, "mcpServers")


def _is_our_policy(text: str | None) -> bool:
    return (text or "").startswith(_HEADING.rstrip())


def _add_policy(wanted: Wanted) -> FileChange:
    path = _policy_file()
    if (old := read_exactly(path)) is not None and not _is_our_policy(old):
        raise AgentlinkError(f"{path} was not written by agentlink; rename it. Nothing was changed")
    earlier = [str(tool) for rule in user_config.rules_in(path) for tool in as_list(rule.get("toolName"))]
    others = [other for other in user_config.policy_files() if other != path]
    tools = dict.fromkeys([*earlier, *wanted.allowed_tools])
    # Leave out a tool that the user restricts: among rules of equal priority the first wins, which may be ours.
    allowed = [tool for tool in tools if user_config.decision(tool, others) in ("", "allow")]
    return FileChange(path, old, _policy(allowed), True)


def install(wanted: Wanted, added: list[str]) -> list[FileChange]:
    path = _settings_file()

    def add(data: Json) -> None:
        hook_entries.add_hooks(data, hook_groups(wanted.hook), path)
        entry = section(section(data, "mcpServers", dict, path), SERVER, dict, path)
        ours = _server(wanted)
        renewed = {name: ours["env"][name] for name in _stale(entry)}
        entry.update(ours, env={**ours["env"], **as_object(entry.get("env")), **renewed})

    edit = settings.plan_addition(path, add, _remove, comments=True)
    edit.notes += _NOTES
    return [edit, _add_policy(wanted)]


def uninstall(added: list[str]) -> list[FileChange]:
    policy = read_exactly(_policy_file())
    removal = [FileChange(_policy_file(), policy, None, True)] if _is_our_policy(policy) else []
    return [settings.plan_removal(_settings_file(), _remove, comments=True), *removal]


def _entries(wanted: Wanted) -> Json:
    return {"hooks": hook_groups(wanted.hook), "mcpServers": {SERVER: _server(wanted)}}


def entries(wanted: Wanted) -> dict[str, str]:
    return {_settings_file(): settings.rewrite(None, _entries(wanted)), _policy_file(): _policy(wanted.allowed_tools)}


def repository_files() -> dict[str, Json]:
    wanted = Wanted(["python3", "-I", "-S", hook_entries.PLACEHOLDER], hook_entries.hook_command(NAME), [])
    return {"hooks/gemini-settings.json": _entries(wanted)}


def is_allowed(tool: str) -> bool:
    return user_config.decision(tool, user_config.policy_files()) == "allow"


def server_command() -> list[str]:
    entry = _own_entry()
    return [str(word) for word in (entry["command"], *as_list(entry.get("args")))] if "command" in entry else []


def server_obstacle() -> str:
    here = paths.current_folder()
    allowed = [as_list(names) for names in user_config.values("mcp", "allowed", folder=here)]
    if SERVER in user_config.listed("mcp", "excluded", folder=here):
        return "mcp.excluded in Gemini CLI's settings names it; take it out, or ask your administrator"
    if any(names and SERVER not in names for names in allowed):
        return "mcp.allowed in Gemini CLI's settings lacks it; add it, or ask your administrator"
    if user_config.is_server_disabled():
        return f"it is switched off; run `gemini mcp enable {SERVER}`"
    return ""


def _check_hooks(here: str) -> list[Diagnosis]:
    name = f"{NAME} hooks"
    own = _own_settings()
    if user_config.is_off("hooksConfig", "enabled", folder=here):
        return [Diagnosis(name, False, "hooksConfig.enabled is false in Gemini CLI's settings; take that out")]
    if SERVER in user_config.listed("hooksConfig", "disabled", folder=here):
        return [Diagnosis(name, False, f"they are switched off; type `/hooks enable {SERVER}` in Gemini CLI")]
    advice = "start `gemini` in a folder that you trust, and send a prompt"
    return hook_entries.check_hooks(NAME, own, list(KINDS), _settings_file(), advice)


def checks() -> list[Diagnosis]:
    here = paths.current_folder()
    found = _check_hooks(here)
    if not user_config.is_trusted(here):
        why = "Gemini CLI does not trust this folder, so it runs no hook and no server here; see its /permissions"
        found.append(Diagnosis.switched_off(f"{NAME} trust", why))
    if stale := _stale(_own_entry()):
        why = f"{_settings_file()} gives the server a path that is gone as {', '.join(stale)}; run `agentlink install`"
        found.append(Diagnosis(f"{NAME} variables", False, why))
    limits = {"messages": _NO_WAKING, "filter": _NO_FILTER}
    return [*found, *(Diagnosis.switched_off(f"{NAME} {name}", why) for name, why in limits.items())]
