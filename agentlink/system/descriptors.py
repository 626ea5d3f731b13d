"""Opens, reads, overwrites and locks files, pipes and sockets."""

from __future__ import annotations

import os
import sys

from .. import startup


def open_no_wait(path: str, flags: int = os.O_RDONLY) -> int:
    """Open `path` and return its descriptor, without blocking if it is a named pipe. A new file gets mode 0600."""
    return os.open(path, flags | os.O_NONBLOCK, 0o600)


def open_no_link(path: str, flags: int) -> int:
    """Open `path` and return its descriptor. Raises OSError if `path` is a symbolic link."""
    return os.open(path, flags | os.O_NOFOLLOW)


def is_owned(status: os.stat_result) -> bool:
    return status.st_uid == os.getuid()


class OpenFolder:
    """A context manager that accesses a folder by descriptor, so that it cannot be swapped for a symlink meanwhile."""

    def __init__(self, path: str) -> None:
        self._descriptor = open_no_link(path, os.O_RDONLY | os.O_DIRECTORY)

    def __enter__(self) -> OpenFolder:
        return self

    def __exit__(self, *exception: object) -> None:
        os.close(self._descriptor)

    def names(self) -> list[str]:
        return os.listdir(self._descriptor)

    def open(self, name: str) -> int:
        """Open the file `name` in this folder for reading, without following a symlink or blocking on a named pipe."""
        return os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=self._descriptor)

    def stat(self, name: str) -> os.stat_result:
        return os.stat(name, dir_fd=self._descriptor, follow_symlinks=False)

    def unlink(self, name: str) -> None:
        os.unlink(name, dir_fd=self._descriptor)


def path_of(descriptor: int) -> str:
    """Return the path of an open file."""
    import fcntl

    if sys.platform == "darwin":
        return os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
    return os.readlink(f"/proc/self/fd/{descriptor}")


def peek(descriptor: int, most: int, start: int = 0) -> bytes:
    """Read up to `most` bytes at offset `start`, without moving the file position, which a writer may share."""
    return os.pread(descriptor, most, start)


def overwrite(descriptor: int, data: bytes) -> None:
    """Replace the whole content of an open file with `data`, even though the file was opened for appending."""
    import fcntl

    # A sandbox may allow writing but not truncating. This raises before the short text is put on top of the long.
    os.ftruncate(descriptor, os.fstat(descriptor).st_size)
    flags = fcntl.fcntl(descriptor, fcntl.F_GETFL)
    fcntl.fcntl(descriptor, fcntl.F_SETFL, flags & ~os.O_APPEND)
    try:
        # Write, then cut: dying in between leaves too much text, where the other order would leave none.
        if os.pwrite(descriptor, data, 0) == len(data):
            os.ftruncate(descriptor, len(data))
    finally:
        fcntl.fcntl(descriptor, fcntl.F_SETFL, flags)


def try_lock(descriptor: int, *, shared: bool = False) -> bool:
    """Try to take a lock that lasts until the descriptor is closed, and return whether that worked."""
    import fcntl

    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def is_locked(path: str) -> bool:
    """Tell whether some process holds an exclusive flock on `path`."""
    try:
        descriptor = open_no_wait(path)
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


def replace_stdin(data: bytes) -> None:
    """Replace this process's stdin with an anonymous temporary file that contains `data`."""
    import tempfile

    with tempfile.TemporaryFile() as file:
        file.write(data)
        file.seek(0)
        os.dup2(file.fileno(), 0)


def can_read(descriptor: int, seconds: float) -> bool:
    """Wait up to `seconds` for a pipe to have data or to close, and return whether it did."""
    import select

    return bool(select.select([descriptor], [], [], seconds)[0])


def wait_to_write(descriptor: int) -> None:
    import select

    select.select([], [descriptor], [])
