"""Starts child processes that index transcripts in parallel. The parent indexes whatever they leave undone."""

from __future__ import annotations

import time

from .. import paths, startup
from ..system import machine

TYPE_CHECKING = False
if TYPE_CHECKING:
    from subprocess import Popen

    from ..records import Session

_FEWEST_SESSIONS = 100  # for fewer, a process is not worth its start
_MOST_PROCESSES = 4  # they write one at a time, which is about a third of the work
_LAST_BATCH_SECONDS = 1


def shares(sessions: list[Session]) -> list[list[Session]]:
    """Split the sessions into lists of about equal transcript size, one for each indexing process, keeping order."""
    count = min(machine.core_count(), _MOST_PROCESSES) if len(sessions) >= _FEWEST_SESSIONS else 1
    if count == 1:
        return [sessions]
    loads = [0] * count
    share_of = {}
    for session in sorted(sessions, key=lambda session: -session.size):
        share_of[session] = lightest = loads.index(min(loads))
        loads[lightest] += session.size
    return [[session for session in sessions if share_of[session] == number] for number in range(count)]


class Helpers:
    """Runs a child process to index each list of sessions, and ends them all when the `with` block is left."""

    def __init__(self, shares: list[list[Session]], project: str, stop_at: float) -> None:
        self._shares = shares
        self._project = project
        self._stop_at = stop_at
        self._processes: list[Popen[bytes]] = []

    def __enter__(self) -> Helpers:
        import subprocess
        import tempfile

        argv = paths.own_command("courier", "index")
        quiet = subprocess.DEVNULL
        for share in self._shares:
            job = [self._project, self._seconds_left(), [(session.agent, session.path) for session in share]]
            try:
                with tempfile.TemporaryFile() as given:
                    given.write(startup.dumps(job).encode())
                    given.seek(0)
                    self._processes.append(subprocess.Popen(argv, stdin=given, stdout=quiet, stderr=quiet))
            except OSError:
                break
        return self

    def _seconds_left(self) -> float | None:
        return None if self._stop_at == float("inf") else max(0, self._stop_at - time.monotonic())

    def wait(self) -> None:
        """Wait until every child process has ended, or the time is up."""
        while any(process.poll() is None for process in self._processes):
            if time.monotonic() > self._stop_at + _LAST_BATCH_SECONDS:
                return
            time.sleep(0.01)

    def __exit__(self, *exception: object) -> None:
        for process in self._processes:
            process.kill()
            process.wait()
