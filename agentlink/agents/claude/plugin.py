"""agentlink as a plugin of Claude Code: its manifests, and whether the user has it enabled."""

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
    """Return agentlink's `PLUGIN@MARKETPLACE` name if the plugin is enabled in `cwd` (or for the user); else "".

    It must also be on this machine, unless a company's settings enable it, in which case the client fetches it.
    """
    key = enabled_in(user_config.layers(cwd))
    if key and "agentlink" in files.names_in(folder(key)):
        return key
    return key if key == enabled_in(user_config.managed()) else ""


def enabled_in(layers: list[Json]) -> str:
    states = {key: on for layer in reversed(layers) for key, on in as_object(layer.get("enabledPlugins")).items()}
    return next((key for key, on in states.items() if on and plugins.is_ours(key)), "")


def folder(key: str) -> str:
    """Return where the client runs the plugin from: a local marketplace's own folder, or else its copy."""
    market = as_object(files.read_object(home("plugins", "known_marketplaces.json")).get(key.partition("@")[2]))
    local = as_text(market.get("installLocation"))
    if as_object(market.get("source")).get("source") == "directory" and "agentlink" in files.names_in(local):
        return local
    installed = as_object(files.read_object(home("plugins", "installed_plugins.json")).get("plugins"))
    copies = [as_text(as_object(copy).get("installPath")) for copy in as_list(installed.get(key))]
    return next(filter(None, copies), home("plugins", "cache", key.partition("@")[2], plugins.NAME))
