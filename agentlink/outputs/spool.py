"""Where a sandboxed process, which cannot write to the store, leaves outputs for the next hook to collect.

Any sandboxed command can write here too, so nothing read from it is trusted. The files are
  ID.entry    a JSON line and then the raw text of an output
  ID.N.recall a note that N bytes of that output were recalled
  CALL.out    what a tapped command has printed so far, with CALL.json (how much was shown) and CALL.rc (its exit code)
"""

from __future__ import annotations

import os
import stat

from .. import agents, files, paths, startup, system

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .output import Output


def is_ours(folder: str) -> bool:
    """Tell whether this is a real folder that the user owns and nobody else may enter."""
    try:
        status = os.lstat(folder)
    except OSError:
        return False
    return stat.S_ISDIR(status.st_mode) and system.is_owned(status) and not status.st_mode & 0o077


def _candidates() -> list[str]:
    name = paths.spool_name()
    return [os.path.join(folder, name) for folder in agents.temporary_folders()]


def folders() -> list[str]:
    """Return the user's private temporary folders in which outputs are waiting to be stored."""
    return [folder for folder in _candidates() if files.names_in(folder) and is_ours(folder)]


def _writable() -> str:
    """Return the first private temporary folder that outputs can be written to, creating it if needed."""
    for folder in _candidates():
        try:
            os.mkdir(folder, 0o700)
        except OSError:
            pass
        if is_ours(folder) and os.access(folder, os.W_OK):
            return folder
    raise OSError("neither the store nor a temporary folder can be written to")


def leave(output: Output) -> None:
    header = startup.dumps({name: value for name, value in output.__dict__.items() if name != "body"})
    _place(f"{output.id}.entry", header.encode() + b"\n" + output.body)


def leave_recall(id: str, size: int) -> None:
    _place(f"{id}.{size}.{os.urandom(3).hex()}.recall", b"")


def _place(name: str, data: bytes) -> None:
    path = os.path.join(_writable(), name)
    descriptor = os.open(path + ".tmp", os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        files.write_all(descriptor, data)
        os.rename(path + ".tmp", path)
    finally:
        os.close(descriptor)
        files.remove(path + ".tmp")
