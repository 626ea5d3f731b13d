"""All that is known of each client. A client is a folder with the six modules of `protocol.py`, loaded by name."""

from __future__ import annotations

import os

from .. import startup

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .protocol import Capture, Delivery, Hooks, Presence, Setup, Transcripts

LABELS = {"claude": "Claude Code", "codex": "Codex"}
NAMES = tuple(LABELS)


def temporary_folders() -> list[str]:
    """What $TMPDIR may be inside a client's sandbox. Claude Code's has a folder of its own."""
    roots = (os.environ.get("TMPDIR"), os.environ.get("CLAUDE_CODE_TMPDIR"), "/tmp")
    below = ("", f"claude-{os.getuid()}", "claude")
    return list(dict.fromkeys(os.path.join(root, inner) for root in roots if root for inner in below))


def hooks(agent: str) -> Hooks:
    module: Hooks = startup.load(f"agents.{agent}.hooks")
    return module


def transcripts(agent: str) -> Transcripts:
    module: Transcripts = startup.load(f"agents.{agent}.transcripts")
    return module


def presence(agent: str) -> Presence:
    module: Presence = startup.load(f"agents.{agent}.presence")
    return module


def delivery(agent: str) -> Delivery:
    module: Delivery = startup.load(f"agents.{agent}.delivery")
    return module


def setup(agent: str) -> Setup:
    module: Setup = startup.load(f"agents.{agent}.setup")
    return module


def capture(agent: str) -> Capture:
    module: Capture = startup.load(f"agents.{agent}.capture")
    return module
