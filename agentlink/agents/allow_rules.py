"""Tells whether a client's allow rule for shell commands leaves a session free to run anything."""

from __future__ import annotations

import os

# Each runs whatever command follows it.
_RUNNERS = ("sh", "bash", "zsh", "dash", "ksh", "fish", "pwsh", "eval", "exec", "command", "env", "sudo", "xargs")


def is_open_ended(words: list[str]) -> bool:
    """Return True if any command can be written to begin with these words, as with none at all or `bash -c`."""
    return all(word.startswith("-") or os.path.basename(word) in _RUNNERS for word in words)


def covers_any_command(pattern: str) -> bool:
    """Return True for a pattern such as `*`, `:*` or `bash -c *`."""
    return pattern.strip().endswith("*") and is_open_ended(pattern.rstrip("*: ").split())
