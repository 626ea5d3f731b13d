"""Converts the tasks that an earlier release stored for a session to the current form, when `learn` first reads it."""

from __future__ import annotations

from .. import prompts
from ..privacy.redact import mask
from ..records import REQUEST
from ..text import clip
from . import accounts, capture, table
from .record import Memory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..store.database import Database
    from ..work.turn import Turn

_RELEASED_TASK_CHARACTERS = 300


def upgrade_old_tasks(db: Database, turns: list[Turn]) -> list[Turn]:
    """Convert the tasks that an earlier release stored for a session's `turns`, and return the turns to learn.

    That release stored a task under its whole prompt. If the user asked to forget such a task, its turn and the
    follow-up turns are left out, so that it stays forgotten.
    """
    allowed = []
    is_forgotten = False
    for turn in turns:
        released = _as_released(turn, turn.said)
        if turn.kind == REQUEST:
            forms = [released, _as_released(turn, turn.as_sent or turn.said)]  # by `learn`, and by a hook
            is_forgotten = any(table.was_forgotten(db, form) for form in forms)
        if turn.task and is_forgotten:
            released.source = capture.task_source(turn.agent, turn.session, turn.task)
            table.add_tombstone(db, released)
            continue
        allowed.append(turn)
        earlier = table.from_source(db, released.source)
        if earlier and turn.task and released.text not in (turn.task, "") and not earlier.replaced_by:
            _merge(db, earlier, turn)
    return allowed


def _as_released(turn: Turn, prompt: str) -> Memory:
    """Return the task memory that agentlink's first release would have stored for `prompt`."""
    task = capture.memory_of(turn, "task", clip(mask(prompt[: prompts.READ_CHARACTERS]), _RELEASED_TASK_CHARACTERS))
    task.source = capture.task_source(turn.agent, turn.session, task.text)
    return task


def _merge(db: Database, earlier: Memory, turn: Turn) -> None:
    """Merge the task `earlier`, stored by an earlier release, into the task for `turn`, keeping its changed files.

    The old task's id can still be looked up.
    """
    source = capture.task_source(turn.agent, turn.session, turn.task)
    kept = table.from_source(db, source)
    merged = kept or earlier.sibling("task", turn.task)
    merged.files = list(dict.fromkeys(merged.files + earlier.files))
    merged.source = source
    if kept:
        table.remove(db, kept)
    elif turn.kind == REQUEST:
        merged.id = earlier.id
        table.remove(db, earlier)
    table.insert(db, merged)
    if merged.id != earlier.id:
        table.mark_replaced(db, earlier, merged.id)


def add_missing_accounts(db: Database) -> None:
    """Build the summary and the `accounts` row of each session that has tasks but no such row, as after an import."""
    for agent, session in table.sessions_with_tasks(db):
        if not accounts.get(db, agent, session).at:
            capture.summarise(db, agent, session)
