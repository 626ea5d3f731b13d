"""Opens the .zst files into which Codex can compress old logs."""

from __future__ import annotations

import importlib
import shutil
import subprocess
import tempfile
from typing import IO

from .. import programs


def unpack(path: str) -> IO[bytes]:
    """The log in an unnamed temporary file."""
    file = tempfile.TemporaryFile()
    try:
        _unpack_into(path, file)
    except OSError:
        file.close()
        raise
    return file


def _unpack_into(path: str, file: IO[bytes]) -> None:
    try:
        zstd = importlib.import_module("compression.zstd")
    except ImportError:
        found = programs.on_path("zstd")
        if not found:
            raise OSError("it is compressed; reading it needs Python 3.14 or the `zstd` program") from None
        quiet = subprocess.DEVNULL
        if subprocess.run([found[0], "-dcq", "--", path], stdin=quiet, stdout=file, stderr=quiet).returncode:
            raise OSError("it does not decompress") from None
        return
    try:
        with zstd.open(path) as source:
            shutil.copyfileobj(source, file)
    except (zstd.ZstdError, EOFError):
        raise OSError("it does not decompress") from None
