"""Generates the manifests that make agentlink a Codex plugin, and detects whether that plugin is enabled.

Codex needs manifests of its own. It would otherwise read Claude Code's, and run each hook as a bare `python3`.
"""

from __future__ import annotations

import os

from ... import files
from ...files import as_object
from .. import plugins
from ..settings import Json
from . import home

LAUNCHER = '"${PLUGIN_ROOT}/agentlink/launch.py"'  # as a shell word


def manifests(hooks: Json, variables: list[str]) -> dict[str, Json]:
    # Codex does not expand PLUGIN_ROOT in a server's arguments, but starts it in the plugin's folder.
    server = {"command": plugins.PYTHON, "args": ["-I", "-S", "agentlink/launch.py"], "cwd": ".", "env_vars": variables}
    return {
        ".agents/plugins/marketplace.json": {
            "name": plugins.NAME,
            "plugins": [{"name": plugins.NAME, "source": {"source": "local", "path": "./"}}],
        },
        ".codex-plugin/plugin.json": {
            **plugins.MANIFEST,
            "hooks": "./.codex-plugin/hooks.json",
            "mcpServers": "./.codex-plugin/mcp.json",
        },
        ".codex-plugin/hooks.json": hooks,
        ".codex-plugin/mcp.json": {"mcpServers": {"agentlink": server}},
    }


def enabled(config: Json) -> str:
    """Return agentlink's `PLUGIN@MARKETPLACE` key if Codex's `config` enables the plugin and it is installed; or ""."""
    known = {} if as_object(config.get("features")).get("plugins") is False else as_object(config.get("plugins"))
    keys = [key for key in known if plugins.is_ours(key) and as_object(known[key]).get("enabled", True)]
    return next((key for key in keys if "agentlink" in files.names_in(folder(key))), "")


def folder(key: str) -> str:
    versions = home("plugins", "cache", key.partition("@")[2], plugins.NAME)
    return max((os.path.join(versions, n) for n in files.names_in(versions)), key=files.modified_at, default=versions)
