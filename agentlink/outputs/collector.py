"""Moves command outputs from the spool into the database.

The spool is a temporary folder where sandboxed commands, which cannot write to the database, leave their outputs. Any
such command can write there, so everything read from it is validated.
"""

from __future__ import annotations

import os
import stat
import time

from .. import log, paths
from ..agents import jsonl
from ..errors import AgentlinkError
from ..files import as_object, as_text
from ..git import projects
from ..records import is_id
from ..system import descriptors
from . import spool, table
from .output import Output

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_HEADER_BYTES = 8 * 2**20
_ABANDONED_SECONDS = 600  # until then, the shell of a killed filter may still print the file itself


class _Folder:
    """A temporary folder in which sandboxed commands leave their outputs. Its files are treated as untrusted input."""

    def __init__(self, opened: descriptors.OpenFolder, largest: int) -> None:
        self._opened = opened
        self._largest = largest

    def names(self) -> list[str]:
        return sorted(self._opened.names())

    def read(self, name: str) -> bytes | None:
        """Return the content of the file `name`, or None if another process is still writing it.

        Return b"" if the file cannot be opened, is too large, or is not a regular file that the user owns.
        """
        try:
            descriptor = self._opened.open(name)
        except OSError:
            return b""
        try:
            status = os.fstat(descriptor)
            if not (stat.S_ISREG(status.st_mode) and status.st_nlink == 1 and descriptors.is_owned(status)):
                return b""
            if not descriptors.try_lock(descriptor, shared=True):
                return None
            if status.st_size > self._largest:
                return b""
            with open(descriptor, "rb", closefd=False) as file:
                return file.read(status.st_size)
        finally:
            os.close(descriptor)

    def age(self, name: str) -> float:
        """Return the seconds since the file `name` was last modified, or infinity if it does not exist."""
        try:
            return time.time() - self._opened.stat(name).st_mtime
        except OSError:
            return float("inf")

    def remove(self, *names: str) -> None:
        for name in names:
            try:
                self._opened.unlink(name)
            except OSError:
                pass


def _folders(settings: dict[str, Any]) -> Iterator[_Folder]:
    for path in spool.folders():
        with descriptors.OpenFolder(path) as opened:
            yield _Folder(opened, table.largest(settings) + _HEADER_BYTES)


def _validated_output(header: dict[str, Any], body: bytes) -> Output:
    """Build an `Output` from a temporary file's untrusted JSON header, checking each field's type and size."""

    def text(name: str, length: int = 200) -> str:
        return as_text(header.get(name))[:length].encode(errors="replace").decode().replace("\0", "")

    def number(name: str, most: int) -> int:
        return min(max(header[name], 0), most) if type(header.get(name)) is int else 0

    cwd = text("cwd", 4096)
    output = Output(text("command", 200_000), cwd if os.path.isabs(cwd) else "/", text("agent"), text("session"))
    output.body = body
    output.rule = text("rule")
    output.git_commit = text("git_commit", 64)
    output.exit_code = None if header.get("exit_code") is None else number("exit_code", 255)
    output.unfiltered = number("unfiltered", len(body))
    output.shown = number("shown", len(body))
    output.is_part = header.get("is_part") is True
    output.check = as_object(header.get("check"))
    if isinstance(header.get("created_at"), float) and 0 < header["created_at"] < output.created_at:
        output.created_at = header["created_at"]
    return output


def _read_entry(folder: _Folder, id: str) -> Output | None:
    data = folder.read(f"{id}.entry") if is_id(id, "o") else None
    if not data:
        return None
    line, _, body = data.partition(b"\n")
    output = _validated_output(jsonl.parse(line[:_HEADER_BYTES]), body)
    output.id = id
    return output


def peek(id: str, settings: dict[str, Any]) -> Output | None:
    """Return the output `id` if it is still in a temporary folder and not yet in the database, or else None.

    Secrets in the returned output are not masked.
    """
    return next(filter(None, [_read_entry(folder, id) for folder in _folders(settings)]), None)


def collect(settings: dict[str, Any], ended_call: str = "") -> tuple[Output, bytes] | None:
    """Move the outputs that sandboxed commands left in temporary folders into the database.

    `ended_call` is the id of a tool call that has just finished. If the process that was filtering that call's output
    was killed, return the output and the bytes of it that the agent was never shown. Otherwise return None.
    """
    unseen = None
    for folder in _folders(settings):
        for name in folder.names():
            stem, _, kind = name.rpartition(".")
            if kind == "entry":
                _store(_read_entry(folder, stem), settings)
                folder.remove(name)
            elif kind == "out" and (stem == ended_call or folder.age(name) > _ABANDONED_SECONDS):
                rescued = _rescue(folder, stem, settings)
                if stem == ended_call:
                    unseen = rescued
            elif kind != "recall" and min(folder.age(name), folder.age(f"{stem}.out")) > _ABANDONED_SECONDS:
                folder.remove(name)
        for name in (name for name in folder.names() if name.endswith(".recall")):
            folder.remove(name)
            _count_recall(*name.split(".")[:2])
    return unseen


def _store(output: Output | None, settings: dict[str, Any]) -> None:
    if output and not output.is_private(settings) and len(output.body) <= table.largest(settings):
        try:
            table.save(output, settings)
        except MemoryError as error:  # drop the output, or every later hook would fail on it too
            log.trouble("spool", error)


def _rescue(folder: _Folder, call: str, settings: dict[str, Any]) -> tuple[Output, bytes] | None:
    """Store the partial output of the tool call `call`, whose filtering process was killed, and delete its files.

    Return the output and the bytes of it that the agent was never shown, or None if there are no such bytes or the file
    is still being written.
    """
    body = folder.read(f"{call}.out")
    if body is None:
        return None
    output = _validated_output(jsonl.parse(folder.read(f"{call}.json") or b""), body)
    output.rule = "interrupted"
    output.git_commit = projects.commit(output.cwd)
    output.unfiltered = output.shown
    if body:
        _store(output, settings)
    folder.remove(f"{call}.out", f"{call}.json", f"{call}.rc")
    unseen = body[output.shown :]
    return (output, unseen) if unseen.strip() else None


def _count_recall(id: str, size: str) -> None:
    if not (size.isascii() and size.isdigit()):
        return
    try:
        found = table.load(id, paths.current_folder())
    except AgentlinkError:  # pruned since
        return
    if found:
        key, output = found
        table.count_recall(key, id, min(int(size), 2 * len(output.body)))
