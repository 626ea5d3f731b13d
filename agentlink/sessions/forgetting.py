"""Takes forgotten text out of index.db, for good. The clients' transcripts keep it."""

from __future__ import annotations

import os

from .. import files, paths
from ..errors import StoreError
from ..redact import mask
from ..store.database import DAMAGED_SUFFIX
from . import index, tombstones

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ..store.database import Database


def forget_text(text: str) -> None:
    def scrub(db: Database) -> None:
        known = tombstones.Tombstones()
        rows = db.run("SELECT number, text FROM messages")
        changed = [(scrubbed, number) for number, held in rows if (scrubbed := known.scrub(held)) != held]
        for row in changed:
            db.run("UPDATE messages SET text = ? WHERE number = ?", *row)

    _forget(lambda: tombstones.add_text(mask(text)), scrub)


def forget_project(root: str) -> None:
    """All that its sessions have said so far."""

    def drop(db: Database) -> None:
        index.drop(db, [mark for mark in index.marks(db) if root in (mark.root, mark.project())])

    _forget(lambda: tombstones.add_project(root), drop)


def _forget(add_tombstone: Callable[[], None], erase: Callable[[Database], None]) -> None:
    try:
        add_tombstone()
        try:
            if os.path.exists(paths.store(index.FILE_NAME)):
                with index.database() as db, db.transaction():
                    erase(db)
                    db.run("DELETE FROM summaries")  # their titles are cut short, so no match would be sure
                    index.FULL_TEXT.purge(db)
        except StoreError:
            if os.path.exists(paths.store(index.FILE_NAME)):  # else it was damaged, and has been set aside
                raise
        for name in files.names_in(paths.store()):
            if name.startswith(index.FILE_NAME + DAMAGED_SUFFIX):
                files.remove(paths.store(name))
    except OSError as error:
        raise StoreError(f"cannot write to the store {paths.store()}: {error.strerror}") from None
