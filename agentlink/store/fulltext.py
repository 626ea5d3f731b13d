"""Full-text search with SQLite's FTS5. A query is always treated as plain text, never as FTS syntax.

The same database may be opened by Pythons with and without FTS5, so no migration or trigger mentions FTS5. A write that
cannot update an index marks it as stale. Searches then scan the table, until the next write that has FTS5 rebuilds the
index.
"""

from __future__ import annotations

from . import database
from .database import Database

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from .query import Query

    Attempt = tuple[int, tuple[str, list[str]]]

_MAX_WORDS = 40
_SCANNED_WORD = 4.0  # about what bm25 gives a fairly rare word
_LAST_HEADER_ROW = 10  # of an index's data table; the rows after it hold the words


def available(db: Database) -> bool:
    return bool(db.rows("SELECT sqlite_compileoption_used('ENABLE_FTS5')")[0][0])


class Index:
    """A full-text index on text columns of a table whose primary key is `number`. Update it inside a transaction."""

    def __init__(self, table: str, *columns: str, weight: float = 1, merge_at: int = 4) -> None:
        """Describe a full-text index on `columns`. A higher `merge_at` speeds up writes and slows searches."""
        self._settings = {"automerge": merge_at, "crisismerge": max(16, 2 * merge_at)}
        self._table = table
        self._name = f"{table}_index"
        weights = ", ".join(str(weight) for _ in columns)
        self._score = f"-bm25({self._name}, {weights})"
        self._columns = ", ".join(columns)
        self._all_text = "(" + " || ' ' || ".join(columns) + ")"

    def add(self, db: Database, number: int) -> None:
        """Index a row that has just been written."""
        if self._is_usable(db):
            row = f"SELECT number, {self._columns} FROM {self._table} WHERE number = ?"
            db.run(f"INSERT INTO {self._name} (rowid, {self._columns}) {row}", number)
        else:
            self.rebuild(db)

    def add_after(self, db: Database, number: int) -> None:
        """Index every row of the table whose primary key is greater than `number`."""
        if self._is_usable(db):
            rows = f"SELECT number, {self._columns} FROM {self._table} WHERE number > ?"
            db.run(f"INSERT INTO {self._name} (rowid, {self._columns}) {rows}", number)
        else:
            self.rebuild(db)

    def remove(self, db: Database, number: int) -> None:
        """Take a row out of the index, before it is changed or deleted."""
        if self._is_usable(db):
            row = f"SELECT 'delete', number, {self._columns} FROM {self._table} WHERE number = ?"
            db.run(f"INSERT INTO {self._name} ({self._name}, rowid, {self._columns}) {row}", number)
        else:
            database.put_state(db, self._name, 0)

    def rebuild(self, db: Database) -> None:
        able = available(db)
        database.put_state(db, self._name, able)
        if able:
            options = f"content = '{self._table}', content_rowid = 'number', tokenize = 'porter unicode61'"
            db.run(f"CREATE VIRTUAL TABLE IF NOT EXISTS {self._name} USING fts5({self._columns}, {options})")
            for setting in self._settings.items():
                db.run(f"INSERT INTO {self._name} ({self._name}, rank) VALUES (?, ?)", *setting)
            db.run(f"INSERT INTO {self._name} ({self._name}) VALUES ('rebuild')")

    def purge(self, db: Database) -> None:
        """Erase the words of deleted rows from the index. FTS5 would otherwise keep them on disk for a while."""
        self.rebuild(db)
        if not available(db) and db.rows("SELECT 1 FROM sqlite_master WHERE name = ?", f"{self._name}_data"):
            db.run(f"DELETE FROM {self._name}_data WHERE id > ?", _LAST_HEADER_ROW)
            db.run(f"DELETE FROM {self._name}_idx")

    def hits(self, db: Database, words: Sequence[str], *, every_word: bool) -> tuple[str, list[str]]:
        """Return (SQL, parameters) for a query that selects `number` and `score` of the rows that match `words`.

        A higher score is better. A row must contain all the words if `every_word` is set, and otherwise at least one.
        """
        if not words or not self._is_usable(db):
            from ..words import without_ending
            from .query import scan_test

            stems = [without_ending(word) for word in words[:_MAX_WORDS]]
            return self._scan(scan_test(self._all_text, stems, every_word=every_word))
        quoted = ['"' + word.replace('"', '""') + '"' for word in words[:_MAX_WORDS]]
        sql = f"SELECT rowid AS number, {self._score} AS score FROM {self._name} WHERE {self._name} MATCH ?"
        return sql, [(" AND " if every_word else " OR ").join(quoted)]

    def count(self, db: Database, word: str, most: int = -1) -> int:
        """Return how many rows contain `word`, counting no further than `most` (-1 means no limit)."""
        rows, values = self.hits(db, [word], every_word=True)
        return int(db.rows(f"SELECT count(*) FROM (SELECT 1 FROM ({rows}) LIMIT ?)", *values, most)[0][0])

    def attempts(self, db: Database, query: Query, words: Sequence[str] = ()) -> Iterator[Attempt]:
        """Yield (tier, (SQL, parameters)) for each SQL query to try for a search, strictest first.

        A query of tier 0 matches rows with every word, and one of tier 1 rows with any word. `words`, if given, replace
        the words of `query`.
        """
        is_indexed = bool(words) or query.is_tokenizable
        if is_indexed:
            yield 0, self.hits(db, words or query.words, every_word=True)
        yield 0, self._scan(query.scan(self._all_text, every_word=True))
        if is_indexed:
            yield 1, self.hits(db, words or query.telling, every_word=False)
        elif query.words:
            yield 1, self._scan(query.scan(self._all_text, every_word=False))

    def _scan(self, test: tuple[str, list[str]]) -> tuple[str, list[str]]:
        expression, values = test
        return f"SELECT number, ({expression}) * {_SCANNED_WORD} AS score FROM {self._table} WHERE score > 0", values

    def _is_usable(self, db: Database) -> bool:
        return bool(database.get_state(db, self._name)) and available(db)
