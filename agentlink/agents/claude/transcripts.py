"""Lists and reads Claude Code's transcripts.

A transcript is a JSON-lines file in which each record points to its parent, forming a tree. Reading follows those
pointers from the last line, so messages that the user has rewound are left out.
"""

from __future__ import annotations

import os
import re
from collections import deque

from ... import files, prompts
from ...files import as_count, as_object, as_text
from ...records import Entry, Session, Usage
from .. import jsonl
from . import NAME, home, messages, presence
from .calls import OUTPUT_TOOL, ClaudeCalls
from .hooks import EDIT_TOOLS, SPAWN_TOOLS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import IO, Any

    from ...records import Damage


_HEAD_BYTES = 2 * 2**20
_TAIL_BYTES = 512 * 1024  # the client repeats its title lines near the end
_TITLES = ((b'"custom-title"', "customTitle"), (b'"ai-title"', "aiTitle"))
_TREE_TYPES = ("user", "assistant", "attachment", "system", "progress")
_CONTEXT_COUNTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens")
_USAGE_MARKS = (b'"usage"', b'"apiErrorParams"', b'"compact_boundary"')
_PARENT = b'{"parentUuid":"'
_LINE_START = 400  # bytes, within which a line names its type
_RESULT_START = 800  # and within which the text of a tool's result begins
_SIGN_OF_USER = re.compile(b"The user doesn't want to|answered")  # a result without one holds no words of the user's
_LASTING_TOOLS = "|".join([*EDIT_TOOLS, messages.PLAN_TOOL, "TodoWrite", "TaskCreate", "TaskUpdate"])
_LASTING_CALL = re.compile(b'"name":"(?:%s)"|git commit|pr create' % _LASTING_TOOLS.encode())
_CALL_WITH_WORDS = re.compile(b'"name":"(?:%s)"' % "|".join([messages.PLAN_TOOL, *SPAWN_TOOLS, OUTPUT_TOOL]).encode())


def sessions(id: str = "") -> list[Session]:
    found: dict[str, Session] = {}
    for folder in _project_folders():
        for name in [f"{id}.jsonl"] if id else files.names_in(folder):
            if name.endswith(".jsonl") and not name.startswith("agent-") and "/" not in name:
                for session in _session(name.removesuffix(".jsonl"), f"{folder}/{name}"):
                    # A session that moved to another folder has a file in each.
                    if found.setdefault(session.id, session).updated_at < session.updated_at:
                        found[session.id] = session
    return list(found.values())


def left_out() -> list[str]:
    if not presence.is_hidden_by_sandbox():
        return []
    return ["this sandbox hides Claude Code's processes, so its open sessions show as closed; use the MCP tools"]


def subagents(prefix: str) -> list[Session]:
    found: list[Session] = []
    for folder in _project_folders():
        for parent in (name for name in files.names_in(folder) if "." not in name):
            for name in files.names_in(f"{folder}/{parent}/subagents"):
                if name.startswith(f"agent-{prefix}") and name.endswith(".jsonl"):
                    found += _session(name[len("agent-") : -len(".jsonl")], f"{folder}/{parent}/subagents/{name}")
    return found


def _session(id: str, path: str) -> list[Session]:
    try:
        status = os.stat(path)
    except OSError:
        return []
    return [Session(NAME, id, path, status.st_mtime, status.st_size)]


def _project_folders() -> list[str]:
    root = home("projects")
    return [f"{root}/{name}" for name in files.names_in(root)]


def summarise(session: Session) -> None:
    with jsonl.open_file(session.path) as file:
        head, readable = _read_head(session, file)
        start = file.seek(max(0, session.size - _TAIL_BYTES))
        tail = file.read(_TAIL_BYTES)
    if not readable and b"\n" in head:
        raise ValueError("no line of it is JSON")
    if not session.opening and start > _HEAD_BYTES:
        session.opening = "…"  # there is a first prompt, but too far in
    session.hidden = not session.opening or "/subagents/agent-" in session.path
    entrypoint = _last_value(tail, b'"entrypoint"', "entrypoint")
    session.headless = entrypoint == "sdk-cli"
    branch = _last_value(tail, b'"gitBranch"', "gitBranch") or _last_value(head, b'"gitBranch"', "gitBranch")
    session.branch = branch if branch not in ("", "HEAD") else None
    latest = _last_value(tail, b'"cwd"', "cwd")
    # The folder's name cannot be decoded, but it tells which of the two the session lives in now.
    if "".join(c if c.isascii() and c.isalnum() else "-" for c in latest) == session.path.split("/")[-2]:
        session.cwd = latest
    session.cwd = session.cwd or latest
    # A launcher's session is a person's like any other, but a run of `claude -p` has no title.
    untitled = "" if entrypoint == "sdk-cli" else session.opening
    session.title = _title(session, head, tail) or untitled or None


