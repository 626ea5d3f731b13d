"""Pins a release: python3 -m tests.formats.record

It adds today's public names to names.txt and, if today's formats have no folder here yet, writes a populated store
and what the commands say of it. What is already here is never changed.

Tools, arguments, commands, flags, JSON fields and hook commands are only ever added to, and migrations only append.
Codex's hook entries must keep their exact text, or every user has to trust them again.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from agentlink.mail import mailbox
from agentlink.sessions import index
from agentlink.store import project

from ..acting import Agent, ProjectTest
from ..team.test_board import FAILING, run_tests
from . import names

HERE = Path(__file__).parent
CURRENT = HERE / f"project{len(project.MIGRATIONS)}-mail{len(mailbox.MIGRATIONS)}-index{len(index.MIGRATIONS)}"
HOME = "/home/dev"


def tables(path):
    with closing(sqlite3.connect(path)) as db:
        found = db.execute(
            "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE '%!_index%' ESCAPE '!'"
        )
        return {name: db.execute(f"SELECT count(*) FROM {name}").fetchone()[0] for (name,) in found.fetchall()}


def copy_without_home(source, target, home):
    def moved(value):
        for old, new in ((home, HOME), (home.replace("/", "-"), HOME.replace("/", "-"))):
            if isinstance(value, (str, bytes)):
                value = value.replace(old, new) if isinstance(value, str) else value.replace(old.encode(), new.encode())
        return value

    shutil.copyfile(source, target)
    with closing(sqlite3.connect(target, isolation_level=None)) as db:
        db.create_function("moved", 1, moved)
        for table in tables(target):
            for column in (row[1] for row in db.execute(f"PRAGMA table_info({table})").fetchall()):
                db.execute(f"UPDATE {table} SET {column} = moved({column})")
        db.execute("PRAGMA page_size = 1024")
        db.execute("VACUUM")


def populate(test):
    home = test.home
    claude = Agent(test)
    codex = Agent(test, "codex")
    old = test.remember("Use npm.", "--kind", "rule")
    test.remember("Use pnpm. 订单用整数。", "--kind", "rule", "--replaces", old)
    home.json("forget", test.remember("A note that was a mistake from the start."))
    claude.prompt("Mend the refunds.")
    run_tests(claude, FAILING)
    claude.edit("cart.py", "x")
    run_tests(claude, FAILING.partition("tests/")[0] + " 2 passed in 0.10s ".center(80, "="))
    claude.stop("I chose integer cents instead of floats because sums must be exact.")
    codex.turn("Add coupons.", "Added.", "cart.py")
    question = home.json("ask", claude.id, "Which port?", "--wait", "0", CODEX_THREAD_ID=codex.id)["id"]
    home.json("tell", "--reply-to", question, "Port 8080.", CLAUDE_CODE_SESSION_ID=claude.id)
    home.json("search", "refunds")
    output = home.json("search", "test_refund", "--scope", "outputs")[0]["id"]
    searches = [["search", word, "--scope", "memory"] for word in ("refund", "订单")]
    return [["memories"], ["stats"], ["config"], *searches, *(["recall", id] for id in (old, output, question))]


def record_store():
    test = ProjectTest()
    test.setUp()
    try:
        questions = populate(test)
        store = test.home.store
        home = str(test.home.path)
        CURRENT.mkdir()
        for path in store.rglob("*.db"):
            copy_without_home(path, CURRENT / path.name, home)
        for name in ("config.json", "forgotten"):
            shutil.copyfile(store / name, CURRENT / name)
        answers = [[arguments, test.home.json(*arguments)] for arguments in questions]
        expected = {"rows": {path.name: tables(path) for path in sorted(CURRENT.glob("*.db"))}, "answers": answers}
        (CURRENT / "expected.json").write_text(json.dumps(expected, indent=1).replace(home, HOME) + "\n")
    finally:
        test.doCleanups()


if __name__ == "__main__":
    pinned = HERE / "names.txt"
    known = set(pinned.read_text("utf-8").splitlines()) if pinned.exists() else set()
    pinned.write_text("".join(f"{name}\n" for name in sorted(known | names.current())), "utf-8")
    if not CURRENT.exists():
        record_store()
