"""Constants and small helper functions that describe Codex: its folders, variables and built-in commands."""

from __future__ import annotations

import os

from ... import paths
from ...system import processes
from .. import BY_OWN_HOOK

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..protocol import Modules, Working
    from . import capture, delivery, hooks, presence, rehearsal, setup, shell_calls, transcripts, unattended

    _CHECKED: Modules = (transcripts, presence, hooks, setup, delivery, capture, shell_calls, rehearsal)
    _CHECKED_UNATTENDED: Working = unattended

NAME = "codex"
LABEL = "Codex"
HOME_VARIABLE = "CODEX_HOME"
USUAL_HOME = "~/.codex"
HANDOFF_ROUTE = BY_OWN_HOOK
WORKER_INSTRUCTIONS = ("AGENTS.md", "AGENTS.override.md")
SESSION_VARIABLES: tuple[str, ...] = ("CODEX_THREAD_ID",)
PROVIDER_VARIABLES = ("OPENAI_BASE_URL", "CODEX_OSS_BASE_URL", "CODEX_OSS_PORT")
KEY_VARIABLES = ("CODEX_API_KEY",)
VARIABLES = """
    CODEX_HOME CODEX_SQLITE_HOME CODEX_API_KEY CODEX_CA_CERTIFICATE OPENAI_API_KEY OPENAI_ORGANIZATION OPENAI_PROJECT
""".split()
SLASH_COMMANDS: tuple[str, ...] = ("/clear", "/compact", "/exit", "/model", "/new", "/quit", "/resume", "/status")
WRAPPER_TAGS: tuple[str, ...] = (
    "hook_prompt",
    "environment_context",
    "user_instructions",
    "user_shell_command",
    "instructions",
    "skill",
    "permissions instructions",
    "skills_instructions",
    "collaboration_mode",
    "turn_aborted",
    "subagent_notification",
)
_HOOK_DEPTH = 3  # how many processes above its hook Codex may be, with shells between them


def home(*parts: str) -> str:
    return os.path.join(paths.home(HOME_VARIABLE, USUAL_HOME), *parts)


def temporary_folders(usual: list[str]) -> list[str]:
    """Return [], since Codex's sandbox has no temporary folder of its own.

    This duplicates the function in `defaults`, so that hooks need not spend time importing that module.
    """
    return []


def has_address_option() -> bool:
    """Return True if the Codex process that runs this hook was started with `-c ...base_url=...`.

    That option changes the model provider's URL, but is not recorded in the session's log.
    """
    pid = os.getppid()
    for _ in range(_HOOK_DEPTH):
        program, *arguments = processes.command_line(pid) or [""]
        if os.path.basename(program).startswith(NAME):
            line = " ".join(["", *arguments]).replace(" --config", " -c")
            return "base_url=" in line.partition(" -c")[2].replace(" ", "")
        pid = processes.parent_of(pid)
    return False


def layers(cwd: str) -> list[str]:
    """Return the folders from which Codex takes configuration, rules and skills for a thread in `cwd`."""
    found = ["/etc/codex", home()]
    while cwd not in ("", "/"):
        found.append(os.path.join(cwd, ".codex"))
        cwd = os.path.dirname(cwd)
    return list(dict.fromkeys(found))
