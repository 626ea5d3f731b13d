"""Walks a Claude Code transcript's tree from its last line up, which leaves rewound branches out."""

from __future__ import annotations

from collections import deque

from ...files import as_object, as_text
from .. import jsonl
from . import lines

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import IO, Any

    from ...records import Damage, Message, Session

_TREE_TYPES = ("user", "assistant", "attachment", "system", "progress")


def _branch(file: IO[bytes], damage: Damage, sidechain: bool) -> Iterator[tuple[int, bytes, dict[str, Any]]]:
    """Every line, last first, with its record if it is on the current branch and {} if not."""
    end: int | None = None
    while True:
        wanted, before = "", damage.lines
        for offset, line in jsonl.backwards(file, end):
            if (wanted.encode(errors="replace") or b'"uuid"') not in line:
                jsonl.pass_over(line, damage)
                yield offset, line, {}
                continue
            record = jsonl.parse(line, damage)
            uuid = as_text(record.get("uuid"))
            is_leaf = record.get("type") in _TREE_TYPES and (sidechain or not record.get("isSidechain"))
            if not uuid or not (uuid == wanted if wanted else is_leaf):
                yield offset, line, {}
                continue
            yield offset, line, record
            wanted = as_text(record.get("parentUuid") or record.get("logicalParentUuid"))
            if not wanted and record.get("subtype") != "compact_boundary":
                return
            end, before = offset, damage.lines
        if not wanted:
            return
        # The parent's line is lost: go on from the line above. Damage there is about to be counted again.
        damage.lines = before


def newest_first(session: Session, damage: Damage, actions: bool) -> Iterator[Message]:
    failed: set[str] = set()
    aside: deque[bytes] = deque(maxlen=100)  # parallel calls can hang off the branch
    with open(session.path, "rb") as file:
        for offset, line, record in _branch(file, damage, sidechain="/subagents/agent-" in session.path):
            found = [said] if (said := lines.speech(record)) else []
            if actions:
                if b'"is_error"' in line:
                    failed.update(lines.failed_calls(record or jsonl.parse(line)))
                if record.get("type") == "assistant":
                    found += [a for call in (record, *_siblings(record, aside)) for a in lines.actions(call, failed)]
                    aside.clear()
                elif not record and b'"tool_use"' in line:
                    aside.appendleft(line)
            for index, message in reversed(list(enumerate(found))):
                message.position = offset + index
                yield message


def _siblings(record: dict[str, Any], aside: deque[bytes]) -> list[dict[str, Any]]:
    id = as_object(record.get("message")).get("id")
    others = [jsonl.parse(line) for line in aside]
    return [other for other in others if id and as_object(other.get("message")).get("id") == id]
