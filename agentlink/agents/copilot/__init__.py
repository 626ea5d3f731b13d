"""Facts about GitHub Copilot CLI."""

from __future__ import annotations

import os

from ... import paths
from ...records import is_uuid

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .. import defaults
    from ..protocol import Modules, Serving
    from . import delivery, hooks, presence, rehearsal, serving, setup, shell_calls, transcripts

    _CHECKED: Modules = (transcripts, presence, hooks, setup, delivery, defaults, shell_calls, rehearsal)
    _CHECKED_SERVING: Serving = serving

NAME = "copilot"
LABEL = "Copilot CLI"
SESSION_VARIABLE = "COPILOT_AGENT_SESSION_ID"  # of a session's server and of its commands
KEYLESS_VARIABLES = ("COPILOT_HOOK_DIR", "COPILOT_PROJECT_DIR")
KEYLESS_SERVER_VARIABLE = SESSION_VARIABLE
SESSION_VARIABLES: tuple[str, ...] = (SESSION_VARIABLE, "COPILOT_CLI", "COPILOT_LOADER_PID", *KEYLESS_VARIABLES)
SLASH_COMMANDS: tuple[str, ...] = ()  # its own never reach a hook or the log
WRAPPER_TAGS: tuple[str, ...] = ("system_reminder", "system_notification", "current_datetime")


def home(*parts: str) -> str:
    return os.path.join(paths.home("COPILOT_HOME", "~/.copilot"), *parts)


def is_whole_id(text: str) -> bool:
    return is_uuid(text)


def temporary_folders(usual: list[str]) -> list[str]:
    return []
