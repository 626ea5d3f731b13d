"""Stores what a session's failed commands teach: workarounds, and failures that are pre-existing or flaky.

Hooks and the `learn` command both use this module. It reads only the session's own transcript, so subagents' commands
teach nothing. Both kinds are found by English wording.
"""

from __future__ import annotations

from functools import cache

from .. import agents
from . import pitfalls, standing_failures

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..records import Session
    from ..store.database import Database
    from ..work.steps import Steps
    from ..work.turn import Turn
    from .record import Memory

STEPS_READ = 2000  # how many of a session's last steps are read with their output


def record(db: Database, session: Session, turns: list[Turn]) -> list[Memory]:
    """Store the workarounds for commands that failed in `turns`, and the failures called pre-existing or flaky.

    Return the stored memories. Call this inside a transaction.
    """

    @cache
    def get_steps() -> Steps:
        from ..work.steps import Steps  # imported late, as most turns do not need it

        return Steps(session, agents.in_use(), in_doubt_deny=True)

    return [*pitfalls.record(db, turns, get_steps), *standing_failures.record(db, turns, get_steps)]
