"""The work that speed.py times. Rounds differ in their input and every answer is checked, so replaying fails."""

from __future__ import annotations

import json
import os
import re
import subprocess
import time
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any

from .box import GIT, Box, require
from .client import Client
from .history import History
from .outputs import pytest_output, server_log
from .transcripts import NEEDLE, Claude, Json
from .words import MB

MCP_MAX_MIB = 15
MCP_MAX_BYTES = 6500
TOOLS = set("list_sessions read_session ask_session delegate_task tell_session search recall remember forget".split())
LARGE_REPOSITORY = 100_000
RULE = "Always run the linter with --strict before you commit."


def is_in_store(box: Box, text: str) -> bool:
    return any(text.encode() in path.read_bytes() for path in box.store.glob("projects/*/project.db"))


class Rows:
    """Each row is a method that does round `n`, checks the answer, and returns its seconds."""

    def __init__(self, scratch: Path, scale: int, memories: list[Json]) -> None:
        self.scratch = scratch
        self.scale = scale
        self.note = ""
        self.found = 0
        self.memories = memories
        self.lines: list[str] = []

    @cached_property
    def client(self) -> Client:
        box = Box(self.scratch)
        copies = self.scratch / "memories.jsonl"
        box.cli("install", "--agent", "claude")
        with copies.open("w") as file:
            for age in reversed(range(self.scale)):
                for m in self.memories:
                    at = datetime.fromisoformat(m["created_at"][:19]) - timedelta(days=400 * age)
                    older = {"id": f"{m['id']}{age}", "text": f"{m['text']}\nv{age}", "created_at": f"{at:%FT%TZ}"}
                    print(json.dumps(m | older if age else m), file=file)
        box.cli("import", str(copies))
        box.cli("remember", RULE, "--kind", "rule")
        box.cli("learn")
        client = Client(box)
        self.session = client.open_session()
        client.hook(self.session, "SessionStart", source="startup")
        box.wait_until_quiet()
        return client

    @property
    def box(self) -> Box:
        return self.client.box

    @cached_property
    def archive(self) -> Box:
        box = Box(self.scratch)
        self.history = History(box.home, self.scale)
        os.sync()  # so that writing it out does not overlap with the timing
        return box

    def bash(self, command: str, stdout: str) -> tuple[float, str]:
        response = {"stdout": stdout, "stderr": "", "interrupted": False, "isImage": False}
        return self.client.tool_call(self.session, "Bash", {"command": command}, response)

    def idle(self, n: int) -> float:
        if n == 0:
            self.pytest(0)  # the same handlers must act when there is something to do
        seconds, reply = self.bash(f"echo {n}", str(n))
        require("updatedToolOutput" not in reply, "a tiny output was replaced")
        return seconds

    def edit(self, n: int) -> float:
        path = self.box.project / f"module_{n}_edited.py"
        path.write_text("total = round(price)\n")
        arguments = {"file_path": str(path), "old_string": "int(", "new_string": "round(", "replace_all": False}
        response = {"filePath": str(path), "oldString": "int(", "newString": "round(", "structuredPatch": []}
        seconds, _ = self.client.tool_call(self.session, "Edit", arguments, response)
        require(n % 10 or self.box.files_with(path.name), "the edit is not in the store")
        return seconds

    @cached_property
    def large_client(self) -> Client:
        box = Box(self.scratch)
        for n in range(LARGE_REPOSITORY):
            path = box.project / f"package_{n // 5000}/part_{n // 50}/module_{n}.py"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
        box.run(["git", "add", "."])
        box.run([*GIT, "commit", "-qm."])
        box.cli("install", "--agent", "claude")
        os.sync()
        return Client(box)

    def write(self, n: int, large: bool) -> float:
        """Every other round's command names no file, as a formatter's does."""
        client = self.large_client if large else self.client
        box = client.box
        session = client.open_session()
        name = f"module_{n}_written.py"
        command = "ruff format" if n % 2 else f"sed -i.bak s/int/round/ {name}"
        call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": f"toolu_{n}"}
        client.hook(session, "PreToolUse", **call)
        (box.project / name).write_text("total = round(price)\n")
        seconds, _ = client.hook(session, "PostToolUse", **call, tool_response={"stdout": ""})
        limit = time.monotonic() + (30 if n % 2 and large else 0)
        while not (is_stored := is_in_store(box, name)) and time.monotonic() < limit:
            time.sleep(0.1)
        require(is_stored, "the file that the command wrote is not in the store")
        return seconds

    def pytest(self, n: int) -> float:
        count = 360 + n % 10  # just under the 30,000 characters at which the client would pass a file
        seconds, reply = self.bash("python -m pytest -v", pytest_output(count, 1 + n / 100))
        require("updatedToolOutput" in reply and len(reply) < 3000, "the pytest output was not cut")
        require(f"{count} passed" in reply and re.search(r"\bo-\w", reply), "the cut lacks the count or its o-… id")
        return seconds

    def recalls(self, n: int, send: Callable[[Claude, str, str], tuple[float, str]]) -> float:
        """Send a recent memory's subject as a new session's task. Half must bring that memory back."""
        memory = [m for m in self.memories if re.match(r"[\w :,./-]{45}", m["text"])][-1 - n]
        subject = memory["text"].partition("\n")[0]
        seconds, reply = send(
            self.client.open_session(), memory.get("role") or "general-purpose", f"Follow up on this change. {subject}"
        )
        self.found += subject[:40] in reply.replace(f"this change. {subject[:40]}", "")
        require(self.found >= (n - 2) / 2, "the memory that the task names did not come back")
        return seconds

    def briefing(self, n: int) -> float:
        def send(session: Claude, role: str, task: str) -> tuple[float, str]:
            arguments = {"description": "Follow up", "prompt": task, "subagent_type": role}
            return self.client.tool_call(session, "Agent", arguments, None)

        return self.recalls(n, send)

    def prompt(self, n: int) -> float:
        return self.recalls(n, lambda session, _, task: self.client.hook(session, "UserPromptSubmit", prompt=task))

    def start(self, n: int) -> float:
        seconds, reply = self.client.hook(self.client.open_session(), "SessionStart", source="startup")
        require(RULE in reply, "the project's rule is not in the session's context")
        return seconds

    def mcp(self, n: int) -> float:
        box = self.box
        pipe = subprocess.PIPE
        entry = json.loads((box.home / ".claude.json").read_bytes())["mcpServers"]["agentlink"]
        argv = [entry["command"], *entry.get("args", [])]
        env = box.env | entry.get("env", {})
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "speed", "version": "1"}}
        first: Json = {"id": 1, "method": "initialize", "params": hello}
        started = time.perf_counter()
        with subprocess.Popen(argv, stdin=pipe, stdout=pipe, cwd=box.project, env=env) as server:
            assert server.stdin and server.stdout
            try:
                for call in [first, {"method": "notifications/initialized"}, {"id": 2, "method": "tools/list"}]:
                    os.write(server.stdin.fileno(), json.dumps({"jsonrpc": "2.0", **call}).encode() + b"\n")
                    reply = server.stdout.readline() if "id" in call else b""
                seconds = time.perf_counter() - started
                status = Path(f"/proc/{server.pid}/status")
                ps = ["ps", "-o", "rss=", "-p", str(server.pid)]
                rss = status.read_text().partition("VmRSS:")[2] if status.exists() else box.run(ps)[1]
            finally:
                server.kill()
        require(TOOLS <= {tool["name"] for tool in json.loads(reply)["result"]["tools"]}, "a tool is missing")
        mib = int(rss.split()[0]) / 1024
        self.note = f"{mib:.1f} MiB (most {MCP_MAX_MIB}), {len(reply):,} bytes (most {MCP_MAX_BYTES:,})"
        require(mib <= MCP_MAX_MIB and len(reply) <= MCP_MAX_BYTES, self.note)
        return seconds

    def log(self, n: int) -> float:
        self.lines = self.lines or server_log(10 * MB)
        rare = f"ledger checksum mismatch in shard {n}"
        at = 20_000 + 700 * n
        error = f"{self.lines[at].split()[0]} ERROR [billing] {rare}\n"
        text = "".join([*self.lines[:at], error, *self.lines[at:]]).encode()
        seconds, short = self.box.cli("filter", "--command", "kubectl logs deploy/api", "--exit-code", "0", stdin=text)
        require(len(short) < 10_000 and rare in short, "the log was not folded, or its one error is gone")
        require(re.search(r"\bo-\w", short), "the folded log has no o-… id")
        return seconds

    def query(self, *args: str, cold: bool) -> tuple[float, Any]:
        for path in self.archive.store.glob("index.db*") if cold else ():
            path.unlink()
        seconds, text = self.archive.cli(*args, "--json")
        return seconds, json.loads(text)

    def listing(self, n: int, cold: bool) -> float:
        seconds, rows = self.query("list", "--days", "0", "--limit", "20", cold=cold)
        newest = sorted(self.history.sessions, key=lambda session: -session.ended)[:20]
        expected = {(session.id, session.title, session.cwd) for session in newest}
        require({(row["id"], row["title"], row["cwd"]) for row in rows} == expected, "not the newest 20 sessions")
        self.history.sessions[100 + n].resume("Carry on.")  # the next round must notice
        return seconds

    def read(self, n: int, agent: str) -> float:
        session = self.history.large[agent]
        session.resume(f"And now step {n}.")
        seconds, reply = self.query("read", session.id, "--last", "10", cold=True)
        got = [(message["role"], message["text"][:200]) for message in reply["messages"]]
        require(got == [(role, text[:200]) for role, text in session.tail], "not the last 10 messages")
        return seconds

    def handoff(self, n: int) -> float:
        session = self.history.large["claude"]
        session.resume(request := f"Now move the rates of region {n}.")
        seconds, reply = self.query("handoff", session.id, cold=False)
        require(request in reply["text"], "the running request is missing")
        return seconds

    def search(self, n: int, cold: bool) -> float:
        session = self.history.sessions[200 + n]
        session.resume(f"The word of round {n} is okapi{n}x, in the retry bug.")  # the index must be fresh
        words, expected = (f"okapi{n}x retry bug", [session]) if n % 2 else (NEEDLE, self.history.needles)
        seconds, hits = self.query("search", words, "--scope", "sessions", "--all-projects", "--limit", "10", cold=cold)
        require({s.id for s in expected} <= {hit["id"] for hit in hits}, f"a session that says {words!r} was not found")
        return seconds
