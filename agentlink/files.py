"""Small file helpers. Most of the readers return an empty value instead of raising if a file is missing."""

from __future__ import annotations

import os

from . import startup

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import IO, Any

_UNFINISHED = ".agentlink.tmp"
_PIECE_BYTES = 2**20
_BLOCK_BYTES = 2**16


def read_text(path: str) -> str:
    """Return a plain file's text, or "" if it cannot be read."""
    if not os.path.isfile(path):  # a repository can hold a link to a device or a pipe, which may never end
        return ""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read().decode(errors="replace").removeprefix("\ufeff")
    except (OSError, ValueError):  # ValueError: the path contains a NUL
        return ""


def decode_edited(data: bytes) -> str:
    """Decode the bytes of a hand-edited file as UTF-8, dropping any BOM. Raises ValueError naming the bad line."""
    try:
        return data.decode().lstrip("\ufeff")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(f"line {line} is not UTF-8") from None


def read_object(path: str) -> dict[str, Any]:
    """Return the JSON object in a file, or {} if the file is missing, is invalid or holds another JSON type."""
    text = read_text(path)
    try:
        return as_object(startup.loads(text)) if text else {}
    except ValueError:
        return {}


def as_object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def as_count(value: object) -> int:
    """Return `value` as an int if it is a positive number small enough to be a count or a Unix time, or else 0."""
    return int(value) if isinstance(value, (int, float)) and 0 < value < 1e11 else 0


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def modified_at(path: str) -> float:
    """Return a file's modification time, or 0 if the file does not exist."""
    try:
        return os.stat(path).st_mtime
    except OSError:
        return 0


def size_of(path: str) -> int:
    try:
        return os.stat(path).st_size
    except OSError:
        return 0


def touch(path: str, at: float | None = None) -> None:
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT, 0o600)
    try:
        os.utime(descriptor, None if at is None else (at, at))
    finally:
        os.close(descriptor)


def remove(path: str) -> None:
    try:
        os.unlink(path)
    except FileNotFoundError:
        pass


def _read(file: IO[bytes], most: int) -> bytes:
    """Return up to `most` bytes of a file, and wait for them if it is a non-blocking pipe that is empty for now."""
    while (piece := file.read(most)) is None:
        from .system import descriptors

        descriptors.can_read(file.fileno(), 1)
    return piece


def blocks(data: bytes) -> Iterator[bytes]:
    """Split `data` at line ends into chunks of about 64 KiB, which fit the CPU cache, and yield them.

    The newline between two chunks is dropped.
    """
    start = 0
    while (end := data.find(b"\n", start + _BLOCK_BYTES)) >= 0:
        yield data[start:end]
        start = end + 1
    yield data[start:]


def read_up_to(file: IO[bytes], most: int) -> bytes:
    """Return the rest of a file, but at most `most` + 1 bytes, so that the caller can tell if it was too long."""
    pieces = []  # a single large read would allocate `most` bytes up front
    while most >= 0 and (piece := _read(file, min(most + 1, _PIECE_BYTES))):
        pieces.append(piece)
        most -= len(piece)
    return b"".join(pieces)


def pass_on(file: IO[bytes], descriptor: int | None) -> None:
    """Copy the rest of a file to `descriptor`. With None, read and discard it, so that its writer can finish."""
    while piece := _read(file, _PIECE_BYTES):
        if descriptor is not None:
            write_all(descriptor, piece)


def write_all(descriptor: int, data: bytes | memoryview) -> None:
    rest = memoryview(data)
    while rest:
        try:
            rest = rest[os.write(descriptor, rest) :]
        except BlockingIOError:  # Node leaves the pipes that it shares with us non-blocking
            from .system import descriptors

            descriptors.wait_to_write(descriptor)


def replace(path: str, data: bytes, mode: int = 0o600, *, durable: bool = False) -> None:
    """Write `data` to `path` atomically, by renaming a temporary file. With `durable`, fsync it first.

    If `path` is a symlink, its target is replaced and the link stays.
    """
    if os.path.islink(path):
        path = os.path.realpath(path)
    temporary = f"{path}.{os.urandom(4).hex()}{_UNFINISHED}"
    descriptor = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        write_all(descriptor, data)
        os.chmod(temporary, mode)
        if durable:
            os.fsync(descriptor)
        os.replace(temporary, path)
    finally:
        os.close(descriptor)
        remove(temporary)


def remove_unfinished(path: str) -> None:
    """Delete the temporary files left beside `path` by processes that were killed in the middle of `replace`."""
    folder, name = os.path.split(os.path.realpath(path))
    for other in names_in(folder):
        if other.startswith(f"{name}.") and other.endswith(_UNFINISHED):
            remove(os.path.join(folder, other))
