"""Looks memories up by their words or their id, in this project or in all."""

from __future__ import annotations

from .. import config, paths, projects, words
from ..errors import AgentlinkError
from ..store import database, project
from . import table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from ..store.database import Database
    from .record import Memory

_LONGEST_QUERY = 1000


class NoSuchMemory(AgentlinkError):
    pass


def _databases(here: str, all_projects: bool) -> Iterator[tuple[str, Database]]:
    settings, own = config.load(), projects.key(here)
    for key in dict.fromkeys([own, *(project.keys() if all_projects else ())]):
        with project.connect(key, write=False) as db:
            folders = [database.get_state(db, table.FOLDER), here if key == own else ""]
            if not any(config.is_excluded(folder, settings) for folder in folders):
                yield key, db


def fetch(id: str, here: str) -> tuple[str, Memory]:
    """A memory, replaced or not, and its project's key."""
    for key, db in _databases(here, True):
        if memory := table.get(db, id.encode(errors="replace").decode()):
            return key, memory
    raise NoSuchMemory(f"there is no memory {id[:60]} in {paths.store()}; check the id, or search for the text")


def search(query: str, here: str, all_projects: bool, limit: int) -> list[tuple[int, float, Memory]]:
    """(tier, score, memory), best first. Tier 0 has every word and tier 1 some; a higher score is better."""
    query = query[:_LONGEST_QUERY].encode(errors="replace").decode().replace("\0", " ")
    found = [hit for _, db in _databases(here, all_projects) for hit in _search_project(db, query, limit or -1)]
    best = [hit for hit in found if hit[0] == 0] or found
    return sorted(best, key=lambda hit: (-hit[1], -hit[2].created_at))[: limit or None]


def _search_project(db: Database, query: str, limit: int) -> list[tuple[int, float, Memory]]:
    """Every word; else the text as it stands, which finds punctuation and parts of words; else any word."""
    terms = words.telling(query) or words.words(query)
    attempts = (
        (0, table.INDEX.hits(db, terms, every_word=True)),
        (0, table.INDEX.scan(query.split(), every_word=True)),
        (1, table.INDEX.hits(db, terms, every_word=False)),
    )
    for tier, (hits, values) in attempts:
        # A summary repeats its session's tasks.
        best = f"""SELECT number, score FROM ({hits}) CROSS JOIN memories INDEXED BY memories_brief USING (number)
                   WHERE replaced_by = '' AND kind != 'summary' ORDER BY score DESC, created_at DESC LIMIT ?"""
        if scores := dict(db.rows(best, *values, limit)):
            return [(tier, scores[memory.number], memory) for memory in table.by_row_numbers(db, list(scores))]
    return []
