"""A file lock that shows whether a worker's job is still running.

The operating system releases it when the job's processes exit, so a crashed job cannot look as if it still runs.
"""

from __future__ import annotations

import os
from contextlib import contextmanager

from .. import paths
from ..agents.routes import job_folder
from ..system import descriptors

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator


def is_held(agent: str, ticket: str) -> bool:
    return descriptors.is_locked(paths.store(*job_folder(agent, ticket), "lock"))


@contextmanager
def taken(agent: str, ticket: str) -> Iterator[int | None]:
    """Try to take the lock of the job `ticket` for a `with` block. Yield its file descriptor, or None if it is held."""
    folder = paths.make_store_folder(*job_folder(agent, ticket))
    descriptor = descriptors.open_no_wait(os.path.join(folder, "lock"), os.O_WRONLY | os.O_CREAT)
    try:
        yield descriptor if descriptors.try_lock(descriptor) else None
    finally:
        os.close(descriptor)


def remove(agent: str, ticket: str) -> None:
    """Delete the folder that holds a finished job's lock file and temporary settings."""
    import shutil  # hooks import this module

    shutil.rmtree(paths.store(*job_folder(agent, ticket)), ignore_errors=True)
