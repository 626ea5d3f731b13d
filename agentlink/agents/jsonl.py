"""Reads JSON-lines transcripts from either end, in bounded memory, while their client is writing them."""

from __future__ import annotations

import os

from .. import startup

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import IO, Any

    from ..records import Damage

_BLOCK = 64 * 1024
_OPEN, _CLOSE = b"{}"
_LONGEST_LINE = 64 * 2**20


def open_file(path: str) -> IO[bytes]:
    """Open a transcript with a buffer that suits lines of tens of kilobytes."""
    return open(path, "rb", buffering=_BLOCK)


def backwards(file: IO[bytes], end: int | None = None, limit: int | None = None) -> Iterator[tuple[int, bytes]]:
    """Yield the byte offset and content of each non-blank line of `file`, from the last line to the first.

    Reading starts at the offset `end`, by default the end of the file. With `limit`, it stops after about that many
    bytes.
    """
    size = file.seek(0, os.SEEK_END)
    position = size if end is None else min(end, size)
    floor = 0 if limit is None else max(0, position - limit)
    pieces: list[bytes] = []  # of the line that is being gathered, last first
    while position > floor:
        start = max(0, position - _BLOCK)
        file.seek(start)
        block = file.read(position - start)
        position = start
        stop = len(block)
        while (cut := block.rfind(b"\n", 0, stop)) >= 0:
            line = block[cut + 1 : stop]
            stop = cut
            if pieces:
                line = b"".join([line, *reversed(pieces)])
                pieces = []
            if line and not line.isspace():
                yield start + cut + 1, line
        pieces.append(block[:stop])
        if len(pieces) * _BLOCK > _LONGEST_LINE:
            pieces = [b"?"]  # it will count as damaged
    if position == 0 and (line := b"".join(reversed(pieces))).strip():
        yield 0, line


def end_of_line(file: IO[bytes], offset: int | None) -> int | None:
    """Return the byte offset just past the line that contains `offset`. Return None if `offset` is None."""
    return None if offset is None else file.seek(offset) + len(file.readline(_LONGEST_LINE))


def forwards(file: IO[bytes], start: int = 0, limit: int | None = None) -> Iterator[bytes]:
    """Yield the lines from the offset `start` on. With `limit`, it stops after about that many bytes."""
    file.seek(start)
    taken = 0
    while (limit is None or taken < limit) and (line := file.readline(_LONGEST_LINE)):
        taken += len(line)
        yield line


def parse(line: bytes, damage: Damage | None = None) -> dict[str, Any]:
    """Parse one line as a JSON object. If that fails, return {} and count the line in `damage`, if given."""
    try:
        record = startup.loads(line.decode(errors="replace").lstrip("\ufeff"))
    except ValueError:
        record = None
    if isinstance(record, dict):
        return record
    if damage:
        damage.lines += 1
    return {}


def pass_over(line: bytes, damage: Damage) -> None:
    """Count a skipped line in `damage` if it is broken JSON.

    For speed, a line that starts with `{` and ends with `}` is assumed to be valid, and is not parsed.
    """
    if line[0] != _OPEN or line[-1] != _CLOSE:
        parse(line, damage)
