"""Reads the files of a Copilot CLI session: the event log, which its subagents share, and workspace.yaml."""

from __future__ import annotations

import os
from contextlib import suppress

from ... import files, paths, startup
from ...files import as_object, as_text
from .. import jsonl
from . import home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from ...records import Damage

LOG = "events.jsonl"
TAIL_BYTES = 2 * 2**20
_TYPE_FIRST = b'{"type":"'
_BLOCK_MARKS = ("|", ">")


class Record:
    """One event, parsed from a JSON line of a session's events.jsonl."""

    def __init__(self, line: bytes, damage: Damage | None = None) -> None:
        found = jsonl.parse(line, damage)
        self.type = as_text(found.get("type"))
        self.data = as_object(found.get("data"))
        self.id = as_text(found.get("id"))
        self.at = as_text(found.get("timestamp"))
        # The subagent that logged this event, or "". Older versions only give the id of the call that started it.
        self.actor = as_text(found.get("agentId")) or self.text("parentToolCallId")

    def text(self, key: str) -> str:
        return as_text(self.data.get(key))


def folder(id: str, *parts: str) -> str:
    return home("session-state", paths.file_name(id), *parts)


def ids() -> list[str]:
    return [name for name in files.names_in(home("session-state")) if name == paths.file_name(name)]


def flat_logs() -> dict[str, str]:
    """Return the paths of old-format logs, by session id.

    Older Copilot versions wrote `ID.jsonl`, with no folder for the session. A session that has since been resumed has a
    folder, and is left out.
    """
    names = [name for name in files.names_in(home("session-state")) if name.endswith(".jsonl")]
    found = {name.removesuffix(".jsonl"): home("session-state", name) for name in names}
    return {id: log for id, log in found.items() if not os.path.exists(folder(id, LOG))}


def address(log: str, actor: str) -> str:
    """Return the `Session.path` of the subagent with the id `actor`, whose events are in its parent's `log`."""
    return f"{log}#{actor}"


def place(path: str) -> tuple[str, str]:
    """Split a `Session.path` into the log's path and the subagent's id, which is "" for a main session."""
    log, _, actor = path.rpartition("#")
    return (path, "") if path.endswith(".jsonl") else (log, actor)


def _has_other_type(line: bytes, types: tuple[str, ...]) -> bool:
    """Return True if the start of a raw log line shows that its event type is not in `types`.

    This saves parsing the JSON of most lines.
    """
    start = len(_TYPE_FIRST)
    return line.startswith(_TYPE_FIRST) and line[start : line.find(b'"', start)].decode(errors="replace") not in types


def forwards(log: str, types: tuple[str, ...], start: int = 0, limit: int | None = None) -> Iterator[Record]:
    with jsonl.open_file(log) as file:
        for line in jsonl.forwards(file, start, limit):
            if not _has_other_type(line, types) and (record := Record(line)).type in types:
                yield record


def backwards(
    log: str, types: tuple[str, ...], damage: Damage | None = None, start: int | None = None, limit: int | None = None
) -> Iterator[tuple[int, Record]]:
    """Yield (byte offset, record) for each event of the given `types`, newest first.

    Reading begins at the end of the log, or at the line that holds the offset `start`.
    """
    with open(log, "rb") as file:
        for offset, line in jsonl.backwards(file, jsonl.end_of_line(file, start), limit):
            if _has_other_type(line, types):
                if damage:
                    jsonl.pass_over(line, damage)
            elif (record := Record(line, damage)).type in types:
                yield offset, record


def latest(log: str, *types: str, limit: int | None = TAIL_BYTES) -> Iterator[Record]:
    """Yield a log's last records of these types, newest first, or nothing if the log does not exist yet."""
    with suppress(OSError, ValueError):
        yield from (record for _, record in backwards(log, types, limit=limit))


def header(log: str) -> dict[str, Any]:
    """Return the data of the `session.start` event on the log's first line, such as the working folder; or {}."""
    return next((record.data for record in forwards(log, ("session.start",), limit=1)), {})


def workspace(session_folder: str) -> dict[str, str]:
    """Parse a session's workspace.yaml, a flat mapping, into a dict. A multi-line value is joined with spaces."""
    lines: dict[str, list[str]] = {}
    value: list[str] = []
    for line in files.read_text(os.path.join(session_folder, "workspace.yaml")).split("\n"):
        if line[:1].strip():
            key, _, first = line.partition(":")
            value = lines[key] = [first.strip()]
        elif line.strip():
            value.append(line.strip())
    return {key: _scalar(value) for key, value in lines.items()}


def _scalar(lines: list[str]) -> str:
    if lines[0].startswith(_BLOCK_MARKS):
        return " ".join(lines[1:])
    text = " ".join(lines).strip()
    if text.startswith('"'):
        with suppress(ValueError):
            return as_text(startup.loads(text))
    return text[1:-1].replace("''", "'") if text.startswith(("'", '"')) else text
