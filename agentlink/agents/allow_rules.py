"""Detects permission rules so broad that they let a session run any shell command, such as `bash -c *`."""

from __future__ import annotations

import os

# Each runs whatever command follows it.
_RUNNERS = ("sh", "bash", "zsh", "dash", "ksh", "fish", "pwsh", "eval", "exec", "command", "env", "sudo", "xargs")


def is_open_ended(words: list[str]) -> bool:
    """Return True if allowing commands that start with these words would allow any command, as `bash -c` does."""
    return all(word.startswith("-") or os.path.basename(word) in _RUNNERS for word in words)


def covers_any_command(pattern: str) -> bool:
    """Return True if a permission pattern allows every shell command, as `*`, `:*` and `bash -c *` do."""
    return pattern.strip().endswith("*") and is_open_ended(pattern.rstrip("*: ").split())
