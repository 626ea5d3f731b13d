"""Formats the status table of a project's sessions (`agentlink board`), as text and as JSON."""

from __future__ import annotations

import os
import time

from ..errors import StoreError
from ..git import projects
from ..memory import record, table
from ..records import Session, iso_time
from ..sessions import attention
from ..sessions.directory import caption
from ..store import project
from ..team import board
from ..team.board import Row
from ..text import ago, and_more, clip
from .sessions import Listing, as_json, row

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..outputs.checks import Check


_FILES_FOR_MODEL = 8
_CHECKS_SHOWN = 4
_OUTCOMES_SHOWN = 10
_OUTCOME_CHARACTERS = 160
_DAY = 86400


def rows(folder: str) -> tuple[list[Row], list[str]]:
    """Return a status row for each session that is open, or closed in the last day with unmerged work; and warnings.

    The sessions are those of the project in `folder` or, if `folder` is "", of every project.
    """
    listing = Listing("all", 1, False, folder, 0)
    shown = list[Row]()
    by_project: dict[str, list[Session]] = {}
    for session in listing.sessions:
        by_project.setdefault(folder or projects.root(session.cwd), []).append(session)
    for root, sessions in by_project.items():
        try:
            found = board.entries(root, sessions)
        except StoreError as error:
            if folder:
                raise
            listing.warnings.append(f"{root} is left out: {error}")
            continue
        shown += [entry for entry in found if entry.session.state != "closed" or entry.has_unmerged_work(root)]
    return shown, listing.warnings


def check_json(check: Check) -> dict[str, Any]:
    fields = {name: getattr(check, name) for name in ("id", "command", "verdict", "summary", "failing")}
    return {**fields, "stale": check.is_stale, "at": iso_time(check.created_at)}


def row_json(entry: Row) -> dict[str, Any]:
    last_check = entry.check and {
        **{name: getattr(entry.check, name) for name in ("id", "command", "verdict", "summary")},
        "stale": entry.check.is_stale,
        "at": iso_time(entry.check.created_at),
    }
    own: dict[str, Any] = {"project": projects.root(entry.session.cwd), "worktree": entry.worktree}
    own["task"] = entry.task or None
    own["asked_by"] = entry.asked_by or None
    own["lead"] = entry.lead or None
    own["terminal"] = entry.window and entry.window.terminal
    own["pane"] = (entry.window and entry.window.pane) or None
    own["context_tokens"] = entry.usage.context_tokens or None
    own["resets_at"] = iso_time(entry.usage.resets_at) if entry.usage.resets_at else None
    own["files"] = entry.files
    own["last_check"] = last_check
    own["checks"] = [check_json(check) for check in entry.checks]
    own["unread"] = entry.unread
    own["reason"] = entry.attention.reason or None
    own["detail"] = entry.attention.detail or None
    own["since"] = iso_time(entry.attention.since)
    return {**as_json(entry.session), **own}


def need(entry: Row) -> str:
    """Return since when and why the session is stuck, such as "5 min ago, needs an approval: git push"; or "".

    The time comes first, since the end of the line may be cut off.
    """
    return f"{ago(entry.attention.since)}, {entry.attention.words}" if entry.attention.reason else ""


def place(entry: Row) -> str:
    return os.path.basename(entry.worktree) + (f" [{entry.session.branch}]" if entry.session.branch else "")


def usage(entry: Row) -> str:
    """Return how large the session's context is and when its quota resets, or "" if its client records neither."""
    parts = []
    if tokens := entry.usage.context_tokens:
        parts.append(f"{tokens:,} tokens in context")
    if resets_at := entry.usage.resets_at:
        layout = "%H:%M" if resets_at < time.time() + _DAY else "%a %d %b %H:%M"
        parts.append(f"quota resets {time.strftime(layout, time.localtime(resets_at))}")
    return ", ".join(parts)


def outcome(session: Session) -> str:
    """Return the stored summary of how a session's last task ended; "" if there is none or it is still under way."""
    if not session.cwd or attention.state_of(session) in ("busy", "waiting"):
        return ""
    try:
        with project.connect(projects.key(session.cwd), write=False) as db:
            tasks = table.of_session(db, session.agent, session.id, "task")
    except StoreError:  # the sessions must be listed even if one project's database is damaged
        return ""
    if not tasks:
        return ""
    said = " ".join(filter(None, [tasks[-1].part(record.OUTCOME), tasks[-1].part(record.CAVEAT)]))
    return clip(said, _OUTCOME_CHARACTERS)


def with_outcomes(listing: Listing, caller: Session | None) -> str:
    """Return the session list as text, with a line under each of the first ten that says how its last task ended."""
    if not listing.sessions:
        return listing.text(caller)
    lines = []
    for place, session in enumerate(listing.sessions):
        lines.append(row(session, caller))
        if place < _OUTCOMES_SHOWN and (said := outcome(session)):
            lines.append(f"  outcome: {said}")
    return "\n".join([*lines, *listing.footer])


def task(entry: Row) -> str:
    return entry.task or caption(entry.session)


def check_line(check: Check) -> str:
    """Return one line about a test run or build. The verdict and id are first, since the end may be cut off."""
    verdict = f"{check.verdict} (stale)" if check.is_stale else check.verdict
    summary = f" ({check.summary})" if check.summary else ""
    return f"{verdict} {check.id}, {ago(check.created_at)}: {check.command}{summary}"


def check_lines(entry: Row) -> list[str]:
    more = len(entry.checks) - _CHECKS_SHOWN
    lines = [check_line(check) for check in entry.checks[:_CHECKS_SHOWN]]
    if more > 0:
        lines.append(f"and {more} more")
    return lines


def for_model(listing: Listing, folder: str, caller: Session | None) -> str:
    """Return the session list for an agent, with each session's task, changed files and test results under it."""
    lines = []
    for entry in board.entries(folder, listing.sessions):
        more = len(entry.files) - _FILES_FOR_MODEL
        files = clip(", ".join(entry.files[:_FILES_FOR_MODEL]), 300) + and_more(more)
        details = [("task", clip(entry.task, 160)), ("since", need(entry)), ("files", files)]
        details.append(("outcome", outcome(entry.session)))
        details.append(("worker of", entry.lead))
        details += [("check", clip(line, 160)) for line in check_lines(entry)]
        details.append(("unread messages", str(entry.unread or "")))
        lines.append(row(entry.session, caller))
        lines += [f"  {name}: {value}" for name, value in details if value and len(lines) < 100]
    return "\n".join([*lines, *listing.footer])
