"""Saves, replaces and deletes memories when the user or an agent asks to."""

from __future__ import annotations

from .. import config, words
from ..errors import AgentlinkError, UsageError
from ..git import projects
from ..privacy import exclude
from ..privacy.forgotten import GONE
from ..store import project
from ..work import edits, told, workers
from . import capture, global_rules, moving, table
from .record import CAVEAT, DETAILS, MAX_CHARACTERS, OUTCOME, Memory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ..store.database import Database


_LONGEST_ROLE = 100


def remember(folder: str, memory: Memory, replaces: str = "") -> Memory:
    """Save `memory` for the project in `folder` and return it, or return a stored memory with the same text.

    `replaces` is the id of a memory to mark as replaced, which can still be looked up. An agent cannot replace a memory
    of the user's.
    """
    if not memory.is_global and exclude.is_excluded(folder, config.load()):
        raise AgentlinkError(f"{folder} or its repository is listed in `exclude`, so nothing is recorded there")
    if not memory.text.replace("\0", "").strip():
        raise UsageError("the text is empty")
    if len(memory.text) > MAX_CHARACTERS or len(memory.role) > _LONGEST_ROLE:
        raise UsageError(f"a memory takes {MAX_CHARACTERS:,} characters and its role {_LONGEST_ROLE}; shorten it")
    if memory.is_global:
        with project.connect(global_rules.KEY) as db, db.transaction():
            stored = _store(db, memory, replaces)
        stored.is_global = True
        return stored
    if replaces and any(rule.id == replaces for rule in global_rules.listed()):
        raise AgentlinkError(
            f"{replaces} holds in every project; the user replaces it with --global. Nothing was stored"
        )
    moving.note(folder)
    with project.connect(projects.key(folder)) as db, db.transaction():
        stored = _store(db, memory, replaces)
        table.note_folder(db, projects.root(folder))
    moving.note(folder)  # there may have been no store until now
    return stored


def _store(db: Database, memory: Memory, replaces: str) -> Memory:
    old = table.get(db, replaces) if replaces else None
    if replaces and not old and memory.is_global:
        raise AgentlinkError(f"{replaces[:60]} is no global rule; if it is a project's, forget it. Nothing was stored")
    if replaces:
        _check_replaceable(old, replaces, memory.author)
    same = table.find_duplicate(db, memory)
    stands = same and not same.replaced_by and same.role.lower() == memory.role.strip().lower()
    adds_weight = memory.author == "user" or (memory.is_quotation and not (same and same.is_quotation))
    if same and stands and (same.author == "user" or not adds_weight):
        memory = same
    else:
        table.insert(db, memory, on_purpose=True)
        if same and stands:  # the user has made an agent's words their own
            table.mark_replaced(db, same, memory.id)
    if old and old.id != memory.id:
        table.mark_replaced(db, old, memory.id)
    if memory.session:
        told.add(db, (memory.agent, memory.session, ""), [memory.id])
    return memory


def _check_replaceable(old: Memory | None, id: str, author: str) -> None:
    if not old:
        raise AgentlinkError(f"this project has no memory {id[:60]}; search for its id. Nothing was stored")
    if old.replaced_by:
        raise AgentlinkError(f"{id} was already replaced by {old.replaced_by}; replace that one. Nothing was stored")
    if old.author == "user" and author != "user":
        raise AgentlinkError(f"{id} is the user's, and only they can replace it; tell them. Nothing was stored")


_SHORTEST_QUOTE = 24  # a shorter start of the text could be anybody's words
_SHORTEST_OUTCOME = 40  # and so could an outcome such as "All tests pass."


def passages(memory: Memory) -> list[str]:
    """Return the parts of a memory's text, such as its title and outcome, that other records may have copied."""
    said = [memory.part(label) for label in (DETAILS, OUTCOME, CAVEAT)]
    task = memory.headline if any(said) else memory.text
    parts = [memory.text, task, *(part for part in said if len(part) >= _SHORTEST_OUTCOME)]
    return list(dict.fromkeys(" ".join(part.split()).rstrip("…") for part in parts if part.strip(" …")))


