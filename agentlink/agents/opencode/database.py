"""Reads sessions from OpenCode's SQLite databases, without touching the tables that hold login tokens."""

from __future__ import annotations

import os
import sqlite3
from contextlib import closing, contextmanager, suppress

from ... import files, startup
from ...files import as_object, as_text
from . import home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    Json = dict[str, Any]

_BUSY_SECONDS = 1
_LATEST = "SELECT time_updated FROM message WHERE session_id = session.id ORDER BY time_created DESC, id DESC LIMIT 1"
_TIMES = f"SELECT id, CAST(max(ifnull(time_updated, 0), ifnull(({_LATEST}), 0)) AS INTEGER) FROM session"
_NEEDED_TO_OPEN = ("migration", "data_migration", "project")
_NO_TOOLS = '[{"permission":"*","pattern":"*","action":"deny"}]'


def every_file() -> list[str]:
    """Return the paths of OpenCode's databases, with the one that is most likely in use first."""
    usual = [home(os.environ.get("OPENCODE_DB") or "opencode.db"), home("opencode.db")]
    others = [home(name) for name in files.names_in(home()) if name.startswith("opencode-") and name.endswith(".db")]
    others.sort(key=files.modified_at, reverse=True)
    return [path for path in dict.fromkeys(usual + others) if os.path.exists(path)]


def file(session_id: str = "") -> str:
    """Return the path of the database that holds `session_id`, or else of the database most likely to be in use."""
    found = every_file()
    if session_id and len(found) > 1:
        for path in found:
            with suppress(OSError), opened(path) as db:
                if db.changed_at(session_id) is not None:
                    return path
    return found[0] if found else home("opencode.db")


def address(path: str, id: str) -> str:
    """Return the `Session.path`, `DATABASE#ID`, of the session `id` in the database at `path`."""
    return f"{path}#{id}"


def file_of(address: str) -> str:
    return address.rpartition("#")[0]


def _uri(path: str) -> str:
    return "file:" + path.replace("%", "%25").replace("?", "%3f").replace("#", "%23")


def _read_only(path: str) -> str:
    # Even a reader creates SQLite's WAL files if they are missing. Where it cannot, no process is writing.
    is_frozen = not os.path.exists(path + "-wal") and not os.access(os.path.dirname(path), os.W_OK)
    options = "mode=ro&immutable=1" if is_frozen else "mode=ro"
    return f"{_uri(path)}?{options}"


def _object(text: object) -> Json:
    try:
        return as_object(startup.loads(as_text(text)))
    except ValueError:
        return {}


@contextmanager
def _connected(uri: str) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(uri, uri=True, timeout=_BUSY_SECONDS, isolation_level=None)) as connection:
            connection.text_factory = lambda data: data.decode(errors="replace")
            yield connection
    except (sqlite3.Error, UnicodeEncodeError) as error:
        raise OSError(str(error)) from None


@contextmanager
def opened(path: str) -> Iterator[Reader]:
    """Open the database at `path` read-only for a `with` block. Any database error is raised as OSError."""
    with _connected(_read_only(path)) as connection:
        yield Reader(connection)


class SessionRow:
    def __init__(self, row: Json) -> None:
        self.folder = as_text(row.get("directory"))
        self.title = as_text(row.get("title"))
        self.agent = as_text(row.get("agent"))
        self.created = row.get("time_created") or 0
        self.is_subagent = bool(row.get("parent_id"))
        self.is_archived = bool(row.get("time_archived"))
        # The id of the first message that /undo has reverted. It stays in the database until the next prompt.
        self.first_undone = as_text(_object(row.get("revert")).get("messageID"))
        self.began_headless = '"question"' in as_text(row.get("permission"))  # `opencode run` denies that tool


