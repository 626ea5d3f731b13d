"""Recognises the sessions that Codex has imported from another client, so that their history is not counted twice.

The log of such a session starts with a copy of the original session's turns.
"""

from __future__ import annotations

import os
from itertools import islice

from ... import files
from ...files import as_list, as_object, as_text
from ...records import Session
from .. import jsonl
from . import rollouts

_IMPORTED_TURN = b'"external-import-'
_LINES_BEFORE_FIRST_TURN = 4
_LINE_START = 300  # bytes, within which a line names its type and its turn
_MOMENT = 0.001  # seconds
WHOLE = float("inf")


def end_of_copy(path: str) -> float:
    """Return the byte offset in the Codex log `path` at which the history imported from another client ends.

    Return WHOLE if the entire log is imported, and 0 if none of it is. Also return 0 if the original transcript has
    been deleted, since the log is then the only copy.
    """
    if not os.path.exists(_records_file(path)):
        return 0
    with rollouts.open_log(path) as file:
        first_lines = islice(jsonl.forwards(file), _LINES_BEFORE_FIRST_TURN)
        if not any(_IMPORTED_TURN in line[:_LINE_START] for line in first_lines) or not _has_original(path):
            return 0
        offset = 0
        for line in jsonl.forwards(file):
            if b'"task_started"' in line[:_LINE_START] and _IMPORTED_TURN not in line[:_LINE_START]:
                return offset
            offset += len(line)
    return WHOLE


def _records_file(log: str) -> str:
    return os.path.join(rollouts.home_of(log), "external_agent_session_imports.json")


def _originals(log: str) -> dict[str, str]:
    """Map each imported session's id to the path of its original transcript, for the Codex account that owns `log`."""
    records = map(as_object, as_list(files.read_object(_records_file(log)).get("records")))
    return {as_text(record.get("imported_thread_id")): as_text(record.get("source_path")) for record in records}


def _has_original(path: str) -> bool:
    return os.path.exists(_originals(path).get(rollouts.ids_of(path)[0], ""))


def mark_orphans(sessions: list[Session]) -> None:
    """Bump `updated_at` of each imported session whose original transcript is gone, so that it counts as changed."""
    originals = _originals(sessions[0].path) if sessions else {}
    for session in sessions:
        if session.id in originals and not os.path.exists(originals[session.id]):
            session.updated_at += _MOMENT
