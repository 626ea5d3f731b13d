"""Lists OpenCode's sessions and reads their transcripts from its databases.

Rows change in place, so `Session.size` holds the time of the session's last change instead of a size.
"""

from __future__ import annotations

import os
from contextlib import suppress

from ... import prompts, startup
from ...files import as_count, as_object, as_text
from ...records import Damage, Entry, Session, Usage, iso_time
from ...text import count
from . import NAME, database, messages

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

_UNTITLED = ("New session - ", "Child session - ")
_POSITIONS = 100  # how many values of `Entry.position` each message has
_OPENING_MESSAGES = 200


def _listed(rows: Callable[[database.Reader], list[tuple[str, int]]]) -> list[Session]:
    """Run the query function `rows` on every OpenCode database, and return a Session for each (id, time) found.

    If a session is in several databases, the newest copy is used.
    """
    found: dict[str, Session] = {}
    for path in database.every_file():
        with suppress(OSError), database.opened(path) as db:  # `left_out` reports an unreadable database
            for id, at in rows(db):
                if as_text(id) and (id not in found or at > found[id].size):
                    found[id] = Session(NAME, id, database.address(path, id), at / 1000, at)
    return list(found.values())


def left_out() -> list[str]:
    found = []
    for path in database.every_file():
        name = os.path.basename(path)
        try:
            with database.opened(path) as db:
                if unread := db.count_of_version_2():
                    found.append(f"{count(unread, 'session')} of OpenCode 2 in {name} left out: the format is unknown")
                else:
                    db.changed_at("")
        except OSError as error:
            found.append(f"OpenCode's sessions in {name} are left out: {error}")
    return found


def sessions(id: str = "") -> list[Session]:
    return _listed(lambda db: db.main_sessions(id))


def subagents(prefix: str) -> list[Session]:
    return _listed(lambda db: db.subagents(prefix))


def refresh(session: Session) -> None:
    with database.opened(database.file_of(session.path)) as db:
        if (at := db.changed_at(session.id)) is None:
            raise FileNotFoundError("the session has been deleted")
    session.size = at
    session.updated_at = at / 1000


def exists(path: str) -> bool:
    file, _, id = path.rpartition("#")
    try:
        with database.opened(file) as db:
            return db.changed_at(id) is not None
    except OSError:
        return os.path.exists(file)


def summarise(session: Session) -> None:
    with database.opened(database.file_of(session.path)) as db:
        row = db.session(session.id)
        first = db.history(session.id)[:_OPENING_MESSAGES]
        said = (entry for id, _ in first for entry in messages.entries(*db.message(id), ""))
        session.opening = prompts.opening(e.text for e in said if e.role == "user" and not e.is_aside)
    title = "" if row.title.startswith(_UNTITLED) else row.title
    session.title = title or session.opening or None
    session.cwd = row.folder or session.cwd
    session.archived = row.is_archived
    session.headless = row.began_headless and not row.is_subagent
    session.hidden = row.is_subagent or not session.opening


def newest_first(session: Session, damage: Damage, with_actions: bool, start: int | None = None) -> Iterator[Entry]:
    with database.opened(database.file_of(session.path)) as db:
        created = db.session(session.id).created
        history = db.history(session.id)
        end = len(history)
        if start is not None:
            end = min(end, start // _POSITIONS + 1)
        for number in reversed(range(end)):
            id, at = history[number]
            message, parts = db.message(id)
            damage.lines += [message, *parts].count({})
            found = messages.entries(message, parts, iso_time(at / 1000)) if message else []
            for index, entry in reversed(list(enumerate(found))):
                entry.position = number * _POSITIONS + min(index, _POSITIONS - 1)
                if start is not None and entry.position > start:
                    continue
                if with_actions or entry.action == "reported" or not (entry.action or entry.is_aside):
                    # The messages that a fork copied from its original have new ids, but keep their times.
                    entry.origin = startup.digest(f"{at} {entry.text}")
                    entry.inherited = at < created
                    yield entry


def usage(session: Session) -> Usage:
    with database.opened(database.file_of(session.path)) as db:
        latest = (db.message(id)[0] for id, _ in reversed(db.history(session.id)))
        counts = (as_count(as_object(message.get("tokens")).get("total")) for message in latest)
        return Usage(next(filter(None, counts), 0))


def mentions(session: Session, text: str) -> bool:
    with database.opened(database.file_of(session.path)) as db:
        parts = [part for id in (session.id, *db.children(session.id)) for part in db.parts_holding(id, text)]
    return any(text in as_text(as_object(part.get("state")).get("output")) for part in parts)
