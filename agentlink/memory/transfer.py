"""Imports and exports memories, as JSON Lines or Markdown.

A whole file is checked before any of it is stored. The same memories always export as the same bytes.
"""

from __future__ import annotations

import json
import re
import unicodedata

from ..privacy import forgotten
from ..privacy.redact import mask
from ..records import iso_time
from . import formats, table
from .formats import HEADINGS, BadLine
from .record import KINDS, MAX_CHARACTERS, Memory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from ..store.database import Database


_ID = re.compile(r"(?![oq]-)\w[\w.:@+-]{0,79}")
_LONGEST_LABEL = 200
_TIME_KEYS = ("created_at", "createdat", "created at", "created-at", "created", "timestamp", "date", "time", "at")


class Arrival:
    """A memory read from an import file, with the ids of the memories that it replaces."""

    def __init__(self, memory: Memory, replaces: list[str]) -> None:
        self.memory = memory
        self.replaces = replaces


def read(data: bytes, *, as_mine: bool) -> list[Arrival]:
    """Return the memories in the import file `data`. Raises BadLine for a row that cannot be used.

    With `as_mine`, its rules count as the user's own, which every agent is given.
    """
    arrivals = []
    by_id: dict[str, tuple[int, str]] = {}
    for number, row in formats.rows_of(data):
        try:
            arrival = Arrival(_memory(row), _list(row, "replaces"))
        except ValueError as error:
            raise BadLine(number, str(error)) from None
        memory = arrival.memory
        first, text = by_id.setdefault(memory.id, (number, memory.text))
        if memory.id and text != memory.text:
            raise BadLine(number, f"line {first} has the id {memory.id} too, with another text; keep one of them")
        # A file cannot claim to speak for the user, whose rules every agent gets.
        memory.author = "user" if as_mine and memory.kind == "rule" else "import"
        arrivals.append(arrival)
    return arrivals


def _memory(row: dict[str, Any]) -> Memory:
    """Return the memory that an imported row describes, ignoring unknown keys. Raises ValueError if it is invalid."""
    text = _text(row, "text", MAX_CHARACTERS)
    if not text:
        raise ValueError('it has no "text"; add one or delete the line')
    written = _keyword(row, "kind") or "note"
    kind = next((kind for kind in KINDS if written.lower() in (kind, f"{kind}s")), "")
    if not kind:
        raise ValueError(f"the kind {written!r} is unknown; use one of {', '.join(KINDS)}")
    memory = Memory(kind, text, role=_keyword(row, "role"), files=_list(row, "files"))
    memory.id = _text(row, "id")
    if memory.id and (not _ID.fullmatch(memory.id) or mask(memory.id) != memory.id):
        raise ValueError("the id must be up to 80 letters, digits or _.:@+- and not start with o- or q-; change it")
    memory.agent = mask(_text(row, "agent"))
    memory.session = mask(_text(row, "session"))
    memory.branch = _text(row, "branch")
    memory.commit = _text(row, "commit").lower()
    if memory.commit.strip("0123456789abcdef"):
        raise ValueError('"commit" is not the hash of a commit; correct or delete it')
    times = [row[key] for key in _TIME_KEYS if row.get(key) is not None and str(row[key]).strip()]
    if times:
        when = times[0]
        try:
            memory.created_at = formats.seconds_of(when)
        except ValueError as error:
            raise ValueError(f"the time {str(when)[:60]!r} {error}; write it as 2025-03-31T14:00:00Z") from None
    return memory


def _text(row: dict[str, Any], key: str, longest: int = _LONGEST_LABEL) -> str:
    value = row.get(key)
    if value is not None and type(value) not in (str, int):
        raise ValueError(f'"{key}" is not text; put it in quotes')
    text = "" if value is None else str(value).replace("\0", " ").strip().encode(errors="replace").decode()
    if len(text) > longest:
        raise ValueError(f'"{key}" is over {longest:,} characters; shorten or split it')
    return text if key == "text" else " ".join(text.split())


def _keyword(row: dict[str, Any], key: str) -> str:
    return unicodedata.normalize("NFKC", _text(row, key)).rstrip(".")


def _list(row: dict[str, Any], key: str) -> list[str]:
    value = row.get(key) or []
    items = re.split(r"[,;\n]", value) if isinstance(value, str) else value
    if not isinstance(items, list) or not all(isinstance(item, str) and len(item) <= 4096 for item in items):
        raise ValueError(f'"{key}" is not a list of names; write it as ["a", "b"]')
    return [item.strip().encode(errors="replace").decode() for item in items if item.strip()]


