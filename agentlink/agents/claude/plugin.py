"""Generates the manifests that make agentlink a Claude Code plugin, and detects whether that plugin is enabled."""

from __future__ import annotations

from ... import files
from ...files import as_list, as_object, as_text
from .. import plugins
from ..settings import Json
from . import home, user_config

SERVER = "plugin:agentlink:agentlink"
LAUNCHER = "${CLAUDE_PLUGIN_ROOT}/agentlink/launch.py"


def manifests(hooks: Json) -> dict[str, Json]:
    server = {"command": plugins.PYTHON, "args": ["-I", "-S", LAUNCHER]}
    owner = {"name": plugins.NAME}
    return {
        ".claude-plugin/marketplace.json": {
            "name": plugins.NAME,
            "description": plugins.DESCRIPTION,
            "owner": owner,
            "plugins": [{"name": plugins.NAME, "source": "./"}],
        },
        ".claude-plugin/plugin.json": {
            **plugins.MANIFEST,
            "author": owner,
            "hooks": "./.claude-plugin/hooks.json",
            "mcpServers": {"agentlink": server},
        },
        ".claude-plugin/hooks.json": hooks,
    }


def enabled(cwd: str = "") -> str:
    """Return agentlink's `PLUGIN@MARKETPLACE` key if the plugin is enabled in `cwd` (or for the user); else "".

    The plugin's files must also be on this machine, unless a company's managed settings enable it, since Claude Code
    then downloads it by itself.
    """
    key = enabled_in(user_config.layers(cwd))
    if key and "agentlink" in files.names_in(folder(key)):
        return key
    return key if key == enabled_in(user_config.managed()) else ""


def enabled_in(layers: list[Json]) -> str:
    states = {key: on for layer in reversed(layers) for key, on in as_object(layer.get("enabledPlugins")).items()}
    return next((key for key, on in states.items() if on and plugins.is_ours(key)), "")


def folder(key: str) -> str:
    """Return the folder from which Claude Code runs the plugin `key`: a local marketplace, or the installed copy."""
    market = as_object(files.read_object(home("plugins", "known_marketplaces.json")).get(key.partition("@")[2]))
    local = as_text(market.get("installLocation"))
    if as_object(market.get("source")).get("source") == "directory" and "agentlink" in files.names_in(local):
        return local
    installed = as_object(files.read_object(home("plugins", "installed_plugins.json")).get("plugins"))
    copies = [as_text(as_object(copy).get("installPath")) for copy in as_list(installed.get(key))]
    return next(filter(None, copies), home("plugins", "cache", key.partition("@")[2], plugins.NAME))
