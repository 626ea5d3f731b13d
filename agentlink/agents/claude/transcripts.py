"""Lists and reads Claude Code's transcripts.

A transcript is a tree of JSON lines. It is walked from its last line up, which leaves rewound branches out.
"""

from __future__ import annotations

import os
from collections import deque

from ... import files, prompts
from ...files import as_object, as_text
from ...records import Entry, Session
from .. import jsonl
from . import NAME, home, messages

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import IO, Any

    from ...records import Damage


_HEAD_BYTES = 2 * 2**20
_TAIL_BYTES = 512 * 1024  # the client repeats its title lines near the end
_TITLES = ((b'"custom-title"', "customTitle"), (b'"ai-title"', "aiTitle"))
_TREE_TYPES = ("user", "assistant", "attachment", "system", "progress")
_PARENT = b'{"parentUuid":"'
_LINE_START = 400  # bytes, within which a line names its type
_RESULT_START = 800  # and within which the text of a tool's result begins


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


def refresh(session: Session) -> None:
    jsonl.refresh(session)


def exists(path: str) -> bool:
    return os.path.exists(path)


def names() -> dict[str, str]:
    return {}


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
    session.headless = entrypoint.startswith("sdk")
    branch = _last_value(tail, b'"gitBranch"', "gitBranch") or _last_value(head, b'"gitBranch"', "gitBranch")
    session.branch = branch if branch not in ("", "HEAD") else None
    latest = _last_value(tail, b'"cwd"', "cwd")
    # The folder's name cannot be decoded, but it tells which of the two the session lives in now.
    if "".join(c if c.isascii() and c.isalnum() else "-" for c in latest) == session.path.split("/")[-2]:
        session.cwd = latest
    session.cwd = session.cwd or latest
    # A launcher's session is a person's like any other, but a run of `claude -p` has no title.
    session.title = _title(session, head, tail) or session.opening * (entrypoint != "sdk-cli") or None


def _read_head(session: Session, file: IO[bytes]) -> tuple[bytes, bool]:
    """Read up to the first request, and return those bytes and whether any line of them was JSON."""
    taken, readable, has_spoken = [], False, False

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

    session.opening = prompts.opening(users_prompts()) or "…" * has_spoken
    return b"".join(taken), readable


def _last_value(data: bytes, needle: bytes, key: str) -> str:
    """The value of `key` in the last line that holds `needle` and has that key."""
    end = len(data)
    while (at := data.rfind(needle, 0, end)) >= 0:
        end, stop = data.rfind(b"\n", 0, at) + 1, data.find(b"\n", at)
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
    failed: set[str] = set()
    aside: deque[bytes] = deque(maxlen=100)  # parallel calls can hang off the branch
    sidechain, inherited, has_result = "/subagents/agent-" in session.path, False, False
    with open(session.path, "rb") as file:
        for offset, line, record in _walk_branch(
            file, jsonl.end_of_line(file, start), damage, sidechain, every=with_actions
        ):
            # Only some of a fork's copied lines name the parent, but all that is above one is copied too.
            inherited = inherited or record.get("session_id", session.id) != session.id
            found = messages.said_in(record)
            if with_actions:
                if b'"is_error"' in line:
                    failed.update(messages.failed_calls(record or jsonl.parse(line)))
                found += messages.actions(record, failed)
                has_result = has_result or b'"tool_result"' in line
                if record.get("type") == "assistant":
                    found += [action for call in _siblings(record, aside) for action in messages.actions(call, failed)]
                    aside.clear()
                elif not record and b'"tool_use"' in line:
                    aside.appendleft(line)
            for index, message in reversed(list(enumerate(found))):
                message.position, message.inherited = offset + index, inherited
                message.is_unfinished = message.action in ("ran", "edited") and not has_result
                message.origin = as_text(record.get("uuid")) or f"{session.id}:{offset}"
                yield message


def _walk_branch(
    file: IO[bytes], end: int | None, damage: Damage, sidechain: bool, every: bool
) -> Iterator[tuple[int, bytes, dict[str, Any]]]:
    """The offset, bytes and record of each line of the current branch, last first.

    Lines in which nothing is said are skipped, unless `every` is set. Then lines off the branch come too, with {} as
    their record.
    """
    while True:
        wanted, before = b"", damage.lines
        for offset, line in jsonl.backwards(file, end):
            if not every and (parent := _silent_parent(line, wanted)):
                wanted, end, before = parent, offset, damage.lines
                continue
            if line.find(b'"queued_command"', 0, _RESULT_START) > 0 and b'"uuid"' not in line:
                end = offset  # some versions leave a prompt that was typed mid-turn outside the tree
                yield offset, line, jsonl.parse(line, damage)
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


def _silent_parent(line: bytes, uuid: bytes) -> bytes:
    """The parent of the line with this uuid, if it is plain without parsing that nothing is said in it; else b"".

    Most of a transcript is tool calls and their results. A quote inside a JSON string is escaped, so no
    text can pass for one of these keys. `find` is used because on bytes it is much quicker than `in`.
    """
    if not line.startswith(_PARENT) or not line.endswith(b"}") or line.rfind(b'"uuid":"%s"' % uuid) < 0:
        return b""
    if line.find(b'"type":"tool_result"', 0, _LINE_START) > 0:
        is_silent = all(line.find(sign, 0, _RESULT_START) < 0 for sign in messages.SIGNS_OF_USER)
    elif line.find(b'"role":"assistant"', 0, _LINE_START) > 0:
        is_silent = line.find(b'"text"') < 0 and line.find(messages.PLAN_TOOL.encode()) < 0
    else:
        is_silent = line.find(b'"subtype":"turn_duration"', 0, _LINE_START) > 0
    return line[len(_PARENT) : line.find(b'"', len(_PARENT))] if is_silent else b""


def _siblings(record: dict[str, Any], aside: deque[bytes]) -> list[dict[str, Any]]:
    """The lines among `aside` that belong to the same model message as `record`."""
    id = as_object(record.get("message")).get("id")
    others = [jsonl.parse(line) for line in aside]
    return [other for other in others if id and as_object(other.get("message")).get("id") == id]


def mentions(session: Session, text: str) -> bool:
    folder = session.path.removesuffix(".jsonl") + "/subagents"
    for path in (session.path, *(f"{folder}/{name}" for name in files.names_in(folder) if name.endswith(".jsonl"))):
        with open(path, "rb") as file:
            if any(text.encode() in line and b'"tool_result"' in line for _, line in jsonl.backwards(file)):
                return True
    return False
