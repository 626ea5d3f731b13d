"""The clients. Each is a folder here, with the modules that `protocol.py` describes.

A client's modules load only when they are asked for, so any layer may import this one.
"""

from __future__ import annotations

import os

from .. import startup

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .protocol import (
        Capture,
        Delivery,
        Facts,
        Hooks,
        Notes,
        Presence,
        Rehearsal,
        Setup,
        ShellCalls,
        Transcripts,
        Working,
    )

_FOLDER = os.path.dirname(__file__)
NAMES = tuple(
    name for name in sorted(os.listdir(_FOLDER)) if "." not in name and os.path.exists(f"{_FOLDER}/{name}/__init__.py")
)
# How a new session gets a handoff.
BY_STDIN = "stdin"  # as the rest of its first prompt
BY_HOOK = "hook"  # in our prompt hook's reply, for a client that takes one of any length
BY_OWN_HOOK = "handoff"  # from a further hook, with this word for its argument and a higher limit
_ALWAYS_IN_USE = ("claude", "codex")

if TYPE_CHECKING:
    FACTS: dict[str, Facts]
    LABELS: dict[str, str]
    SESSION_VARIABLES: tuple[str, ...]
    SLASH_COMMANDS: tuple[str, ...]
    WRAPPER_TAGS: tuple[str, ...]
else:

    def __getattr__(name: str) -> Any:
        """Build and return a constant that combines all clients, such as LABELS, when it is first used.

        That spares a hook the time to import clients that it does not need.
        """
        if name == "FACTS":
            found = {agent: facts(agent) for agent in NAMES}
        elif name == "LABELS":
            found = {agent: facts(agent).LABEL for agent in NAMES}
        elif name in ("SESSION_VARIABLES", "SLASH_COMMANDS", "WRAPPER_TAGS"):
            found = tuple(word for agent in NAMES for word in getattr(facts(agent), name))
        else:
            raise AttributeError(name)
        return globals().setdefault(name, found)


def facts(agent: str) -> Facts:
    module: Facts = _with_defaults(f"agents.{agent}")
    return module


def own_function(agent: str, name: str) -> Any:
    """Return a function that only some clients have, or None. Unlike `hasattr`, this does not load `defaults`."""
    return vars(facts(agent)).get(name)


def in_use() -> list[str]:
    """Return the clients that are searched and named to a model.

    Claude Code and Codex always count. Any other client counts once its folder exists.
    """
    return [agent for agent in NAMES if agent in _ALWAYS_IN_USE or os.path.isdir(facts(agent).home())]


def is_keyless() -> bool:
    """Return True if this process was started by the hook of a client that hides API keys from its hooks."""
    return any(name in os.environ for agent in NAMES for name in getattr(facts(agent), "KEYLESS_VARIABLES", ()))


def handoff_route(agent: str) -> str:
    return getattr(facts(agent), "HANDOFF_ROUTE", BY_HOOK)


def as_plain_text(agent: str, text: str) -> str:
    """Return `text` escaped so that the client, reading it on standard input, attaches no file that it mentions."""
    return str(startup.load(f"agents.{agent}").as_plain_text(text))


def reviewer_can_read(agent: str) -> bool:
    """Tell whether the session that `ask new:` starts can open files."""
    return getattr(facts(agent), "REVIEWER_CAN_READ", True)


def instruction_files(agent: str) -> tuple[str, ...]:
    """Return the names of the project files that a worker of this client takes instructions from.

    It is empty for a client that cannot be a worker.
    """
    return getattr(facts(agent), "WORKER_INSTRUCTIONS", ())


def temporary_folders() -> list[str]:
    """Return every folder that $TMPDIR may name, inside a client's sandbox or outside it."""
    usual = [folder for folder in (os.environ.get("TMPDIR"), "/tmp") if folder]
    catching = [facts(agent) for agent in NAMES if _provides(agent, "capture")]
    return list(dict.fromkeys([*usual, *(folder for each in catching for folder in each.temporary_folders(usual))]))


def hooks(agent: str) -> Hooks:
    module: Hooks = startup.load(f"agents.{agent}.hooks")
    return module


def transcripts(agent: str) -> Transcripts:
    module: Transcripts = _with_defaults(f"agents.{agent}.transcripts")
    return module


def presence(agent: str) -> Presence:
    module: Presence = _with_defaults(f"agents.{agent}.presence")
    return module


def setup(agent: str) -> Setup:
    module: Setup = startup.load(f"agents.{agent}.setup")
    return module


def delivery(agent: str) -> Delivery:
    module: Delivery = _optional(agent, "delivery")
    return module


def unattended_part(agent: str) -> Working:
    """Return the client's module for running sessions in the background. Start them only through `unattended.run`."""
    module: Working = _optional(agent, "unattended")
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


def with_notes() -> list[str]:
    """Return the clients that keep notes. Unlike `in_use`, this loads none of the others."""
    return [agent for agent in NAMES if _provides(agent, "notes")]


def begin_serving() -> None:
    """Tell each client that has a `serving` module that our MCP server has started."""
    for agent in in_use():
        if _provides(agent, "serving"):
            startup.load(f"agents.{agent}.serving").begin()


def _provides(agent: str, name: str) -> bool:
    return os.path.exists(f"{_FOLDER}/{agent}/{name}.py")


def _optional(agent: str, name: str) -> Any:
    if _provides(agent, name):
        return _with_defaults(f"agents.{agent}.{name}")
    return startup.load("agents.defaults")


def _with_defaults(name: str) -> Any:
    """Return a client's module, in which a missing function is looked up in `defaults`."""
    module = startup.load(name)
    module.__getattr__ = _default
    return module


def _default(name: str) -> Any:
    if name.startswith("_") or name.isupper():  # imports and `getattr` probe for these, and no hook should pay for that
        raise AttributeError(name)
    return getattr(startup.load("agents.defaults"), name)
