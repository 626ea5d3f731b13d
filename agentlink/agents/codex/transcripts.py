"""Lists and reads Codex's sessions ("threads") from their log files, in every format that Codex has used.

After a fork or a rewind, a session's history is spread over a chain of files. Codex's SQLite files are not needed.
"""

from __future__ import annotations

import os
import re

from ... import files, prompts, startup
from ...files import as_object, as_text
from ...records import Damage, Entry, Session, Usage
from .. import defaults, jsonl
from . import NAME, home, imports, messages, rollouts
from .calls import CodexCalls

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any


_HEAD_BYTES = 2 * 2**20
_FILE_SPAN = 2**40  # a position is the file's place in the chain times this, plus the line's offset
_LINE_START = 300  # bytes, within which a line names its type
_ANSWERS_OR_REPORT = re.compile(rb'"output":"\{\\"answers|"type":"agent_message"|' + messages.SUBAGENTS_NEWS.encode())
_NO_ACTION = re.compile(rb'"type":"(?:reasoning|token_count|token_usage_record|turn_context|world_state)"')


def sessions(id: str = "") -> list[Session]:
    current: dict[str, str] = {}
    for path in rollouts.every_path(home()):
        if id not in path:
            continue
        thread = rollouts.ids_of(path)[0]
        if id in ("", thread):
            if thread not in current or rollouts.recency(path) > rollouts.recency(current[thread]):
                current[thread] = path
    found = []
    for thread, path in current.items():
        try:
            status = os.stat(path)
        except OSError:
            continue
        found.append(Session(NAME, thread, path, status.st_mtime, status.st_size))
    imports.mark_orphans(found)
    return found


def refresh(session: Session) -> None:
    defaults.refresh(session)
    imports.mark_orphans([session])


def names() -> dict[str, str]:
    text = files.read_text(home("session_index.jsonl")).strip()
    try:
        entries = list(map(as_object, startup.loads("[" + text.replace("\n", ",") + "]")))  # far quicker than by line
    except ValueError:
        entries = [jsonl.parse(line.encode()) for line in text.split("\n")]
    return {as_text(entry.get("id")): as_text(entry.get("thread_name")) for entry in entries}


def summarise(session: Session) -> None:
    parts = _chain(session.path, Damage())
    header = parts[0][1]
    said = (prompt for path, _, end in reversed(parts) for prompt in _first_prompts(session, path, end))
    session.opening = prompts.opening(said)
    if not header and not session.opening and session.size:
        raise ValueError("it is not a Codex log")
    source = header.get("source")
    session.cwd = as_text(header.get("cwd")) or session.cwd
    session.branch = as_text(as_object(header.get("git")).get("branch")) or None
    session.remote = as_text(as_object(header.get("git")).get("repository_url"))
    session.headless = source == "exec"
    session.archived = rollouts.is_archived(session.path)
    subagent = "subagent" in as_object(source) or header.get("thread_source") in ("subagent", "guardian_review")
    is_copy = imports.end_of_copy(session.path) == imports.WHOLE
    session.hidden = subagent or is_copy or not session.opening
    session.opening = session.opening or ("…" if subagent else "")
    session.title = None if subagent else session.opening or None


def _first_prompts(session: Session, path: str, end: float) -> Iterator[str]:
    with rollouts.open_log(path) as file:
        spoke = False
        for line in jsonl.forwards(file, limit=_HEAD_BYTES):
            if not session.cwd and b"<cwd>" in line and (folder := re.search(rb"<cwd>([^<]*)</cwd>", line)):
                session.cwd = folder[1].decode(errors="replace")  # the oldest headers have none
            spoke = spoke or b'"assistant"' in line[:300]
            may_be_prompt = b"essage" in line[:400] or messages.GOAL_EVENT.encode() in line[:400]
            if may_be_prompt and b'"response_item"' not in line[:100]:
                record = jsonl.parse(line)
                if isinstance(record.get("ordinal"), int) and record["ordinal"] >= end:
                    return
                said = [*filter(None, [messages.speech(record)]), *messages.prompts_kept_in(record)]
                yield from (message.text for message in said if message.role == "user")
        if spoke or file.read(1):  # a conversation that we cannot find is listed all the same
            yield "…"


