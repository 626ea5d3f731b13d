"""search."""

from __future__ import annotations

import os
from argparse import Namespace

from .. import files, paths
from ..api import search
from ..sessions import directory
from . import printing


class _Progress:
    """On stderr: one line that is redrawn on a terminal, and elsewhere a line for each tenth."""

    def __init__(self) -> None:
        self._in_place = os.isatty(2) and os.environ.get("TERM") != "dumb"
        self._tenths = -1

    def show(self, done: int, total: int) -> None:
        line, tenths = f"agentlink: reading sessions, {done:,} of {total:,}", 10 * done // total
        if self._in_place or tenths > self._tenths:
            files.write_all(2, (f"\r{line}" if self._in_place else f"{line}\n").encode())
        self._tenths = tenths

    def clear(self) -> None:
        if self._in_place and self._tenths >= 0:
            files.write_all(2, b"\r\x1b[K")


def search_command(given: Namespace) -> int:
    progress, asked = _Progress(), (given.query, given.scope, paths.current_folder(), given.all_projects, given.limit)
    try:
        found = search.find(*asked, progress=progress.show, caller=directory.caller(None))
    finally:
        progress.clear()
    if given.json:
        printing.data(found.as_json())
    else:
        printing.text(found.text(for_tool=False))
    printing.warn(*found.warnings)
    return 0
