"""Writes memories. All of it runs inside the caller's transaction, and masks secrets first."""

from __future__ import annotations

from .. import fast
from ..records import new_id
from ..redact import mask
from ..store import state
from . import shelf, terms
from .record import MAX_FILES, Memory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..store.database import Database

FORGOTTEN_BEFORE = "forgotten_before"  # in `state`: when the whole project was last forgotten
FOLDER = "folder"  # in `state`: the project's root, so that `exclude` holds for its memories


def digest(text: str) -> str:
    """The same for texts that differ only in case and spacing."""
    return fast.digest(" ".join(text.lower().split()))


def _clean(text: str) -> str:
    return mask(text.replace("\r\n", "\n").replace("\0", " ")).strip()


def note_folder(db: Database, root: str) -> None:
    root = root.encode(errors="replace").decode()
    if state.get(db, FOLDER) != root:
        state.put(db, FOLDER, root)


def twin(db: Database, memory: Memory) -> Memory | None:
    """The stored memory of the same kind that says the same; one that still holds, if there is one."""
    found = shelf.select(db, "digest = ? AND +kind = ? ORDER BY replaced_by", digest(_clean(memory.text)), memory.kind)
    return next(iter(found), None)


def was_forgotten(db: Database, memory: Memory) -> bool:
    if memory.created_at < state.get(db, FORGOTTEN_BEFORE, float("-inf")):
        return True
    return bool(db.rows("SELECT 1 FROM tombstones WHERE digest IN (?, ?)", digest(_clean(memory.text)), memory.source))


def add(db: Database, memory: Memory) -> Memory | None:
    """Store what a hook or `learn` found. Returns the stored memory, or None if it is one that was forgotten.

    It takes the place of an earlier one from the same source, and is not stored beside one that says the same.
    """
    if was_forgotten(db, memory):
        return None
    if earlier := shelf.from_source(db, memory.source):
        if (earlier.text, earlier.files) == (_clean(memory.text), memory.files):
            return earlier
        memory.id, memory.replaced_by = earlier.id, earlier.replaced_by
        remove(db, earlier)
    elif same := twin(db, memory):
        return same
    return insert(db, memory)


def insert(db: Database, memory: Memory) -> Memory:
    """Store it whatever else is there. Its id, if it has one, must be free."""
    memory.id = memory.id or new_id("m")
    memory.text, memory.role, memory.branch = _clean(memory.text), _clean(memory.role), _clean(memory.branch)
    paths = _clean("\n".join(path.replace("\n", " ") for path in memory.files[:MAX_FILES] if path.strip()))
    memory.files = paths.split("\n") if paths else []
    written = db.run(
        f"INSERT INTO memories ({shelf.COLUMNS}, digest, breadth, terms) VALUES (NULL{', ?' * 16})",
        *(memory.id, memory.kind, memory.created_at, memory.replaced_by, memory.author, memory.role, memory.agent),
        *(memory.session, memory.branch, memory.commit, memory.source, paths, memory.text),
        *(digest(memory.text), memory.breadth, terms.hidden(f"{memory.text} {paths}")),
    )
    memory.number = written.lastrowid or 0
    shelf.INDEX.add(db, memory.number)
    return memory


def remove(db: Database, memory: Memory) -> None:
    shelf.INDEX.remove(db, memory.number)
    db.run("DELETE FROM memories WHERE number = ?", memory.number)


def mark_replaced(db: Database, old: Memory, new_id: str) -> None:
    old.replaced_by = new_id
    db.run("UPDATE memories SET replaced_by = ? WHERE number = ?", new_id, old.number)
