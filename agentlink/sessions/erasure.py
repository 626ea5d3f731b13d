"""Erases what the user asked to forget from the search index, and from the places where it could linger."""

from __future__ import annotations

import os
from contextlib import contextmanager

from .. import files, paths
from ..errors import StoreError
from ..privacy import forgotten
from ..privacy.redact import mask
from ..store.database import DAMAGED_SUFFIX, Database
from . import index

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence


def forget_text(*texts: str, roots: Sequence[str] = (), last_said: float = 0) -> set[str]:
    """Erase `texts` from the search index and keep them out in future. Return words to find other copies by.

    Each copy holds at least one of those words. `roots` and `last_said` are as for `forgotten.add_text`. Pass all of a
    memory's texts in one call, since each call rebuilds the index.
    """
    with _as_store_error():
        anchors = {word for text in texts for word in forgotten.add_text(mask(text), roots, last_said)}
        if anchors:
            _erase(lambda db: index.scrub(db, anchors))
    return anchors


def forget_project(root: str, last_said: float, first_ahead: float = 0) -> None:
    """Erase the messages so far of the project at `root` from the search index, and keep them out in future.

    `last_said` and `first_ahead` are as for `forgotten.add_project`.
    """
    with _as_store_error():
        forgotten.add_project(root, last_said, first_ahead)
        _erase(lambda db: index.drop_project(db, root))


@contextmanager
def _as_store_error() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        problem = f"cannot write to the store {paths.store()}: {error.strerror}"
        raise StoreError(f"{problem}; repair it or, inside a sandbox, use agentlink's MCP tools") from None


def _erase(change: Callable[[Database], None]) -> None:
    """Run `change`, which deletes text from the index, and then delete the places where that text could linger.

    Those are the cached titles, stale full-text entries, and damaged index files that were set aside.
    """
    try:
        if os.path.exists(paths.store(index.FILE_NAME)):
            with index.connect() as db, db.transaction():
                change(db)
                index.drop_summaries(db)  # their titles are cut short, so no match would be sure
                index.erase_removed_words(db)
    except StoreError:
        if os.path.exists(paths.store(index.FILE_NAME)):  # else it was damaged, and has been set aside
            raise
    for name in files.names_in(paths.store()):
        if name.startswith(index.FILE_NAME + DAMAGED_SUFFIX):
            files.remove(paths.store(name))
