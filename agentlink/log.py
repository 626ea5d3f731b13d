"""A size-capped log of the trouble that hooks and background work met, for `doctor`."""

from __future__ import annotations

import os
import time

from . import files, paths, system
from .records import iso_time

MAX_BYTES = 256 * 1024


def trouble(where: str, error: BaseException) -> None:
    """Record an error on one line. Never raises: there is nobody left to tell."""
    place = ""
    trace = error.__traceback__
    while trace:
        place = f" ({os.path.basename(trace.tb_frame.f_code.co_filename)}:{trace.tb_lineno})"
        trace = trace.tb_next
    try:
        from .privacy.redact import mask  # which an idle hook does without

        text = mask(" ".join(f"{type(error).__name__}: {error}".split()))[:500]
        paths.make_store_folder()
        path = paths.store("log")
        if files.size_of(path) > MAX_BYTES:
            newer_half = files.read_text(path).encode()[-MAX_BYTES // 2 :]
            files.replace(path, newer_half.partition(b"\n")[2])
        descriptor = system.open_no_wait(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        try:
            os.write(descriptor, f"{iso_time(time.time())} {where}: {text}{place}\n".encode(errors="replace"))
        finally:
            os.close(descriptor)
    except (OSError, ImportError):
        pass


def since(seconds: float) -> list[str]:
    start = iso_time(seconds)
    return [line for line in files.read_text(paths.store("log")).splitlines() if line >= start]
