"""All that differs between Linux and macOS: processes, locks, sockets. The macOS paths are untested."""

from __future__ import annotations

import os
import sys

from . import files, startup

TYPE_CHECKING = False
if TYPE_CHECKING:
    from subprocess import Popen
    from typing import Any

_signal = startup.core_of("signal")
_HAS_PROC = sys.platform != "darwin"


def user_id() -> int:
    return os.getuid()


def login_shell() -> str:
    """The path of the user's shell in the user database, or "unknown"."""
    import pwd

    try:
        return pwd.getpwuid(os.getuid()).pw_shell
    except KeyError:
        return "unknown"


def _ps(field: str, pid: int) -> str:
    with os.popen(f"ps -o {field}= -p {int(pid)}") as pipe:
        return pipe.read().strip()


def _stat_fields(pid: int) -> list[str]:
    """/proc/PID/stat from its third field on; the second is a name that may hold anything."""
    return files.read_text(f"/proc/{pid}/stat").rpartition(")")[2].split()


def is_running(pid: int, started: str = "") -> bool:
    """Whether `pid` lives and, on Linux, is still the process that began at the clock tick `started`."""
    if pid <= 0:
        return False
    if not _HAS_PROC:
        try:
            os.kill(pid, 0)
        except (OSError, OverflowError):
            return False
        return True
    fields = _stat_fields(pid)
    return len(fields) > 19 and fields[0] not in "ZX" and started in ("", fields[19])


def ancestors() -> list[int]:
    """This process's parents, nearest first."""
    found: list[int] = []
    pid = os.getppid()
    while pid > 0 and pid not in found:
        found.append(pid)
        parent = "".join(_stat_fields(pid)[1:2]) if _HAS_PROC else _ps("ppid", pid)
        pid = int(parent or 0)
    return found


def command_line(pid: int) -> list[str]:
    return files.read_text(f"/proc/{pid}/cmdline").split("\0")[:-1] if _HAS_PROC else _ps("command", pid).split()


def command_lines() -> list[list[str]]:
    if _HAS_PROC:
        return [command_line(int(name)) for name in files.names_in("/proc") if name.isdigit()]
    with os.popen("ps -x -o command=") as pipe:
        return [line.split() for line in pipe]


def path_of(descriptor: int) -> str:
    """The path of an open file."""
    import fcntl

    if sys.platform == "darwin":
        return os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
    return os.readlink(f"/proc/self/fd/{descriptor}")


def overwrite(descriptor: int, data: bytes) -> None:
    """Replace the text of a file that is open for appending."""
    import fcntl

    flags = fcntl.fcntl(descriptor, fcntl.F_GETFL)
    fcntl.fcntl(descriptor, fcntl.F_SETFL, flags & ~os.O_APPEND)
    try:
        # Write, then cut: dying in between leaves too much text, where the other order would leave none.
        if os.pwrite(descriptor, data, 0) == len(data):
            os.ftruncate(descriptor, len(data))
    finally:
        fcntl.fcntl(descriptor, fcntl.F_SETFL, flags)


def try_lock(descriptor: int, *, shared: bool = False) -> bool:
    """Take a lock that lasts until the descriptor is closed."""
    import fcntl

    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def is_locked(path: str) -> bool:
    """Whether some process holds an exclusive flock on `path`."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except OSError:
        return False
    try:
        return not try_lock(descriptor, shared=True)
    finally:
        os.close(descriptor)


def send_to_socket(path: str, data: bytes, timeout: float) -> None:
    socket = startup.core_of("socket")
    connection = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM)
    try:
        connection.settimeout(timeout)
        connection.connect(path)
        connection.sendall(data)
    finally:
        connection.close()


def start_detached(argv: list[str]) -> None:
    """Start a program that is no descendant of ours, holds none of our pipes and needs no waiting for."""
    quiet = [(os.POSIX_SPAWN_OPEN, descriptor, os.devnull, os.O_RDWR, 0) for descriptor in (0, 1, 2)]
    shell = ["/bin/sh", "-c", '"$@" &', "sh", *argv]
    os.waitpid(os.posix_spawn(shell[0], shell, os.environ, file_actions=quiet, setsid=True), 0)


def start_group(argv: list[str], **options: Any) -> Popen[bytes]:
    """Start a program in a process group of its own, for `kill_group`. The options are those of `Popen`."""
    import subprocess

    return subprocess.Popen(argv, start_new_session=True, **options)


def kill_group(pid: int) -> None:
    try:
        os.killpg(pid, _signal.SIGKILL)
    except OSError:
        pass  # it has ended by itself


def can_read(descriptor: int, seconds: float) -> bool:
    """Wait up to `seconds` for a pipe to have data or to close, and return whether it did."""
    import select

    return bool(select.select([descriptor], [], [], seconds)[0])
