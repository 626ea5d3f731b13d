"""Lists and reads Claude Code's transcripts.

A transcript is a tree of JSON lines. It is walked from its last line up, which leaves rewound branches out. Only known
types of line are read, since new ones keep coming.
"""

from __future__ import annotations

import os
import re
from collections import deque

from ... import envelope, files
from ...files import as_list, as_object, as_text
from ...records import Entry, Session
from .. import jsonl
from . import NAME, home
from .hooks import EDIT_TOOLS, WAKE_SUMMARY

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import IO, Any

    from ...records import Damage


INTERRUPTION = "[Request interrupted"
_CONTEXT_BLOCKS = ("<system-reminder>", "<ide_opened_file>", "<ide_selection>", "<ide_diagnostics>")
# How the client's own `user` lines start, for the lines that do not name their origin.
_MACHINE_TEXT = (
    *_CONTEXT_BLOCKS,
    INTERRUPTION,
    "<local-command-",
    "<bash-input>",
    "<bash-stdout>",
    "<bash-stderr>",
    "<task-notification>",
    "<user-prompt-submit-hook>",
    "<user-memory-input>",
    "Caveat: The messages below were generated",
    "This session is being continued from a previous conversation",
    "Stop hook feedback:",
)
_HEAD_BYTES = 2 * 2**20
_TAIL_BYTES = 512 * 1024  # the client repeats its title lines near the end
_TITLES = ((b'"custom-title"', "customTitle"), (b'"ai-title"', "aiTitle"))
_TREE_TYPES = ("user", "assistant", "attachment", "system", "progress")
_PARENT = b'{"parentUuid":"'
_LINE_START = 400  # bytes, within which a line names its type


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
    session.headless = _last_value(tail, b'"entrypoint"', "entrypoint").startswith("sdk")
    branch = _last_value(tail, b'"gitBranch"', "gitBranch") or _last_value(head, b'"gitBranch"', "gitBranch")
    session.branch = branch if branch not in ("", "HEAD") else None
    latest = _last_value(tail, b'"cwd"', "cwd")
    # The folder's name cannot be decoded, but it tells which of the two the session lives in now.
    if "".join(c if c.isascii() and c.isalnum() else "-" for c in latest) == session.path.split("/")[-2]:
        session.cwd = latest
    session.cwd = session.cwd or latest
    session.title = _title(session, head, tail) or (None if session.headless else session.opening or None)


def _read_head(session: Session, file: IO[bytes]) -> tuple[bytes, bool]:
    """Read up to the first prompt, and return those bytes and whether any line of them was JSON."""
    taken, readable = [], False
    for line in jsonl.forwards(file, limit=_HEAD_BYTES):
        taken.append(line)
        record = jsonl.parse(line)
        readable = readable or bool(record)
        session.cwd = session.cwd or as_text(record.get("cwd"))
        said = speech(record)
        if said:
            session.opening = said.text if said.role == "user" else "…"
            break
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
    sidechain, inherited = "/subagents/agent-" in session.path, False
    with open(session.path, "rb") as file:
        for offset, line, record in _walk_branch(
            file, jsonl.end_of_line(file, start), damage, sidechain, every=with_actions
        ):
            # Only some of a fork's copied lines name the parent, but all that is above one is copied too.
            inherited = inherited or record.get("session_id", session.id) != session.id
            found = [said] if (said := speech(record)) else []
            if with_actions:
                if b'"is_error"' in line:
                    failed.update(_failed_calls(record or jsonl.parse(line)))
                if record.get("type") == "assistant":
                    found += [a for call in (record, *_siblings(record, aside)) for a in _actions(call, failed)]
                    aside.clear()
                elif not record and b'"tool_use"' in line:
                    aside.appendleft(line)
            for index, message in reversed(list(enumerate(found))):
                message.position, message.origin, message.inherited = offset + index, record["uuid"], inherited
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
    is_silent = (
        line.find(b'"type":"tool_result"', 0, _LINE_START) > 0
        or line.find(b'"subtype":"turn_duration"', 0, _LINE_START) > 0
        or (line.find(b'"role":"assistant"', 0, _LINE_START) > 0 and line.find(b'"text"') < 0)
    )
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


