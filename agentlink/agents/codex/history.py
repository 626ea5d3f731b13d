"""A Codex thread's history, which after a fork or a rewind is spread over several files."""

from __future__ import annotations

from ...files import as_object, as_text
from .. import jsonl
from . import lines, rollouts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    from ...records import Damage, Session
    from ..entry import Entry

_FILE_SPAN = 2**40  # a position is the file's place in the chain times this, plus the line's offset
_HEAD = 300


def chain(path: str, damage: Damage) -> list[tuple[str, dict[str, Any], float]]:
    """The files, newest first, each with its header and the first ordinal that is no longer part of this history."""
    found: list[tuple[str, dict[str, Any], float]] = []
    end = float("inf")
    while all(path != seen for seen, _, _ in found):
        try:
            with rollouts.open_log(path) as file:
                found.append((path, rollouts.header(file), end))
        except OSError:
            if not found:
                raise
            damage.files.append(path)
            break
        base = as_object(found[-1][1].get("history_base"))
        if not isinstance(base.get("end_ordinal_exclusive"), int):
            break
        end = min(end, base["end_ordinal_exclusive"])
        matches = [other for other in rollouts.every_path() if rollouts.ids_of(other)[1] == base.get("thread_id")]
        if not matches:
            damage.files.append(f"the earlier history in {base.get('thread_id')}")
            break
        path = min(matches)
    return found


def _may_be_speech(line: bytes) -> bool:
    """False only if that is plain without parsing. Most of a log is commands' output, and the model's view."""
    if line.find(b'"type":"response_item"', 0, _HEAD) > 0 or line.find(b'"type":"CommandExecution"', 0, _HEAD) > 0:
        return False
    is_bookkeeping = line.find(b'"type":"token_count"', 0, _HEAD) > 0 or line.find(b'"type":"task_', 0, _HEAD) > 0
    return not is_bookkeeping and _is_event(line)


def _is_event(line: bytes) -> bool:
    return line.find(b'"event_msg"') >= 0


def _records(
    path: str, header: dict[str, Any], end: float, start: int | None, damage: Damage, wanted: Callable[[bytes], bool]
) -> Iterator[tuple[int, Any]]:
    first = header.get("subagent_history_start_ordinal") or 0  # what is before it was copied from the parent
    with rollouts.open_log(path) as file:
        for offset, line in jsonl.backwards(file, jsonl.end_of_line(file, start)):
            if not wanted(line):
                jsonl.pass_over(line, damage)
                continue
            record = jsonl.parse(line, damage)
            ordinal = record.get("ordinal")
            if not isinstance(ordinal, int) or not isinstance(first, int) or first <= ordinal < end:
                yield offset, record


def newest_first(session: Session, damage: Damage, actions: bool, start: int | None = None) -> Iterator[Entry]:
    parts = chain(session.path, damage)
    failed_calls: set[str] = set()
    undone = 0  # user turns that a rollback dropped
    later = ("", "", "")
    for index, (path, header, end) in enumerate(parts):
        base = (len(parts) - 1 - index) * _FILE_SPAN
        if start is not None and start < base:
            continue
        within = start - base if start is not None and start < base + _FILE_SPAN else None
        thread, own = rollouts.ids_of(path)
        legacy = actions and header.get("history_mode") != "paginated"
        wanted = bool if legacy or "unwrapped" in header else _is_event if actions else _may_be_speech
        for offset, record in _records(path, header, end, within, damage, wanted):
            payload, said = as_object(record.get("payload")), lines.speech(record)
            if payload.get("type") == "thread_rolled_back" and isinstance(payload.get("num_turns"), int):
                undone += payload["num_turns"]
            if undone > 0:
                undone -= bool(said and said.role == "user")
                continue
            found: list[Entry] = []
            if said:
                # Some versions log one message in two layouts.
                this = (said.role, said.text, as_text(payload.get("type")))
                twin = this[:2] == later[:2] and this[2] != later[2]
                found, later = ([], ("", "", "")) if twin else ([said], this)
            elif actions:
                found = (
                    lines.legacy_actions(record, session.cwd, failed_calls) if legacy else lines.item_actions(record)
                )
            for place, message in reversed(list(enumerate(found))):
                message.position = base + offset + place
                message.origin, message.inherited = f"{own}:{offset}", thread != session.id
                yield message
