"""Takes a memory's text out of a project's database: the memory, the copies of it, and the index."""

from __future__ import annotations

import time

from ..store import knowledge, state
from . import keeping, shelf, terms, turns
from .tasks import OUTCOME

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..store.database import Database
    from .record import Memory

GONE = "[forgotten]"
_SHORTEST_QUOTE = 24  # a shorter start of the text could be anybody's words
_SHORTEST_OUTCOME = 40  # and so could an outcome such as "All tests pass."
_COPIES = (("workers", "task"), ("workers", "prompt"), ("edits", "task"))


def passages(memory: Memory) -> list[str]:
    """Its text as other records may quote it."""
    task, _, outcome = memory.text.partition(OUTCOME)
    outcome = outcome.partition("\n")[0]
    parts = [memory.text, task, outcome if len(outcome) >= _SHORTEST_OUTCOME else ""]
    return list(dict.fromkeys(" ".join(part.split()).rstrip("…") for part in parts if part.strip(" …")))


def _without(text: str, passage: str) -> str:
    """Also finds a copy that was cut short, or that differs in its spacing."""
    start = passage[:_SHORTEST_QUOTE]
    if len(passage) < _SHORTEST_QUOTE // 2:
        return GONE if text == passage else text
    for spaced in ("\n".join(" ".join(line.split()) for line in text.split("\n")), " ".join(text.split())):
        scrubbed, at = spaced.replace(passage, GONE), 0
        while (at := scrubbed.find(start, at)) >= 0:
            end = scrubbed.find("…", at)
            if end > 0 and passage.startswith(scrubbed[at:end]):
                scrubbed = scrubbed[:at] + GONE + scrubbed[end + 1 :]
            at += 1
        if scrubbed != spaced:
            return scrubbed
    return text


def _plain(text: str) -> str:
    """As a decision is worded, which its task may not be."""
    return text.replace("’", "'").replace("**", "")


def _scrubbed(text: str, quoted: list[str]) -> str:
    clean = plain = _plain(text)
    for passage in quoted:
        clean = _without(clean, _plain(passage))
    return text if clean == plain else clean


def _bury(db: Database, memory: Memory) -> None:
    for digest in filter(None, (keeping.digest(memory.text), memory.source)):
        db.run("INSERT OR IGNORE INTO tombstones VALUES (?)", digest)


def forget(db: Database, memory: Memory) -> None:
    """Inside the caller's transaction. What it had replaced stays replaced."""
    quoted = passages(memory)
    _bury(db, memory)
    keeping.remove(db, memory)
    changed = [memory]
    for other in shelf.select(db, "author = 'agent' AND kind IN ('task', 'decision', 'fix')"):
        is_own = other.kind == "decision" and other.session == memory.session
        is_part = is_own and _plain(other.text) in _plain(memory.text)
        if (text := "" if is_part else _scrubbed(other.text, quoted)) != other.text:
            _bury(db, other)  # or else `learn` would write it out again
            keeping.remove(db, other)
            other.text = text
            changed.append(other)
            if terms.telling(text.replace(GONE, "")):
                keeping.insert(db, other)
    for origin in changed:
        if summary := shelf.from_source(db, turns.summary_source(origin)):
            keeping.remove(db, summary)
            turns.summarise(db, origin)
    for table, column in _COPIES:
        for (text,) in db.rows(f"SELECT DISTINCT {column} FROM {table}"):
            if (clean := _scrubbed(text, quoted)) != text:
                db.run(f"UPDATE {table} SET {column} = ? WHERE {column} = ?", clean, text)
    shelf.INDEX.purge(db)


def forget_all(db: Database) -> int:
    """Empty every table but the tombstones. Returns how many memories there were."""
    count = int(db.rows("SELECT count(*) FROM memories")[0][0])
    for (table,) in db.rows("SELECT name FROM sqlite_master WHERE type = 'table'"):
        if table != "tombstones" and "_index" not in table and not table.startswith("sqlite_"):
            db.run(f"DELETE FROM {table}")
    state.put(db, keeping.FORGOTTEN_BEFORE, time.time())
    shelf.INDEX.purge(db)
    knowledge.purge(db)
    return count
