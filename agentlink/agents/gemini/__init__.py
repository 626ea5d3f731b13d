"""Describes Gemini CLI to the rest of agentlink: its name, its folders and its environment variables."""

from __future__ import annotations

import os

from ... import paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .. import defaults
    from ..protocol import Modules, Unattended
    from . import delivery, hooks, presence, rehearsal, setup, transcripts, unattended

    _CHECKED: Modules = (transcripts, presence, hooks, setup, delivery, defaults, defaults, rehearsal)
    _CHECKED_UNATTENDED: Unattended = unattended

NAME = "gemini"
LABEL = "Gemini CLI"
SESSION_VARIABLES: tuple[str, ...] = ("GEMINI_CLI", "GEMINI_SESSION_ID", "GEMINI_PROJECT_DIR", "GEMINI_CWD")
KEYLESS_SERVER_VARIABLE = "GEMINI_CLI"
PROVIDER_VARIABLES = """
    GOOGLE_GEMINI_BASE_URL GOOGLE_VERTEX_BASE_URL CODE_ASSIST_ENDPOINT GOOGLE_GENAI_USE_VERTEXAI GOOGLE_GENAI_USE_GCA
""".split()
KEY_VARIABLES = ("GEMINI_API_KEY", "GOOGLE_API_KEY")
VARIABLES = """
    GEMINI_CLI_HOME GEMINI_CLI_SYSTEM_SETTINGS_PATH GEMINI_CLI_SYSTEM_DEFAULTS_PATH
    GEMINI_API_KEY GOOGLE_API_KEY GOOGLE_CLOUD_PROJECT GOOGLE_CLOUD_LOCATION
""".split()
SLASH_COMMANDS: tuple[str, ...] = ()  # Gemini CLI's built-in commands never reach a hook or a transcript
WRAPPER_TAGS: tuple[str, ...] = (
    "hook_context",
    "session_context",
    "loaded_context",
    "untrusted_context",
    "state_snapshot",
)
REVIEWER_CAN_READ = False
FORK_FOLDER = ("clients", NAME, "fork")  # where background sessions run, under agentlink's data folder


def users_home(*parts: str) -> str:
    return os.path.join(paths.home("GEMINI_CLI_HOME", "~"), *parts)


def config_folder(*parts: str) -> str:
    return users_home(".gemini", *parts)


def home(*parts: str) -> str:
    """Return a path under ~/.gemini/tmp, where Gemini CLI keeps its sessions."""
    return config_folder("tmp", *parts)
