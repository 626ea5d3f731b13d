import os
import shutil
import sqlite3
from contextlib import closing
from unittest import mock

from agentlink.errors import ReadOnlyStore, StoreError
from agentlink.store.database import Database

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
        self.assertRaisesRegex(StoreError, "newer agentlink.*restart this session", self.read, FIRST)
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

    def test_half_a_character_is_replaced(self):
        with Database(["a.db"], FIRST) as db:
            self.assertEqual(db.rows("SELECT ?, ?", "a\ud83d", "é\udcff"), [("a?", "é?")])

    def test_reading_creates_nothing(self):
        with Database(["b.db"], FIRST, write=False) as db:
            self.assertEqual(db.rows("SELECT * FROM notes"), [])
        self.assertEqual(os.listdir(self.home.store), ["a.db"])

    def test_a_damaged_database_is_set_aside_and_reported(self):
        self.path.write_text("junk" * 100)
        self.assertRaisesRegex(StoreError, "set aside", self.read, FIRST)
        self.assertEqual([path.read_text() for path in self.home.store.glob("a.db.damaged-*")], ["junk" * 100])
        self.assertIn("a.db.damaged-", next(c["detail"] for c in self.home.json("doctor") if c["name"] == "store"))

    def test_only_damage_sets_it_aside_and_a_sound_successor_stays(self):
        for message, successor in (("malformed JSON", False), ("file is not a database", True)):
            with self.assertRaises(StoreError), Database(["a.db"], FIRST):
                if successor:
                    shutil.copy(self.path.rename(self.home.path / "moved by another process"), self.path)
                raise sqlite3.DatabaseError(message)
            self.assertEqual(os.listdir(self.home.store), ["a.db"])

    def test_a_table_that_another_process_has_just_made_is_found_though_the_file_is_locked(self):
        other = sqlite3.connect(self.path, isolation_level=None, check_same_thread=False)
        with Database(["a.db"], FIRST) as db, closing(other):
            db.rows("SELECT * FROM notes")
            other.execute("CREATE TABLE later AS SELECT 1")
            other.execute("BEGIN EXCLUSIVE")
            with mock.patch("agentlink.store.database.time.sleep", lambda _: other.rollback()):
                self.assertEqual(db.rows("SELECT * FROM later"), [(1,)])
