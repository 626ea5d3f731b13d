"""Finds and parses Gemini CLI's session logs.

A log is only ever appended to. A message is written again when its tool calls change, a rewind adds a line, and context
compression appends the messages that it keeps under new ids.
"""

from __future__ import annotations

import io
import os

from ... import config, files, prompts, startup
from ...files import as_list, as_object, as_text
from .. import jsonl
from . import FORK_FOLDER, home, messages, users_home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import IO, Any

    from ...records import Damage

_MESSAGE = b'{"id":"'
_TOUCH = b'{"$set":{"lastUpdated":"'
_SHORT_LINE = 60
_COMPRESSED = b'"type":"gemini","content":[{"text":"Got it. Thanks for the additional context!"}]'
_SUMMARY_TAG = "<state_snapshot>"
_HEADER_BYTES = 2**16
_TAIL_BYTES = 2**25


def project_folder(slug: str) -> str:
    return files.read_text(os.path.join(slug, ".project_root")).strip()


def is_of_forks(slug: str) -> bool:
    return project_folder(slug).endswith(os.path.join(*FORK_FOLDER))


def slugs() -> list[str]:
    """Return the folders in which Gemini CLI keeps sessions, one for each project, including its macOS sandbox's."""
    homes = (home(), users_home(".cache", ".gemini", "tmp"))
    return [os.path.join(folder, name) for folder in homes for name in files.names_in(folder)]


def _is_one_object(path: str) -> bool:
    """Return True for a log of an earlier version, which wrote a whole session as one JSON object."""
    return path.endswith(".json")


def open_log(path: str) -> IO[bytes]:
    """Open a log as a binary file with one JSON record a line, converting the older single-object format."""
    if not _is_one_object(path):
        return jsonl.open_file(path)
    with open(path, "rb") as file:
        facts = jsonl.parse(file.read())
    if not facts:
        raise OSError("it is not valid JSON")
    said = as_list(facts.pop("messages", None))
    return io.BytesIO("".join(startup.dumps(record) + "\n" for record in [facts, *said]).encode(errors="replace"))


def header(path: str) -> dict[str, Any]:
    with open(path, "rb") as file:
        if not _is_one_object(path):
            return jsonl.parse(file.readline(_HEADER_BYTES))
        start = file.read(_HEADER_BYTES).partition(b'"messages"')[0]  # the other fields come first
    return jsonl.parse(start + b'"messages": []}')


def may_be_excluded(path: str) -> bool:
    """Return True if the user's `exclude` setting is in use and `path` is an old-format log of an unknown project."""
    slug = os.path.dirname(os.path.dirname(path))
    return _is_one_object(path) and not project_folder(slug) and bool(config.load()["exclude"])


def _completeness(path: str) -> tuple[bool, bool, int]:
    """Return a sort key that is greatest for a session's most complete log. Resuming can leave several logs."""
    slug = os.path.dirname(os.path.dirname(path))
    with jsonl.open_file(path) as file:
        has_messages = any(line.startswith(_MESSAGE) for line in jsonl.forwards(file))
    return has_messages, bool(project_folder(slug)), files.size_of(path)


def every_log(suffixes: tuple[str, ...]) -> list[str]:
    """Return the paths of the session logs whose name ends with one of `suffixes`.

    The logs of subagents and of agentlink's own background runs are left out.
    """
    found = []
    for slug in slugs():
        folder = os.path.join(slug, "chats")
        names = [name for name in files.names_in(folder) if name.startswith("session-") and name.endswith(suffixes)]
        if names and not is_of_forks(slug):
            found += [os.path.join(folder, name) for name in names]
    return found


def find(id: str = "") -> dict[str, str]:
    """Return a dict from session id to log path, for every session or only for the session `id`."""
    found: dict[str, str] = {}
    for path in every_log((f"{id[:8]}.jsonl", f"{id[:8]}.json")):
        try:
            own = as_text(header(path).get("sessionId")) if os.path.isfile(path) else ""
            if not own or id not in ("", own):
                continue
            if own not in found or _completeness(path) > _completeness(found[own]):
                found[own] = path
        except OSError:
            continue
    return found


def _message_id(line: bytes) -> str:
    return line[len(_MESSAGE) : line.find(b'"', len(_MESSAGE))].decode(errors="replace")


