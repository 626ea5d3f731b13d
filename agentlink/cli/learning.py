"""learn."""

from __future__ import annotations

import os
import time
from argparse import Namespace

from .. import files, paths
from ..api import learning
from . import printing

_REDRAW_SECONDS, _LINE_SECONDS = 0.1, 5
_ERASE = "\r\x1b[K"


class _Progress:
    """On stderr: one line that is redrawn on a terminal, and otherwise a line now and then."""

    def __init__(self) -> None:
        self._on_terminal = os.isatty(2) and os.environ.get("TERM") != "dumb"
        self._next = 0.0

    def show(self, what: str, done: int, total: int) -> None:
        if done == total or time.monotonic() >= self._next:
            self._next = time.monotonic() + (_REDRAW_SECONDS if self._on_terminal else _LINE_SECONDS)
            line = f"Reading {what}: {done} of {total}"
            files.write_all(2, (_ERASE + line if self._on_terminal else f"{line}\n").encode())

    def end(self) -> None:
        if self._on_terminal:
            files.write_all(2, _ERASE.encode())


def learn_command(given: Namespace) -> int:
    progress = _Progress()
    try:
        learned = learning.learn(paths.current_folder(), given.source, 0, progress.show)
    finally:
        progress.end()
    printing.warn(*learned.problems)
    if given.json:
        printing.data({**{f"{kind}s": count for kind, count in learned.added.items()}, "sessions": learned.sessions})
    else:
        names = {"document": "document passage"}
        added = [f"{n} {names.get(kind, kind)}{'s' * (n != 1)}" for kind, n in learned.added.items() if n]
        printing.text(f"Learned {', '.join(added)}." if added else "There was nothing new to learn.")
    return int(bool(learned.problems))
