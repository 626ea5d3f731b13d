"""Finds Codex's threads, and sums one up from the start of its log. Codex's SQLite files are not needed."""

from __future__ import annotations

import os
import re

from ... import fast, files
from ...files import as_object, as_text
from ...records import Damage, Session
from .. import jsonl
from . import NAME, history, home, lines, rollouts

_HEAD_BYTES = 2 * 2**20

newest_first = history.newest_first


def sessions(id: str = "") -> list[Session]:
    current: dict[str, str] = {}
    for path in rollouts.every_path():
        if id in path and id in ("", thread := rollouts.ids_of(path)[0]):
            if thread not in current or rollouts.recency(path) > rollouts.recency(current[thread]):
                current[thread] = path
    found = []
    for thread, path in current.items():
        try:
            status = os.stat(path)
        except OSError:
            continue
        found.append(Session(NAME, thread, path, status.st_mtime, status.st_size))
    return found


def subagents(prefix: str) -> list[Session]:
    return []  # theirs are ordinary logs, which `summarise` marks as hidden


def names() -> dict[str, str]:
    text = files.read_text(home("session_index.jsonl")).strip()
    try:
        entries = list(map(as_object, fast.loads("[" + text.replace("\n", ",") + "]")))  # far quicker than by line
    except ValueError:
        entries = [jsonl.parse(line.encode()) for line in text.split("\n")]
    return {as_text(entry.get("id")): as_text(entry.get("thread_name")) for entry in entries}


def summarise(session: Session) -> None:
    parts = history.chain(session.path, Damage())
    header = parts[0][1]
    for path, _, end in reversed(parts):
        session.opening = session.opening or _first_prompt(session, path, end)
    if not header and not session.opening and session.size:
        raise ValueError("it is not a Codex log")
    source = header.get("source")
    session.cwd = as_text(header.get("cwd")) or session.cwd
    session.branch = as_text(as_object(header.get("git")).get("branch")) or None
    session.headless = source == "exec"
    session.archived = rollouts.is_archived(session.path)
    subagent = "subagent" in as_object(source) or header.get("thread_source") in ("subagent", "guardian_review")
    session.hidden = subagent or not session.opening
    session.opening = session.opening or ("…" if subagent else "")
    session.title = None if subagent else session.opening or None


def _first_prompt(session: Session, path: str, end: float) -> str:
    with rollouts.open_log(path) as file:
        spoke = False
        for line in jsonl.forwards(file, limit=_HEAD_BYTES):
            if not session.cwd and b"<cwd>" in line and (folder := re.search(rb"<cwd>([^<]*)</cwd>", line)):
                session.cwd = folder[1].decode(errors="replace")  # the oldest headers have none
            spoke = spoke or b'"assistant"' in line[:300]
            if b"essage" in line[:400] and b'"response_item"' not in line[:100]:
                record = jsonl.parse(line)
                if isinstance(record.get("ordinal"), int) and record["ordinal"] >= end:
                    return ""
                if (said := lines.speech(record)) and said.role == "user":
                    return said.text
        # A conversation that we cannot find is listed all the same; reading it gives a warning.
        return "…" if spoke or file.read(1) else ""


def mentions(session: Session, text: str) -> bool:
    with rollouts.open_log(session.path) as file:
        return any(text.encode() in line for _, line in jsonl.backwards(file))
