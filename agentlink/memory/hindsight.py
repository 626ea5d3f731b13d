"""Stores what a session's commands taught. Hooks and `learn` both come through here, with turns of its transcript."""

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

STEPS_READ = 2000  # with their results, from a session's end


def record(db: Database, session: Session, turns: list[Turn]) -> list[Memory]:
    """Store the commands that were refused in these turns, and the failures called pre-existing or flaky.

    Returns the stored memories. Call inside a transaction.
    """

    @cache
    def door() -> Steps:
        from ..work.steps import Steps  # which most turns do without

        return Steps(session, agents.in_use(), in_doubt_deny=True)

    return [*pitfalls.record(db, turns, door), *standing_failures.record(db, turns, door)]
