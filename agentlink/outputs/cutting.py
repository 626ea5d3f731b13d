"""From a command's raw output to what the model is shown. Nothing is cut that has not been stored first."""

from __future__ import annotations

import os

from .. import config, log, paths, projects
from ..deadline import Deadline, Overdue
from ..errors import ReadOnlyStore, StoreError
from ..filters.shorten import shorten
from ..store import project
from . import archive, spool, switches
from .output import Output

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_BASE_SECONDS = 4  # more than the store waits for a lock
_SLOWEST_BYTES_PER_SECOND = 2e6
_FOOTER_START = b"[agentlink: recall o-"


class Cut:
    """`text` is None where the output is to be left as it is."""

    def __init__(self) -> None:
        self.text: bytes | None = None
        self.steps: list[str] = []
        self.problems: list[str] = []


def footer(output: Output) -> bytes:
    lines = output.body.count(b"\n") + (not output.body.endswith(b"\n"))
    return f"[agentlink: recall {output.id} for all {lines} lines]\n".encode()


def cut(output: Output, unfiltered: Callable[[int], int], already_shown: int = 0) -> Cut:
    """The filter's one way in, and so the one place where its every failure means: pass the text through.

    `unfiltered` tells how much of an output of some size the client would show. The first `already_shown`
    bytes have been dealt with, so the result stands in for the rest alone.
    """
    result = Cut()
    try:
        with Deadline(_BASE_SECONDS + len(output.body) / _SLOWEST_BYTES_PER_SECOND):
            _cut(output, unfiltered, already_shown, result)
    except (Exception, Overdue) as error:  # noqa: BLE001
        log.trouble("filter", error)
        result.text = None
        cause = "there is too little memory" if isinstance(error, MemoryError) else error
        result.problems.append(f"the output was not filtered: {cause}")
    return result


def _cut(output: Output, unfiltered: Callable[[int], int], already_shown: int, result: Cut) -> None:
    settings, body = config.load(), output.body
    filtered_before = body[-200:].rstrip().rpartition(b"\n")[2].startswith(_FOOTER_START)
    if switches.is_left_alone(output.command, output.cwd, settings) or filtered_before or b"\0" in body[:8192]:
        result.steps.append("unchanged: switched off, already filtered, or not text")
        return
    archive.check_size(output, settings)
    ending = footer(output)
    rules = paths.store("filters")
    short = shorten(output.command, body.decode(errors="surrogateescape"), output.exit_code, rules, len(ending))
    result.steps, result.problems = short.steps, short.problems
    shown = short.text.encode(errors="surrogateescape").rstrip(b"\n") + b"\n" + ending if short.cut else body
    is_cut = len(shown) < len(body) - already_shown
    if not is_cut and (output.is_part or not (short.is_check or short.cut)):
        return
    output.rule, output.git_commit = short.name, projects.commit(output.cwd)
    output.unfiltered = max(0, unfiltered(len(body)) - unfiltered(already_shown))
    output.shown = len(shown) if is_cut else output.unfiltered
    try:
        archive.save(output, settings)
    except ReadOnlyStore:
        _spool(output, settings)
    result.text = shown if is_cut else None


def _spool(output: Output, settings: dict[str, Any]) -> None:
    if not os.path.isdir(paths.store()):
        raise StoreError("there is no store that could take the output")
    with project.database(projects.key(output.cwd), write=False):  # fails if it is damaged, or too new
        spool.leave(output)
