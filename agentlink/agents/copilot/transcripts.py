"""Lists Copilot CLI's sessions and reads their transcripts.

A rewind rewrites the log, so a message is identified by its event's id and not by its offset.
"""

from __future__ import annotations

import os
from contextlib import suppress

from ... import config, files, prompts
from ...files import as_object, as_text
from ...records import REFUSED, Session
from ...text import count
from .. import jsonl, steps
from ..steps import Result
from . import NAME, events, home, messages

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from ...records import Damage, Entry

_HEAD_BYTES = 2 * 2**20
_REPORT_BYTES = 2**20  # how far past a subagent's last event to look for its report


def _found(id: str, path: str) -> list[Session]:
    session = Session(NAME, id, path)
    try:
        refresh(session)
    except OSError:  # a terminal that was closed before any prompt leaves a folder with no log
        return []
    return [session]


def sessions(id: str = "") -> list[Session]:
    logs = {one: events.folder(one, events.LOG) for one in ([id] if id else events.ids())}
    if not id or not os.path.exists(logs[id]):
        flat = {one: log for one, log in events.flat_logs().items() if id in ("", one)}
        logs.update({one: log for one, log in flat.items() if not _may_be_excluded(log)})
    return [session for one, log in logs.items() for session in _found(one, log)]


def _may_be_excluded(log: str) -> bool:
    """Return True if the user's `exclude` setting is in use and `log` does not say which folder its session ran in."""
    try:
        return not as_object(events.header(log).get("context")).get("cwd") and bool(config.load()["exclude"])
    except OSError:
        return False  # it will be counted as unreadable


def left_out() -> list[str]:
    found = []
    if unplaced := sum(map(_may_be_excluded, events.flat_logs().values())):
        found.append(
            f"{count(unplaced, 'old session')} of Copilot CLI left out: the folder is unknown, and may be excluded"
        )
    oldest = [name for name in files.names_in(home("history-session-state")) if name.endswith(".json")]
    if oldest:
        found.append(
            f"{count(len(oldest), 'session')} in Copilot CLI's history-session-state left out: the format is unknown"
        )
    return found


def subagents(prefix: str) -> list[Session]:
    """Return the sessions of the subagents whose id starts with `prefix`.

    Subagents appear only in their parents' logs, so every log is read. One that a fork has copied is returned once.
    """
    if prefix.strip("0123456789abcdef-"):
        return []
    found = {}
    for parent in sessions():
        with suppress(OSError):
            started = events.forwards(parent.path, ("subagent.started",))
            found.update({record.actor: parent.path for record in started if record.actor.startswith(prefix)})
    return [session for id, log in found.items() for session in _found(id, events.address(log, id))]


def refresh(session: Session) -> None:
    status = os.stat(events.place(session.path)[0])
    session.size = status.st_size
    session.updated_at = status.st_mtime


def exists(path: str) -> bool:
    return os.path.exists(events.place(path)[0])


def names() -> dict[str, str]:
    """Return the titles that the user gave, by session id. /rename does not write them to the log."""
    spaces = {id: events.workspace(events.folder(id)) for id in events.ids()}
    return {id: space.get("name", "") for id, space in spaces.items() if space.get("user_named") == "true"}


def summarise(session: Session) -> None:
    log, actor = events.place(session.path)
    space = events.workspace(os.path.dirname(log))
    context = as_object(events.header(log).get("context"))
    opening = events.forwards(log, (messages.USER,), limit=None if actor else _HEAD_BYTES)
    said = [record.text("content") for record in opening if record.actor == actor and messages.is_prompt(record)]
    if not said and not context:
        with jsonl.open_file(log) as file:
            if (first := file.readline(_HEAD_BYTES)).endswith(b"\n") and not jsonl.parse(first):
                raise ValueError("it does not begin with JSON")
    session.opening = prompts.opening(said)
    session.cwd = space.get("cwd") or as_text(context.get("cwd")) or session.cwd
    session.branch = space.get("branch") or as_text(context.get("branch")) or None
    session.hidden = bool(actor) or not session.opening
    # Until the model or the user names a session, Copilot uses its first prompt, however long, as the name.
    name = "" if actor else " ".join(space.get("name", "").split())
    if said and " ".join(said[0].split()).startswith(name.rstrip(".…")):
        name = ""
    session.title = name or session.opening or None


def newest_first(session: Session, damage: Damage, with_actions: bool, start: int | None = None) -> Iterator[Entry]:
    log, actor = events.place(session.path)
    header = events.header(log)
    cwd = session.cwd or as_text(as_object(header.get("context")).get("cwd"))
    began = as_text(header.get("startTime"))
    results: dict[str, Result] = {}
    # Only a subagent's last line tells which result is its report, and that line comes just before the result.
    types = messages.SPEECH + (messages.ACTIONS if with_actions else (messages.SUBAGENT_ENDED,))
    for offset, record in events.backwards(log, types, damage, start):
        call = record.text("toolCallId")
        if record.type == messages.RESULT:
            results[call] = messages.result_in(record)
        elif record.type == messages.PERMISSION and messages.was_denied(record):
            results[call] = Result(REFUSED)
        if record.type == messages.SUBAGENT_ENDED:
            found = [] if actor else _report_after(log, offset, call)
        else:
            found = messages.entries(record, cwd, results) if record.actor == actor else []
        for index, entry in reversed(list(enumerate(found))):
            entry.position = offset + index
            # The events that a fork copied from its original keep their ids and their times.
            entry.origin = record.id
            entry.inherited = "" < record.at < began
            if with_actions or entry.action != "notified":
                yield entry


def _report_after(log: str, offset: int, call: str) -> list[Entry]:
    for record in events.forwards(log, (messages.RESULT,), offset, _REPORT_BYTES):
        if record.text("toolCallId") == call and messages.shown(record).strip():
            return [steps.report(messages.shown(record), record.at)]
    return []


def mentions(session: Session, text: str) -> bool:
    results = events.backwards(events.place(session.path)[0], (messages.RESULT,))
    return any(text in messages.shown(result) for _, result in results)
