"""Searches stored outputs, and gives one back whole or in part."""

from __future__ import annotations

import re

from .. import config, log, paths, projects
from ..errors import AgentlinkError, ReadOnlyStore, StoreError, UsageError
from ..redact import mask, mask_bytes
from ..store import knowledge, project
from . import archive, collecting, spool
from .output import Output

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..store.database import Database

GREP_SECONDS = 10
GREP_TOO_SLOW = "grep did not finish; use a simpler regular expression, or narrow it with lines"
_SNIPPET = 240


class Hit:
    def __init__(self, output: Output, rank: tuple[float, ...], snippet: str) -> None:
        self.output = output
        self.rank = rank  # lower is better
        self.snippet = snippet


def _collect(settings: dict[str, Any]) -> None:
    try:
        collecting.collect(settings)
    except ReadOnlyStore:
        pass  # we are in the sandbox too; a hook will do it
    except StoreError as error:
        log.trouble("spool", error)


def fetch(id: str, here: str) -> tuple[str, Output]:
    """The output, and its project's key: "" while it is still in the spool."""
    settings = config.load()
    _collect(settings)
    # The spool first: an output only ever moves from there to the store.
    if spooled := collecting.peek(id, settings):
        spooled.body, spooled.command = mask_bytes(spooled.body), mask(spooled.command)
    found = ("", spooled) if spooled else archive.load(id, here)
    if not found or config.is_excluded(found[1].cwd, settings):
        raise AgentlinkError(f"there is no output {id} in {paths.store()}; check the id, or search for the text")
    return found


def count_recall(key: str, id: str, size: int) -> None:
    """What was recalled is taken off the savings. Failing to count it must not fail the recall."""
    try:
        try:
            if key:
                return archive.count_recall(key, id, size)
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


def search(query: str, here: str, all_projects: bool, limit: int) -> list[Hit]:
    if not query.strip():
        raise UsageError("the query is empty")
    settings = config.load()
    _collect(settings)
    hits: list[Hit] = []
    for key in project.keys() if all_projects else [projects.key(here)]:
        with project.database(key, write=False) as db:
            hits += _search_project(db, query.strip(), limit or -1)
    hits = [hit for hit in hits if not config.is_excluded(hit.output.cwd, settings)]
    exact = [hit for hit in hits if hit.rank[0] < 2]
    return sorted(exact or hits, key=lambda hit: (*hit.rank, -hit.output.created_at))[: limit or None]


def _search_project(db: Database, query: str, limit: int) -> list[Hit]:
    """Every word; else the exact text, which finds parts of words and lines left out of the index; else any word."""
    tier, found = 0, knowledge.find(db, query, archive.SCOPE, limit, every_word=True)
    if not found:
        around = "substr(body, max(1, instr(body, ?1) - 200), 600)"
        scan = f"SELECT id, {around} FROM output_bodies JOIN outputs USING (number) WHERE instr(body, ?1)"
        rows = db.rows(scan + " ORDER BY number DESC LIMIT ?2", query.encode(errors="replace"), limit)
        tier, found = 1, [(id, 0.0, 0.0, text.decode(errors="replace")) for id, text in rows]
    if not found:
        tier, found = 2, knowledge.find(db, query, archive.SCOPE, limit, every_word=False)
    described = [(archive.described(db, id), score, text) for id, score, _, text in found]
    return [Hit(output, (tier, score), _snippet(text, query)) for output, score, text in described if output]


def _snippet(text: str, query: str) -> str:
    """The line that has most of the query. Words are matched by their start, as the index matches by stem."""
    words = re.findall(r"\w+", query.lower())[:30]
    terms = [query.lower(), *words, *(word[: max(4, len(word) - 3)] for word in words)]
    best = max(text.split("\n"), key=lambda line: sum(map(line.lower().__contains__, terms)))
    at = next((at for term in terms if (at := best.lower().find(term)) >= 0), 0)
    start = max(0, min(at - _SNIPPET // 4, len(best) - _SNIPPET))
    return (
        ("…" if start else "") + best[start : start + _SNIPPET].strip() + ("…" if len(best) > start + _SNIPPET else "")
    )