class Reader:
    """Reads sessions and messages from one of OpenCode's databases. Times are in milliseconds."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def _rows(self, query: str, *values: object) -> list[Any]:
        return self._connection.execute(query, values).fetchall()

    def main_sessions(self, id: str = "") -> list[tuple[str, int]]:
        """Return (id, time of last change) for every session that is not a subagent, or only for the session `id`."""
        query = f"{_TIMES} WHERE parent_id IS NULL"
        if id:
            return self._rows(f"{query} AND id = ?", id)
        return self._rows(query)

    def subagents(self, prefix: str) -> list[tuple[str, int]]:
        return self._rows(f"{_TIMES} WHERE parent_id IS NOT NULL AND instr(id, ?) = 1", prefix)

    def count_of_version_2(self) -> int:
        """Return how many sessions exist only in OpenCode 2's `session_v2` table, which agentlink cannot read."""
        tables = {name for (name,) in self._rows("SELECT name FROM sqlite_master")}
        if "session_v2" not in tables:
            return 0
        unread = " WHERE id NOT IN (SELECT id FROM session)" if "session" in tables else ""
        return int(self._rows(f"SELECT count(*) FROM session_v2{unread}")[0][0])

    def children(self, id: str) -> list[str]:
        return [child for (child,) in self._rows("SELECT id FROM session WHERE parent_id = ?", id)]

    def changed_at(self, id: str) -> int | None:
        return next((at for _, at in self._rows(f"{_TIMES} WHERE id = ?", id)), None)

    def session(self, id: str) -> SessionRow:
        found = self._connection.execute("SELECT * FROM session WHERE id = ?", [id])
        for row in found.fetchall():
            return SessionRow(dict(zip((column[0] for column in found.description), row)))
        raise FileNotFoundError("the session has been deleted")

    def history(self, id: str) -> list[tuple[str, int]]:
        """Return (message id, time) for each message of the session `id`, oldest first, without undone messages."""
        query = "SELECT id, CAST(ifnull(time_created, 0) AS INTEGER) FROM message WHERE session_id = ?"
        found = self._rows(f"{query} ORDER BY time_created, id", id)
        undone = self.session(id).first_undone
        end = next((index for index, (message, _) in enumerate(found) if message == undone), None)
        return found[:end]

    def message(self, id: str) -> tuple[Json, list[Json]]:
        """Return the parsed JSON of the message `id`, and of each of its parts. A missing or damaged message is {}."""
        data = self._rows("SELECT data FROM message WHERE id = ?", id)
        parts = self._rows("SELECT data FROM part WHERE message_id = ? ORDER BY id", id)
        return _object(data[0][0] if data else ""), [_object(part) for (part,) in parts]

    def parts_holding(self, session: str, text: str) -> list[Json]:
        query = "SELECT data FROM part WHERE session_id = ? AND instr(data, ?) ORDER BY id"
        return [_object(part) for (part,) in self._rows(query, session, text)]


def copy_session(path: str, id: str, folder: str, copy: str) -> None:
    """Copy the session `id` from the database at `path` into a new database at `copy`.

    In the copy, the session's working folder is `folder`, its share link is removed, and every tool is denied.
    """
    with _connected(_uri(copy)) as db:
        db.execute("ATTACH ? AS real", [_read_only(path)])
        db.execute("BEGIN")  # one snapshot of a database that may be in use
        schema = "SELECT name, sql FROM real.sqlite_master WHERE sql NOT NULL AND name NOT LIKE 'sqlite_%'"
        for name, statement in db.execute(f"{schema} ORDER BY rowid").fetchall():
            db.execute(statement)
            if name in _NEEDED_TO_OPEN:
                db.execute(f"INSERT INTO main.{name} SELECT * FROM real.{name}")
        for table, key in (("session", "id"), ("message", "session_id"), ("part", "session_id")):
            db.execute(f"INSERT INTO main.{table} SELECT * FROM real.{table} WHERE {key} = ?", [id])
        # An unfinished subtask would start its subagent without a tool call, which denying tools cannot stop.
        db.execute("""DELETE FROM main.part WHERE instr(data, '"type":"subtask"')""")
        db.execute("UPDATE main.session SET permission = ?, directory = ?, share_url = NULL", [_NO_TOOLS, folder])
        db.execute("COMMIT")


def write_example(path: str, id: str, folder: str, prompt: str) -> None:
    """Create a minimal OpenCode database that holds one session with one prompt."""
    said = startup.dumps({"type": "text", "text": prompt})
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("CREATE TABLE session AS SELECT ? id, NULL parent_id, ? directory, 1 time_updated", [id, folder])
        db.execute(
            "CREATE TABLE message AS SELECT 'm' id, ? session_id, 1 time_created, 1 time_updated, ? data",
            [id, '{"role":"user"}'],
        )
        db.execute("CREATE TABLE part AS SELECT 'p' id, 'm' message_id, ? session_id, ? data", [id, said])
