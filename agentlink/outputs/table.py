"""Stores command outputs and their searchable text, in the tables `outputs`, `output_bodies` and `knowledge`."""

from __future__ import annotations

import time

from .. import clock
from ..errors import AgentlinkError, StoreError
from ..files import as_text, blocks
from ..git import projects
from ..privacy import exclude, forgotten
from ..privacy.redact import mask, mask_bytes
from ..store import project
from ..store.database import Database
from ..store.fulltext import Index
from . import checks
from .output import LARGEST_BYTES, Output

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ..store.query import Query


_INDEX = Index("knowledge", "title", "text")
_SCOPE = "outputs"
_INDEXED_BYTES = 256 * 1024
_INDEXED_LINE = 2000
_VARYING = b"0123456789abcdef"  # without these, lines that differ only in times, counts and ids are alike
_COLUMNS = ("id", "created_at", "command", "exit_code", "cwd", "git_commit", "agent", "session", "rule")
_MEGABYTE = 1e6


def largest(settings: dict[str, Any]) -> int:
    """Return the size limit, in bytes, above which an output is not stored."""
    return int(min(settings["outputs_max_mb"] * _MEGABYTE, LARGEST_BYTES))


def _distinct_lines(body: bytes) -> list[bytes]:
    """Return the lines of `body` without duplicates, or [] if even those are too large for the search index."""
    distinct: dict[bytes, None] = {}
    size = 0
    for block in blocks(body):
        new = [line for line in dict.fromkeys(block.split(b"\n")) if line not in distinct]
        distinct.update(dict.fromkeys(new))
        size += sum(map(len, new))
        if size > _INDEXED_BYTES:
            return []
    return list(distinct)


def _line_of_each_shape(body: bytes) -> list[bytes]:
    """Return one line from each group of lines that differ only in digits and hexadecimal ids."""
    by_shape: dict[bytes, bytes] = {}
    for block in blocks(body):
        by_shape.update(zip(block.translate(None, _VARYING).split(b"\n"), block.split(b"\n")))
    return list(by_shape.values())


def _text_to_index(body: bytes) -> str:
    """Return the text to index for search: all of a small output, or a large one without its repetitive lines."""
    if len(body) > _INDEXED_BYTES:
        lines = _distinct_lines(body) or _line_of_each_shape(body)
        body = b"\n".join(line[:_INDEXED_LINE] for line in lines)
        if len(body) > 2 * _INDEXED_BYTES:  # search reads the stored text itself for what the index lacks
            body = body[:_INDEXED_BYTES] + b"\n" + body[-_INDEXED_BYTES:]
    if b"\x1b[" in body:  # a colour code would become part of the word behind it
        first, *coloured = body.split(b"\x1b[")
        body = first + b"".join(piece.lstrip(b"0123456789;?")[1:] for piece in coloured)
    return body.decode(errors="replace").replace("\0", " ")


def check_size(output: Output, settings: dict[str, Any]) -> None:
    """Raise StoreError if `output` is too large to be stored."""
    if len(output.body) > LARGEST_BYTES:
        raise StoreError(f"it is over {LARGEST_BYTES // 2**20} MiB; write it to a file and filter a part")
    if len(output.body) > largest(settings):
        raise StoreError("it is larger than the setting outputs_max_mb allows")


def _without_forgotten(body: bytes) -> bytes:
    known = forgotten.current()
    if not known.has_texts:
        return body
    text = known.scrub(body.decode(errors="surrogateescape"), at=time.time(), keep_lines=True)
    return text.encode(errors="surrogateescape")


def save(output: Output, settings: dict[str, Any]) -> None:
    check_size(output, settings)
    if output.is_private(settings):
        raise StoreError("its command has to do with a folder in the setting `exclude`")
    known = forgotten.current()
    body = _without_forgotten(mask_bytes(output.body))
    text = "" if output.is_part else _text_to_index(body)
    values = {name: getattr(output, name) for name in (*_COLUMNS, "unfiltered", "shown")}
    with project.connect(projects.key(output.cwd)) as db, db.transaction():
        if not known.are_current():  # something has been forgotten meanwhile
            body = _without_forgotten(body)
            text = forgotten.without(text)
        command = forgotten.without(mask(output.command))
        values.update(command=command, cwd=output.cwd.encode(errors="replace").decode(), size=len(body))
        insert = f"INSERT OR IGNORE INTO outputs ({', '.join(values)}) VALUES ({', '.join('?' * len(values))})"
        added = db.run(insert, *values.values())
        if added.rowcount:  # else two processes collected the same spooled output
            db.run("INSERT INTO output_bodies VALUES (?, ?)", added.lastrowid, body)
            if not output.is_part:
                _add_to_index(db, output, command, text)
            if output.check:
                folder = as_text(output.check.get("folder")).replace("\0", "")
                if not exclude.is_excluded(folder, settings):
                    checks.save(db, output)
            _prune(db, settings, keep=output.id)


