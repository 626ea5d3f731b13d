#!/usr/bin/env python3
"""Show what happens past each limit, with agentlink held to 512 MB of address space: scripts/limits.py [--short]

Every way in gets a 1 GB output, event or request, and the readers get 400 MB transcripts. Each must refuse
clearly, pass the text through untouched, or mark its cut. It needs Linux, bash and 4 GB of disk. --short
uses sizes just past the limits.
"""

from __future__ import annotations

import argparse
import filecmp
import json
import os
import re
import resource
import shlex
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest import mock

from harness.box import UNHURRIED, Box, bash_call, require, scratch_folder, tool_request
from harness.checks import run_all
from harness.outputs import server_log
from harness.transcripts import NEEDLE, Claude, Codex, Session
from harness.words import MB, Words

from agentlink import paths
from agentlink.outputs.output import LARGEST_BYTES

CAP = 512 * MB
PATIENCE_SECONDS = 300  # only so that a hang ends
COMMAND = "kubectl logs api"
FILTER = [*UNHURRIED, "filter", "--command", COMMAND, "--exit-code", "0"]


def cap() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP))


def fill(path: Path, block: bytes, size: int, before: bytes = b"", after: bytes = b"") -> Path:
    with path.open("ab") as file:
        file.write(before)
        for _ in range(size // len(block)):
            file.write(block)
        file.write(after)
    return path


class Trial:
    """Each check leaves what agentlink printed in `self.out`."""

    def __init__(self, scratch: Path, output_size: int, transcript_size: int) -> None:
        self.scratch = scratch
        self.size = output_size
        self.transcript_size = transcript_size
        self.block = "".join(server_log(MB)).encode()
        self.huge = fill(scratch / "huge", self.block, output_size)
        self.out = scratch / "out"
        self.given = scratch / "given"
        self.box = Box(scratch)
        self.words = Words(seed=1)
        (self.box.home / "bin/kubectl").write_text(f"#!/bin/sh\nexec cat {shlex.quote(str(self.huge))}\n")
        (self.box.home / "bin/kubectl").chmod(0o755)

    def run(self, argv: list[str], stdin: Path | bytes = b"", code: int | None = 0) -> str:
        """The text on stderr."""
        if isinstance(stdin, bytes):
            self.given.write_bytes(stdin)
        with (stdin if isinstance(stdin, Path) else self.given).open("rb") as given, self.out.open("wb") as out:
            with self.box.start(argv, stdin=given, stdout=out, stderr=subprocess.PIPE, preexec_fn=cap) as process:
                try:
                    said = process.communicate(timeout=PATIENCE_SECONDS)[1].decode()
                finally:
                    process.kill()
        self.given.unlink(missing_ok=True)
        require(code in (None, process.returncode), f"exit {process.returncode}: {said[-300:]}")
        require("Traceback" not in said and "MemoryError" not in said, said[-300:])
        return said.strip()

    def printed(self) -> str:
        return self.out.read_text("utf-8")

    def same(self, path: Path, expected: Path) -> bool:
        filecmp.clear_cache()
        return filecmp.cmp(path, expected, shallow=False)

    def filter(self, one_line: bool) -> str:
        source = fill(self.given, b"x" * MB, self.size) if one_line else self.huge
        size = source.stat().st_size
        said = self.run(FILTER, source)
        require(self.out.stat().st_size == size if one_line else self.same(self.out, source), "the text was changed")
        require("MiB" in said, f"the limit is not named: {said}")
        return said

    def streamed(self, argv: list[str]) -> str:
        """Parts that were held for long may have been cut; with those recalled, the whole must be there."""
        self.run(argv)
        if self.same(self.out, self.huge):
            return "passed through"
        with self.out.open("rb") as file:
            ids = re.findall(rb"\[agentlink: recall (o-\w+) ", file.read(LARGEST_BYTES))
        tails = []
        for path in (self.out, self.huge):
            with path.open("rb") as file:
                file.seek(-MB, os.SEEK_END)
                tails.append(file.read())
        require(ids and tails[0] == tails[1], "text was lost without a mark")
        self.run([*UNHURRIED, "recall", ids[0].decode(), "--lines", "1"])
        require(self.block.startswith(self.out.read_bytes()), "the first part cannot be recalled")
        return f"{len(ids)} marked cuts"

    def tap(self) -> str:
        event = self.box.event("PreToolUse", tool_name="Bash", tool_input={"command": COMMAND})
        self.run([*UNHURRIED, "hook", "codex"], event)
        if not self.printed():
            return "not tapped, since the login shell is not bash"
        note = self.streamed(
            ["bash", "-c", json.loads(self.printed())["hookSpecificOutput"]["updatedInput"]["command"]]
        )
        require(not list(self.box.home.glob("tmp/agentlink-*/*")), "its copy was left behind")
        return note

    def trap(self) -> str:
        script = self.box.home / "env.sh"
        saved = self.box.home / f"tmp/claude-{os.getuid()}/shop/s/tasks/1.output"
        saved.parent.mkdir(parents=True)
        self.box.run([*UNHURRIED, "hook", "claude"], self.box.event("SessionStart"), CLAUDE_ENV_FILE=str(script))
        line = f"exec >>{shlex.quote(str(saved))}; . {shlex.quote(str(script))} && eval '{COMMAND}; exit 3'"
        self.run(["bash", "-c", line], code=3)
        require(self.same(saved, self.huge), "the text was changed")
        saved.unlink()
        return self.logged("filter", "MiB")

    def logged(self, where: str, words: str) -> str:
        lines = [line for line in self.box.log().splitlines() if f" {where}: " in line and words in line]
        require(lines, f"the log does not name the limit: {self.box.log()[-300:]}")
        (self.box.store / "log").unlink()
        return "left alone, and logged: " + lines[-1].partition(" ")[2]

    def hook_with_file(self) -> str:
        call = bash_call(COMMAND, "x" * 30_000, persistedOutputPath=str(self.huge))
        self.run([*UNHURRIED, "hook", "claude"], self.box.event("PostToolUse", **call))
        require("updatedToolOutput" not in self.printed(), "the text was changed")
        return self.logged("filter", "MiB")

    def hook_event(self, nested: bool) -> str:
        before, _, after = self.box.event("PostToolUse", **bash_call(COMMAND, "@")).partition(b'"@"')
        if nested:
            fill(self.given, b"[" * MB, MB, before, b"]" * MB + after)
        else:
            fill(self.given, b"x" * MB, self.size, before + b'"', b'"' + after)
        self.run([*UNHURRIED, "hook", "claude"], self.given)
        require(not self.printed(), "it replied")
        return self.logged("hook", "deeply" if nested else "")

    def request(self, block: bytes, size: int) -> str:
        fill(self.given, block * (MB // len(block)), size, b"[", b'1]\n{"jsonrpc":"2.0","id":2,"method":"ping"}\n')
        self.run(UNHURRIED, self.given)
        replies = [json.loads(line) for line in self.printed().splitlines()]
        require(len(replies) == 2 and replies[1].get("result") == {}, f"the next request failed: {replies[:2]}")
        return str(replies[0]["error"]["message"])

    def message(self) -> str:
        session = Claude(self.words, str(self.box.project), time.time(), self.box.home)
        session.write(1)
        said = self.run([*UNHURRIED, "tell", session.id, "-"], self.huge, code=2)
        require("bytes" in said, f"the limit is not named: {said}")
        return said

    def spool(self) -> str:
        with mock.patch.dict(os.environ, self.box.env, clear=True):
            folder = self.box.home / "tmp" / paths.spool_name()
        folder.mkdir(0o700, exist_ok=True)
        for file in ("o-huge.entry", "call.out"):
            fill(folder / file, self.block, self.size, b"{}\n")
        (folder / "o-small.entry").write_text("{}\nsmall")
        self.run([*UNHURRIED, "hook", "codex"], self.box.event("PostToolUse", tool_use_id="call"))
        require(not os.listdir(folder), f"left in the spool: {os.listdir(folder)}")
        require(self.box.cli("recall", "o-small")[1] == "small", "the output behind them was lost")
        return "dropped, and the next one collected"

    def recall(self) -> str:
        """Of the largest output that is stored, which takes a filter with no cap."""
        body = self.block * (min(LARGEST_BYTES, self.size // 4) // len(self.block))
        found = re.search(r"recall (o-\w+)", self.box.run(FILTER, body)[1][-100:])
        require(found, "an output within the limit was not cut")
        id = found[1] if found else ""
        self.run([*UNHURRIED, "recall", id])
        require(self.out.read_bytes() == body, "not the stored bytes")
        said = self.run([*UNHURRIED, "recall", id, "--grep", "slow query.* took 1ms"], code=None)
        require("took 1ms" in self.printed() or "too little memory" in said, f"--grep: {said}")
        with self.box.start(UNHURRIED, stdin=subprocess.PIPE, stdout=subprocess.PIPE, preexec_fn=cap) as server:
            assert server.stdin and server.stdout
            os.write(server.stdin.fileno(), tool_request(1, "recall", id=id))
            reply = server.stdout.readline().decode()
        require("[more: recall" in reply or "too little memory" in reply, f"the tool: {reply[:300]}")
        tool = "pages" if "[more: recall" in reply else "refuses"
        return f"{len(body) // MB} MB come back whole; --grep {'refuses' if said else 'works'}; the tool {tool}"

    def transcript(self, kind: Callable[[Words, str, float, Path], Session], line_size: int) -> str:
        """An ordinary transcript, or a small one with a long line in it."""
        session = kind(self.words, str(self.box.project), time.time(), self.box.home)
        session.write(1 if line_size else self.transcript_size, needle=True)
        if line_size:
            before = b'{"type":"event_msg","uuid":"u","payload":{"type":"user_message","message":"' + "🙂".encode()
            fill(session.path, b"word " * (MB // 5), line_size, before, b'"}}\n')
        session.resume("Carry on.")
        self.run([*UNHURRIED, "list", "--json"])
        require(session.id in self.printed(), "it is not listed")
        said = self.run([*UNHURRIED, "read", session.id, "--last", "0", "--actions"])
        require("Carry on." in self.printed() and NEEDLE in self.printed(), "it was not read to both ends")
        self.run([*UNHURRIED, "search", NEEDLE, "--scope", "sessions", "--json"])
        require(session.id in self.printed(), "it is not found")
        session.path.unlink()
        return "listed, read and searched" + (f"; {said}" if said else "")

    def checks(self) -> dict[str, Callable[[], str]]:
        found: dict[str, Callable[[], str]] = {
            "filter": partial(self.filter, False),
            "filter, one line": partial(self.filter, True),
            "run": partial(self.streamed, [*UNHURRIED, "run", "--", *COMMAND.split()]),
            "tap": self.tap,
            "trap": self.trap,
            "hook, saved output": self.hook_with_file,
            "hook, huge event": partial(self.hook_event, False),
            "hook, deep event": partial(self.hook_event, True),
            "request, huge": partial(self.request, b"1,", self.size),
            "request, deep": partial(self.request, b"[", MB),
            "request, many parts": partial(self.request, b"[],", 30 * MB),
            "message": self.message,
            "spool": self.spool,
            "recall": self.recall,
        }
        for kind in (Claude, Codex):
            for name, size in (("transcript", 0), ("huge line", self.transcript_size), ("long line", 60 * MB)):
                found[f"{kind.agent} {name}"] = partial(self.transcript, kind, size)
        return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--short", action="store_true", help="a 140 MB output and 70 MB transcripts")
    parser.add_argument("--only", default="", metavar="TEXT", help="the checks with this in their name")
    given = parser.parse_args()
    with scratch_folder() as scratch:
        trial = Trial(scratch, *((140 * MB, 70 * MB) if given.short else (1000 * MB, 400 * MB)))
        return run_all({name: check for name, check in trial.checks().items() if given.only in name})


if __name__ == "__main__":
    sys.exit(main())
