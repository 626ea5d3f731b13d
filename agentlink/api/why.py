"""Formats the answer of `agentlink why FILE[:LINE]`: which sessions changed the file, and for what task."""

from __future__ import annotations

import os
import re

from ..errors import UsageError
from ..memory.provenance import Change, History
from ..records import iso_time, session_name
from ..text import clip

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_ONLY_BY_TIME = (
    "Cannot tell whether it wrote this line: it changed the file then, but the text of its edit is not known."
)
_CANNOT_TELL = (
    "Cannot tell who wrote this line: an agent's edit, whose text is not known, was followed by other changes."
)


def split(target: str, folder: str) -> tuple[str, int | None]:
    """Split `target`, such as "app.py:12", into the file and the line number, which is None if there is none.

    A column after the line, as compilers print it, is ignored.
    """
    found = re.fullmatch(r"(?s)(.+?):([0-9]{1,9})(?::[0-9]+)?", target)
    name, _, line = target.rpartition(":")
    if os.path.lexists(os.path.join(folder, target)):
        return target, None
    if found:
        if os.path.lexists(os.path.join(folder, name)):
            return name, int(line[:9])
        return found[1], int(found[2])
    if name and re.fullmatch(r"[0-9,-]+", line):
        raise UsageError(f"{line} is no line's number; give one line, as in {name}:12")
    return target, None


def changes(target: str, folder: str, most: int) -> tuple[list[Change], int]:
    """Return the newest `most` changes (0: all) to `target`, which is FILE or FILE:LINE, and the total number."""
    name, line = split(target, folder)
    history = History(name, folder)
    found = history.changes if line is None else history.of_line(line)
    newest = found[: most or None]
    if line is None:
        for change in newest:
            history.trace(change)
    return newest, len(found)


def as_json(change: Change) -> dict[str, Any]:
    fields = {name: getattr(change, name) or None for name in ("agent", "session", "goal", "outcome", "branch", "id")}
    commit = change.commits[-1] if change.commits else None
    return {**fields, "commit": commit, "at": iso_time(change.at), "certain": change.is_certain}


def heading(change: Change) -> str:
    who = session_name(change.agent, change.session) if change.session else "no known session"
    commit = f"commit {change.commits[-1][:8]}" if change.commits else "no commit found"
    facts = [iso_time(change.at)[:10], clip(change.branch, 60), commit, change.id]
    return f"{who} ({', '.join(filter(None, facts))})"


def purpose(change: Change) -> str:
    lines = [clip(change.goal, 240)]
    if change.outcome:
        lines.append(f"Outcome: {clip(change.outcome, 300)}")
    if not change.is_certain:
        lines.append(_ONLY_BY_TIME if change.session else _CANNOT_TELL)
    return "\n  ".join(lines)