def _prune(db: Database, settings: dict[str, Any], keep: str = "") -> None:
    """Delete the text of the oldest outputs until the age and size limits in `settings` are met.

    The output whose id is `keep` is spared. The byte counts of deleted outputs remain, because `agentlink stats` needs
    them.
    """
    oldest = clock.expiry(settings["outputs_max_days"] * 86400)
    stored_bytes = db.rows("SELECT total(size) FROM outputs WHERE pruned = 0")[0][0]
    excess = stored_bytes - settings["outputs_max_mb"] * _MEGABYTE
    dropped = []
    kept = db.run("SELECT number, id, created_at, size FROM outputs WHERE pruned = 0 ORDER BY created_at")
    for number, id, created_at, size in kept:
        if excess <= 0 and created_at >= oldest:
            break
        if id != keep:
            dropped.append((number, id))
            excess -= size
    kept.close()
    for number, id in dropped:
        db.run("DELETE FROM output_bodies WHERE number = ?", number)
        db.run("UPDATE outputs SET pruned = 1, command = '', cwd = '' WHERE number = ?", number)
        _remove_from_index(db, id)
        checks.remove(db, id)


def prune(key: str, settings: dict[str, Any]) -> None:
    with project.connect(key) as db, db.transaction():
        _prune(db, settings)


def without_body(db: Database, id: str) -> Output | None:
    """Return the stored output `id` with its command and other details but without its text, or None if unknown."""
    for row in db.rows(f"SELECT {', '.join(_COLUMNS)} FROM outputs WHERE id = ?", id):
        output = Output("", "")
        output.__dict__.update(zip(_COLUMNS, row))
        return output
    return None


def load(id: str, here: str) -> tuple[str, Output] | None:
    """Find the stored output `id` in any project, and return that project's key and the output; or None if not found.

    The project of the folder `here` is searched first.
    """
    trouble = None
    for key in dict.fromkeys([projects.key(here), *project.keys()]):
        try:
            with project.connect(key, write=False) as db:
                output = without_body(db, id)
                bodies = db.rows("SELECT body FROM output_bodies JOIN outputs USING (number) WHERE id = ?", id)
        except StoreError as error:  # another project's database may still have it
            trouble = error
            continue
        if output and not bodies:
            raise AgentlinkError(
                f"{id} has been pruned (settings: outputs_max_days, outputs_max_mb); run the command again"
            )
        if output:
            output.body = bodies[0][0]
            return key, output
    if trouble:
        raise trouble
    return None


def count_recall(key: str, id: str, size: int) -> None:
    with project.connect(key) as db:
        db.run("UPDATE outputs SET recalled = recalled + ? WHERE id = ?", size, id)


def totals(key: str, settings: dict[str, Any]) -> list[tuple[str, int, int, int, int]]:
    """Return the statistics of the project `key`, with a row for each filter rule in each folder not excluded.

    A row is (rule name, number of outputs, bytes that the model would have seen without the filter, bytes that it was
    shown, bytes that it recalled later).
    """
    query = "SELECT cwd, rule, count(*), sum(unfiltered), sum(shown), sum(recalled) FROM outputs GROUP BY rule, cwd"
    with project.connect(key, write=False) as db:
        return _not_excluded(db.rows(query), settings)


def _not_excluded(rows: list[Any], settings: dict[str, Any]) -> list[Any]:
    """Return the rows whose first column is not an excluded folder, without that column."""
    folders = {row[0] for row in rows}
    excluded = {folder for folder in folders if exclude.is_excluded(folder, settings)}
    return [row[1:] for row in rows if row[0] not in excluded]


