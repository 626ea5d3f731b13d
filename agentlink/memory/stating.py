"""Stores a memory that somebody states outright."""

from __future__ import annotations

from .. import config, projects
from ..errors import AgentlinkError, UsageError
from ..store import project, said
from . import keeping, shelf
from .record import MAX_CHARACTERS, Memory

_LONGEST_ROLE = 100


def remember(folder: str, memory: Memory, replaces: str = "") -> Memory:
    """The stored memory, which is an earlier one if that says the same."""
    if config.is_excluded(folder, config.load()):
        raise AgentlinkError(f"{folder} or its repository is listed in `exclude`, so nothing is recorded there")
    if not memory.text.replace("\0", "").strip():
        raise UsageError("the text is empty")
    if len(memory.text) > MAX_CHARACTERS or len(memory.role) > _LONGEST_ROLE:
        raise UsageError(f"a memory takes {MAX_CHARACTERS:,} characters and its role {_LONGEST_ROLE}; shorten it")
    with project.database(projects.key(folder)) as db, db.transaction():
        old = shelf.get(db, replaces) if replaces else None
        if replaces:
            _check_replaceable(old, replaces, memory.author)
        keeping.note_folder(db, projects.root(folder))
        same = keeping.twin(db, memory)
        stands = same and not same.replaced_by and same.role.lower() == memory.role.strip().lower()
        if same and stands and (same.author == "user" or memory.author != "user"):
            memory = same
        else:
            keeping.insert(db, memory)
            if same and stands:  # the user has made an agent's words their own
                keeping.mark_replaced(db, same, memory.id)
        if old and old.id != memory.id:
            keeping.mark_replaced(db, old, memory.id)
        if memory.session:
            said.add(db, (memory.agent, memory.session, ""), [memory.id])
    return memory


def _check_replaceable(old: Memory | None, id: str, author: str) -> None:
    if not old:
        raise AgentlinkError(f"this project has no memory {id[:60]}; search for its id. Nothing was stored")
    if old.replaced_by:
        raise AgentlinkError(f"{id} was already replaced by {old.replaced_by}; replace that one. Nothing was stored")
    if old.author == "user" and author != "user":
        raise AgentlinkError(f"{id} is the user's, and only they can replace it; tell them. Nothing was stored")
