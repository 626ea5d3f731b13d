"""Searches stored outputs, and gives one back whole or in part."""

from __future__ import annotations

import os
import re
import subprocess

from .. import config, log, paths, projects, startup
from ..errors import AgentlinkError, ReadOnlyStore, StoreError, UsageError
from ..redact import mask, mask_bytes
from ..store import project
from . import collector, spool, table
from .output import Output

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..store.database import Database
    from ..store.query import Query


GREP_SECONDS = 10
GREP_TOO_SLOW = "grep did not finish; use a simpler regular expression, or narrow it with lines"


def _collect(settings: dict[str, Any]) -> None:
    try:
        collector.collect(settings)
    except ReadOnlyStore:
        pass  # we are in the sandbox too; a hook will do it
    except StoreError as error:
        log.trouble("spool", error)


def fetch(id: str, here: str) -> tuple[str, Output]:
    """The output, and its project's key: "" while it is still in the spool."""
    settings = config.load()
    _collect(settings)
    # The spool first: an output only ever moves from there to the store.
    if spooled := collector.peek(id, settings):
        spooled.body, spooled.command = mask_bytes(spooled.body), mask(spooled.command)
    found = ("", spooled) if spooled else table.load(id, here)
    if not found or config.is_excluded(found[1].cwd, settings):
        raise AgentlinkError(f"there is no output {id} in {paths.store()}; check the id, or search for the text")
    return found


def count_recall(key: str, id: str, size: int) -> None:
    """What was recalled is taken off the savings. Failing to count it must not fail the recall."""
    try:
        try:
            if key:
                return table.count_recall(key, id, size)
        except ReadOnlyStore:
            pass
        return spool.leave_recall(id, size)
    except (StoreError, OSError) as error:
        return log.trouble("recall", error)


def pattern(grep: str) -> re.Pattern[str]:
    try:
        return re.compile(grep)
    except (re.error, OverflowError, RecursionError) as error:
        raise UsageError(f"grep is not a valid regular expression: {error}") from None


def numbered(text: str, grep: str | None, lines: str | None) -> list[tuple[int, str]]:
    """The lines in the range "A-B" (or "A", "A-", "-B") that match the regular expression."""
    every = text.split("\n")
    if not every[-1]:
        every.pop()
    first, last = 1, len(every)
    if lines is not None:
        span = re.fullmatch(r"\s*([0-9]{0,12})\s*(?:([-:,])\s*([0-9]{0,12}))?\s*", lines)
        if not span or not (span[1] or span[3]):
            raise UsageError(f"lines must look like 10-40, not {lines!r}")
        first, last = int(span[1] or 1), int(span[3] or len(every)) if span[2] else int(span[1])
        if first > len(every):
            raise AgentlinkError(f"there are only {len(every)} lines; ask for an earlier range")
        if not 1 <= first <= last:
            raise UsageError("lines count from 1, and the range must not run backwards")
    wanted = pattern(grep or "").search
    return [(number, line) for number, line in enumerate(every[first - 1 : last], first) if wanted(line)]


def search(query: Query, here: str, all_projects: bool, limit: int) -> list[tuple[int, Output, str]]:
    """(tier, output, snippet), best first. Tier 0 has every word and tier 1 some."""
    settings = config.load()
    _collect(settings)
    hits = []
    for key in project.keys() if all_projects else [projects.key(here)]:
        with project.connect(key, write=False) as db:
            tier, found = _search_project(db, query, limit or -1)
            for id, score, _, text in found:
                if (output := table.described(db, id)) and not config.is_excluded(output.cwd, settings):
                    hits.append((tier, score, output, text))
    best = [hit for hit in hits if not hit[0]] or hits
    best = sorted(best, key=lambda hit: (hit[1], -hit[2].created_at))[: limit or None]
    return [(tier, output, query.snippet(text)) for tier, _, output, text in best]


def _search_project(db: Database, query: Query, limit: int) -> tuple[int, list[tuple[str, float, float, str]]]:
    """Every word; else the exact text, which finds parts of words and lines left out of the index; else any word."""
    if found := table.find_knowledge(db, query.text, table.SCOPE, limit, every_word=True):
        return 0, found
    around = "substr(body, max(1, instr(body, ?1) - 200), 600)"
    scan = f"SELECT id, {around} FROM output_bodies JOIN outputs USING (number) WHERE instr(body, ?1)"
    if rows := db.rows(scan + " ORDER BY number DESC LIMIT ?2", query.text.encode(), limit):
        return 0, [(id, 0.0, 0.0, text.decode(errors="replace")) for id, text in rows]
    return 1, table.find_knowledge(db, " ".join(query.telling), table.SCOPE, limit, every_word=False)


# Runs a model's regular expression in a child process: a runaway one cannot be stopped in a thread.

_SCRIPT = """
import json, os, re, signal, sys
# Leave with the server, however that ends: nobody else would stop a runaway search.
signal.signal(signal.SIGALRM, lambda *_: os.getppid() == int(sys.argv[1]) or os._exit(1))
signal.setitimer(signal.ITIMER_REAL, 0.2, 0.2)
pattern, lines = json.load(sys.stdin)
matches = map(re.compile(pattern).search, lines)
print([index for index, match in enumerate(matches) if match])
signal.setitimer(signal.ITIMER_REAL, 0)
"""


def matching_lines(text: str, grep: str | None, lines: str | None) -> list[tuple[int, str]]:
    chosen = numbered(text, None, lines)
    if not grep:
        return chosen
    pattern(grep)  # says what is wrong with a bad one
    request = startup.dumps([grep, [line for _, line in chosen]]).encode()
    argv = [*paths.own_command()[:-1], "-c", _SCRIPT, str(os.getpid())]
    try:
        done = subprocess.run(argv, input=request, capture_output=True, timeout=GREP_SECONDS, check=True)
    except subprocess.SubprocessError:
        raise AgentlinkError(GREP_TOO_SLOW) from None
    return [chosen[index] for index in startup.loads(done.stdout)]
