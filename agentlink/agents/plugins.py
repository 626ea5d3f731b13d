"""What the clients' plugin manifests have in common."""

from __future__ import annotations

from .. import __version__

NAME = "agentlink"
DESCRIPTION = "Makes your coding agents work as a team"
MANIFEST = {"name": NAME, "version": __version__, "description": DESCRIPTION, "license": "MIT"}
PYTHON = "python3"  # a manifest cannot know a path


def is_ours(key: str) -> bool:
    """Return True if a plugin's key, in the form PLUGIN@MARKETPLACE, names agentlink in any marketplace."""
    return key.startswith(f"{NAME}@")
