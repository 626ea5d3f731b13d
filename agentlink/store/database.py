"""Opens agentlink's SQLite databases and migrates them to the current schema.

They use SQLite's rollback journal, not WAL: a WAL database cannot be read from a read-only folder (a client's sandbox),
keeps deleted text, and is unsafe on NFS. Our connections are also too short-lived to gain from it.
"""

from __future__ import annotations

import errno
import os
import time

from .. import files, paths, startup, waits
from ..errors import ReadOnlyStore, StoreError

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from collections.abc import Iterable, Sequence
    from typing import Any
else:
    sqlite3 = startup.core_of("sqlite3")


DAMAGED_SUFFIX = ".damaged-"
# Spelt out, since SQLite also calls bad JSON and bad queries "malformed".
_DAMAGE = ("malformed database schema", "database disk image is malformed", "file is not a database", "fts5: corrupt")
_DENIED = (errno.EROFS, errno.EACCES, errno.EPERM)
_BUSY_SECONDS = 0.02  # SQLite's own wait, which no deadline can interrupt; `run` does the rest
_PAUSE_SECONDS = 0.005
STATE_TABLE = "CREATE TABLE state (name TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID"


class Database:
    """An SQLite connection, as a context manager that migrates the schema and converts SQLite errors to StoreError.

    Entry N of `migrations` upgrades the schema from version N to N + 1, so entries may only be appended. If `write` is
    False, no file is created, and a missing database reads as an empty one.
    """

    def __init__(self, parts: Sequence[str], migrations: Sequence[Sequence[str]], *, write: bool = True) -> None:
        self.path = paths.store(*parts)
        self._parts = parts
        self._migrations = migrations
        self._write = write

    def __enter__(self) -> Database:
        if self._write:
            self._create()
        elif os.path.lexists(paths.store()) and not os.path.isdir(paths.store()):
            raise StoreError(f"the store {paths.store()} is not a folder; move it away or set AGENTLINK_HOME")
        try:
            self._inode = _inode_of(self.path)
            source = ":memory:" if self._inode is None else self.path
            self._connection = sqlite3.connect(source, timeout=_BUSY_SECONDS, isolation_level=None)
        except sqlite3.Error as error:
            raise self._explain(error) from None
        try:
            self._migrate()
            self.run("PRAGMA synchronous = NORMAL")
            self.run("PRAGMA secure_delete = ON")
        except (sqlite3.Error, StoreError) as error:
            self.__exit__(type(error), error, None)
            raise
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self._connection.close()
        if isinstance(error, sqlite3.Error):
            raise self._explain(error) from error

    def run(self, sql: str, *values: object) -> sqlite3.Cursor:
        try:
            return self._run_with_retries(sql, values)
        except sqlite3.OperationalError as error:
            if not str(error).startswith("no such ") and " has no column named " not in str(error):
                raise
        # Another process may have just added it. SQLite looks again by itself, but not while the file is locked.
        self._run_with_retries("SELECT count(*) FROM sqlite_master", ()).fetchall()
        return self._run_with_retries(sql, values)

    def _run_with_retries(self, sql: str, values: Sequence[object]) -> sqlite3.Cursor:
        patience = None
        while True:
            try:
                return self._connection.execute(sql, values)
            except UnicodeEncodeError:  # half a character, from a command line or a client's JSON
                mended = [v.encode(errors="replace").decode() if isinstance(v, str) else v for v in values]
                if mended == list(values):
                    raise
                values = mended
            except UnicodeDecodeError:  # of SQLite's own message, which quotes the schema
                raise sqlite3.DatabaseError(_DAMAGE[0]) from None
            except sqlite3.OperationalError as error:
                patience = patience or Patience(self.path)
                if not _is_busy(error) or not patience.should_retry():
                    raise

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        """Run a statement once for each row. Call it inside a transaction, since it does not wait for a lock."""
        self._connection.executemany(sql, rows)

    def rows(self, sql: str, *values: object) -> list[Any]:
        return self.run(sql, *values).fetchall()

    def transaction(self) -> _Transaction:
        """Begin a transaction for a `with` block. It takes the write lock at once, which keeps other writers out."""
        self.run("BEGIN IMMEDIATE")
        return _Transaction(self, self._connection)

    def _create(self) -> None:
        try:
            paths.make_store_folder(*self._parts[:-1])
            # Never open an existing file: closing it would drop the locks that other threads hold on it.
            if not os.path.exists(self.path):
                blank = f"{self.path}.{os.urandom(4).hex()}.tmp"
                files.touch(blank)
                _link_once(blank, self.path)
            if not os.access(self.path, os.W_OK) or not os.access(os.path.dirname(self.path), os.W_OK):
                raise OSError(errno.EACCES, "it is read-only here")
        except OSError as error:
            problem = f"cannot write to the store {paths.store()}: {error.strerror}"
            if error.errno in _DENIED:
                raise ReadOnlyStore(f"{problem}; inside a sandbox, use agentlink's MCP tools instead") from None
            raise StoreError(f"{problem}; repair it or set AGENTLINK_HOME") from None

    def _version(self) -> int:
        version = int(self.rows("PRAGMA user_version")[0][0])
        if version > len(self._migrations):
            fix = "if you have just upgraded, restart this session, which still runs the old one; else upgrade this one"
            raise StoreError(f"{self.path} was written by a newer agentlink (format {version}); {fix}")
        return version

    def _migrate(self) -> None:
        version = self._version()
        if version == len(self._migrations):
            return
        if not self._write and not os.access(self.path, os.W_OK):
            copy = sqlite3.connect(":memory:", isolation_level=None)
            self._connection.backup(copy)
            self._connection.close()
            self._connection = copy
        if version == 0:
            self.run("PRAGMA auto_vacuum = FULL")  # so that pruning gives the space back
        with self.transaction():
            for statements in self._migrations[self._version() :]:
                for statement in statements:
                    self.run(statement)
            self.run(f"PRAGMA user_version = {len(self._migrations)}")

    def _explain(self, error: sqlite3.Error) -> StoreError:
        # Python 3.9 gives no message where SQLite's quotes a damaged schema that is not UTF-8.
        if str(error).startswith(_DAMAGE) or (type(error) is sqlite3.DatabaseError and not str(error)):
            return self._set_aside()
        if _is_busy(error):
            return StoreError(f"{self.path} is busy; try again")
        if "disk is full" in str(error):
            return StoreError(f"cannot write to {self.path}: the disk is full; free some space")
        return StoreError(f"cannot use {self.path}: {error}; run `agentlink doctor`")

    def _set_aside(self) -> StoreError:
        """Rename the corrupt database file, so that a new one can be created. Return the error to raise."""
        if _inode_of(self.path) != self._inode:  # another process was first, and a sound one may be in its place
            return StoreError(f"{self.path} was damaged and is set aside; try again")
        aside = f"{self.path}{DAMAGED_SUFFIX}{int(time.time())}-{os.urandom(2).hex()}"
        try:
            os.rename(self.path, aside)
        except OSError:
            return StoreError(f"{self.path} is damaged; run `agentlink doctor` outside any sandbox")
        return StoreError(f"{self.path} was damaged and is set aside as {aside}; try again to start a new one")