def _without(text: str, passage: str) -> str:
    """Return `text` with "[forgotten]" for each copy of `passage`, even a truncated or differently spaced copy."""
    start = passage[:_SHORTEST_QUOTE]
    if len(passage) < _SHORTEST_QUOTE:  # it may be part of longer words, so `privacy.forgotten` is left to find it
        return GONE if text == passage else text
    for spaced in ("\n".join(" ".join(line.split()) for line in text.split("\n")), " ".join(text.split())):
        scrubbed = spaced.replace(passage, GONE)
        at = 0
        while (at := scrubbed.find(start, at)) >= 0:
            end = scrubbed.find("…", at)
            if end > 0 and passage.startswith(scrubbed[at:end]):
                scrubbed = scrubbed[:at] + GONE + scrubbed[end + 1 :]
            at += 1
        if scrubbed != spaced:
            return scrubbed
    return text


def _plain(text: str) -> str:
    """Return `text` with plain apostrophes and no bold marks, as a stored decision has it."""
    return text.replace("’", "'").replace("**", "")


def _scrubbed(text: str, quoted: list[str]) -> str:
    """Return `text` with "[forgotten]" for each of the passages `quoted`; unchanged if it contains none."""
    clean = plain = _plain(text)
    for passage in quoted:
        clean = _without(clean, _plain(passage))
    return text if clean == plain else clean


def forget(db: Database, memory: Memory, without_forgotten: Callable[[str], str] = str) -> None:
    """Delete `memory` and remove its text from other records, inside the caller's transaction.

    `without_forgotten` is applied to those records too, to remove further text. A memory that `memory` had replaced
    stays replaced.
    """
    quoted = passages(memory)

    def scrubbed(text: str) -> str:
        return without_forgotten(_scrubbed(text, quoted))

    table.add_tombstone(db, memory)
    table.remove(db, memory)
    scrub(db, scrubbed, memory)
    for owner in (workers, edits):
        owner.scrub(db, scrubbed)


def scrub(db: Database, scrubbed: Callable[[str], str], forgotten: Memory | None = None) -> None:
    """Rewrite the automatically recorded memories with the function `scrubbed`, which removes forgotten text.

    Decisions and notes that were extracted from the memory `forgotten` are deleted. What somebody saved on purpose is
    never reworded.
    """
    changed = [forgotten] if forgotten else []
    for other in table.found_by_agents(db):
        is_own = forgotten and other.kind in ("decision", "note") and other.session == forgotten.session
        is_part = forgotten and is_own and _plain(other.text) in _plain(forgotten.text)
        clean = ("" if is_part else scrubbed(other.text), scrubbed(other.role), scrubbed(other.branch))
        files = [path for path in other.files if scrubbed(path) == path]
        if (clean, files) != ((other.text, other.role, other.branch), other.files):
            table.add_tombstone(db, other)  # or else `learn` would write it out again
            table.remove(db, other)
            other.text, other.role, other.branch = clean
            other.files = files
            changed.append(other)
            if words.telling(other.text.replace(GONE, "")):
                table.insert(db, other)
    changed += [summary for summary in table.listed(db, "summary") if scrubbed(summary.text) != summary.text]
    for origin in changed:
        if summary := table.from_source(db, capture.summary_source(origin.agent, origin.session)):
            table.remove(db, summary)
        if summary or (origin.kind == "task" and origin.session):  # its `accounts` row may remain
            capture.summarise(db, origin.agent, origin.session)
    if changed:
        table.purge_index(db)


def forget_all(db: Database, last_said: float) -> int:
    """Empty the project's database, keep its past from being learned again, and return how many memories it had.

    `last_said` is the time at which a transcript was last written to.
    """
    count = table.count(db)
    latest = max(last_said, table.newest_found_at(db))
    project.empty(db)
    table.forget_the_past(db, latest)
    table.purge_index(db)
    return count
