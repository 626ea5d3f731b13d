"""Finds the supported clients (Claude Code, Codex and so on), and loads their modules on demand.

Each client is a subfolder with the modules that `protocol.py` describes. Since nothing is loaded until it is asked for,
any layer may import this package.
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
    """Return the client's `__init__` module, which holds its constants, such as its label and its home folder."""
    module: Facts = _with_defaults(f"agents.{agent}")
    return module


def own_function(agent: str, name: str) -> Any:
    """Return the function `name` from the client's `__init__` module, or None if the client does not define it.

    This is used in place of `hasattr`, which would import the `defaults` module and so slow a hook down.
    """
    return vars(facts(agent)).get(name)


def in_use() -> list[str]:
    """Return the names of the clients whose sessions agentlink lists, and that its tool descriptions mention.

    Claude Code and Codex are always included. Any other client is included once its home folder exists.
    """
    return [agent for agent in NAMES if agent in _ALWAYS_IN_USE or os.path.isdir(facts(agent).home())]


def is_keyless() -> bool:
    """Return True if this process was started by the hook of a client that hides API keys from its hooks."""
    return any(name in os.environ for agent in NAMES for name in getattr(facts(agent), "KEYLESS_VARIABLES", ()))


def handoff_route(agent: str) -> str:
    """Return how a new session of this client receives a handoff: BY_STDIN, BY_HOOK or BY_OWN_HOOK."""
    return getattr(facts(agent), "HANDOFF_ROUTE", BY_HOOK)


def as_plain_text(agent: str, text: str) -> str:
    """Escape file mentions in a prompt, such as `@src/app.py`, so that the client does not attach those files."""
    return str(startup.load(f"agents.{agent}").as_plain_text(text))


def reviewer_can_read(agent: str) -> bool:
    """Return True if this client's reviewer, the read-only session that `ask new:CLIENT` starts, can read files."""
    return getattr(facts(agent), "REVIEWER_CAN_READ", True)


def instruction_files(agent: str) -> tuple[str, ...]:
    """Return the names of the project files, such as CLAUDE.md, from which this client's workers get instructions.

    The tuple is empty for a client that cannot run as a worker.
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
    """Return the client's module that builds command lines for background sessions: forks, reviewers and workers.

    Do not start a session with it directly. Use `unattended.run`, which adds the safety checks.
    """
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
    """Return the names of the clients that keep memory notes of their own, such as Claude Code's auto memory.

    This only looks for a `notes.py` in each client's folder, so unlike `in_use` it imports no client.
    """
    return [agent for agent in NAMES if _provides(agent, "notes")]


def begin_serving() -> None:
    """Tell each client that has a `serving` module that our MCP server has started."""
    for agent in in_use():
        if _provides(agent, "serving"):
            startup.load(f"agents.{agent}.serving").begin()


def _provides(agent: str, name: str) -> bool:
    return os.path.exists(f"{_FOLDER}/{agent}/{name}.py")


def _optional(agent: str, name: str) -> Any:
    """Return the client's module `name`, or the `defaults` module if the client does not have one."""
    if _provides(agent, name):
        return _with_defaults(f"agents.{agent}.{name}")
    return startup.load("agents.defaults")


def _with_defaults(name: str) -> Any:
    """Import the client module `name`, and make any function that it lacks fall back to the one in `defaults`."""
    module = startup.load(name)
    module.__getattr__ = _default
    return module


def _default(name: str) -> Any:
    # Imports and `getattr` probe for such names, which must not load `defaults` and slow a hook down.
    if name.startswith("_") or name.isupper():
        raise AttributeError(name)
    return getattr(startup.load("agents.defaults"), name)
