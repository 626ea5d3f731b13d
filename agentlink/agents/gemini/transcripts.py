"""Lists Gemini CLI's sessions and reads their transcripts."""

from __future__ import annotations

import os
from contextlib import suppress

from ... import files, prompts, startup
from ...files import as_count, as_object, as_text
from ...records import Damage, Entry, Session, Usage
from ...text import count
from .. import defaults, jsonl
from . import NAME, chats, messages

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_MOST_ENTRIES = 50  # an entry's position is its line's offset plus at most this; every line is longer


def _listed(paths: dict[str, str]) -> list[Session]:
    found = []
    for id, path in paths.items():
        with suppress(OSError):
            session = Session(NAME, id, path)
            defaults.refresh(session)
            found.append(session)
    return found


def sessions(id: str = "") -> list[Session]:
    """Return every session, or only the session `id`. Each log's first line is read, as only that has the full id."""
    return _listed({own: path for own, path in chats.find(id).items() if not chats.may_be_excluded(path)})


def left_out() -> list[str]:
    if not any(map(chats.may_be_excluded, chats.every_log((".json",)))):
        return []
    unplaced = sum(map(chats.may_be_excluded, chats.find().values()))
    words = f"{count(unplaced, 'old session')} of Gemini CLI left out: the folder is unknown, and may be excluded"
    return [words] if unplaced else []


def subagents(prefix: str) -> list[Session]:
    folders = [os.path.join(slug, "chats") for slug in chats.slugs()]
    parents = [os.path.join(folder, name) for folder in folders for name in files.names_in(folder) if "." not in name]
    logs = [(parent, name) for parent in parents for name in files.names_in(parent) if name.endswith(".jsonl")]
    wanted = [(parent, name) for parent, name in logs if name.startswith(prefix)]
    return _listed({name.removesuffix(".jsonl"): os.path.join(parent, name) for parent, name in wanted})


def _folder(session: Session) -> str:
    return chats.project_folder(session.path.rpartition(f"{os.sep}chats{os.sep}")[0])


def summarise(session: Session) -> None:
    with chats.open_log(session.path) as file:
        history = chats.Conversation(file)
        records = (history.record_at(last) for _, last in history.places.values())
        typed = (record for record in records if record.get("type") == "user")
        said = (messages.command_typed(record) or messages.words(record) for record in typed)
        session.opening = prompts.opening(filter(None, said))
    is_subagent = history.facts.get("kind") == "subagent"
    title = "" if is_subagent else as_text(history.facts.get("summary"))  # a subagent's summary is its result
    session.title = title or session.opening or None
    session.cwd = _folder(session) or session.cwd
    session.hidden = is_subagent or not session.opening


def newest_first(session: Session, damage: Damage, with_actions: bool, start: int | None = None) -> Iterator[Entry]:
    with chats.open_log(session.path) as file:
        history = chats.Conversation(file, damage)
        folder = _folder(session)
        began = as_text(history.facts.get("startTime"))
        places = {**history.places, **{id: [offset, offset] for id, offset in history.summaries.items()}}
        for id, (first, last) in sorted(places.items(), key=lambda place: -place[1][0]):
            if start is not None and first > start:
                continue
            record = history.record_at(last, damage)
            if id in history.summaries:
                at = as_text(record.get("timestamp"))
                found = [Entry("assistant", messages.words(record), at, action="summarised")]
            else:
                found = messages.entries(record, folder)
            for index, entry in reversed(list(enumerate(found))):
                entry.position = first + min(index, _MOST_ENTRIES)
                is_wanted = with_actions or entry.action == "reported" or not (entry.action or entry.is_aside)
                if is_wanted and (start is None or entry.position <= start):
                    # A session that was imported from a file keeps its messages' ids and times.
                    entry.origin = startup.digest(f"{id} {entry.at} {index}")
                    entry.inherited = "" < entry.at < began
                    yield entry


def usage(session: Session) -> Usage:
    counts = (as_count(as_object(record.get("tokens")).get("total")) for record in chats.latest(session.path))
    return Usage(next(filter(None, counts), 0))


def mentions(session: Session, text: str) -> bool:
    with chats.open_log(session.path) as file:
        records = (jsonl.parse(line) for line in jsonl.forwards(file) if text.encode() in line)
        return any(text in messages.result_of(call) for record in records for call in messages.calls(record))