def newest_first(session: Session, damage: Damage, with_actions: bool, start: int | None = None) -> Iterator[Entry]:
    parts = _chain(session.path, damage)
    lines = _Lines(with_actions)
    kept: list[Entry] = []  # prompts kept by a compaction; yielded only if the log has nothing before it
    for index, (path, header, end) in enumerate(parts):
        base = (len(parts) - 1 - index) * _FILE_SPAN
        if start is not None and start < base:
            continue
        within = start - base if start is not None and start < base + _FILE_SPAN else None
        thread, own = rollouts.ids_of(path)
        calls = CodexCalls(
            session.cwd or as_text(header.get("cwd")), has_items=header.get("history_mode") == "paginated"
        )
        wanted = _may_be_action if with_actions or "unwrapped" in header else _may_be_speech
        end_of_copy = imports.end_of_copy(path)
        for offset, record in _records(path, header, end, within, damage, wanted):
            found = lines.entries(record, calls)
            for place, entry in enumerate(found):
                entry.position = base + offset + place
                entry.origin = f"{own}:{offset + place}"
                entry.is_imported = offset < end_of_copy
                entry.inherited = entry.is_imported or thread != session.id
            if record.get("type") == "compacted":
                kept = [entry for entry in found if not entry.action]
                yield from (entry for entry in found if entry.action)
            elif found:
                kept = []
                yield from reversed(found)
    yield from reversed(kept)


class _Lines:
    """Converts a Codex log's records, given newest first, into entries, dropping undone turns and duplicates."""

    def __init__(self, with_actions: bool) -> None:
        self._with_actions = with_actions
        self._undone = 0  # turns of the user's that are still to be passed over
        self._later_speech = ("", "", "")
        self._reports: set[str] = set()

    def entries(self, record: dict[str, Any], calls: CodexCalls) -> list[Entry]:
        payload = as_object(record.get("payload"))
        said = messages.said_in(record)
        if payload.get("type") == "thread_rolled_back" and isinstance(payload.get("num_turns"), int):
            self._undone += payload["num_turns"]
        if self._undone > 0:
            if said and said.role == "user" and not said.is_aside:
                self._undone -= 1
            return []
        if said:
            return [] if self._is_repeat(said, as_text(payload.get("type"))) else [said]
        if record.get("type") == "compacted":
            summary = messages.summary_in(record) if self._with_actions else []
            return messages.prompts_kept_in(record) + summary
        found = messages.reports_in(record)
        if self._with_actions:
            found += calls.steps_in(record)
        found = [entry for entry in found if entry.action != "reported" or entry.text not in self._reports]
        self._reports.update(entry.text for entry in found if entry.action == "reported")
        return found

    def _is_repeat(self, said: Entry, layout: str) -> bool:
        """Return True if `said` duplicates the previous message read, but under another record type (`layout`).

        Some versions of Codex log each message twice, in an old and a new format.
        """
        role, text, later_layout = self._later_speech
        is_repeat = (said.role, said.text) == (role, text) and layout != later_layout
        self._later_speech = ("", "", "") if is_repeat else (said.role, said.text, layout)
        return is_repeat


def _chain(path: str, damage: Damage) -> list[tuple[str, dict[str, Any], float]]:
    """Return (path, header, end) for each log file that holds part of a session's history, newest first.

    A fork or a rewind starts a new file that refers to the start of an older one. `end` is the `ordinal` of the first
    record in that file that is not part of this session's history.
    """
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
        logs = rollouts.every_path(rollouts.home_of(path))
        matches = [other for other in logs if rollouts.ids_of(other)[1] == base.get("thread_id")]
        if not matches:
            damage.files.append(f"the earlier history in {base.get('thread_id')}")
            break
        path = min(matches)
    return found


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


def _may_be_speech(line: bytes) -> bool:
    """Return True if a log line may hold a message, a report or an error, so that it is worth parsing."""
    if line.find(b'"type":"response_item"', 0, _LINE_START) > 0:
        return bool(_ANSWERS_OR_REPORT.search(line, 0, _LINE_START))
    if line.find(b'"type":"task_', 0, _LINE_START) > 0:
        return line.find(b'"error"') > 0
    is_other = any(
        line.find(kind, 0, _LINE_START) > 0 for kind in (b'"type":"CommandExecution"', b'"type":"token_count"')
    )
    return not is_other and _is_event(line)


def _may_be_action(line: bytes) -> bool:
    return not _NO_ACTION.search(line, 0, _LINE_START)


def _is_event(line: bytes) -> bool:
    return line.find(b'"event_msg"') >= 0 or line.find(b'"compacted"', 0, _LINE_START) > 0


def usage(session: Session) -> Usage:
    return rollouts.usage(session.path)


def mentions(session: Session, text: str) -> bool:
    with rollouts.open_log(session.path) as file:
        return any(text.encode() in line for _, line in jsonl.backwards(file))
