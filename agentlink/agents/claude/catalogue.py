"""Finds Claude Code's transcripts, and sums one up from its two ends."""

from __future__ import annotations

import os

from ... import files
from ...files import as_text
from ...records import Session
from .. import jsonl
from . import NAME, history, home, lines

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import IO

_HEAD_BYTES = 2 * 2**20
_TAIL_BYTES = 512 * 1024  # the client repeats its title lines near the end
_TITLES = ((b'"custom-title"', "customTitle"), (b'"ai-title"', "aiTitle"))

newest_first = history.newest_first


def _session(id: str, path: str) -> list[Session]:
    try:
        status = os.stat(path)
    except OSError:
        return []
    return [Session(NAME, id, path, status.st_mtime, status.st_size)]


def _project_folders() -> list[str]:
    root = home("projects")
    return [f"{root}/{name}" for name in files.names_in(root)]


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
    session.headless = _last(tail, b'"entrypoint"', "entrypoint").startswith("sdk")
    branch = _last(tail, b'"gitBranch"', "gitBranch") or _last(head, b'"gitBranch"', "gitBranch")
    session.branch = branch if branch not in ("", "HEAD") else None
    latest = _last(tail, b'"cwd"', "cwd")
    # The folder's name cannot be decoded, but it tells which of the two the session lives in now.
    if "".join(c if c.isascii() and c.isalnum() else "-" for c in latest) == session.path.split("/")[-2]:
        session.cwd = latest
    session.cwd = session.cwd or latest
    session.title = _title(session, head, tail) or (None if session.headless else session.opening or None)


def _read_head(session: Session, file: IO[bytes]) -> tuple[bytes, bool]:
    """Read up to the first prompt."""
    taken, readable = [], False
    for line in jsonl.forwards(file, limit=_HEAD_BYTES):
        taken.append(line)
        record = jsonl.parse(line)
        readable = readable or bool(record)
        session.cwd = session.cwd or as_text(record.get("cwd"))
        said = lines.speech(record)
        if said:
            session.opening = said.text if said.role == "user" else "…"
            break
    return b"".join(taken), readable


def _last(data: bytes, needle: bytes, key: str) -> str:
    """`key` of the last line that holds `needle` and has that key."""
    end = len(data)
    while (at := data.rfind(needle, 0, end)) >= 0:
        end, stop = data.rfind(b"\n", 0, at) + 1, data.find(b"\n", at)
        if value := as_text(jsonl.parse(data[end : stop if stop >= 0 else None]).get(key)):
            return value
    return ""


def _title(session: Session, head: bytes, tail: bytes) -> str:
    beside = files.read_object(session.path.removesuffix(".jsonl") + "/custom-title.json")
    for needle, key in _TITLES:
        if title := _last(tail, needle, key) or as_text(beside.get(key)) or _last(head, needle, key):
            return title
    return ""


def mentions(session: Session, text: str) -> bool:
    folder = session.path.removesuffix(".jsonl") + "/subagents"
    for path in (session.path, *(f"{folder}/{name}" for name in files.names_in(folder) if name.endswith(".jsonl"))):
        with open(path, "rb") as file:
            if any(text.encode() in line and b'"tool_result"' in line for _, line in jsonl.backwards(file)):
                return True
    return False
