"""Tells an agent that its failure has been met before: a peer has it now, or it once went away."""

from __future__ import annotations

import time

from .. import agents, config
from ..memory import shelf
from ..outputs import checks
from ..records import iso_time, session_name
from ..sessions import directory
from ..store import said
from . import naming

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from ..outputs.checks import Check, Failure
    from ..store.database import Database
    from ..store.said import Who

    Hint = tuple[str, list[Failure]]  # what is known, and of which failures

_MOST_LINES = 3
_CURRENT_SECONDS = 86400  # a peer that has not run its tests for longer may not have the failure any more


def note(db: Database, who: Who, check: Check) -> tuple[str, list[str]]:
    """The note or "", and the keys to add to `said` once it is given. It only reads."""
    failures = [failure for failure in checks.failures_of(db, check) if failure.signature]
    told = said.keys(db, who) if failures else set()
    lines: list[str] = []
    keys: list[str] = []
    for subject, (words, concerned) in (*_fixed_before(db, failures), *_held_by_peers(db, check, failures)):
        new = [key for failure in concerned if (key := f"known {subject} {failure.signature}") not in told]
        if new and len(lines) < _MOST_LINES:
            lines.append(f"[agentlink] Known failure, {naming.listed([f.name for f in concerned], 2)}: {words}")
            keys += new
    return "\n".join(lines), keys


def _fixed_before(db: Database, failures: list[Failure]) -> Iterator[tuple[str, Hint]]:
    found: dict[str, tuple[str, list[Failure]]] = {}
    for failure in failures:
        for id, output in db.rows("SELECT memory, output FROM fixes WHERE signature = ?", failure.signature):
            found.setdefault(id, (output, []))[1].append(failure)
    for id, (output, concerned) in found.items():
        memory = shelf.get(db, id)
        if memory and not memory.replaced_by:
            where = f" on branch {naming.shown(memory.branch)}" if memory.branch else ""
            ids = f"{id} or {output}" if checks.select(db, "id = ?", output) else id
            when = iso_time(memory.created_at)[:10]
            words = f"it went away{where} on {when} after changes to {naming.listed(memory.files)} (recall {ids})."
            yield id, (words, concerned)


def _held_by_peers(db: Database, check: Check, failures: list[Failure]) -> Iterator[tuple[str, Hint]]:
    holding = "SELECT check_number FROM failures WHERE signature = ? AND state = 'open'"
    others = f"number IN ({holding}) AND session != ? AND created_at > ? ORDER BY created_at DESC"
    found: dict[tuple[str, str], tuple[Check, list[Failure]]] = {}
    for failure in failures:
        for theirs in checks.select(db, others, failure.signature, check.session, time.time() - _CURRENT_SECONDS):
            found.setdefault((theirs.agent, theirs.session), (theirs, []))[1].append(failure)
    for (agent, id), (theirs, concerned) in found.items():
        is_visible = agent in agents.NAMES and not config.is_excluded(theirs.worktree, config.load())
        peer = directory.look_up(agent, id) if is_visible else None
        if peer and peer.state != "closed":
            title = f' "{naming.shown(directory.caption(peer), 60)}"' if peer.title or peer.opening else ""
            branch = f" on branch {naming.shown(theirs.branch)}" if theirs.branch else ""
            where = " in this worktree" if theirs.worktree == check.worktree else branch
            how = f'recall {theirs.id}, or ask_session(session="{session_name(agent, id)}")'
            yield id, (f"the {agents.LABELS[agent]} session{title}{where} has it now too ({how}).", concerned)
