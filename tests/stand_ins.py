"""Sessions written by hand, in the shape of the recorded samples, for what needs no real client."""

import fcntl
import json
import os
import subprocess
import time
import uuid
from datetime import datetime, timezone
from pathlib import Path


def now():
    time.sleep(0.001)  # records that share a millisecond would have no order
    return datetime.now(timezone.utc).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Transcript:
    def append(self, record):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a", encoding="utf-8") as file:
            file.write(record if isinstance(record, str) else json.dumps(record) + "\n")

    def talk(self, prompt, answer):
        self.user(prompt)
        self.assistant(answer)
        return self

    def age(self, days):
        os.utime(self.path, (time.time() - days * 86400,) * 2)
        return self


class ClaudeSession(Transcript):
    def __init__(self, test, cwd=None, id=None):
        self.test = test
        self.id = id or str(uuid.uuid4())
        self.cwd = str(cwd or test.home.project)
        folder = "".join(c if c.isalnum() else "-" for c in self.cwd)
        self.path = test.home.path / ".claude/projects" / folder / f"{self.id}.jsonl"
        self.leaf = self.process = None

    def node(self, kind, **fields):
        parent = self.leaf
        self.leaf = str(uuid.uuid4())
        common = {"uuid": self.leaf, "timestamp": now(), "cwd": self.cwd, "gitBranch": "main"}
        self.append({"parentUuid": parent, "type": kind, **common, **fields})

    def user(self, content, **fields):
        self.node("user", message={"role": "user", "content": content}, **fields)

    def assistant(self, text):
        content = [{"type": "text", "text": text}]
        self.node("assistant", message={"id": uuid.uuid4().hex, "content": content, "stop_reason": "end_turn"})
        self.node("system", subtype="turn_duration")

    def tool(self, name, given, result=None, *, is_error=False, **fields):
        call = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": name, "input": given}
        self.node("assistant", message={"id": uuid.uuid4().hex, "content": [call], "stop_reason": "tool_use"})
        if result is not None:
            self.user(
                [{"type": "tool_result", "tool_use_id": call["id"], "content": result, "is_error": is_error}], **fields
            )

    def fail(self, error):
        message = {"model": "<synthetic>", "content": [{"type": "text", "text": error}]}
        self.node("assistant", message=message, isApiErrorMessage=True)

    def open(self, status="idle", **fields):
        """Register it under a process of its own."""
        if not self.process:
            self.process = subprocess.Popen(["sleep", "600"])
            self.test.addCleanup(self.kill)
        stat = Path(f"/proc/{self.process.pid}/stat")
        started = stat.read_text().rpartition(")")[2].split()[19] if stat.exists() else ""
        record = {"sessionId": self.id, "cwd": self.cwd, "procStart": started, "entrypoint": "cli", "status": status}
        self.test.home.write(f".claude/sessions/{self.process.pid}.json", {**record, **fields})
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()


class CodexSession(Transcript):
    def __init__(self, test, cwd=None, id=None, **header):
        self.test = test
        self.id = id or str(uuid.uuid4())
        self.path = test.home.path / f".codex/sessions/2026/01/02/rollout-2026-01-02T03-04-05-{self.id}.jsonl"
        self.line("session_meta", id=self.id, cwd=str(cwd or test.home.project), source="cli", **header)

    def line(self, kind, **payload):
        self.append({"timestamp": now(), "type": kind, "payload": payload})

    def event(self, kind, **fields):
        self.line("event_msg", type=kind, **fields)

    def item(self, kind, text, **fields):
        self.event("item_completed", item={"type": kind, "content": [{"type": "text", "text": text}], **fields})

    def user(self, text):
        self.event("task_started")
        self.item("UserMessage", text)

    def assistant(self, text):
        self.item("AgentMessage", text, phase="final_answer")
        self.event("task_complete")

    def open(self):
        self.lock = self.test.home.write(f".codex/thread-writer-locks/{self.id}.lock", "").open()
        self.test.addCleanup(self.lock.close)
        fcntl.flock(self.lock, fcntl.LOCK_EX)
        return self


def pytest_output(count, note=""):
    lines = [" test session starts ".center(80, "="), f"collected {count} items", ""]
    lines += [f"tests/test_cart.py::test_total_{n} PASSED".ljust(73) + "[ 50%]" for n in range(count)]
    return "\n".join([*lines, note, f" {count} passed in 1.20s ".center(80, "="), ""])
