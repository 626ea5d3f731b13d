"""From a command's raw output to what the model is shown. Nothing is cut that has not been stored first."""

from __future__ import annotations

import os

from .. import config, log, paths, projects
from ..deadline import Deadline, Overdue
from ..errors import ReadOnlyStore, StoreError
from ..filters.shorten import shorten
from ..store import project
from . import checks, output, spool, table
from .output import Output

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, Protocol

    from ..filters.verdict import Verdict

    class Earlier(Protocol):
        """What is known of a session's earlier runs of the same tests."""

        def was_seen(self, command: str, digest: str) -> bool:
            """Tell whether the reader holds these details of a failure."""

        def changes(self, verdict: Verdict) -> str:
            """Return the lines with which the output is to begin, or ""."""


_BASE_SECONDS = 4  # more than the store waits for a lock
_SLOWEST_BYTES_PER_SECOND = 2e6
_FOOTER_START = b"[agentlink: recall o-"


class Cut:
    """What became of an output. `text` is None where it is to be left as it is."""

    def __init__(self) -> None:
        self.text: bytes | None = None
        self.steps: list[str] = []
        self.problems: list[str] = []


def footer(output: Output) -> bytes:
    lines = output.body.count(b"\n") + (not output.body.endswith(b"\n"))
    return f"[agentlink: recall {output.id} for all {lines} lines]\n".encode()


def cut(
    output: Output, unfiltered: Callable[[int], int], already_shown: int = 0, earlier: Earlier | None = None
) -> Cut:
    """Filter and store an output. Any failure is logged here, and leaves the text as it is.

    `unfiltered` tells how much of an output of some size the client would show. The first `already_shown`
    bytes have been dealt with, so the result stands in for the rest alone. With `earlier`, a test run or a build
    is recorded as one.
    """
    result = Cut()
    try:
        with Deadline(_BASE_SECONDS + len(output.body) / _SLOWEST_BYTES_PER_SECOND):
            _cut(output, unfiltered, already_shown, earlier, result)
    except (Exception, Overdue) as error:  # noqa: BLE001
        log.trouble("filter", error)
        result.text = None
        cause = "there is too little memory" if isinstance(error, MemoryError) else error
        result.problems.append(f"the output was not filtered: {cause}")
    return result


def _cut(
    output: Output, unfiltered: Callable[[int], int], already_shown: int, earlier: Earlier | None, result: Cut
) -> None:
    settings, body = config.load(), output.body
    if _is_left_whole(output, settings):
        result.steps.append("unchanged: switched off, already filtered, or not text")
        return
    table.check_size(output, settings)
    ending = footer(output)
    text, was_seen = body.decode(errors="surrogateescape"), earlier.was_seen if earlier else None
    room = len(body) if output.is_part or already_shown else unfiltered(len(body))
    short = shorten(output.command, text, output.exit_code, paths.store("filters"), len(ending), was_seen, room)
    result.steps, result.problems = short.steps, short.problems
    shown = short.text.encode(errors="surrogateescape").rstrip(b"\n") + b"\n" + ending if short.cut else body
    # Claude Code shows only a preview of a long success. A result that it would show more of is no saving.
    is_cut = len(shown) < len(body) - already_shown and unfiltered(len(shown)) <= room
    if not is_cut and (output.is_part or not (short.is_check or short.cut)):
        return
    if short.check and earlier and output.session and output.exit_code is not None:
        changes = earlier.changes(short.check) if is_cut else ""
        with_changes = changes.encode(errors="replace") + b"\n" + shown
        client_shows_all = unfiltered(len(with_changes)) == len(with_changes) <= room
        if opens_with_changes := bool(changes) and client_shows_all and len(with_changes) < len(body) - already_shown:
            shown = with_changes
        for finding in () if is_cut else short.check.findings:
            finding.details = "shown" if finding.details and not already_shown else ""
        output.check = checks.as_data(output, short.check, opens_with_changes=opens_with_changes)
    output.rule, output.git_commit = short.name, projects.commit(output.cwd)
    output.unfiltered = max(0, unfiltered(len(body)) - unfiltered(already_shown))
    output.shown = len(shown) if is_cut else output.unfiltered
    try:
        table.save(output, settings)
    except ReadOnlyStore:
        _spool(output, settings)
    result.text = shown if is_cut else None


def _is_left_whole(finished: Output, settings: dict[str, Any]) -> bool:
    filtered_before = finished.body[-200:].rstrip().rpartition(b"\n")[2].startswith(_FOOTER_START)
    return (
        output.is_left_alone(finished.command, finished.cwd, settings)
        or finished.is_private(settings)
        or filtered_before
        or b"\0" in finished.body[:8192]
    )


def keep_if_check(output: Output) -> bool:
    """Store a test run or a build that the model got uncut, since the filter could not get at it."""
    settings = config.load()
    if _is_left_whole(output, settings) or _FOOTER_START in output.body or len(output.body) > table.largest(settings):
        return False
    short = shorten(output.command, output.body.decode(errors="replace"), output.exit_code, paths.store("filters"))
    if not short.check or short.check.outcome == "unknown":  # it may have been only one part of the output
        return False
    for finding in short.check.findings:
        finding.details = ""  # the client may have cut them
    output.check = checks.as_data(output, short.check, opens_with_changes=False)
    output.rule, output.git_commit = short.name, projects.commit(output.cwd)
    output.unfiltered = output.shown = len(output.body)
    table.save(output, settings)
    return True


def _spool(output: Output, settings: dict[str, Any]) -> None:
    if not os.path.isdir(paths.store()):
        raise StoreError("there is no store that could take the output")
    with project.connect(projects.key(output.cwd), write=False):  # fails if it is damaged, or too new
        spool.leave(output)
