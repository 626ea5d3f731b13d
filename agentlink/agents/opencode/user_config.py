"""Reads OpenCode's settings files, and works out what their permission rules allow.

The files may have comments and trailing commas, and are never written.
"""

from __future__ import annotations

import os
from fnmatch import fnmatchcase

from ...files import as_object
from .. import allow_rules
from ..settings import parse_loosely, read_loosely
from . import config_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FILE_READERS = ("read", "grep", "glob", "list")
_ASKED_BY_DEFAULT = ("*.env", "*.env.*")  # OpenCode asks before it reads these
_NAMES = ("opencode.json", "opencode.jsonc")
_MANAGED = ("/etc/opencode", "/Library/Application Support/opencode")


def of_environment() -> dict[str, Any]:
    return parse_loosely(os.environ.get("OPENCODE_CONFIG_CONTENT", ""))


def _upwards(cwd: str) -> list[str]:
    parent = os.path.dirname(cwd)
    return [cwd, *_upwards(parent)] if parent != cwd else []


def plugin_folders(cwd: str = "") -> list[str]:
    """Return the config folders in which OpenCode, started in `cwd`, installs its plugin package from npm."""
    own = [os.path.join(folder, ".opencode") for folder in (os.path.expanduser("~"), *_upwards(cwd))]
    others = [folder for folder in (*own, os.environ.get("OPENCODE_CONFIG_DIR", "")) if os.path.isdir(folder)]
    return list(dict.fromkeys([config_folder(), *others]))


def layers(cwd: str = "") -> list[dict[str, Any]]:
    """Return the parsed content of each settings source that applies in `cwd`, lowest precedence first."""
    folders = [*reversed(_upwards(cwd)), *plugin_folders(cwd)[1:], *_MANAGED]
    found = [*map(config_folder, ("config.json", *_NAMES)), os.environ.get("OPENCODE_CONFIG", "")]
    found += [os.path.join(folder, name) for folder in folders for name in _NAMES]
    return [*map(read_loosely, found), of_environment()]


def of_project(cwd: str) -> list[dict[str, Any]]:
    """Return the parsed project settings files for `cwd`, without the global ones, lowest precedence first."""
    users = plugin_folders()
    folders = [each for folder in reversed(_upwards(cwd)) for each in (folder, os.path.join(folder, ".opencode"))]
    return [read_loosely(os.path.join(folder, name)) for folder in folders if folder not in users for name in _NAMES]


def servers(cwd: str) -> dict[str, Any]:
    return {name: server for layer in layers(cwd) for name, server in as_object(layer.get("mcp")).items()}


def as_rules(given: object) -> dict[str, Any]:
    """Return a `permission` value as a dict from pattern to action. A bare "allow" becomes {"*": "allow"}."""
    return {"*": given} if isinstance(given, str) else as_object(given)


def rule_for(tool: str) -> object:
    """Return the action that the user's global permission rules give `tool`: "allow", "ask", "deny" or None.

    The last matching rule decides.
    """
    rules: dict[str, Any] = {}
    for layer in layers():
        rules.update(as_rules(layer.get("permission")))
    matching = [rule for pattern, rule in rules.items() if fnmatchcase(tool, pattern)]
    actions = (rule.get("*") if isinstance(rule, dict) else rule for rule in reversed(matching))
    return next(filter(None, actions), None)


def _rules_of(tool: str, permission: object) -> list[tuple[str, object]]:
    """Return the (pattern, action) pairs in a `permission` setting that apply to `tool`. The last match decides."""
    matching = [rule for name, rule in as_rules(permission).items() if fnmatchcase(tool, name)]
    return [pair for rule in matching for pair in as_rules(rule).items()]


def only_reading(permission: object) -> dict[str, Any]:
    """Return rules that allow only reading, and only the files that the `permission` setting allows unasked."""
    found: dict[str, Any] = {"*": "deny", **{tool: {"*": "allow"} for tool in FILE_READERS}}
    found["read"].update(dict.fromkeys(_ASKED_BY_DEFAULT, "deny"))
    for tool in FILE_READERS:
        for pattern, action in _rules_of(tool, permission):
            found[tool].pop(pattern, None)
            found[tool][pattern] = "allow" if action == "allow" else "deny"
    return found


def held_back(layer: dict[str, Any]) -> list[tuple[str, str]]:
    """Return the (tool, pattern) pairs for which one settings file denies a file-reading tool, or makes it ask."""
    found = []
    for tool in FILE_READERS:
        if as_object(layer.get("tools")).get(tool) is False:
            found.append((tool, "*"))
        rules = _rules_of(tool, layer.get("permission"))
        # A later rule for all files undoes those before it, as in {"*": "ask", "read": "allow"}.
        start = max((at for at, (pattern, _) in enumerate(rules) if pattern == "*"), default=0)
        found += [(tool, pattern) for pattern, action in rules[start:] if action != "allow"]
    return found


def allows_any_command(cwd: str, agent: str) -> bool:
    """Return True if the OpenCode agent named `agent` may run any command in `cwd` unasked, which is the default."""
    found = layers(cwd)
    agents = [as_object(as_object(layer.get("agent")).get(agent)) for layer in found]
    allowed = {"*": True}
    for settings in (*found, *agents):
        for pattern, action in _rules_of("bash", settings.get("permission")):
            if pattern == "*":
                allowed.clear()
            allowed[pattern] = action == "allow"
    return any(is_allowed and allow_rules.covers_any_command(pattern) for pattern, is_allowed in allowed.items())
