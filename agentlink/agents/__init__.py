"""The clients. Each is a folder here, with the modules that `protocol.py` describes.

This module loads only the clients' facts, so any layer may import it. Their other modules load when they are asked for.
"""

from __future__ import annotations

import os

from .. import startup

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .protocol import Capture, Delivery, Facts, Hooks, Notes, Presence, Rehearsal, Setup, ShellCalls, Transcripts

_FOLDER = os.path.dirname(__file__)
NAMES = tuple(
    name for name in sorted(os.listdir(_FOLDER)) if "." not in name and os.path.exists(f"{_FOLDER}/{name}/__init__.py")
)
FACTS: dict[str, Facts] = {name: startup.load(f"agents.{name}") for name in NAMES}
LABELS = {name: facts.LABEL for name, facts in FACTS.items()}
SESSION_VARIABLES = tuple(variable for facts in FACTS.values() for variable in facts.SESSION_VARIABLES)
SLASH_COMMANDS = tuple(command for facts in FACTS.values() for command in facts.SLASH_COMMANDS)
WRAPPER_TAGS = tuple(tag for facts in FACTS.values() for tag in facts.WRAPPER_TAGS)


def temporary_folders() -> list[str]:
    """Every folder that $TMPDIR may name, inside a client's sandbox or outside it."""
    usual = [folder for folder in (os.environ.get("TMPDIR"), "/tmp") if folder]
    sandboxed = [folder for facts in FACTS.values() for folder in facts.temporary_folders(usual)]
    return list(dict.fromkeys([*usual, *sandboxed]))


def hooks(agent: str) -> Hooks:
    module: Hooks = startup.load(f"agents.{agent}.hooks")
    return module


def transcripts(agent: str) -> Transcripts:
    module: Transcripts = startup.load(f"agents.{agent}.transcripts")
    return module


def presence(agent: str) -> Presence:
    module: Presence = startup.load(f"agents.{agent}.presence")
    return module


def setup(agent: str) -> Setup:
    module: Setup = startup.load(f"agents.{agent}.setup")
    return module


def delivery(agent: str) -> Delivery:
    module: Delivery = _optional(agent, "delivery")
    return module


def capture(agent: str) -> Capture:
    module: Capture = _optional(agent, "capture")
    return module


def shell_calls(agent: str) -> ShellCalls:
    module: ShellCalls = _optional(agent, "shell_calls")
    return module


def rehearsal(agent: str) -> Rehearsal:
    module: Rehearsal = _optional(agent, "rehearsal")
    return module


def notes(agent: str) -> Notes:
    module: Notes = _optional(agent, "notes")
    return module


def _optional(agent: str, name: str) -> Any:
    is_provided = os.path.exists(f"{_FOLDER}/{agent}/{name}.py")
    return startup.load(f"agents.{agent}.{name}" if is_provided else "agents.defaults")
