"""Constants and small helper functions that describe Claude Code: its folders, variables and built-in commands."""

from __future__ import annotations

import os

from ... import paths, startup
from ...system import machine, processes
from .. import BY_STDIN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from ..protocol import Modules, Working
    from . import capture, delivery, hooks, presence, rehearsal, setup, shell_calls, transcripts, unattended

    _CHECKED: Modules = (transcripts, presence, hooks, setup, delivery, capture, shell_calls, rehearsal)
    _CHECKED_UNATTENDED: Working = unattended

NAME = "claude"
LABEL = "Claude Code"
HOME_VARIABLE = "CLAUDE_CONFIG_DIR"
USUAL_HOME = "~/.claude"
HANDOFF_ROUTE = BY_STDIN
WORKER_INSTRUCTIONS = ("CLAUDE.md", ".claude/CLAUDE.md")
SESSION_VARIABLES: tuple[str, ...] = (
    "CLAUDECODE",
    "CLAUDE_PID",
    "CLAUDE_PROJECT_DIR",
    "CLAUDE_ENV_FILE",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_CHILD_SESSION",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_MESSAGING_SOCKET",
    "CLAUDE_CODE_MESSAGING_TOKEN",
)
KEYLESS_SERVER_VARIABLE = "CLAUDE_PROJECT_DIR"
WITHHELD = "CLAUDE_CODE_OAUTH_TOKEN"
PROVIDER_VARIABLES = """
    ANTHROPIC_BASE_URL ANTHROPIC_UNIX_SOCKET ANTHROPIC_PROFILE CLAUDE_CODE_USE_GATEWAY
    CLAUDE_CODE_USE_BEDROCK ANTHROPIC_BEDROCK_BASE_URL CLAUDE_CODE_USE_MANTLE ANTHROPIC_BEDROCK_MANTLE_BASE_URL
    CLAUDE_CODE_USE_ANTHROPIC_AWS ANTHROPIC_AWS_BASE_URL CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD
    CLAUDE_CODE_USE_VERTEX ANTHROPIC_VERTEX_BASE_URL ANTHROPIC_VERTEX_PROJECT_ID
    CLAUDE_CODE_USE_FOUNDRY ANTHROPIC_FOUNDRY_BASE_URL ANTHROPIC_FOUNDRY_RESOURCE
""".split()
KEY_VARIABLES = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_FOUNDRY_API_KEY")
VARIABLES = """
    CLAUDE_CONFIG_DIR ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_CUSTOM_HEADERS CLAUDE_CODE_OAUTH_TOKEN
    ANTHROPIC_FOUNDRY_API_KEY CLOUD_ML_REGION GOOGLE_APPLICATION_CREDENTIALS
    AWS_PROFILE AWS_REGION AWS_BEARER_TOKEN_BEDROCK AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC DISABLE_AUTOUPDATER DISABLE_TELEMETRY DISABLE_ERROR_REPORTING
""".split()
# Other programs use these too, so they count only once that cloud is switched on.
_CLOUD_VARIABLES = {
    "CLAUDE_CODE_USE_BEDROCK": ("AWS_PROFILE", "AWS_REGION"),
    "CLAUDE_CODE_USE_VERTEX": ("CLOUD_ML_REGION",),
}
_HOOK_DEPTH = 3  # how many processes above its hook the client may be, with shells between them
_AS_IF_UNSET = ("", "0", "false", "https://api.anthropic.com")
WRAPPER_TAGS: tuple[str, ...] = (
    "cross-session-message",
    "teammate-message",
    "system-reminder",
    "task-notification",
    "user-prompt-submit-hook",
    "command-name",
    "command-message",
    "command-args",
    "local-command",
    "bash-input",
    "bash-stdout",
    "bash-stderr",
    "user-memory-input",
    "persisted-output",
    "tool_use_error",
)
SLASH_COMMANDS: tuple[str, ...] = (
    "/clear",
    "/compact",
    "/exit",
    "/help",
    "/model",
    "/resume",
    "/status",
    "/add-dir",
    "/btw",
    "/bug",
    "/context",
    "/copy",
    "/effort",
    "/export",
    "/feedback",
    "/login",
    "/rename",
)


def home(*parts: str) -> str:
    return os.path.join(paths.home(HOME_VARIABLE, USUAL_HOME), *parts)


def provider_in(environment: Mapping[str, str]) -> dict[str, str]:
    """Return the variables of `environment` that choose a provider other than Anthropic's own API."""

    def is_set(name: str) -> bool:
        return environment.get(name, "").rstrip("/").lower() not in _AS_IF_UNSET

    of_clouds = [name for switch, names in _CLOUD_VARIABLES.items() if is_set(switch) for name in names]
    return {name: environment[name] for name in (*PROVIDER_VARIABLES, *of_clouds) if is_set(name)}


def bundled_program() -> str:
    """Return the path of the running `claude` program if it came with VS Code's extension or the desktop app, or ""."""
    if os.environ.get("CLAUDE_CODE_ENTRYPOINT") not in ("claude-vscode", "claude-desktop"):
        return ""
    for pid in processes.ancestors()[:_HOOK_DEPTH]:
        words = processes.command_line(pid)
        for count in range(1, len(words) + 1):  # macOS splits a path at its spaces
            path = " ".join(words[:count])
            if os.path.isabs(path) and os.path.basename(path) == NAME and machine.is_program(path):
                return path
    return ""


def temporary_folders(usual: list[str]) -> list[str]:
    chosen = [folder for folder in [os.environ.get("CLAUDE_CODE_TMPDIR")] if folder]
    names = (f"claude-{machine.user_id()}", "claude")
    return [*chosen, *(os.path.join(folder, name) for folder in (*chosen, *usual) for name in names)]


def as_plain_text(text: str) -> str:
    """Put an invisible character (U+2060) before each `@path` in `text`, so that Claude Code attaches no file."""
    return str(startup.regex().sub(r"(?<![\w\u2060])@(?=\S)", "\u2060@", text))
