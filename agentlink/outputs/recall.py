"""Searches stored command outputs, and retrieves a stored output or selected lines of it."""

from __future__ import annotations

import re

from .. import config, deadline, log, paths, startup
from ..errors import AgentlinkError, ReadOnlyStore, StoreError, UsageError
from ..git import projects
from ..privacy.redact import mask, mask_bytes
from ..store import project
from . import collector, spool, table
from .output import Output

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..store.query import Query


GREP_SECONDS = 10
GREP_TOO_SLOW = "grep did not finish; use a simpler regular expression, or narrow it with lines"
_GREP_SCRIPT = """
import json, re, sys
pattern, lines = json.load(sys.stdin)
matches = map(re.compile(pattern).search, lines)
print([index for index, match in enumerate(matches) if match])
"""


def _collect(settings: dict[str, Any]) -> None:
    try:
        collector.collect(settings)
    except ReadOnlyStore:
        pass  # we are in the sandbox too; a hook will do it
    except StoreError as error:
        log.trouble("spool", error)


def fetch(id: str, here: str) -> tuple[str, Output]:
    """Find the stored output `id`, and return its project's key and the output with secrets masked.

    The project of the folder `here` is searched first. The key is "" if the output is still in a temporary folder and
    not yet in a database. Raises AgentlinkError if there is no such output.
    """
    settings = config.load()
    _collect(settings)
    # Outputs move from the spool to the store, so looking in that order cannot miss one that is being moved.
    if spooled := collector.peek(id, settings):
        spooled.body = mask_bytes(spooled.body)
        spooled.command = mask(spooled.command)
    found = ("", spooled) if spooled else table.load(id, here)
    if not found or found[1].is_private(settings):
        raise AgentlinkError(f"there is no output {id} in {paths.store()}; check the id, or search for the text")
    return found


def count_recall(key: str, id: str, size: int) -> None:
    """Record that an agent read back `size` bytes of the output `id`, which lowers the savings that `stats` reports.

    `key` is the key of the output's project. Errors are logged and not raised.
    """
    try:
        try:
            if key:
                return table.count_recall(key, id, size)
        except ReadOnlyStore:
            pass
        return spool.leave_recall(id, size)
    except (StoreError, OSError) as error:
        return log.trouble("recall", error)


def _compiled(grep: str) -> re.Pattern[str]:
    try:
        return re.compile(grep)
    except (re.error, OverflowError, RecursionError) as error:
        raise UsageError(f"grep is not a valid regular expression: {error}") from None


def numbered(text: str, grep: str | None, lines: str | None) -> list[tuple[int, str]]:
    """Return (line number, line) for each line of `text` that is in the range `lines` and matches the regex `grep`.

    `lines` looks like "10-40", "10", "10-" or "-40". If `lines` or `grep` is None, it does not restrict the result.
    """
    every = text.split("\n")
    if not every[-1]:
        every.pop()
    first = 1
    last = len(every)
    if lines is not None:
        span = re.fullmatch(r"\s*([0-9]{0,12})\s*(?:([-:,])\s*([0-9]{0,12}))?\s*", lines)
        if not span or not (span[1] or span[3]):
            raise UsageError(f"lines must look like 10-40, not {lines!r}")
        first = int(span[1] or 1)
        if not span[2]:  # a single line
            last = first
        elif span[3]:
            last = int(span[3])
        if first > len(every):
            raise AgentlinkError(f"there are only {len(every)} lines; ask for an earlier range")
        if not 1 <= first <= last:
            raise UsageError("lines count from 1, and the range must not run backwards")
    wanted = _compiled(grep or "").search
    return [(number, line) for number, line in enumerate(every[first - 1 : last], first) if wanted(line)]


def search(query: Query, here: str, all_projects: bool, limit: int) -> list[tuple[int, Output, str]]:
    """Return the stored outputs that match `query` as (tier, output, snippet), best first.

    `tier` is 0 if every word of the query matched. Only if no output has every word are those with some returned, with
    tier 1. Only the project of the folder `here` is searched, unless `all_projects` is set.
    """
    settings = config.load()
    _collect(settings)
    hits = []
    keys = project.keys() if all_projects else [projects.key(here)]
    for key in keys:
        with project.connect(key, write=False) as db:
            tier, found = table.search(db, query, limit or -1)
            for id, score, text in found:
                output = table.without_body(db, id)
                if output and not output.is_private(settings):
                    hits.append((tier, score, output, text))
    full_matches = [hit for hit in hits if hit[0] == 0]
    best = full_matches or hits
    best = sorted(best, key=lambda hit: (hit[1], -hit[2].created_at))[: limit or None]
    return [(tier, output, query.snippet(text)) for tier, _, output, text in best]


def matching_lines(text: str, grep: str | None, lines: str | None) -> list[tuple[int, str]]:
    """Return (line number, line) for each line of `text` that is in the range `lines` and matches the regex `grep`.

    The regex runs in a subprocess with a timeout, because a regex that backtracks for ever cannot be interrupted in a
    thread.
    """
    chosen = numbered(text, None, lines)
    if not grep:
        return chosen
    import subprocess

    _compiled(grep)  # raises a helpful error if the regex is invalid
    request = startup.dumps([grep, [line for _, line in chosen]]).encode()
    argv = [*paths.own_command()[:-1], "-c", deadline.ending_with_us(_GREP_SCRIPT)]
    try:
        done = subprocess.run(argv, input=request, capture_output=True, timeout=GREP_SECONDS, check=True)
    except subprocess.SubprocessError:
        raise AgentlinkError(GREP_TOO_SLOW) from None
    return [chosen[index] for index in startup.loads(done.stdout)]
