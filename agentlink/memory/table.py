"""Reads and writes the SQL tables `memories` and `tombstones` (hashes of what the user asked to forget).

Writes run inside the caller's transaction. Every new row goes through `insert`, which masks secrets and keeps forgotten
text out.
"""

from __future__ import annotations

import time

from .. import startup, words
from ..privacy import forgotten
from ..privacy.redact import mask
from ..records import new_id
from ..store import database
from ..store.fulltext import Index
from .record import LASTING_KINDS, MAX_FILES, PARTS, Memory, Moment

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..store.database import Database
    from ..store.query import Query


# At twice the weight, bm25 gives little more for a word's repeats, and holds length less against a text.
_INDEX = Index("memories", "text", "files", "terms", weight=2)
_COLUMNS = """number, id, kind, created_at, replaced_by, author, role, agent, session, branch, git_commit, source,
    files, text, quoted, details, latest, outcome, caveat, stopped, pairs, refused, worked"""
_FORGOTTEN_BEFORE = "forgotten_before"  # in `state`: when the whole project was last forgotten
_FORGOTTEN_LATEST = "forgotten_latest"  # in `state`: the time of the newest thing that was forgotten then
_FRESH_SECONDS = 60
_FOLDER = "folder"  # in `state`: the project's root, so that `exclude` holds for its memories
# The kinds that are never ranked for relevance. A summary repeats its session's tasks, the clients load the documents
# themselves, and the other two are looked up by their error.
_UNRANKED = "('summary', 'document', 'pitfall', 'standing')"
_PAIRS_OPENING = "Files that usually change together: "
_DAY = 86400
_DIGITS_PER_LN = 0.87  # 2 / ln(10)
_MANY_MORE = 1.5  # times as many memories as were asked for


def _from_row(row: Any) -> Memory:
    memory = Memory(row[2], row[13], author=row[5], role=row[6], files=row[12].split("\n") if row[12] else ())
    memory.number, memory.id, _, memory.created_at, memory.replaced_by = row[:5]
    memory.agent, memory.session, memory.branch, memory.commit, memory.source = row[7:12]
    memory.is_quotation = bool(row[14])
    memory.refused, memory.worked = row[21:23]
    if row[15] is None:
        _parse_parts(memory)
    else:
        memory.parts = {label: part for label, part in zip(PARTS, row[15:20]) if part}
        paths = row[20].split("\n")
        memory.pairs = list(zip(paths[::2], paths[1::2]))
    return memory


def _parse_parts(memory: Memory) -> None:
    """Fill in a memory's structured fields, such as a task's outcome, by parsing its text.

    Imported memories and those of an earlier release have only the text.
    """
    if memory.kind in ("task", "summary"):
        lines = {label: memory.text.partition(label)[2].partition("\n")[0] for label in PARTS}
        memory.parts = {label: line for label, line in lines.items() if line}
    elif memory.source and memory.text.startswith(_PAIRS_OPENING):
        entries = memory.text.removeprefix(_PAIRS_OPENING).split("; ")
        named = (entry.partition(" (")[0].partition(" and ") for entry in entries)
        memory.pairs = [(one, other) for one, _, other in named]


def _align_parts(memory: Memory) -> None:
    """Update a memory's structured fields, such as a task's outcome, to agree with its text and its files.

    Otherwise a secret or forgotten words that were removed from the text would survive in those fields.
    """
    is_intact = all(f"{label}{part}\n" in f"{memory.text}\n" for label, part in memory.parts.items())
    if not memory.parts or not is_intact:
        memory.parts = {}
        if not memory.pairs:
            _parse_parts(memory)
    if memory.refused not in memory.text or memory.worked not in memory.text:
        memory.refused = memory.worked = ""
    memory.pairs = [pair for pair in memory.pairs if all(path in memory.files and path in memory.text for path in pair)]


def _select(db: Database, condition: str, *values: object) -> list[Memory]:
    """Return the memories that meet `condition`, an SQL WHERE clause that may end with ORDER BY and LIMIT."""
    return [_from_row(row) for row in db.rows(f"SELECT {_COLUMNS} FROM memories WHERE {condition}", *values)]


def get(db: Database, id: str) -> Memory | None:
    return next(iter(_select(db, "id = ?", id)), None)


def from_source(db: Database, source: str) -> Memory | None:
    """Return the memory whose `source` (a hash of where it was found) is this, or None."""
    return next(iter(_select(db, "source = ? AND source != ''", source)), None)


def by_row_numbers(db: Database, numbers: list[int]) -> list[Memory]:
    return _select(db, f"number IN ({','.join(map(str, numbers))})")