def store(db: Database, arrivals: list[Arrival], *, as_mine: bool) -> dict[str, int]:
    """Store imported memories, and return counts under "added", "updated", "known", "conflicting" and "forgotten".

    Only with `as_mine` may the file replace the user's own memories, overwrite a memory that was not imported, or bring
    back a forgotten one. Call this inside a transaction.
    """
    counts = dict.fromkeys(("added", "updated", "known", "conflicting", "forgotten"), 0)
    for arrival in arrivals:
        counts[_store(db, arrival.memory, as_mine)] += 1
    for arrival in arrivals:
        successor = table.get(db, arrival.memory.id) if arrival.replaces else None
        for old in filter(None, (table.get(db, id) for id in arrival.replaces)):
            may_replace = (as_mine or old.author != "user") and not old.replaced_by
            if may_replace and successor and not successor.replaced_by and successor.id != old.id:
                table.mark_replaced(db, old, successor.id)
    return counts


def _is_forgotten(db: Database, memory: Memory) -> bool:
    """Return True if the user asked to forget the text of `memory`, or any part of that text.

    The whole memory is then skipped, since a rule with a part taken out would say something else.
    """
    return table.was_forgotten(db, Memory(memory.kind, memory.text)) or forgotten.without(memory.text) != memory.text


def _store(db: Database, memory: Memory, as_mine: bool) -> str:
    """Store one imported memory, and return what happened, such as "added" or "known".

    A stored memory is recognised by its id or, if the imported one has no id, by its kind and text.
    """
    stored = table.get(db, memory.id) if memory.id else table.find_duplicate(db, memory)
    if not as_mine and _is_forgotten(db, memory):
        return "known" if stored else "forgotten"
    if not stored:
        table.insert(db, memory, on_purpose=True)
        return "added"
    memory.id = stored.id
    memory.replaced_by = stored.replaced_by
    if table.digest(mask(memory.text)) == table.digest(stored.text) and memory.kind == stored.kind:
        if memory.author != "user" or stored.author == "user":
            return "known"
        stored.author = "user"
        memory = stored
    elif stored.author != "import" and not as_mine:
        return "conflicting"
    table.remove(db, stored)
    table.insert(db, memory, on_purpose=True)
    return "updated"


_UNPRINTABLE = re.compile(r"[\x7f-\x9f\u2028\u2029]")  # JSON allows these raw; terminals and editors act on them


def json_lines(db: Database, kinds: Sequence[str]) -> list[str]:
    """Return the memories of these `kinds` as JSON Lines, oldest first, so that new memories come at the end.

    Replaced memories are left out, and so is what `learn` took from the repository, such as commits and documents.
    """
    predecessors = _predecessors(db)
    memories = [memory for memory in table.listed(db) if not (memory.author == "import" and memory.source)]
    memories.sort(key=lambda memory: (int(memory.created_at), memory.id))
    return [_line(memory, predecessors.get(memory.id, [])) for memory in memories if memory.kind in kinds]


def _predecessors(db: Database) -> dict[str, list[str]]:
    """Return, for each current memory, the ids of all the memories that it replaced, directly or not."""
    successors = table.successors(db)
    found: dict[str, list[str]] = {}
    for id in sorted(successors):
        last = id
        passed = set()
        while last in successors and last not in passed:
            passed.add(last)
            last = successors[last]
        found.setdefault(last, []).append(id)
    return found


def _line(memory: Memory, replaces: list[str]) -> str:
    row = {name: getattr(memory, name) for name in ("id", "kind", "text", "role", "author", "files")}
    row["created_at"] = iso_time(memory.created_at)
    row.update({name: value for name in ("agent", "session", "branch", "commit") if (value := getattr(memory, name))})
    if replaces:
        row["replaces"] = replaces
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(row, ensure_ascii=False))


def markdown(db: Database, kinds: Sequence[str]) -> list[str]:
    """Return the lines of a Markdown list of rules, decisions and notes, with a heading for each kind and role."""
    lines = ["# Conventions"]
    for kind, heading in HEADINGS.items():
        memories = table.listed(db, kind) if kind in kinds else []
        for role in sorted({memory.role for memory in memories}):
            lines += ["", f"## {heading} ({role})" if role else f"## {heading}", ""]
            lines += [_item(memory.text) for memory in memories if memory.role == role]
    return lines


def _item(text: str) -> str:
    first, *rest = text.split("\n")
    return "\n".join([f"- {first}", *(f"  {line}".rstrip() for line in rest)])
