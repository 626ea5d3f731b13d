"""A size-capped log of the errors in hooks and background processes, which `agentlink doctor` shows."""

from __future__ import annotations

import os
import time

from . import files, paths
from .records import iso_time
from .system import descriptors

MAX_BYTES = 256 * 1024


def trouble(where: str, error: BaseException) -> None:
    """Append `error` to the log as one line, labelled with `where`. A failure to write the log is ignored."""
    place = ""
    trace = error.__traceback__
    while trace:
        place = f" ({os.path.basename(trace.tb_frame.f_code.co_filename)}:{trace.tb_lineno})"
        trace = trace.tb_next
    try:
        from .privacy.redact import mask  # imported late, to keep an idle hook fast

        text = mask(" ".join(f"{type(error).__name__}: {error}".split()))[:500]
        paths.make_store_folder()
        path = paths.store("log")
        if files.size_of(path) > MAX_BYTES:
            newer_half = files.read_text(path).encode()[-MAX_BYTES // 2 :]
            files.replace(path, newer_half.partition(b"\n")[2])
        descriptor = descriptors.open_no_wait(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        try:
            os.write(descriptor, f"{iso_time(time.time())} {where}: {text}{place}\n".encode(errors="replace"))
        finally:
            os.close(descriptor)
    except (OSError, ImportError):
        pass


def since(seconds: float) -> list[str]:
    """Return the log's lines that were written at or after the Unix time `seconds`."""
    start = iso_time(seconds)
    return [line for line in files.read_text(paths.store("log")).splitlines() if line >= start]
