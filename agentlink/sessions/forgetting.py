"""Takes forgotten text out of index.db, for good. The clients' transcripts keep it."""

from __future__ import annotations

import os
from contextlib import contextmanager

from .. import files, paths
from ..errors import StoreError
from ..redact import mask
from ..store.database import DAMAGED_SUFFIX
from . import index, tombstones

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from ..store.database import Database

_MOST_ANCHORS = 50  # with more, sifting by them is no quicker than reading everything


def forget_text(*texts: str) -> None:
    """Give all the texts of one memory at once: each call rebuilds the full-text index."""

    def scrub(db: Database) -> None:
        can_sift = 0 < len(anchors) <= _MOST_ANCHORS and all(map(str.isascii, anchors))  # LIKE knows only their case
        patterns = [f"%{word}%" for word in anchors] if can_sift else ["%"]
        rows = db.run(
            f"SELECT number, text FROM messages WHERE {' OR '.join(['text LIKE ?'] * len(patterns))}", *patterns
        )
        known = tombstones.Tombstones()
        changed = [(scrubbed, number) for number, held in rows if (scrubbed := known.scrub(held)) != held]
        db.run_many("UPDATE messages SET text = ? WHERE number = ?", changed)

    with _writing():
        anchors = {word for text in texts for word in tombstones.add_text(mask(text))}
        _erase(scrub)


def forget_project(root: str) -> None:
    """All that its sessions have said so far."""
    with _writing():
        tombstones.add_project(root)
        _erase(lambda db: index.drop(db, [mark for mark in index.marks(db) if root in (mark.root, mark.project())]))


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        problem = f"cannot write to the store {paths.store()}: {error.strerror}"
        raise StoreError(f"{problem}; repair it or, inside a sandbox, use agentlink's MCP tools") from None


def _erase(change: Callable[[Database], None]) -> None:
    try:
        if os.path.exists(paths.store(index.FILE_NAME)):
            with index.database() as db, db.transaction():
                change(db)
                db.run("DELETE FROM summaries")  # their titles are cut short, so no match would be sure
                index.FULL_TEXT.purge(db)
    except StoreError:
        if os.path.exists(paths.store(index.FILE_NAME)):  # else it was damaged, and has been set aside
            raise
    for name in files.names_in(paths.store()):
        if name.startswith(index.FILE_NAME + DAMAGED_SUFFIX):
            files.remove(paths.store(name))
