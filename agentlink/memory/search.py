"""Finds memories by their words or by their id, in the current project or in all projects."""

from __future__ import annotations

from .. import config, paths
from ..errors import AgentlinkError
from ..git import projects
from ..privacy import exclude
from ..store import project
from . import global_rules, table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from ..store.database import Database
    from ..store.query import Query
    from .record import Memory


class NoSuchMemory(AgentlinkError):
    pass


def _databases(here: str, all_projects: bool) -> Iterator[tuple[str, Database]]:
    """Yield (key, open database) for the project in the folder `here`, then for the global rules.

    With `all_projects`, every other project is included. Excluded projects are skipped.
    """
    settings = config.load()
    own = projects.key(here)
    others = [key for key in project.keys() if all_projects or key == global_rules.KEY]
    for key in dict.fromkeys([own, *others]):
        with project.connect(key, write=False) as db:
            folders = [table.folder(db), here if key == own else ""]
            if not any(exclude.is_excluded(folder, settings) for folder in folders):
                yield key, db


def fetch(id: str, here: str) -> tuple[str, Memory]:
    """Return (project key, memory) for `id` from any project, even if replaced. Raises NoSuchMemory."""
    for key, db in _databases(here, True):
        if memory := table.get(db, id.encode(errors="replace").decode()):
            memory.is_global = key == global_rules.KEY
            return key, memory
    raise NoSuchMemory(f"there is no memory {id[:60]} in {paths.store()}; check the id, or search for the text")


def search(query: Query, here: str, all_projects: bool, limit: int) -> list[tuple[int, float, Memory]]:
    """Return the memories that match `query` as (tier, score, memory), highest score first.

    Tier 0 means that every word matched, and tier 1 that only some did. Tier 1 is returned only if tier 0 is empty.
    `here` is a folder of the current project, and a `limit` of 0 means no limit.
    """
    found = [hit for _, db in _databases(here, all_projects) for hit in table.search(db, query, limit)]
    best = [hit for hit in found if hit[0] == 0] or found
    return sorted(best, key=lambda hit: (-hit[1], -hit[2].created_at))[: limit or None]