class Conversation:
    """An index of the messages in a Gemini CLI log, with their byte offsets.

    It includes the messages that compression has removed from the model's context, but not those that the user rewound.
    """

    def __init__(self, file: IO[bytes], damage: Damage | None = None) -> None:
        self.places: dict[str, list[int]] = {}  # by message id, in order: the offsets of its first and last copy
        self.facts: dict[str, Any] = {}  # the header, with later changes
        self.summaries: dict[str, int] = {}  # by message id: the offset of each summary that compression made
        self._file = file
        self._copies: dict[str, int] = {}
        offset = 0
        run: list[str] = []  # the new messages since the last line of another kind
        for line in jsonl.forwards(file):
            is_whole = line.endswith((b"}\n", b"}"))
            record: dict[str, Any] = {}
            if is_whole and line.startswith(_MESSAGE):
                id = _message_id(line)
            else:
                is_only_timestamp = is_whole and len(line) < _SHORT_LINE and line.startswith(_TOUCH)
                if not is_only_timestamp and not line.isspace():
                    record = jsonl.parse(line, damage)
                id = as_text(record.get("id"))
            if id in self.places:
                self.places[id][1] = offset
            elif id:
                self.places[id] = [offset, offset]
                run.append(id)
            else:
                if record:
                    self._apply(record, run)
                    file.seek(offset + len(line))
                run = []
            offset += len(line)

    def record_at(self, offset: int, damage: Damage | None = None) -> dict[str, Any]:
        return jsonl.parse(next(jsonl.forwards(self._file, offset), b""), damage)

    def _apply(self, record: dict[str, Any], run: list[str]) -> None:
        if "$patch" in record:  # `run` holds copies: a real new message would be followed by a `$set` line
            for id in run:
                copy = self.record_at(self.places[id][0])
                if not copy.get("model"):
                    self._copies[id] = self.places.pop(id)[0]
                    if _SUMMARY_TAG in messages.words(copy):
                        self.summaries[id] = self._copies[id]
        elif "$rewindTo" in record:
            self._rewind(as_text(record["$rewindTo"]))
        else:
            self.facts.update(as_object(record.get("$set", record)))

    def _rewind(self, id: str) -> None:
        if id in self._copies:
            cut = self._copies[id]
            said = messages.words(self.record_at(cut))
            earlier = (first for first, _ in reversed(self.places.values()) if said and first < cut)
            cut = next((first for first in earlier if messages.words(self.record_at(first)) == said), cut)
        else:
            cut = self.places[id][0] if id in self.places else -1
            later = (first for first, _ in self.places.values() if first >= cut >= 0)
            if not any(self.record_at(first).get("model") for first in later):
                return  # the client itself rewinds a prompt that got no answer; keep that prompt
        self.places = {id: place for id, place in self.places.items() if place[0] < cut}
        self.summaries = {id: offset for id, offset in self.summaries.items() if offset < cut}


def latest(path: str, since: int = 0) -> Iterator[dict[str, Any]]:
    """Yield the message records in the log `path`, newest first, back to the byte offset `since`.

    Only the last 32 MiB are read. A read error silently ends the iteration.
    """
    try:
        with jsonl.open_file(path) as file:
            for offset, line in jsonl.backwards(file, limit=_TAIL_BYTES):
                if offset < since:
                    return
                if line.startswith(_MESSAGE):
                    yield jsonl.parse(line)
    except (OSError, ValueError):
        return


def last_prompt(path: str) -> int:
    """Return the byte offset of the user's last prompt in the log `path`, or 0 if there is none.

    Copies of earlier prompts are skipped. Unlike a real prompt, a copy is not followed by a `$set` line.
    """
    with jsonl.open_file(path) as file:
        is_said = False
        for offset, line in jsonl.backwards(file):
            if is_said and b'"type":"user"' in line[:120] and messages.words(jsonl.parse(line)):
                return offset
            is_said = line.startswith(_TOUCH)
    return 0


def was_cut_short(path: str, since: int) -> bool:
    """Return True if the turn that began at the byte offset `since` was interrupted or failed.

    This is read from the log, since pressing Esc fires no hook.
    """
    for record in latest(path, since):
        if messages.why_stopped(record):
            return True
        is_cancelled = any(call.get("status") == "cancelled" for call in messages.calls(record))
        is_reply = record.get("type") == "gemini" and record.get("model")
        if (is_reply and not is_cancelled) or messages.words(record):
            break
    return False


def lost_context(path: str, since: int) -> str:
    """Return how the model lost agentlink's briefing after the log offset `since`, or "" if it has not.

    The result is "compact" if the context was compressed, or "rewind" if a message that held a briefing was undone.
    """
    with jsonl.open_file(path) as file:
        has_dropped = False
        for line in jsonl.forwards(file, since):
            if _COMPRESSED in line[:300]:
                return "compact"
            has_dropped |= _may_drop(line)
        return "rewind" if has_dropped and _dropped_briefing(file, since) else ""


def _may_drop(line: bytes) -> bool:
    return line.startswith(b'{"$rewindTo"') or (line.startswith(b'{"$patch"') and b'"removeIds"' in line)


def _dropped_briefing(file: IO[bytes], since: int) -> bool:
    in_view: dict[str, bool] = {}  # whether each message holds a briefing
    offset = 0
    mark = prompts.BRIEFING_START.encode()
    for line in jsonl.forwards(file):
        if line.startswith(_MESSAGE):
            in_view.setdefault(_message_id(line), mark in line and messages.HOOK_CONTEXT.encode() in line)
        elif _may_drop(line):
            record = jsonl.parse(line)
            ids = list(in_view)
            gone = [as_text(id) for id in as_list(as_object(record.get("$patch")).get("removeIds"))]
            if record.get("$rewindTo") in ids:
                gone += ids[ids.index(record["$rewindTo"]) :]
            held_briefing = [in_view.pop(id, False) for id in gone]
            if any(held_briefing) and offset >= since:
                return True
        offset += len(line)
    return False
