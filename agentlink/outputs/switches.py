"""When the filter stands aside."""

from __future__ import annotations

import os

from .. import config

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def is_left_alone(command: str, cwd: str, settings: dict[str, Any]) -> bool:
    switched_off = not settings["filter"] or os.environ.get("AGENTLINK_RAW") == "1" or "AGENTLINK_RAW=1" in command
    return switched_off or config.is_excluded(cwd, settings) or _runs_agentlink(command)


def _runs_agentlink(command: str) -> bool:
    """What was recalled, or already filtered, is not cut again."""
    words = command.replace("'", "").replace('"', "").split()
    ours = ("agentlink", "launch.py")
    asked = ("recall", "run", "filter", "read", "search", "help")
    return any(word.rpartition("/")[2] in ours and after in asked for word, after in zip(words, words[1:]))
