"""Facts about Claude Code."""

from __future__ import annotations

import os

from ... import paths, system
from ...records import is_uuid

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..protocol import Modules
    from . import capture, delivery, hooks, presence, rehearsal, setup, shell_calls, transcripts

    _CHECKED: Modules = (transcripts, presence, hooks, setup, delivery, capture, shell_calls, rehearsal)

NAME = "claude"
LABEL = "Claude Code"
SESSION_VARIABLES: tuple[str, ...] = (
    *("CLAUDECODE", "CLAUDE_PID", "CLAUDE_PROJECT_DIR", "CLAUDE_ENV_FILE", "CLAUDE_CODE_SESSION_ID"),
    *("CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_ENTRYPOINT"),
    *("CLAUDE_CODE_MESSAGING_SOCKET", "CLAUDE_CODE_MESSAGING_TOKEN"),
)
WRAPPER_TAGS: tuple[str, ...] = (
    *("cross-session-message", "teammate-message", "system-reminder", "task-notification", "user-prompt-submit-hook"),
    *("command-name", "command-message", "command-args", "local-command", "bash-input", "bash-stdout", "bash-stderr"),
    *("user-memory-input", "persisted-output", "tool_use_error"),
)
SLASH_COMMANDS: tuple[str, ...] = (
    *("/clear", "/compact", "/exit", "/help", "/model", "/resume", "/status"),
    *("/add-dir", "/btw", "/bug", "/context", "/copy", "/effort", "/export", "/feedback", "/login", "/rename"),
)


def home(*parts: str) -> str:
    return os.path.join(paths.home("CLAUDE_CONFIG_DIR", "~/.claude"), *parts)


def is_whole_id(text: str) -> bool:
    return is_uuid(text)


def temporary_folders(usual: list[str]) -> list[str]:
    chosen = [folder for folder in [os.environ.get("CLAUDE_CODE_TMPDIR")] if folder]
    names = (f"claude-{system.user_id()}", "claude")
    return [*chosen, *(os.path.join(folder, name) for folder in (*chosen, *usual) for name in names)]
