"""Defines `Output`, the record of one shell command's output, and decides which commands are never filtered."""

from __future__ import annotations

import os
import time

from ..privacy import exclude
from ..records import is_id, new_id

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


LARGEST_BYTES = 128 * 2**20  # a larger output is neither held nor cut: filtering takes several times its size
FOOTER_START = "[agentlink: recall "


class Output:
    """One shell command's output, with the command, where and by which session it ran, and how much was shown."""

    def __init__(self, command: str, cwd: str, agent: str = "", session: str = "") -> None:
        self.id = new_id("o")
        self.created_at = time.time()
        self.command = command
        self.cwd = cwd  # decides its project
        self.ran_in = cwd
        self.agent = agent
        self.session = session
        self.git_commit = ""
        self.exit_code: int | None = None  # None: it was still running, or was killed with its shell
        self.body = b""
        self.rule = ""
        self.unfiltered = 0  # bytes that the model would have been shown without us
        self.shown = 0
        self.check: dict[str, Any] = {}  # a test run's or build's unprocessed result: see `checks.as_data`
        self.is_in_hook = False  # it is being shortened by the hook that runs after its command
        self.is_part = False  # the command was still running; its whole output is stored and indexed at its end

    def is_private(self, settings: dict[str, Any]) -> bool:
        """Return True if the command involved a folder in the `exclude` setting, so its output must stay hidden."""
        if self.created_at < exclude.hidden_until(self.cwd, settings):
            return True
        folders = {self.cwd, self.ran_in} - {""}
        return any(exclude.touches_excluded(self.command, folder, settings) for folder in folders)


def id_in_footer(text: str) -> str:
    """Return the output id in the `[agentlink: recall ID …]` line that ends a shortened text, or ""."""
    last = text[-200:].rstrip().rpartition("\n")[2]
    id = last.removeprefix(FOOTER_START).partition(" ")[0]
    return id if last.startswith(FOOTER_START) and is_id(id, "o") else ""


def is_left_alone(command: str, cwd: str, settings: dict[str, Any]) -> bool:
    """Return True if the output of `command` must not be filtered.

    That is so if filtering is switched off, if the command involves a folder in the `exclude` setting, or if it runs
    agentlink itself.
    """
    switched_off = not settings["filter"] or os.environ.get("AGENTLINK_RAW") == "1" or "AGENTLINK_RAW=1" in command
    return switched_off or exclude.touches_excluded(command, cwd, settings) or _runs_agentlink(command)


def _runs_agentlink(command: str) -> bool:
    """Return True if the command is one of agentlink's own, such as `recall`, whose output is never shortened."""
    words = command.replace("'", "").replace('"', "").split()
    programs = ("agentlink", "launch.py")
    subcommands = ("recall", "run", "filter", "read", "search", "help")
    return any(word.rpartition("/")[2] in programs and after in subcommands for word, after in zip(words, words[1:]))
