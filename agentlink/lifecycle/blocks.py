"""Fits a block of memory into what is left of a reply, and keeps track of what it said."""

from __future__ import annotations

from .. import agents, config
from ..memory import told
from ..memory.briefing import BYTES_PER_TOKEN, Block
from ..memory.staleness import Marks
from ..records import Event, Reply
from ..store.database import Database


def room(event: Event, reply: Reply) -> int:
    budget = int(config.load()["memory_tokens"] * BYTES_PER_TOKEN) - reply.memory_bytes
    return min(budget, reply.room(agents.hooks(event.agent).CONTEXT_BYTES))


def start(db: Database, event: Event, folder: str, reply: Reply, *, is_fresh: bool = False) -> Block:
    """`is_fresh` if it is for a context that has seen none of what this one has."""
    seen = set() if is_fresh else told.keys(db, event.who)
    return Block(Marks(db, folder), room(event, reply) if config.load()["memory"] else 0, seen)


def give(db: Database, event: Event, block: Block, reply: Reply) -> None:
    """Inside the caller's transaction."""
    block.marks.save()
    told.add(db, event.who, [item.memory.id for item in block.items])
    if block.items:
        reply.context.append(block.text)
