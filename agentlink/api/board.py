"""The board, as text and as JSON."""

from __future__ import annotations

import os

from ..records import Session, iso_time
from ..sessions.directory import caption
from ..team import board
from ..team.board import Entry
from . import sessions
from .wording import ago, one_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FILES_FOR_MODEL = 8


def current(folder: str) -> tuple[list[Entry], list[str]]:
    """The open sessions, and those closed in the last day that left unmerged work; and any warnings."""
    listing = sessions.Listing("all", 1, False, folder, 0)
    found = board.entries(folder, listing.sessions)
    shown = [entry for entry in found if entry.session.state != "closed" or entry.has_unmerged_work(folder)]
    return shown, listing.warnings


def as_json(entry: Entry) -> dict[str, Any]:
    check = entry.check and {
        **{name: getattr(entry.check, name) for name in ("id", "command", "verdict", "summary")},
        "at": iso_time(entry.check.created_at),
    }
    own = {"worktree": entry.worktree, "task": entry.task or None, "files": entry.files}
    return {**sessions.as_json(entry.session), **own, "last_check": check, "unread": entry.unread}


def place(entry: Entry) -> str:
    return os.path.basename(entry.worktree) + (f" [{entry.session.branch}]" if entry.session.branch else "")


def task(entry: Entry) -> str:
    return entry.task or caption(entry.session)


def check(entry: Entry) -> str:
    """The id and the verdict come first, since the end may be cut off."""
    if not entry.check:
        return ""
    found = entry.check
    return f"{found.verdict} {found.id}, {ago(found.created_at)}: {found.command}" + (
        f" ({found.summary})" if found.summary else ""
    )


def for_model(listing: sessions.Listing, folder: str, caller: Session | None) -> str:
    lines = []
    for entry in board.entries(folder, listing.sessions):
        more = len(entry.files) - _FILES_FOR_MODEL
        files = one_line(", ".join(entry.files[:_FILES_FOR_MODEL]), 300) + (f" and {more} more" if more > 0 else "")
        details = {"task": one_line(entry.task, 160), "files": files, "check": one_line(check(entry), 160)}
        details["unread messages"] = str(entry.unread or "")
        lines.append(sessions.row(entry.session, caller))
        lines += [f"  {name}: {value}" for name, value in details.items() if value and len(lines) < 100]
    return "\n".join([*lines, *listing.footer])