def listed(db: Database, kind: str = "", role: str = "") -> list[Memory]:
    """Return the memories that have not been replaced, oldest first, of this kind and role if those are given."""
    condition = "replaced_by = '' AND ?1 IN ('', kind) AND lower(?2) IN ('', lower(role)) ORDER BY created_at, id"
    return _select(db, condition, kind, role)


def newest(db: Database, kind: str, most: int, before: float) -> list[Memory]:
    condition = "kind = ? AND replaced_by = '' AND created_at <= ? ORDER BY created_at DESC, number DESC LIMIT ?"
    return _select(db, condition, kind, before, most)


def of_session(db: Database, agent: str, session: str, kind: str) -> list[Memory]:
    """Return a session's memories of this kind, or of every kind if `kind` is "", oldest first."""
    # The plus keeps SQLite off the index of kinds, which would have it read every task.
    condition = "session = ? AND session != '' AND agent = ? AND ?3 IN ('', +kind) ORDER BY created_at, number"
    return _select(db, condition, session, agent, kind)


def tasks_since(db: Database, since: float) -> list[Memory]:
    """Return the sessions' task memories from the time `since` on, oldest first."""
    return _select(db, "kind = 'task' AND session != '' AND created_at >= ? ORDER BY created_at", since)


def tasks_called(db: Database, headline: str, after: float) -> list[Memory]:
    """Return the sessions' task memories whose first line is `headline`, worked on after the time `after`."""
    condition = "kind = 'task' AND created_at > ? AND session != '' AND instr(text || char(10), ?) = 1"
    return _select(db, condition, after, f"{headline}\n")


def tasks_with_file(db: Database, part: str) -> list[Memory]:
    """Return the sessions' task memories that changed a file whose path contains `part`."""
    return _select(db, "kind = 'task' AND session != '' AND instr(files, ?)", part)


def users_rules(db: Database, before: float) -> list[Memory]:
    condition = "kind = 'rule' AND author = 'user' AND replaced_by = '' AND created_at <= ? ORDER BY created_at DESC"
    return _select(db, condition, before)


def quotations(db: Database, before: float, most: int) -> list[Memory]:
    """Return the newest `most` memories, up to the time `before`, in which an agent saved the user's exact words."""
    return _select(db, "quoted AND replaced_by = '' AND created_at <= ? ORDER BY created_at DESC LIMIT ?", before, most)


def sessions_with_tasks(db: Database) -> list[tuple[str, str]]:
    return db.rows("SELECT DISTINCT agent, session FROM memories WHERE kind = 'task' AND session != ''")


def found_by_agents(db: Database) -> list[Memory]:
    """Return the memories that were recorded from agents' work or from the repository, except summaries."""
    is_found = "author = 'agent' AND kind IN ('task', 'decision', 'fix')"
    return _select(db, f"({is_found}) OR (source != '' AND kind != 'summary')")


def learned_documents(db: Database) -> list[Memory]:
    return _select(db, "kind = 'document' AND source != ''")


def replaced_decisions(db: Database, most: int) -> list[Memory]:
    return _select(db, "kind = 'decision' AND replaced_by != '' ORDER BY created_at DESC LIMIT ?", most)


def successors(db: Database) -> dict[str, str]:
    """Return {id of a replaced memory: id of the memory that replaced it}."""
    return dict(db.rows("SELECT id, replaced_by FROM memories WHERE replaced_by != ''"))


def known_commit_sources(db: Database) -> set[str]:
    """Return the hashes that `learn` must skip: those of stored commits, and those of forgotten memories."""
    rows = db.rows("SELECT source FROM memories WHERE kind = 'commit' UNION ALL SELECT digest FROM tombstones")
    return {source for (source,) in rows}


def count(db: Database) -> int:
    return int(db.rows("SELECT count(*) FROM memories")[0][0])


def count_with_word(db: Database, word: str, most: int = -1) -> int:
    return _INDEX.count(db, word, most)


def first_of_newest(db: Database, most: int, before: float) -> int:
    """Return the lowest row number among the `most` newest memories up to the time `before`.

    Return 0 if the table has at most 1.5 times `most` rows, as it is then cheap to search whole.
    """
    highest = db.rows("SELECT max(number) FROM memories")[0][0] or 0
    if highest <= most * _MANY_MORE:
        return 0
    newest = "SELECT number FROM memories WHERE created_at <= ? ORDER BY created_at DESC LIMIT ?"
    return db.rows(f"SELECT min(number) FROM ({newest})", before, most)[0][0] or 0


def newest_to_rank(db: Database, most: int, before: float, role: str = "") -> list[Memory]:
    """Return the newest `most` memories up to the time `before`, of the kinds that are ranked for relevance."""
    condition = f"created_at <= ? AND replaced_by = '' AND +kind NOT IN {_UNRANKED} ORDER BY created_at DESC LIMIT ?"
    if role:
        return _select(db, f"role = ? AND {condition}", role, before, most)
    return _select(db, condition, before, most)


