import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from unittest import mock

from agentlink.errors import ReadOnlyStore, StoreError
from agentlink.store.database import Database

from ..stand_ins import pytest_output
from ..support import HomeTest

FIRST = (("CREATE TABLE notes (text TEXT)",),)
SECOND = (*FIRST, ("ALTER TABLE notes ADD COLUMN kind TEXT DEFAULT 'note'",))


class Databases(HomeTest):
    def setUp(self):
        super().setUp()
        self.path = self.home.store / "a.db"
        with Database(["a.db"], FIRST) as db:
            db.run("INSERT INTO notes VALUES ('kept')")

    def read(self, migrations, **options):
        with Database(["a.db"], migrations, **options) as db:
            return db.rows("SELECT * FROM notes")

    def test_an_old_database_is_upgraded_and_a_newer_one_is_refused_untouched(self):
        self.assertEqual(self.read(SECOND), [("kept", "note")])
        before = self.path.read_bytes()
        self.assertRaisesRegex(StoreError, "newer agentlink", self.read, FIRST)
        self.assertEqual(self.path.read_bytes(), before)

    def test_a_migration_that_fails_leaves_nothing_of_itself(self):
        self.assertRaises(StoreError, self.read, (*FIRST, (*SECOND[1], "NOT SQL")))
        self.assertEqual(self.read(FIRST), [("kept",)])

    def test_a_read_only_store_is_read_and_never_written(self):
        before = self.path.read_bytes()
        with mock.patch("os.access", return_value=False):
            self.assertEqual(self.read(SECOND, write=False), [("kept", "note")])
            self.assertRaises(ReadOnlyStore, self.read, FIRST)
        self.assertEqual(self.path.read_bytes(), before)

    def test_reading_creates_nothing(self):
        with Database(["b.db"], FIRST, write=False) as db:
            self.assertEqual(db.rows("SELECT * FROM notes"), [])
        self.assertEqual(os.listdir(self.home.store), ["a.db"])

    def test_a_damaged_database_is_set_aside_and_reported(self):
        self.path.write_text("junk" * 100)
        self.assertRaisesRegex(StoreError, "set aside", self.read, FIRST)
        self.assertEqual([path.read_text() for path in self.home.store.glob("a.db.damaged-*")], ["junk" * 100])
        self.assertIn("a.db.damaged-", next(c["detail"] for c in self.home.json("doctor") if c["name"] == "store"))

    def test_ten_processes_on_a_new_database_lose_no_write(self):
        def store(n):
            return self.home.agentlink("filter", "--command", "pytest", "--exit-code", "0", stdin=pytest_output(50 + n))

        with ThreadPoolExecutor(10) as pool:
            self.assertEqual([done.stderr for done in pool.map(store, range(10))], [""] * 10)
        with closing(sqlite3.connect(next(self.home.store.glob("projects/*/project.db")))) as db:
            self.assertEqual(db.execute("SELECT count(*) FROM output_bodies").fetchall(), [(10,)])