def latest_cuts(key: str, agent: str, before: float) -> list[tuple[float, str, str]]:
    """Return (time, output id, session id) for the last five outputs shortened for the client `agent`, newest first.

    Only outputs of the project `key` from before the time `before` are considered.
    """
    cuts = "SELECT created_at, id, session FROM outputs WHERE agent = ? AND shown < unfiltered AND created_at < ?"
    with project.connect(key, write=False) as db:
        return db.rows(cuts + " ORDER BY number DESC LIMIT 5", agent, before)


def totals_by_day(db: Database, settings: dict[str, Any]) -> dict[str, tuple[int, int]]:
    """Return a dict from each local date to the bytes of command output that models got, without and with the filter.

    The second number of each pair includes the bytes that agents recalled later.
    """
    query = """SELECT cwd, date(created_at, 'unixepoch', 'localtime') AS day, sum(unfiltered), sum(shown + recalled)
               FROM outputs WHERE day IS NOT NULL GROUP BY cwd, day"""
    days: dict[str, tuple[int, int]] = {}
    for day, unfiltered, used in _not_excluded(db.rows(query), settings):
        unfiltered_so_far, used_so_far = days.get(day, (0, 0))
        days[day] = (unfiltered_so_far + unfiltered, used_so_far + used)
    return days


def search(db: Database, query: Query, limit: int) -> tuple[int, list[tuple[str, float, str]]]:
    """Search a project's stored outputs, and return (tier, matches).

    `tier` is 0 if the matches contain every word of `query`, and 1 if they contain only some. Each match is (output id,
    score, text), and a lower score is better.
    """
    for step, (tier, (hits, values)) in enumerate(_INDEX.attempts(db, query)):
        best = db.rows(
            f"""SELECT number, -score FROM ({hits}) CROSS JOIN knowledge USING (number)
                WHERE scope = ? ORDER BY score DESC, number DESC LIMIT ?""",
            *values,
            _SCOPE,
            limit,
        )
        entry = "SELECT id, ?, text FROM knowledge WHERE number = ?"
        found = [row for number, score in best for row in db.rows(entry, score, number)]
        # The index lacks some lines of a large output, so the stored text is read before a looser match is tried.
        if not found and step == 0:
            found = _find_exact(db, query.text, limit)
        if found:
            return tier, found
    return 1, []


def _find_exact(db: Database, text: str, limit: int) -> list[tuple[str, float, str]]:
    """Scan the stored outputs for the exact string `text`, without the search index, and return the latest matches.

    Each match is (output id, a score of 0, the text around the string).
    """
    around = "substr(body, max(1, instr(body, ?1) - 200), 600)"
    scan = f"SELECT id, {around} FROM output_bodies JOIN outputs USING (number) WHERE instr(body, ?1)"
    rows = db.rows(scan + " ORDER BY number DESC LIMIT ?2", text.encode(), limit)
    return [(id, 0.0, found.decode(errors="replace")) for id, found in rows]


def scrub(db: Database, scrubbed: Callable[[str], str]) -> None:
    """Replace the text of every stored output with `scrubbed(text)`. Call this inside a transaction."""
    for (number,) in db.rows("SELECT number FROM output_bodies"):
        body = db.rows("SELECT body FROM output_bodies WHERE number = ?", number)[0][0]
        clean = scrubbed(body.decode(errors="surrogateescape")).encode(errors="surrogateescape")
        if clean != body:
            db.run("UPDATE output_bodies SET body = ? WHERE number = ?", clean, number)


def remove(db: Database, id: str) -> None:
    """Delete the output `id`, with its test results and its size statistics. Call this inside a transaction."""
    db.run("DELETE FROM output_bodies WHERE number IN (SELECT number FROM outputs WHERE id = ?)", id)
    db.run("DELETE FROM outputs WHERE id = ?", id)
    _remove_from_index(db, id)
    checks.remove(db, id)
    purge_index(db)


def purge_index(db: Database) -> None:
    """Rebuild the full-text index, so that no deleted word stays in it."""
    _INDEX.purge(db)


def _add_to_index(db: Database, output: Output, title: str, text: str) -> None:
    insert = "INSERT INTO knowledge (id, scope, created_at, title, text) VALUES (?, ?, ?, ?, ?)"
    _INDEX.add(db, db.run(insert, output.id, _SCOPE, output.created_at, title, text).lastrowid or 0)


def _remove_from_index(db: Database, id: str) -> None:
    for (number,) in db.rows("SELECT number FROM knowledge WHERE id = ?", id):
        _INDEX.remove(db, number)
        db.run("DELETE FROM knowledge WHERE number = ?", number)