def sift(
    db: Database, terms: list[str], numbers: range, role: str, when: Moment, most: int, weights: dict[str, float]
) -> dict[int, float]:
    """Return {row number: full-text score} for the `most` best memories that match any of the words `terms`.

    Only rows in the range `numbers` count. They are ranked in SQL, so that no memory's text has to be loaded: by words,
    age, size, kind and `role`, each times its entry in `weights`.
    """
    hits, values = _INDEX.hits(db, terms, every_word=False)
    # SQLite may lack ln(), but the number of digits in days² is nearly in proportion to ln(days).
    days = f"(1 + max(0, {when.now!r} - created_at) / {_DAY})"
    age = f"{weights['age'] / _DIGITS_PER_LN} * length(CAST({days} * {days} AS INTEGER))"
    among = f"SELECT * FROM ({hits}) WHERE number >= {numbers.start} AND number < {numbers.stop}"
    best = f"""SELECT number, score FROM ({among}) CROSS JOIN memories INDEXED BY memories_brief USING (number)
               WHERE created_at <= ? AND replaced_by = '' AND kind NOT IN {_UNRANKED}
               ORDER BY {weights["words"]} * score + {age} + {weights["breadth"]} * breadth
                   + {weights["stated"]} * (kind IN {LASTING_KINDS})
                   + {weights["role"]} * (role = ? AND role != '') DESC, number DESC LIMIT ?"""
    return dict(db.rows(best, *values, when.until, role, most))


def search(db: Database, query: Query, most: int) -> list[tuple[int, float, Memory]]:
    """Return up to `most` (0: all) memories that match `query`, as (tier, score, memory).

    Tier 0 means that every word matched. Tier 1, only some words, is tried only if tier 0 is empty. Summaries are
    skipped, since they only repeat their sessions' tasks.
    """
    for tier, (hits, values) in _INDEX.attempts(db, query, words.telling(query.text) or words.words(query.text)):
        best = f"""SELECT number, score FROM ({hits}) CROSS JOIN memories INDEXED BY memories_brief USING (number)
                   WHERE replaced_by = '' AND kind != 'summary' ORDER BY score DESC, created_at DESC LIMIT ?"""
        if scores := dict(db.rows(best, *values, most or -1)):
            return [(tier, scores[memory.number], memory) for memory in by_row_numbers(db, list(scores))]
    return []


def digest(text: str) -> str:
    """Return a hash that is the same for texts that differ only in case and spacing."""
    return startup.digest(" ".join(text.lower().split()))


def _clean(text: str) -> str:
    return mask(words.composed(text).replace("\r\n", "\n").replace("\0", " ")).strip()


def folder(db: Database) -> str:
    """Return the project's root folder as last recorded, or ""."""
    return str(database.get_state(db, _FOLDER))


def note_folder(db: Database, root: str) -> None:
    root = root.encode(errors="replace").decode()
    if database.get_state(db, _FOLDER) != root:
        database.put_state(db, _FOLDER, root)


def find_duplicate(db: Database, memory: Memory) -> Memory | None:
    """Return a stored memory of the same kind and text, ignoring case and spacing, or None.

    One that has not been replaced is preferred.
    """
    found = _select(db, "digest = ? AND +kind = ? ORDER BY replaced_by", digest(_clean(memory.text)), memory.kind)
    return next(iter(found), None)


def _is_of_forgotten_past(db: Database, memory: Memory) -> bool:
    """Return True if `memory` dates from before the user asked to forget the whole project.

    If that cut-off lies in the future, the clock was wrong, and memories made just now are let through.
    """
    before = database.get_state(db, _FORGOTTEN_BEFORE, float("-inf"))
    now = time.time()
    if before > now:
        before = database.get_state(db, _FORGOTTEN_LATEST, before)
        database.put_state(db, _FORGOTTEN_BEFORE, before)
    is_fresh = abs(memory.created_at - now) < _FRESH_SECONDS
    return memory.created_at <= before and not (before > now and is_fresh)


def was_forgotten(db: Database, memory: Memory) -> bool:
    """Return True if the user asked to forget this memory's text, its source, or all of the project up to its time."""
    if _is_of_forgotten_past(db, memory):
        return True
    return bool(db.rows("SELECT 1 FROM tombstones WHERE digest IN (?, ?)", digest(_clean(memory.text)), memory.source))


