"""Reads memories from a project's database."""

from __future__ import annotations

from .. import startup, words
from ..records import new_id
from ..redact import mask
from ..store import database
from ..store.fulltext import Index
from .record import MAX_FILES, Memory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..store.database import Database


# At twice the weight, bm25 gives little more for a word's repeats, and holds length less against a text.
INDEX = Index("memories", "text", "files", "terms", weight=2)
COLUMNS = (
    "number, id, kind, created_at, replaced_by, author, role, agent, session, branch, git_commit, source, files, text"
)


def _from_row(row: Any) -> Memory:
    memory = Memory(row[2], row[13], author=row[5], role=row[6], files=row[12].split("\n") if row[12] else ())
    memory.number, memory.id, _, memory.created_at, memory.replaced_by = row[:5]
    memory.agent, memory.session, memory.branch, memory.commit, memory.source = row[7:12]
    return memory


def select(db: Database, condition: str, *values: object) -> list[Memory]:
    """`condition` is SQL, and may go on to an order and a limit."""
    return [_from_row(row) for row in db.rows(f"SELECT {COLUMNS} FROM memories WHERE {condition}", *values)]


def get(db: Database, id: str) -> Memory | None:
    return next(iter(select(db, "id = ?", id)), None)


def from_source(db: Database, source: str) -> Memory | None:
    return next(iter(select(db, "source = ? AND source != ''", source)), None)


def by_row_numbers(db: Database, numbers: list[int]) -> list[Memory]:
    return select(db, f"number IN ({','.join(map(str, numbers))})")


def listed(db: Database, kind: str = "", role: str = "") -> list[Memory]:
    """Those that still hold, oldest first."""
    condition = "replaced_by = '' AND ?1 IN ('', kind) AND lower(?2) IN ('', lower(role)) ORDER BY created_at, id"
    return select(db, condition, kind, role)


def newest(db: Database, kind: str, most: int, before: float) -> list[Memory]:
    condition = "kind = ? AND replaced_by = '' AND created_at <= ? ORDER BY created_at DESC, number DESC LIMIT ?"
    return select(db, condition, kind, before, most)


def of_session(db: Database, agent: str, session: str, kind: str) -> list[Memory]:
    """Oldest first."""
    # The plus keeps SQLite off the index of kinds, which would have it read every task.
    condition = "session = ? AND session != '' AND agent = ? AND +kind = ? ORDER BY created_at, number"
    return select(db, condition, session, agent, kind)


# Writes memories. All of it runs inside the caller's transaction, and masks secrets first.

FORGOTTEN_BEFORE = "forgotten_before"  # in `state`: when the whole project was last forgotten
FOLDER = "folder"  # in `state`: the project's root, so that `exclude` holds for its memories


def digest(text: str) -> str:
    """The same for texts that differ only in case and spacing."""
    return startup.digest(" ".join(text.lower().split()))


def _clean(text: str) -> str:
    return mask(text.replace("\r\n", "\n").replace("\0", " ")).strip()


def note_folder(db: Database, root: str) -> None:
    root = root.encode(errors="replace").decode()
    if database.get_state(db, FOLDER) != root:
        database.put_state(db, FOLDER, root)


def find_duplicate(db: Database, memory: Memory) -> Memory | None:
    """The stored memory of the same kind that says the same; one that still holds, if there is one."""
    found = select(db, "digest = ? AND +kind = ? ORDER BY replaced_by", digest(_clean(memory.text)), memory.kind)
    return next(iter(found), None)


def was_forgotten(db: Database, memory: Memory) -> bool:
    if memory.created_at < database.get_state(db, FORGOTTEN_BEFORE, float("-inf")):
        return True
    return bool(db.rows("SELECT 1 FROM tombstones WHERE digest IN (?, ?)", digest(_clean(memory.text)), memory.source))


def add(db: Database, memory: Memory) -> Memory | None:
    """Store what a hook or `learn` found. Returns the stored memory, or None if it is one that was forgotten.

    It takes the place of an earlier one from the same source, and is not stored beside one that says the same.
    """
    if was_forgotten(db, memory):
        return None
    if earlier := from_source(db, memory.source):
        if (earlier.text, earlier.files) == (_clean(memory.text), memory.files):
            return earlier
        memory.id, memory.replaced_by = earlier.id, earlier.replaced_by
        remove(db, earlier)
    elif same := find_duplicate(db, memory):
        return same
    return insert(db, memory)


def insert(db: Database, memory: Memory) -> Memory:
    """Store it whatever else is there. Its id, if it has one, must be free."""
    memory.id = memory.id or new_id("m")
    memory.text, memory.role, memory.branch = _clean(memory.text), _clean(memory.role), _clean(memory.branch)
    paths = _clean("\n".join(path.replace("\n", " ") for path in memory.files[:MAX_FILES] if path.strip()))
    memory.files = paths.split("\n") if paths else []
    written = db.run(
        f"INSERT INTO memories ({COLUMNS}, digest, breadth, terms) VALUES (NULL{', ?' * 16})",
        *(memory.id, memory.kind, memory.created_at, memory.replaced_by, memory.author, memory.role, memory.agent),
        *(memory.session, memory.branch, memory.commit, memory.source, paths, memory.text),
        *(digest(memory.text), memory.breadth, words.hidden(f"{memory.text} {paths}")),
    )
    memory.number = written.lastrowid or 0
    INDEX.add(db, memory.number)
    return memory


def remove(db: Database, memory: Memory) -> None:
    INDEX.remove(db, memory.number)
    db.run("DELETE FROM memories WHERE number = ?", memory.number)


def mark_replaced(db: Database, old: Memory, new_id: str) -> None:
    old.replaced_by = new_id
    db.run("UPDATE memories SET replaced_by = ? WHERE number = ?", new_id, old.number)