def speech(record: dict[str, Any]) -> Entry | None:
    """What the user, a peer or the model said in one line, or None."""
    kind, at = record.get("type"), as_text(record.get("timestamp"))
    if kind == "user":
        return _from_user(record, content_of(record), at)
    if kind == "assistant" and as_object(record.get("message")).get("model") != "<synthetic>":
        text = text_of(content_of(record))
        return Entry("assistant", text, at) if text.strip() else None
    attachment = as_object(record.get("attachment"))
    if attachment.get("type") == "queued_command" and attachment.get("commandMode", "prompt") == "prompt":
        return _from_user(attachment, _blocks(attachment.get("prompt")), at)  # sent mid-turn
    if attachment.get("type") == "hook_additional_context" and attachment.get("hookEvent") == "Stop":
        return _from_our_hook("\n".join(map(as_text, as_list(attachment.get("content")))), at)
    return None


def _from_user(record: dict[str, Any], content: list[dict[str, Any]], at: str) -> Entry | None:
    origin = as_object(record.get("origin"))
    if any(block.get("type") == "tool_result" for block in content):
        return None
    text = _typed_text(content)
    if origin.get("kind") == "peer":
        return Entry("user", as_text(origin.get("body")) or text, at, peer=as_text(origin.get("name")) or "a peer")
    if origin.get("kind") == "task-notification" and f"<summary>{WAKE_SUMMARY}</summary>" in text[:100]:
        return _from_our_hook(text, at)
    if record.get("isMeta") or record.get("isCompactSummary") or origin.get("kind", "human") != "human":
        return None
    if text.startswith(("<command-message>", "<command-name>")):
        text = _slash_command(text)
    elif not origin and record.get("promptSource") not in ("sdk", "typed") and text.startswith(_MACHINE_TEXT):
        return None
    return Entry("user", text, at) if text.strip() else None


def _from_our_hook(text: str, at: str) -> Entry | None:
    """The peers' messages with which our hook started or continued a turn, if `text` has any."""
    found = envelope.unwrap_all(text)
    return Entry("user", "\n\n".join(words for _, words in found), at, peer=found[0][0]) if found else None


def _typed_text(content: list[dict[str, Any]]) -> str:
    """What the user typed, without the blocks that the client or an editor added."""
    if len(content) > 1:
        content = [block for block in content if not as_text(block.get("text")).startswith(_CONTEXT_BLOCKS)]
    images = "[image]" if any(block.get("type") == "image" for block in content) else ""
    return text_of(content) or images


def _slash_command(text: str) -> str:
    """A slash command as it was typed, or "" for one of the client's own, such as /model, which opens with its name."""
    name = re.search(r"<command-name>([^<]*)", text)
    if not name or not text.startswith("<command-message>"):
        return ""
    return f"{name[1]} {text.partition('<command-args>')[2].rpartition('</command-args>')[0]}".strip()


def _blocks(content: object) -> list[dict[str, Any]]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else list(map(as_object, as_list(content)))


def content_of(record: dict[str, Any]) -> list[dict[str, Any]]:
    return _blocks(as_object(record.get("message")).get("content"))


def text_of(content: list[dict[str, Any]]) -> str:
    return "\n\n".join(text for block in content if block.get("type") == "text" if (text := as_text(block.get("text"))))


def _failed_calls(record: dict[str, Any]) -> list[str]:
    return [as_text(block.get("tool_use_id")) for block in content_of(record) if block.get("is_error")]


def _actions(record: dict[str, Any], failed: set[str]) -> list[Entry]:
    """The commands and edits in one line. `failed` holds the ids of the calls that failed."""
    found = []
    for block in content_of(record) if record.get("type") == "assistant" else []:
        given, name = as_object(block.get("input")), block.get("name")
        text = given.get("command") if name == "Bash" else given.get("file_path") or given.get("notebook_path")
        if block.get("type") == "tool_use" and name in ("Bash", *EDIT_TOOLS):
            action, at = "ran" if name == "Bash" else "edited", as_text(record.get("timestamp"))
            found.append(
                Entry("assistant", as_text(text), at, action=action, failed=as_text(block.get("id")) in failed)
            )
    return found
