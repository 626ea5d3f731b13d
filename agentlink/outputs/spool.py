"""Writes to the spool: a temporary folder where a sandboxed process leaves outputs for the next hook to store.

A sandboxed process cannot write to agentlink's database. Any sandboxed command can write to the spool, so nothing read
from it is trusted. It holds these files:

- `ID.entry`: a line of JSON that describes an output, followed by the output's text. Secrets are masked.
- `ID.N.RANDOM.recall`: an empty file which records that an agent read back N bytes of that output.
- `CALL.out`: what the command of a running tool call has printed so far.
- `CALL.json` and `CALL.rc`: how much of that the agent has been shown, and the command's exit code.
"""

from __future__ import annotations

import os
import stat

from .. import agents, files, paths, startup
from ..system import descriptors

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .output import Output


def is_ours(folder: str) -> bool:
    """Return True if `folder` is a directory (not a symlink) that the user owns and that nobody else can access."""
    try:
        status = os.lstat(folder)
    except OSError:
        return False
    return stat.S_ISDIR(status.st_mode) and descriptors.is_owned(status) and not status.st_mode & 0o077


def _candidates() -> list[str]:
    name = paths.spool_name()
    return [os.path.join(folder, name) for folder in agents.temporary_folders()]


def folders() -> list[str]:
    """Return the user's private temporary folders in which outputs are waiting to be stored."""
    return [folder for folder in _candidates() if files.names_in(folder) and is_ours(folder)]


def _writable_folder() -> str:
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
    """Write `output`, with its secrets masked, to a temporary folder, from which a later hook stores it."""
    from ..privacy.redact import mask, mask_bytes  # imported late: every hook loads this module

    header = {name: value for name, value in output.__dict__.items() if name != "body"}
    header["command"] = mask(output.command)
    if "command" in output.check:
        header["check"] = {**output.check, "command": mask(output.check["command"])}
    _write_atomically(f"{output.id}.entry", startup.dumps(header).encode() + b"\n" + mask_bytes(output.body))


def leave_recall(id: str, size: int) -> None:
    """Leave a note in a temporary folder that `size` bytes of the output `id` were read back, for a hook to record."""
    _write_atomically(f"{id}.{size}.{os.urandom(3).hex()}.recall", b"")


def _write_atomically(name: str, data: bytes) -> None:
    path = os.path.join(_writable_folder(), name)
    descriptor = os.open(path + ".tmp", os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        files.write_all(descriptor, data)
        os.rename(path + ".tmp", path)
    finally:
        os.close(descriptor)
        files.remove(path + ".tmp")
