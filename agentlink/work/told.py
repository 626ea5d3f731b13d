"""Reads and writes the SQL table `said`, which keeps agentlink from telling an agent the same thing twice.

Each row is a key, such as a memory's id, for something that is already in that agent's context.
"""

from __future__ import annotations

from .. import startup
from ..store.database import Database

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    Who = tuple[str, str, str]  # the client, the session, and the subagent or ""

# A subagent's start cannot be matched to the tool call that caused it. So the calls whose prompts got memories are
# only counted, as rows with this `actor`.
_BRIEFED_CALLS = "briefed calls"
_STARTED = "started"
_WHO = "agent = ? AND session = ? AND actor = ?"


def keys(db: Database, who: Who) -> set[str]:
    """Return the keys of all that the agent `who` has been told, such as the ids of memories."""
    return {key for (key,) in db.rows(f"SELECT key FROM said WHERE {_WHO}", *who)}


def has(db: Database, who: Who, key: str) -> bool:
    return bool(db.rows(f"SELECT 1 FROM said WHERE {_WHO} AND key = ?", *who, key))


def add(db: Database, who: Who, new: Iterable[str]) -> None:
    for key in new:
        db.run("INSERT OR IGNORE INTO said VALUES (?, ?, ?, ?)", *who, key)


def clear(db: Database, who: Who) -> None:
    db.run(f"DELETE FROM said WHERE {_WHO}", *who)


def drop_session(db: Database, agent: str, session: str) -> None:
    db.run("DELETE FROM said WHERE agent = ? AND session = ?", agent, session)


def note_briefed_call(db: Database, agent: str, session: str, call_id: str) -> None:
    """Record that memories were added to the prompt of the tool call `call_id`, which starts a subagent."""
    add(db, (agent, session, _BRIEFED_CALLS), [call_id])


def note_start(db: Database, who: Who) -> bool:
    """Record that the subagent `who` has started, and return True if it has already been given its memories.

    It has if it started before, or if a call recorded by `note_briefed_call` is left. That record is then used up.
    """
    if has(db, who, _STARTED):
        return True
    add(db, who, [_STARTED])
    calls = (who[0], who[1], _BRIEFED_CALLS)
    call_id = min(keys(db, calls), default=None)
    return bool(db.run(f"DELETE FROM said WHERE {_WHO} AND key = ?", *calls, call_id).rowcount)


def note_catch_up(db: Database, who: Who, text: str) -> bool:
    """Record that the agent `who` is given `text`, a recap of its work. Return False if it had that text before."""
    key = f"catch-up {startup.digest(text)}"
    is_new = not has(db, who, key)
    add(db, who, [key])
    return is_new
