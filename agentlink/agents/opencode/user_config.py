"""What the user has set in OpenCode. Its files may have comments and trailing commas, and are only read."""

from __future__ import annotations

import os
from fnmatch import fnmatchcase

from ...files import as_object
from .. import jsonc
from . import config_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_NAMES = ("opencode.json", "opencode.jsonc")
_MANAGED = ("/etc/opencode", "/Library/Application Support/opencode")


def of_environment() -> dict[str, Any]:
    return jsonc.parse(os.environ.get("OPENCODE_CONFIG_CONTENT", ""))


def _upwards(cwd: str) -> list[str]:
    parent = os.path.dirname(cwd)
    return [cwd, *_upwards(parent)] if parent != cwd else []


def plugin_folders(cwd: str = "") -> list[str]:
    """The folders into which OpenCode, started in `cwd`, installs the package for writing plugins."""
    own = [os.path.join(folder, ".opencode") for folder in (os.path.expanduser("~"), *_upwards(cwd))]
    others = [folder for folder in (*own, os.environ.get("OPENCODE_CONFIG_DIR", "")) if os.path.isdir(folder)]
    return list(dict.fromkeys([config_folder(), *others]))


def layers(cwd: str = "") -> list[dict[str, Any]]:
    """The settings that apply in `cwd`, weakest first."""
    folders = [*reversed(_upwards(cwd)), *plugin_folders(cwd)[1:], *_MANAGED]
    found = [*map(config_folder, ("config.json", *_NAMES)), os.environ.get("OPENCODE_CONFIG", "")]
    found += [os.path.join(folder, name) for folder in folders for name in _NAMES]
    return [*map(jsonc.read, found), of_environment()]


def servers(cwd: str) -> dict[str, Any]:
    return {name: server for layer in layers(cwd) for name, server in as_object(layer.get("mcp")).items()}


def as_rules(given: object) -> dict[str, Any]:
    """Rules by pattern. A bare action stands for all."""
    return {"*": given} if isinstance(given, str) else as_object(given)


def rule_for(tool: str) -> object:
    """What the user's own rules say of a tool: "allow", "ask", "deny" or None. The last one that matches decides."""
    rules: dict[str, Any] = {}
    for layer in layers():
        rules.update(as_rules(layer.get("permission")))
    matching = [rule for pattern, rule in rules.items() if fnmatchcase(tool, pattern)]
    return next(filter(None, (rule.get("*") if isinstance(rule, dict) else rule for rule in matching[::-1])), None)