def _read_head(session: Session, file: IO[bytes]) -> tuple[bytes, bool]:
    """Set the session's folder and opening request from the start of its transcript.

    Return the bytes that were read, and whether any line of them was JSON.
    """
    taken = []
    readable = False
    has_spoken = False

    def users_prompts() -> Iterator[str]:
        nonlocal readable, has_spoken
        for line in jsonl.forwards(file, limit=_HEAD_BYTES):
            taken.append(line)
            record = jsonl.parse(line)
            readable = readable or bool(record)
            session.cwd = session.cwd or as_text(record.get("cwd"))
            if said := messages.speech(record):
                has_spoken = True
                if said.role == "user":
                    yield said.text

    session.opening = prompts.opening(users_prompts())
    if has_spoken and not session.opening:
        session.opening = "…"
    return b"".join(taken), readable


def _last_value(data: bytes, needle: bytes, key: str) -> str:
    """Return the string under `key` in the last JSON line of `data` that contains `needle` and has one; or ""."""
    end = len(data)
    while (at := data.rfind(needle, 0, end)) >= 0:
        end = data.rfind(b"\n", 0, at) + 1
        stop = data.find(b"\n", at)
        if value := as_text(jsonl.parse(data[end : stop if stop >= 0 else None]).get(key)):
            return value
    return ""


def _title(session: Session, head: bytes, tail: bytes) -> str:
    beside = files.read_object(session.path.removesuffix(".jsonl") + "/custom-title.json")
    for needle, key in _TITLES:
        if title := _last_value(tail, needle, key) or as_text(beside.get(key)) or _last_value(head, needle, key):
            return title
    return ""


def newest_first(session: Session, damage: Damage, with_actions: bool, start: int | None = None) -> Iterator[Entry]:
    return _read(session, damage, with_actions, start, _may_have_text_or_call if with_actions else _may_have_text)


def outline(session: Session, damage: Damage, start: int) -> Iterator[Entry]:
    return _read(session, damage, True, start, _may_edit_or_plan)


def _may_have_text(line: bytes) -> bool:
    return line.find(b'"text"') > 0 or _has_call(line, _CALL_WITH_WORDS)


def _may_have_text_or_call(line: bytes) -> bool:
    return line.find(b'"text"') > 0 or line.find(b'"tool_use"') > 0


def _may_edit_or_plan(line: bytes) -> bool:
    return _has_call(line, _LASTING_CALL)


def _has_call(line: bytes, pattern: re.Pattern[bytes]) -> bool:
    at = line.find(b'"type":"tool_use"')
    return at > 0 and bool(pattern.search(line, at))


def _read(
    session: Session, damage: Damage, with_actions: bool, start: int | None, is_wanted: Callable[[bytes], bool]
) -> Iterator[Entry]:
    """Yield the entries of a session's transcript, newest first, from the end or from the byte offset `start`.

    For speed, a raw line from the model is parsed only if `is_wanted(line)` returns True.
    """
    calls = ClaudeCalls()
    off_branch: deque[bytes] = deque(maxlen=100)  # parallel calls can hang off the branch
    is_sidechain = "/subagents/agent-" in session.path
    is_inherited = False
    with open(session.path, "rb") as file:
        end = jsonl.end_of_line(file, start)
        for offset, line, record in _walk_branch(file, end, damage, is_sidechain, is_wanted):
            if record is None:
                if line.find(b'"tool_use"') > 0:
                    off_branch.appendleft(line)
            elif record:
                # Only some of a fork's copied lines name the parent, but all that is above one is copied too.
                is_inherited = is_inherited or record.get("session_id", session.id) != session.id
                found = _entries(record, calls, off_branch, with_actions)
                for index, entry in reversed(list(enumerate(found))):
                    entry.position = offset + index
                    entry.inherited = is_inherited
                    entry.origin = as_text(record.get("uuid")) or f"{session.id}:{offset}"
                    yield entry
            calls.later_lines.append(line)


def _entries(record: dict[str, Any], calls: ClaudeCalls, off_branch: deque[bytes], with_actions: bool) -> list[Entry]:
    """Return the entries for one transcript record: its messages and, with `with_actions`, its tool calls too."""
    found = messages.said_in(record)
    if record.get("type") == "assistant":
        read = calls.steps_in if with_actions else calls.reports_in
        for each in (record, *_siblings(record, off_branch)):
            found += read(each)
        off_branch.clear()
    elif found:
        pass
    elif notification := messages.notification_in(record):
        calls.note_ending(notification)
        entry = messages.news(notification, record)
        found = [entry] if with_actions or entry.action == "reported" else []
    elif with_actions:
        found = messages.added_by_client(record)
    return found


