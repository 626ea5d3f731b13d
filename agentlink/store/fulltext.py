"""Full-text indexes. Whatever a query holds, it is searched for as text.

The same store may meet Pythons with and without FTS5, so no migration or trigger mentions it. A write that
cannot update an index marks it out of date, searches then scan the table, and the next able write rebuilds it.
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
    """A search index over text columns of a table whose key is `number`. Change it inside a transaction."""

    def __init__(self, table: str, *columns: str, weight: float = 1, merge_at: int = 4) -> None:
        """Describe a full-text index on `columns`. A higher `merge_at` speeds up writes and slows searches."""
        self._settings = {"automerge": merge_at, "crisismerge": max(16, 2 * merge_at)}
        self._table = table
        self._name = f"{table}_index"
        self._score = f"-bm25({self._name}{f', {weight}' * len(columns)})"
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
        """Index every row with a higher number."""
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
        """Erase the words of removed rows, which an index otherwise keeps for a while."""
        self.rebuild(db)
        if not available(db) and db.rows("SELECT 1 FROM sqlite_master WHERE name = ?", f"{self._name}_data"):
            db.run(f"DELETE FROM {self._name}_data WHERE id > ?", _LAST_HEADER_ROW)
            db.run(f"DELETE FROM {self._name}_idx")

    def hits(self, db: Database, words: Sequence[str], *, every_word: bool) -> tuple[str, list[str]]:
        """Return a query for the matching rows' `number` and `score` (higher is better), and its values."""
        if not words or not self._is_usable(db):
            from ..words import without_ending
            from .query import scan_test

            stems = [without_ending(word) for word in words[:_MAX_WORDS]]
            return self._scan(scan_test(self._all_text, stems, every_word=every_word))
        quoted = ['"' + word.replace('"', '""') + '"' for word in words[:_MAX_WORDS]]
        sql = f"SELECT rowid AS number, {self._score} AS score FROM {self._name} WHERE {self._name} MATCH ?"
        return sql, [(" AND " if every_word else " OR ").join(quoted)]

    def count(self, db: Database, word: str, most: int = -1) -> int:
        """Return how many rows have the word, counting no further than `most`."""
        rows, values = self.hits(db, [word], every_word=True)
        return int(db.rows(f"SELECT count(*) FROM (SELECT 1 FROM ({rows}) LIMIT ?)", *values, most)[0][0])

    def attempts(self, db: Database, query: Query, words: Sequence[str] = ()) -> Iterator[Attempt]:
        """Yield the SQL queries to try for a search, strictest first, each with its tier.

        Tier 0 needs every word, and tier 1 only some. `words`, if given, replace those of `query`.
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
