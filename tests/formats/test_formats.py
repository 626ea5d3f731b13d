"""What earlier releases stored, and the names that they made public, still work."""

import json
import shutil

from agentlink.git import projects
from agentlink.store import database, project

from ..support import HomeTest
from . import names
from .record import CURRENT, HERE, tables

MOVED_TABLES = {"fixes": "lessons"}  # a migration moves the rows of the first into the second


def known_part(value, like):
    """Later releases may add fields."""
    if isinstance(like, dict) and isinstance(value, dict):
        return {key: known_part(value[key], like[key]) for key in like if key in value}
    if isinstance(like, list) and isinstance(value, list) and len(like) == len(value):
        return list(map(known_part, value, like))
    return value


class Formats(HomeTest):
    def test_no_public_name_is_lost_and_new_ones_are_pinned(self):
        pinned = set((HERE / "names.txt").read_text("utf-8").splitlines())
        self.assertEqual(pinned - names.current(), set())
        self.assertEqual(names.current() - pinned, set(), "run python3 -m tests.formats.record")

    def test_a_store_of_each_format_opens_whole_and_takes_more(self):
        self.assertTrue(CURRENT.exists(), "run python3 -m tests.formats.record")
        for path in HERE.glob("*/expected.json"):
            expected = json.loads(path.read_text())
            store = self.home.store
            shutil.rmtree(store, ignore_errors=True)
            shutil.copytree(path.parent, store)
            folder = store / "projects" / projects.key(str(self.home.project))
            folder.mkdir(parents=True)
            (store / "project.db").rename(folder / "project.db")
            self.home.json("memories")
            rows = {MOVED_TABLES.get(name, name): count for name, count in expected["rows"]["project.db"].items()}
            found = known_part(tables(folder / "project.db"), rows)
            self.assertGreaterEqual(found.pop("state"), rows.pop("state"))  # a migration may leave a mark there
            self.assertEqual(found, rows)
            with project.connect(projects.key(str(self.home.project))) as db:
                self.assertEqual(bool(database.get_state(db, project.HAS_OLD_TASKS)), path.parent != CURRENT)
            for arguments, answer in expected["answers"]:
                self.assertEqual(known_part(self.home.json(*arguments), answer), answer, arguments)
            added = self.home.json("remember", "Invoices are numbered by year.")["id"]
            self.assertEqual([hit["id"] for hit in self.home.json("search", "invoices")], [added])
            self.assertEqual((list(store.rglob("*.damaged-*")), self.home.log()), ([], ""))
