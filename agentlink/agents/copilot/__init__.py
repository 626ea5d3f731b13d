"""Describes GitHub Copilot CLI to the rest of agentlink: its name, its home folder and its environment variables."""

from __future__ import annotations

import os

from ... import paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from .. import defaults
    from ..protocol import Modules, Serving, Unattended
    from . import delivery, hooks, presence, rehearsal, serving, setup, shell_calls, transcripts, unattended

    _CHECKED: Modules = (transcripts, presence, hooks, setup, delivery, defaults, shell_calls, rehearsal)
    _CHECKED_UNATTENDED: Unattended = unattended
    _CHECKED_SERVING: Serving = serving

NAME = "copilot"
LABEL = "Copilot CLI"
SESSION_VARIABLE = "COPILOT_AGENT_SESSION_ID"  # Copilot sets it for a session's MCP servers and shell commands
KEYLESS_VARIABLES = ("COPILOT_HOOK_DIR", "COPILOT_PROJECT_DIR")
KEYLESS_SERVER_VARIABLE = SESSION_VARIABLE
SESSION_VARIABLES: tuple[str, ...] = (SESSION_VARIABLE, "COPILOT_CLI", "COPILOT_LOADER_PID", *KEYLESS_VARIABLES)
PROVIDER_VARIABLES = ("COPILOT_PROVIDER_BASE_URL", "COPILOT_GH_HOST", "GH_HOST")
VARIABLES = """
    COPILOT_HOME COPILOT_OFFLINE COPILOT_MODEL COPILOT_GITHUB_TOKEN GH_TOKEN GITHUB_TOKEN
    COPILOT_PROVIDER_TYPE COPILOT_PROVIDER_API_KEY COPILOT_PROVIDER_API_KEY_COMMAND COPILOT_PROVIDER_BEARER_TOKEN
    COPILOT_PROVIDER_HEADERS COPILOT_PROVIDER_WIRE_API COPILOT_PROVIDER_WIRE_MODEL COPILOT_PROVIDER_MODEL_ID
    COPILOT_PROVIDER_AZURE_API_VERSION
""".split()
SLASH_COMMANDS: tuple[str, ...] = ()  # Copilot's built-in commands never reach a hook or the log
WRAPPER_TAGS: tuple[str, ...] = ("system_reminder", "system_notification", "current_datetime")


def home(*parts: str) -> str:
    return os.path.join(paths.home("COPILOT_HOME", "~/.copilot"), *parts)


def provider_in(environment: Mapping[str, str]) -> dict[str, str]:
    """Return the variable of `environment` that chooses Copilot's GitHub host, with its value; or {}."""
    names = [name for name in ("COPILOT_GH_HOST", "GH_HOST") if environment.get(name)]
    return {name: environment[name] for name in names[:1]}
