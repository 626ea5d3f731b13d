"""Claude Code."""

from __future__ import annotations

import os

from ... import paths

NAME = "claude"


def home(*parts: str) -> str:
    return os.path.join(paths.home("CLAUDE_CONFIG_DIR", "~/.claude"), *parts)