def _take_out_forgotten(db: Database, memory: Memory, said_at: float) -> None:
    known = forgotten.current()
    if not known.has_texts:
        return
    root = folder(db)
    memory.text = known.scrub(_clean(memory.text), root, said_at)
    memory.role = known.scrub(memory.role, root, said_at)
    memory.branch = known.scrub(memory.branch, root, said_at)
    memory.files = [path for path in memory.files if known.scrub(path, root, said_at) == path]


def add(db: Database, memory: Memory) -> Memory | None:
    """Store a memory that agentlink found by itself, and return the stored one; None if the user asked to forget it.

    It overwrites a memory with the same `source`, keeping the id. If a stored memory has the same text, that memory is
    returned and nothing is added.
    """
    if was_forgotten(db, memory):
        return None
    earlier = from_source(db, memory.source)
    # A task that goes on gets a later time, but its words are as old as they were.
    is_reworded = earlier and forgotten.GONE in earlier.text
    _take_out_forgotten(db, memory, 0 if is_reworded else memory.created_at)
    if forgotten.GONE in memory.text and not words.telling(memory.text.replace(forgotten.GONE, "")):
        return None
    if earlier:
        if (earlier.text, earlier.files) == (_clean(memory.text), memory.files):
            return earlier
        memory.id = earlier.id
        memory.replaced_by = earlier.replaced_by
        remove(db, earlier)
    elif (same := find_duplicate(db, memory)) and not _is_other_work(same, memory):
        return same
    return insert(db, memory)


def _is_other_work(stored: Memory, found: Memory) -> bool:
    """Return True if two tasks or summaries come from different sessions, so that both are kept though alike."""
    return found.kind in ("task", "summary") and bool(stored.session) and stored.session != found.session


def insert(db: Database, memory: Memory, *, on_purpose: bool = False) -> Memory:
    """Store `memory` with secrets masked, without looking for duplicates, and return it. Any id it has must be free.

    Text that the user asked to forget is removed, unless somebody is saving the memory `on_purpose`.
    """
    if not on_purpose:
        _take_out_forgotten(db, memory, memory.created_at)
    memory.id = memory.id or new_id("m")
    memory.text = _clean(memory.text)
    memory.role = _clean(memory.role)
    memory.branch = _clean(memory.branch)
    paths = _clean("\n".join(path.replace("\n", " ") for path in memory.files[:MAX_FILES] if path.strip()))
    memory.files = paths.split("\n") if paths else []
    _align_parts(memory)
    values = [memory.id, memory.kind, memory.created_at, memory.replaced_by, memory.author, memory.role, memory.agent]
    values += [memory.session, memory.branch, memory.commit, memory.source, paths, memory.text, memory.is_quotation]
    values += map(memory.part, PARTS)
    values.append("\n".join(path for pair in memory.pairs for path in pair))
    values += [memory.refused, memory.worked]
    values += [digest(memory.text), memory.breadth, words.hidden(f"{memory.text} {paths}")]
    places = ", ?" * len(values)
    written = db.run(f"INSERT INTO memories ({_COLUMNS}, digest, breadth, terms) VALUES (NULL{places})", *values)
    memory.number = written.lastrowid or 0
    _INDEX.add(db, memory.number)
    return memory


def remove(db: Database, memory: Memory) -> None:
    _INDEX.remove(db, memory.number)
    db.run("DELETE FROM memories WHERE number = ?", memory.number)


def drop_repeats(db: Database) -> None:
    """Delete all but the first memory with each `source`, after two projects' databases have been merged."""
    firsts = "SELECT min(number) FROM memories WHERE source != '' GROUP BY source"
    db.run(f"DELETE FROM memories WHERE source != '' AND number NOT IN ({firsts})")
    purge_index(db)


def mark_replaced(db: Database, old: Memory, new_id: str) -> None:
    old.replaced_by = new_id
    db.run("UPDATE memories SET replaced_by = ? WHERE number = ?", new_id, old.number)


def add_tombstone(db: Database, memory: Memory) -> None:
    """Store hashes of a memory's text and of its `source`, so that neither is recorded automatically again."""
    for hashed in filter(None, (digest(memory.text), memory.source)):
        db.run("INSERT OR IGNORE INTO tombstones VALUES (?)", hashed)


def newest_found_at(db: Database) -> float:
    """Return the time of the newest memory that hooks or `learn` found, or 0."""
    return float(db.rows("SELECT coalesce(max(created_at), 0) FROM memories WHERE source != ''")[0][0])


def forget_the_past(db: Database, latest: float) -> None:
    """Record a cut-off time, so that nothing from before it is recorded automatically again.

    The cut-off is the later of now and `latest`, the time of the newest known event.
    """
    database.put_state(db, _FORGOTTEN_BEFORE, max(time.time(), latest))
    database.put_state(db, _FORGOTTEN_LATEST, latest)


def purge_index(db: Database) -> None:
    _INDEX.purge(db)
