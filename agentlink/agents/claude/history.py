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

    from ...records import Damage, Session
    from ..entry import Entry

_TREE_TYPES = ("user", "assistant", "attachment", "system", "progress")
_PARENT = b'{"parentUuid":"'
_HEAD = 400


def _silent_parent(line: bytes, uuid: bytes) -> bytes:
    """The parent of the line with this uuid, if it is plain without parsing that nothing is said in it; else b"".

    Most of a transcript is tool calls and their results. A quote inside a JSON string is escaped, so no
    text can pass for one of these keys. `find` is used because on bytes it is much quicker than `in`.
    """
    if not line.startswith(_PARENT) or not line.endswith(b"}") or line.rfind(b'"uuid":"%s"' % uuid) < 0:
        return b""
    is_silent = (
        line.find(b'"type":"tool_result"', 0, _HEAD) > 0
        or line.find(b'"subtype":"turn_duration"', 0, _HEAD) > 0
        or (line.find(b'"role":"assistant"', 0, _HEAD) > 0 and line.find(b'"text"') < 0)
    )
    return line[len(_PARENT) : line.find(b'"', len(_PARENT))] if is_silent else b""


def _branch(
    file: IO[bytes], end: int | None, damage: Damage, sidechain: bool, every: bool
) -> Iterator[tuple[int, bytes, dict[str, Any]]]:
    """The current branch, last first. With `every`, also its silent lines, and the other lines with {} as record."""
    while True:
        wanted, before = b"", damage.lines
        for offset, line in jsonl.backwards(file, end):
            if not every and (parent := _silent_parent(line, wanted)):
                wanted, end, before = parent, offset, damage.lines
                continue
            if line.rfind(wanted or b'"uuid"') < 0:
                jsonl.pass_over(line, damage)
                if every:
                    yield offset, line, {}
                continue
            record = jsonl.parse(line, damage)
            uuid = as_text(record.get("uuid")).encode(errors="replace")
            is_leaf = record.get("type") in _TREE_TYPES and (sidechain or not record.get("isSidechain"))
            if not uuid or not (uuid == wanted if wanted else is_leaf):
                if every:
                    yield offset, line, {}
                continue
            yield offset, line, record
            wanted = as_text(record.get("parentUuid") or record.get("logicalParentUuid")).encode(errors="replace")
            if not wanted and record.get("subtype") != "compact_boundary":
                return
            end, before = offset, damage.lines
        if not wanted:
            return
        # The parent's line is lost: go on from the line above. Damage there is about to be counted again.
        damage.lines = before


def newest_first(session: Session, damage: Damage, actions: bool, start: int | None = None) -> Iterator[Entry]:
    failed: set[str] = set()
    aside: deque[bytes] = deque(maxlen=100)  # parallel calls can hang off the branch
    sidechain, inherited = "/subagents/agent-" in session.path, False
    with open(session.path, "rb") as file:
        for offset, line, record in _branch(file, jsonl.end_of_line(file, start), damage, sidechain, every=actions):
            # Only some of a fork's copied lines name the parent, but all that is above one is copied too.
            inherited = inherited or record.get("session_id", session.id) != session.id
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
                message.position, message.origin, message.inherited = offset + index, record["uuid"], inherited
                yield message


def _siblings(record: dict[str, Any], aside: deque[bytes]) -> list[dict[str, Any]]:
    id = as_object(record.get("message")).get("id")
    others = [jsonl.parse(line) for line in aside]
    return [other for other in others if id and as_object(other.get("message")).get("id") == id]
