"""A stand-in for Codex as a worker, for scripts that run with no client."""

from __future__ import annotations

from .box import Box

_PROGRAM = """#!/bin/sh
case "$*" in *"mcp list"*) echo '[]'; exit;; esac
echo '{"type":"thread.started","thread_id":"019a0c3e-7b52-7d10-9c41-5e2f8a6b1d07"}'
echo 'RATES = {"standard": 19, "reduced": 7}' > tax.py
echo '{"type":"item.completed","item":{"type":"agent_message","text":"tax.py has both rates. I ran no test."}}'
echo '{"type":"turn.completed","usage":{"input_tokens":4000,"output_tokens":200}}'
"""


def stand_in(box: Box) -> None:
    """Put a `codex` first on the box's PATH, which writes tax.py whatever its job is."""
    program = box.home / "bin/codex"
    program.write_text(_PROGRAM)
    program.chmod(0o755)
