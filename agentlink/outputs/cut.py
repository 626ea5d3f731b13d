"""Turns a command's raw output into the shortened text that the model is shown.

The full output is always stored first, so that the agent can recall whatever was removed.
"""

from __future__ import annotations

import os

from .. import config, log, paths, waits
from ..deadline import Deadline, Overdue
from ..errors import ReadOnlyStore, StoreError
from ..filters.shorten import Shortened, shorten
from ..git import projects
from ..store import project
from . import checks, output, spool, table
from .output import FOOTER_START, Output

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, Protocol

    from ..filters.verdict import Verdict

    class EarlierRuns(Protocol):
        """The interface through which the filter compares a test run with the session's earlier runs of it."""

        def was_seen(self, command: str, digest: str) -> bool:
            """Return True if an earlier run of `command` showed the agent the failure details with this hash."""

        def changes(self, verdict: Verdict) -> str:
            """Return lines that say how this test run's failures differ from the previous run's, or ""."""


_BASE_SECONDS = 4  # more than the store waits for a lock
_SLOWEST_BYTES_PER_SECOND = 2e6


class Cut:
    """The result of filtering an output. `text` is the shortened text, or None if the original is to be shown."""

    def __init__(self) -> None:
        self.text: bytes | None = None
        self.steps: list[str] = []
        self.problems: list[str] = []


def footer(output: Output) -> bytes:
    """Return the line that ends a shortened output, such as `[agentlink: recall o-53er3e09 for all 190 lines]`."""
    lines = output.body.count(b"\n")
    if not output.body.endswith(b"\n"):
        lines += 1
    return f"{FOOTER_START}{output.id} for all {lines} lines]\n".encode()


def cut(
    output: Output, unfiltered: Callable[[int], int], already_shown: int = 0, earlier: EarlierRuns | None = None
) -> Cut:
    """Shorten a command's output, store the full text, and return the result.

    If anything goes wrong, the error is logged and the result says to show the original text.

    `unfiltered(size)` returns how many bytes of an output of that size the client would show the model by itself. The
    first `already_shown` bytes were printed while the command ran, so the shortened text replaces only the rest. If
    `earlier` is given and the command is a test run or a build, its result is recorded and compared with earlier runs.
    """
    result = Cut()
    waits.is_filtering = True
    try:
        with _deadline(output):
            _cut(output, unfiltered, already_shown, earlier, result)
    except (Exception, Overdue) as error:  # noqa: BLE001
        log.trouble("filter", error)
        result.text = None
        cause = "there is too little memory" if isinstance(error, MemoryError) else error
        result.problems.append(f"the output was not filtered: {cause}")
    finally:
        waits.is_filtering = False
    return result


def _cut(
    output: Output, unfiltered: Callable[[int], int], already_shown: int, earlier: EarlierRuns | None, result: Cut
) -> None:
    settings = config.load()
    body = output.body
    if _is_left_whole(output, settings):
        result.steps.append("unchanged: switched off, already filtered, or not text")
        return
    table.check_size(output, settings)
    room = len(body) if output.is_part or already_shown else unfiltered(len(body))
    short, shown = _shortened(output, room, earlier)
    result.steps = short.steps
    result.problems = short.problems
    # Claude Code shows only a preview of a long successful output. Shortened text that is longer saves nothing.
    is_cut = len(shown) < len(body) - already_shown and unfiltered(len(shown)) <= room
    if not is_cut and (output.is_part or not (short.is_check or short.cut)):
        return
    if short.check and earlier and output.session and output.exit_code is not None:
        changes = earlier.changes(short.check) if is_cut else ""
        with_changes = changes.encode(errors="replace") + b"\n" + shown
        client_shows_all = unfiltered(len(with_changes)) == len(with_changes) <= room
        still_saves = len(with_changes) < len(body) - already_shown
        opens_with_changes = bool(changes) and client_shows_all and still_saves
        if opens_with_changes:
            shown = with_changes
        if not is_cut:
            for finding in short.check.findings:
                is_shown = finding.details and not already_shown
                finding.details = "shown" if is_shown else ""
        output.check = checks.as_data(output, short.check, opens_with_changes=opens_with_changes)
    output.rule = short.name
    output.git_commit = projects.commit(output.cwd)
    output.unfiltered = max(0, unfiltered(len(body)) - unfiltered(already_shown))
    output.shown = len(shown) if is_cut else output.unfiltered
    try:
        table.save(output, settings)
    except ReadOnlyStore:
        _spool(output, settings)
    result.text = shown if is_cut else None


def _shortened(output: Output, room: int, earlier: EarlierRuns | None) -> tuple[Shortened, bytes]:
    """Run the filter on `output`, and return the filter's result and the bytes to show the model.

    The bytes are the shortened text with its footer line, or the original output if nothing was removed.
    """
    ending = footer(output)
    was_seen = earlier.was_seen if earlier else None
    text = output.body.decode(errors="surrogateescape")
    short = shorten(output.command, text, output.exit_code, paths.store("filters"), len(ending), was_seen, room)
    if not short.cut:
        return short, output.body
    return short, short.text.encode(errors="surrogateescape").rstrip(b"\n") + b"\n" + ending


def size_if_cut(output: Output, room: int, settings: dict[str, Any]) -> int:
    """Return how many bytes of `output` the model would be shown after filtering, without storing anything.

    `room` is how many bytes the client would show without the filter. The result is never larger than that.
    """
    if _is_left_whole(output, settings):
        return room
    with _deadline(output):
        return min(len(_shortened(output, room, None)[1]), room)


def _deadline(output: Output) -> Deadline:
    return Deadline(_BASE_SECONDS + len(output.body) / _SLOWEST_BYTES_PER_SECOND)


def _is_left_whole(finished: Output, settings: dict[str, Any]) -> bool:
    """Return True if an output must not be filtered: filtering is off, or it is private, already filtered or binary."""
    filtered_before = bool(output.id_in_footer(finished.body[-200:].decode(errors="replace")))
    return (
        output.is_left_alone(finished.command, finished.cwd, settings)
        or finished.is_private(settings)
        or filtered_before
        or b"\0" in finished.body[:8192]
    )


def keep_if_check(output: Output) -> bool:
    """Store an output that was not shortened, if it comes from a test run or a build. Return True if it was stored."""
    settings = config.load()
    was_cut = f"{FOOTER_START}o-".encode() in output.body
    if _is_left_whole(output, settings) or was_cut or len(output.body) > table.largest(settings):
        return False
    short = shorten(output.command, output.body.decode(errors="replace"), output.exit_code, paths.store("filters"))
    if not short.check or short.check.outcome == "unknown":  # it may have been only one part of the output
        return False
    for finding in short.check.findings:
        finding.details = ""  # the client may have cut them
    output.check = checks.as_data(output, short.check, opens_with_changes=False)
    output.rule = short.name
    output.git_commit = projects.commit(output.cwd)
    output.unfiltered = output.shown = len(output.body)
    table.save(output, settings)
    return True


def _spool(output: Output, settings: dict[str, Any]) -> None:
    """Leave `output` in a temporary folder for a later hook to store, as this process cannot write the database."""
    if not os.path.isdir(paths.store()):
        raise StoreError("there is no store that could take the output")
    with project.connect(projects.key(output.cwd), write=False):  # fails if it is damaged, or too new
        spool.leave(output)
