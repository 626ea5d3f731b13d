"""Plays Claude Code: fires the hooks that `install` wrote, as the client would."""

from __future__ import annotations

import json
import os
import re
import subprocess
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .box import Box
from .transcripts import Claude, Json
from .words import Words


@contextmanager
def peer(box: Box) -> Iterator[Client]:
    """A client in a process of its own, whose sessions can be sent messages."""
    with box.start(["cat"], stdin=subprocess.PIPE) as process:
        yield Client(box, process.pid)


class Client:
    def __init__(self, box: Box, pid: int = 0) -> None:
        """By default the client is this process, so agentlink takes its sessions for the caller of a command."""
        self.box = box
        self.words = Words(seed=2)
        self.pid = pid or os.getpid()

    def open_session(self) -> Claude:
        """A new session with one turn on disk, registered as live."""
        session = Claude(self.words, str(self.box.project), time.time(), self.box.home)
        pid = self.pid
        session.write(1)
        record = {"pid": pid, "sessionId": session.id, "cwd": session.cwd, "kind": "interactive", "status": "busy"}
        if (stat := Path(f"/proc/{pid}/stat")).exists():
            record["procStart"] = stat.read_text().rpartition(")")[2].split()[19]
        (self.box.home / f".claude/sessions/{pid}.json").write_text(json.dumps(record))
        return session

    def hook(self, session: Claude, event: str, **fields: Any) -> tuple[float, str]:
        """The summed time and the joined output of all the handlers that match."""
        payload = {"session_id": session.id, "transcript_path": str(session.path), "cwd": session.cwd}
        payload |= {"hook_event_name": event, "permission_mode": "default", "prompt_id": str(uuid.uuid4()), **fields}
        env = {"CLAUDE_PID": str(self.pid), "CLAUDE_CODE_SESSION_ID": session.id, "CLAUDE_PROJECT_DIR": session.cwd}
        env |= {"CLAUDE_CODE_ENTRYPOINT": "cli"}
        env |= {"CLAUDE_ENV_FILE": str(self.box.home / f"tmp/{session.id}.sh")} if event == "SessionStart" else {}
        subject = fields.get("tool_name") or fields.get("source")
        runs = []
        for group in json.loads((self.box.home / ".claude/settings.json").read_bytes())["hooks"].get(event, []):
            matcher = group.get("matcher") or "*"
            match = re.fullmatch if re.fullmatch(r"[\w|]+", matcher) else re.search
            if matcher == "*" or not subject or match(matcher, subject):
                for entry in group["hooks"]:
                    argv = ["sh", "-c", entry["command"]]
                    runs.append(self.box.run(argv, json.dumps(payload).encode(), **env))
        return sum(seconds for seconds, _ in runs), "".join(text for _, text in runs)

    def tool_call(self, session: Claude, name: str, arguments: Json, response: Json | None) -> tuple[float, str]:
        call = {"tool_name": name, "tool_input": arguments, "tool_use_id": f"toolu_{uuid.uuid4().hex[:24]}"}
        before = self.hook(session, "PreToolUse", **call)
        after = self.hook(session, "PostToolUse", **call, tool_response=response) if response else (0, "")
        return max(before[0], after[0]), before[1] + after[1]
