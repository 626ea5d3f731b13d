#!/usr/bin/env python3
"""Kill agentlink with SIGKILL at random points, and check what is left: scripts/kills.py [--points N] [--seed N]

The points are shared among hooks, the server, `import`, `learn` and `install`. Half fall at a random time in the
work, and half just after it has begun to write. After each, every database must be sound, all that was
acknowledged must be there, and the user's settings must be whole. It runs in a scratch HOME.
"""

from __future__ import annotations

import argparse
import json
import random
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from harness import memories, settings
from harness.box import GIT, UNHURRIED, Box, bash_call, require, scratch_folder, tool_request
from harness.checks import run_all
from harness.client import Client, peer
from harness.outputs import pytest_output
from harness.transcripts import Claude

from agentlink.agents import toml

WORK = ("hooks", "server", "import_", "learn", "install")
_MOST_TRIES = 20  # for each point: the work may end before the kill


class Killing:
    """Each kind of work is a method that does round `n` through `run`, and checks what it must."""

    def __init__(self, client: Client, seed: int) -> None:
        self.client = client
        self.box = client.box
        self.random = random.Random(seed)
        self.seconds = 0.0  # how long the work took when it last ran to its end; 0 until it has
        self.kills = self.torn = 0
        self.learnt: list[str] = []
        self.acknowledged: set[str] = set()

    def half_written(self) -> set[Path]:
        patterns = (".agentlink/*-journal", ".agentlink/projects/*/*-journal", ".c*.tmp", ".c*/*.tmp")
        return {path for pattern in patterns for path in self.box.home.glob(pattern)}

    def run(self, *arguments: str, stdin: bytes = b"", kill: bool = True) -> str:
        """The whole lines that it printed before it ended."""
        (given := self.box.home / "stdin").write_bytes(stdin)
        before = self.half_written()
        out = self.box.home / "stdout"
        with given.open("rb") as source, out.open("wb") as sink:
            process = self.box.start([*UNHURRIED, *arguments], stdin=source, stdout=sink, stderr=subprocess.PIPE)
        started = time.monotonic()
        if kill and self.seconds:
            with suppress(subprocess.TimeoutExpired):
                process.wait(self.random.uniform(0, self.seconds))
            while self.kills % 2 and process.poll() is None and self.half_written() <= before:
                pass
            process.kill()
        said = process.communicate()[1]
        if not self.seconds or (kill and not process.returncode):  # the machine's speed may have changed
            self.seconds = time.monotonic() - started
        require(process.returncode in (0, -signal.SIGKILL), f"{arguments}: exit {process.returncode}, {said!r}")
        self.kills += bool(process.returncode)
        self.torn += bool(self.half_written() - before)
        self.check_databases()
        return out.read_text("utf-8").rpartition("\n")[0] if arguments[:1] != ("hook",) else out.read_text("utf-8")

    def check_databases(self) -> None:
        """On a copy, so that it is agentlink that has to recover the original."""
        require(not list(self.box.store.rglob("*.damaged-*")), "a database was set aside")
        for path in self.box.store.rglob("*.db"):
            with scratch_folder() as copies:
                for part in path.parent.glob(f"{path.name}*"):
                    shutil.copy(part, copies)
                with closing(sqlite3.connect(copies / path.name)) as db:
                    require(db.execute("PRAGMA integrity_check").fetchall() == [("ok",)], f"{path.name} is damaged")
                    for (name,) in db.execute(
                        "SELECT name FROM sqlite_master WHERE sql LIKE '%USING fts5%'"
                    ).fetchall():
                        db.execute(f"INSERT INTO {name} ({name}) VALUES ('integrity-check')")

    def hooks(self, n: int) -> None:
        output = pytest_output(300, n)
        event = self.box.event("PostToolUse", f"s{n}", **bash_call("pytest -v", output))
        for id in re.findall(r"recall (o-\w+)", self.run("hook", "claude", stdin=event)):
            self.acknowledged.add(id)
            require(self.box.cli("recall", id)[1] == output, f"{id} is not the output that was cut")

    def server(self, n: int) -> None:
        if not n:
            self.target = Claude(self.client.words, str(self.box.project), time.time(), self.box.home)
            self.target.write(1)
        calls = [tool_request(k, "remember", text=f"Shard {n}x{k} is cold.", kind="note") for k in range(4)]
        calls += [tool_request(k, "tell_session", session=self.target.id, message=f"Notice {k}") for k in range(4, 8)]
        for line in self.run(stdin=b"".join(calls)).splitlines():
            require("isError" not in line and '"error"' not in line, line)
            self.acknowledged.add(re.findall(r"\b[mq]-\w+", line)[0])

    def import_(self, n: int) -> None:
        if not n:
            self.rows = memories.made_up(100)
        rows = [{**row, "id": f"{row['id']}x{n}", "text": f"{row['text']} Batch {n}."} for row in self.rows]
        path = str(memories.write(self.box.home / "given.jsonl", rows))
        ids = {row["id"] for row in rows}
        if not self.run("import", path):
            self.run("import", path, kill=False)
        stored = [memory["id"] for memory in self.box.json("memories")]
        require(ids <= set(stored) and len(stored) == 100 * (n + 1), "the import lost or doubled memories")

    def learn(self, n: int) -> None:
        """What one whole run learns, a killed run and its repetition must learn too."""
        if not n:
            for k in range(20):
                (self.box.project / f"part_{k}.py").write_text("total = 1\n")
                self.box.run(["git", "add", "."])
                self.box.run([*GIT, "commit", "-m", self.client.words.speech(5, 10)])
                session = Claude(self.client.words, str(self.box.project), time.time() - 3600, self.box.home)
                session.write(1)
                session.resume(f"We decided to use port {8000 + k} for {session.title.lower()}.")
        shutil.rmtree(self.box.store, ignore_errors=True)
        self.run("learn")
        self.run("learn", kill=False)
        texts = sorted(memory["text"] for memory in self.box.json("memories"))
        self.learnt = self.learnt if n else texts
        require(texts and texts == self.learnt, f"it learnt {len(texts)} memories, not {len(self.learnt)}")

    def install(self, n: int) -> None:
        originals = settings.made_up(self.random)
        for name, data in originals.items():
            (self.box.home / name).parent.mkdir(exist_ok=True)
            (self.box.home / name).write_bytes(data)
        self.run("install", kill=n % 3 > 0)
        self.check_settings(originals)
        if n % 3 == 0:
            self.run("uninstall")
            self.check_settings(originals)
        self.run("uninstall", kill=False)
        for name, data in originals.items():
            require((self.box.home / name).read_bytes() == data, f"uninstall did not give {name} back")
        require(not (litter := self.half_written()), f"left beside the settings: {litter}")

    def check_settings(self, originals: dict[str, bytes]) -> None:
        for name, data in originals.items():
            parse: Callable[[str], object] = (lambda text: toml.parse(text).data) if "toml" in name else json.loads
            before, now = (parse(text.decode("utf-8-sig")) for text in (data, (self.box.home / name).read_bytes()))
            require(holds(now, before), f"{name} has lost some of the user's settings")


def holds(whole: object, part: object) -> bool:
    if isinstance(whole, dict) and isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    return whole[: len(part)] == part if isinstance(whole, list) and isinstance(part, list) else whole == part


def trial(scratch: Path, work: str, points: int, seed: int) -> str:
    with peer(Box(scratch)) as client:
        killing = Killing(client, seed)
        for n in range(points * _MOST_TRIES):
            if killing.kills < points:
                getattr(killing, work)(n)
        for id in killing.acknowledged:
            client.box.cli("recall", id)
    require(killing.kills == points, f"only {killing.kills} kills came in time")
    require(not client.box.log(), client.box.log())
    return f"{points} kills, {killing.torn} in the middle of a write"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--points", type=int, default=200, metavar="N", help="in all (default 200)")
    parser.add_argument("--seed", type=int, default=0, metavar="N")
    given = parser.parse_args()
    each = max(1, given.points // len(WORK))
    with scratch_folder() as scratch:
        return run_all({work.rstrip("_"): partial(trial, scratch, work, each, given.seed) for work in WORK})


if __name__ == "__main__":
    sys.exit(main())
