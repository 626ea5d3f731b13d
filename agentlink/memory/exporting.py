"""Writes memories as text that `import` reads back. The same store always gives the same text."""

from __future__ import annotations

import json
import re

from ..records import iso_time
from . import shelf
from .formats import HEADINGS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..store.database import Database
    from .record import Memory

_UNPRINTABLE = re.compile(r"[\x7f-\x9f\u2028\u2029]")  # JSON allows these raw; terminals and editors act on them


def json_lines(db: Database) -> list[str]:
    """Oldest first, so that new memories are new lines at the end. What the repository itself tells is left out."""
    predecessors = _predecessors(db)
    memories = [memory for memory in shelf.listed(db) if not (memory.author == "import" and memory.source)]
    memories.sort(key=lambda memory: (int(memory.created_at), memory.id))
    return [_line(memory, predecessors.get(memory.id, [])) for memory in memories]


def _predecessors(db: Database) -> dict[str, list[str]]:
    """For each memory that holds, the ids of all that it replaced, directly or not."""
    successors = dict(db.rows("SELECT id, replaced_by FROM memories WHERE replaced_by != ''"))
    found: dict[str, list[str]] = {}
    for id in sorted(successors):
        last, passed = id, set()
        while last in successors and last not in passed:
            passed.add(last)
            last = successors[last]
        found.setdefault(last, []).append(id)
    return found


def _line(memory: Memory, replaces: list[str]) -> str:
    row = {name: getattr(memory, name) for name in ("id", "kind", "text", "role", "author", "files")}
    row["created_at"] = iso_time(memory.created_at)
    row.update({name: value for name in ("agent", "session", "branch", "commit") if (value := getattr(memory, name))})
    row.update({"replaces": replaces} if replaces else {})
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(row, ensure_ascii=False))


def markdown(db: Database) -> list[str]:
    """The rules, decisions and notes, under a heading for each kind and role."""
    lines = ["# Conventions"]
    for kind, heading in HEADINGS.items():
        memories = shelf.listed(db, kind)
        for role in sorted({memory.role for memory in memories}):
            lines += ["", f"## {heading} ({role})" if role else f"## {heading}", ""]
            lines += [_item(memory.text) for memory in memories if memory.role == role]
    return lines


def _item(text: str) -> str:
    first, *rest = text.split("\n")
    return "\n".join([f"- {first}", *(f"  {line}".rstrip() for line in rest)])
