"""The Codex command-line client."""

from __future__ import annotations

import os

from ... import paths

NAME = "codex"


def home(*parts: str) -> str:
    return os.path.join(paths.home("CODEX_HOME", "~/.codex"), *parts)


def layers(cwd: str) -> list[str]:
    """The folders from which Codex takes configuration, rules and skills for a thread in `cwd`."""
    found = ["/etc/codex", home()]
    while cwd not in ("", "/"):
        found.append(os.path.join(cwd, ".codex"))
        cwd = os.path.dirname(cwd)
    return list(dict.fromkeys(found))
