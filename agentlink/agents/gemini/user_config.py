"""Reads Gemini CLI's settings and policy files, to learn which folders are trusted and which tools are allowed."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from fnmatch import fnmatchcase

from ... import files, paths
from ...files import as_list, as_object, as_text
from .. import allow_rules, toml
from ..settings import Json, read_loosely
from . import config_folder

_SHELL_NAMES = ("run_shell_command", "ShellTool", "*")
SERVER = "agentlink"
_MANAGED = "/Library/Application Support/GeminiCli" if sys.platform == "darwin" else "/etc/gemini-cli"


def values(*keys: str, folder: str = "") -> list[object]:
    """Return the value of the nested setting `keys` from each settings file that has it, highest precedence first.

    If `folder` is given, that project's settings file is included.
    """
    managed = os.environ.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or os.path.join(_MANAGED, "settings.json")
    project = [os.path.join(folder, ".gemini", "settings.json")] if folder else []
    beside = os.path.join(os.path.dirname(managed), "system-defaults.json")
    defaults = os.environ.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") or beside
    found: list[object] = [read_loosely(path) for path in (managed, *project, config_folder("settings.json"), defaults)]
    for key in keys:
        found = [as_object(layer).get(key) for layer in found]
    return [value for value in found if value is not None]


def is_off(*keys: str, folder: str = "") -> bool:
    return values(*keys, folder=folder)[:1] == [False]


def listed(*keys: str, folder: str = "") -> list[str]:
    return [as_text(item) for value in values(*keys, folder=folder) for item in as_list(value)]


def is_server_disabled() -> bool:
    return as_object(read_loosely(config_folder("mcp-server-enablement.json")).get(SERVER)).get("enabled") is False


def is_trusted(folder: str) -> bool:
    if (chosen := os.environ.get("GEMINI_CLI_TRUST_WORKSPACE")) in ("true", "false"):
        return chosen == "true"
    if is_off("security", "folderTrust", "enabled"):
        return True
    rules = read_loosely(os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or config_folder("trustedFolders.json"))
    for path, level in sorted(rules.items(), key=lambda rule: -len(rule[0])):
        covered = os.path.dirname(path) if level == "TRUST_PARENT" else path
        if paths.is_inside(paths.real(folder), paths.real(covered)):
            return level in ("TRUST_FOLDER", "TRUST_PARENT")
    return False


def policy_files() -> list[str]:
    """Return the paths of the TOML policy files, which hold tool permission rules, that Gemini CLI reads.

    The setting `policyPaths` replaces the user's usual policy folder.
    """
    chosen = [os.path.expanduser(path) for path in listed("policyPaths")] or [config_folder("policies")]
    found = []
    for path in (os.path.join(_MANAGED, "policies"), *chosen):
        found += [os.path.join(path, name) for name in sorted(files.names_in(path))] or [path]
    return [path for path in found if path.endswith(".toml")]


def rules_in(path: str) -> list[Json]:
    with suppress(toml.TomlError):
        return [as_object(rule) for rule in as_list(toml.parse(files.read_text(path)).data.get("rule"))]
    return []


def allows_any_command(folder: str, options: list[str]) -> bool:
    """Return True if a setting, a policy or the command-line `options` let any command run unasked in `folder`."""
    for entry in (*listed("tools", "allowed", folder=folder), *options):
        tool, _, prefix = entry.removesuffix(")").partition("(")
        if tool in _SHELL_NAMES and allow_rules.is_open_ended(prefix.split()):
            return True
    of_project = os.path.join(folder, ".gemini", "policies")
    policies = [*policy_files(), *(os.path.join(of_project, name) for name in files.names_in(of_project))]
    policies += [option for option in options if option.endswith(".toml")]
    return any(_allows_shell(rule) for path in policies for rule in rules_in(os.path.join(folder, path)))


def _allows_shell(rule: Json) -> bool:
    names = as_list(rule.get("toolName")) or [rule.get("toolName", _SHELL_NAMES[0])]
    if rule.get("decision") != "allow" or "mcpName" in rule or not any(name in _SHELL_NAMES for name in names):
        return False
    if rule.get("commandRegex", ".*") != ".*" or rule.get("argsPattern", ".*") != ".*":
        return False
    prefixes = as_list(rule.get("commandPrefix")) or [rule.get("commandPrefix")]
    return any(allow_rules.is_open_ended(as_text(prefix).split()) for prefix in prefixes)


def _covers(rule: Json, tool: str) -> bool:
    names = [as_text(name) for name in as_list(rule.get("toolName")) or [rule.get("toolName")]]
    if "mcpName" in rule:
        return rule["mcpName"] in (SERVER, "*") and any(name in (tool, "*") for name in names)
    return any(fnmatchcase(f"mcp_{SERVER}_{tool}", name) for name in names)


def decision(tool: str, policies: list[str]) -> str:
    """Return how Gemini CLI treats a call of agentlink's MCP tool `tool`: "allow", "ask_user", "deny" or "" (no rule).

    This follows from the settings and the policy files `policies`, for an interactive session in the default mode.
    """
    name = f"mcp_{SERVER}_{tool}"
    if any(fnmatchcase(name, other) for key in ("exclude", "confirmationRequired") for other in listed("tools", key)):
        return "ask_user"
    if values("tools", "core") and name not in listed("tools", "core") + listed("tools", "allowed"):
        return "deny"
    # The greatest tuple wins: an administrator's rule, then the higher priority, then a rule that restricts.
    ranked = [
        (path.startswith(_MANAGED), rule["priority"], rule.get("decision") != "allow", as_text(rule.get("decision")))
        for path in policies
        for rule in rules_in(path)
        if _covers(rule, tool) and isinstance(rule.get("priority"), int) and rule.get("interactive") is not False
        if "default" in as_list(rule.get("modes", ["default"]))
    ]
    if True in values("mcpServers", SERVER, "trust") or {SERVER, "*"} & {*listed("mcp", "allowed")}:
        ranked.append((False, 100, False, "allow"))
    return max(ranked)[-1] if ranked else ""
