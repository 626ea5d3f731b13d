"""Describes OpenCode to the rest of agentlink: its name, its folders and its environment variables."""

from __future__ import annotations

import os

from ... import paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .. import defaults
    from ..protocol import Modules, Unattended
    from . import delivery, hooks, presence, rehearsal, setup, shell_calls, transcripts, unattended

    _CHECKED: Modules = (transcripts, presence, hooks, setup, delivery, defaults, shell_calls, rehearsal)
    _CHECKED_UNATTENDED: Unattended = unattended

NAME = "opencode"
LABEL = "OpenCode"
# Our plugin sets the first for a session's commands, and the second for our server.
SESSION_VARIABLE = "AGENTLINK_OPENCODE_SESSION"
SERVER_VARIABLE = "AGENTLINK_OPENCODE_SERVER"
SESSION_VARIABLES: tuple[str, ...] = (SESSION_VARIABLE, SERVER_VARIABLE)
PROVIDER_VARIABLES = """
    OPENCODE_CONFIG OPENCODE_CONFIG_DIR OPENCODE_CONFIG_CONTENT ANTHROPIC_BASE_URL OPENAI_BASE_URL
""".split()
KEY_VARIABLES = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY")
VARIABLES = ("OPENCODE_DB",)
SLASH_COMMANDS: tuple[str, ...] = ()  # OpenCode's built-in commands never reach a hook or its database
WRAPPER_TAGS: tuple[str, ...] = ("shell_metadata", "task_result", "task_error", "skill_content")
_ID_LENGTH = 30


def home(*parts: str) -> str:
    """Return a path under OpenCode's data folder, which holds its sessions. For its settings, see `config_folder`."""
    return os.path.join(paths.home("XDG_DATA_HOME", "~/.local/share"), NAME, *parts)


def config_folder(*parts: str) -> str:
    return os.path.join(paths.home("XDG_CONFIG_HOME", "~/.config"), NAME, *parts)


def is_whole_id(text: str) -> bool:
    return text.startswith("ses_") and len(text) == _ID_LENGTH and text[4:].isalnum()