class _Transaction:
    """A context manager that commits on success and rolls back on an exception.

    It commits through `Database.run`, which retries while readers hold the lock.
    """

    def __init__(self, database: Database, connection: sqlite3.Connection) -> None:
        self._database = database
        self._connection = connection

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        try:
            if error is None:
                self._database.run("COMMIT")
        finally:
            self._connection.rollback()


def _inode_of(path: str) -> int | None:
    try:
        return os.stat(path).st_ino
    except OSError:
        return None


def _is_busy(error: sqlite3.Error) -> bool:
    # FTS5 gives the second message when the lock keeps it from reading its settings.
    said = str(error).startswith(("database is locked", "vtable constructor failed"))
    return said and isinstance(error, sqlite3.OperationalError)


def _link_once(blank: str, path: str) -> None:
    """Move the empty file `blank` to `path`, unless another process has already created `path`."""
    try:
        os.link(blank, path)
    except FileExistsError:
        pass
    except OSError:  # a file system without hard links
        files.touch(path)
    finally:
        files.remove(blank)


class Patience:
    """The retry policy for one SQL statement that finds the database locked.

    It keeps retrying while the database file keeps changing, since other writers are then making progress. It gives up
    once the file has been unchanged for too long, since the lock is then probably stuck.
    """

    _gave_up_at = float("-inf")  # for the whole process: a hook that opens several databases must wait only once

    def __init__(self, path: str) -> None:
        self._path = path
        self._modified = files.modified_at(path)
        self._started = self._moved = time.monotonic()

    def should_retry(self) -> bool:
        now = time.monotonic()
        modified = files.modified_at(self._path)
        hurried = waits.is_hook or waits.is_filtering
        if modified != self._modified:
            self._modified = modified
            self._moved = now
        if hurried and now - Patience._gave_up_at < waits.STALLED_LOCK:
            return False
        stall = waits.STALLED_LOCK_IN_HURRY if hurried else waits.STALLED_LOCK
        if now - self._moved > stall or now - self._started > waits.BUSY_LOCK:
            Patience._gave_up_at = now
            return False
        time.sleep(_PAUSE_SECONDS)
        return True


def get_state(db: Database, name: str, default: Any = "") -> Any:
    """Return a named value from the database's `state` table."""
    found = db.rows("SELECT value FROM state WHERE name = ?", name)
    return found[0][0] if found else default


def put_state(db: Database, name: str, value: str | float) -> None:
    db.run("INSERT OR REPLACE INTO state VALUES (?, ?)", name, value)
