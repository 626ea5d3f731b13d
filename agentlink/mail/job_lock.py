"""The lock that a worker's job holds while it runs. It dies with the job's processes, so none is "running" for ever."""

from __future__ import annotations

import os
from contextlib import contextmanager

from .. import paths, system
from ..agents.routes import job_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator


def is_held(agent: str, ticket: str) -> bool:
    return system.is_locked(paths.store(*job_folder(agent, ticket), "lock"))


@contextmanager
def taken(agent: str, ticket: str) -> Iterator[int | None]:
    """Lock a worker's job for a `with` block. Yield the lock's file descriptor, or None if another process has it."""
    folder = paths.make_store_folder(*job_folder(agent, ticket))
    descriptor = system.open_no_wait(os.path.join(folder, "lock"), os.O_WRONLY | os.O_CREAT)
    try:
        yield descriptor if system.try_lock(descriptor) else None
    finally:
        os.close(descriptor)


def remove(agent: str, ticket: str) -> None:
    """Delete the lock of a job that has ended, with the settings beside it."""
    import shutil  # hooks import this module

    shutil.rmtree(paths.store(*job_folder(agent, ticket)), ignore_errors=True)