def _walk_branch(
    file: IO[bytes], end: int | None, damage: Damage, sidechain: bool, is_wanted: Callable[[bytes], bool]
) -> Iterator[tuple[int, bytes, dict[str, Any] | None]]:
    """Yield (offset, raw line, parsed record) for each line of a transcript, last first.

    The current conversation is found by following each record's link to its parent. The record is None for a line
    outside that conversation, such as a rewound one, and {} for a line inside it that was not worth parsing.
    """
    while True:
        wanted = b""
        damaged_before = damage.lines
        for offset, line in jsonl.backwards(file, end):
            if parent := _parent_if_skippable(line, wanted, is_wanted):
                yield offset, line, {}
            elif line.find(b'"queued_command"', 0, _RESULT_START) > 0 and b'"uuid"' not in line:
                end = offset  # some versions leave a prompt that was typed mid-turn outside the tree
                yield offset, line, jsonl.parse(line, damage)
                continue
            elif record := _record_on_branch(line, wanted, damage, sidechain):
                yield offset, line, record
                parent = as_text(record.get("parentUuid") or record.get("logicalParentUuid")).encode(errors="replace")
                if not parent and record.get("subtype") != "compact_boundary":
                    return
            else:
                yield offset, line, None
                continue
            wanted = parent
            end = offset
            damaged_before = damage.lines
        if not wanted:
            return
        # The parent's line is lost: go on from the line above. Damage there is about to be counted again.
        damage.lines = damaged_before


def _record_on_branch(line: bytes, wanted: bytes, damage: Damage, sidechain: bool) -> dict[str, Any]:
    """Parse `line` and return its record if the record's uuid is `wanted`; else return {}.

    If `wanted` is empty, as at the end of the file, any record of the conversation is accepted.
    """
    if line.rfind(wanted or b'"uuid"') < 0:
        jsonl.pass_over(line, damage)
        return {}
    record = jsonl.parse(line, damage)
    uuid = as_text(record.get("uuid")).encode(errors="replace")
    is_leaf = record.get("type") in _TREE_TYPES and (sidechain or not record.get("isSidechain"))
    is_next = uuid == wanted if wanted else is_leaf
    return record if uuid and is_next else {}


def _parent_if_skippable(line: bytes, uuid: bytes, is_wanted: Callable[[bytes], bool]) -> bytes:
    """Return the parent's uuid if `line` is the record with `uuid` and holds nothing worth parsing; else b"".

    This is a fast path for tool calls and their results, which are most of a transcript. Searching the raw bytes for
    keys is safe, because quotes inside JSON strings are escaped. It uses `find`, which on bytes is much quicker than
    `in`.
    """
    if not line.startswith(_PARENT) or not line.endswith(b"}") or line.rfind(b'"uuid":"%s"' % uuid) < 0:
        return b""
    if line.find(b'"type":"tool_result"', 0, _LINE_START) > 0:
        is_skippable = not _SIGN_OF_USER.search(line, 0, _RESULT_START)
    elif line.find(b'"role":"assistant"', 0, _LINE_START) > 0:
        is_skippable = not is_wanted(line)
    else:
        is_skippable = line.find(b'"subtype":"turn_duration"', 0, _LINE_START) > 0
    return line[len(_PARENT) : line.find(b'"', len(_PARENT))] if is_skippable else b""


def _siblings(record: dict[str, Any], off_branch: deque[bytes]) -> list[dict[str, Any]]:
    """Return the records in `off_branch` that are part of the same model response as `record`.

    `off_branch` holds raw lines outside the main chain of parent links, where Claude Code puts parallel tool calls.
    """
    id = as_text(as_object(record.get("message")).get("id"))
    others = [jsonl.parse(line) for line in off_branch if id and id.encode(errors="replace") in line]
    return [other for other in others if as_object(other.get("message")).get("id") == id]


def usage(session: Session) -> Usage:
    found = Usage()
    with open(session.path, "rb") as file:
        for _, line in jsonl.backwards(file, limit=_HEAD_BYTES):
            if all(line.find(mark) < 0 for mark in _USAGE_MARKS):
                continue
            record = jsonl.parse(line)
            if record.get("subtype") == "compact_boundary":
                found.context_tokens = as_count(as_object(record.get("compactMetadata")).get("postTokens"))
                break
            limit = as_object(as_object(record.get("apiErrorParams")).get("rate_limit_info"))
            found.resets_at = found.resets_at or as_count(limit.get("resetsAt"))
            counts = as_object(as_object(record.get("message")).get("usage"))
            if not record.get("isSidechain") and (tokens := sum(as_count(counts.get(key)) for key in _CONTEXT_COUNTS)):
                found.context_tokens = tokens
                break
    return found


def mentions(session: Session, text: str) -> bool:
    folder = session.path.removesuffix(".jsonl") + "/subagents"
    for path in (session.path, *(f"{folder}/{name}" for name in files.names_in(folder) if name.endswith(".jsonl"))):
        with open(path, "rb") as file:
            if any(text.encode() in line and b'"tool_result"' in line for _, line in jsonl.backwards(file)):
                return True
    return False
