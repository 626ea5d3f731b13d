"""Writes transcripts in the shape of tests/samples/, without forks, rewinds or old layouts.

Most bytes are prompt copies and tool output; about 3% is speech.
"""

from __future__ import annotations

import itertools
import json
import os
import re
import time
from collections import deque
from pathlib import Path
from typing import Any

from .words import Words, stamp

Json = dict[str, Any]
NEEDLE = "zanzibar retry bug"  # its first word is said in three sessions, the others in most


class Session:
    """One transcript. `title` and `tail` (the last ten messages) are what a reader should find."""

    agent: str
    path: Path

    def __init__(self, words: Words, cwd: str, ended: float) -> None:
        self.words = words
        self.cwd = cwd
        self.ended = ended
        self.id = words.id()
        self.title = words.speech(3, 6)[:-1]
        self.tail: deque[tuple[str, str]] = deque(maxlen=10)
        self.at = stamp(ended)
        self.size = 0
        self._pending: list[str] = []

    def head(self) -> None:
        raise NotImplementedError

    def turn(self, prompt: str) -> None:
        raise NotImplementedError

    def emit(self, record: Json) -> None:
        self._pending.append(json.dumps(record, ensure_ascii=False, separators=(",", ":")) + "\n")

    def flush(self) -> None:
        with self.path.open("ab") as file:
            self.size += file.write("".join(self._pending).encode())
        self._pending.clear()

    def write(self, size: float, needle: bool = False) -> None:
        """Write whole turns until the file has `size` bytes, with NEEDLE half way if asked."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.head()
        while self.size < size or needle:
            prompt = self.words.speech(5, 60)
            if needle and self.size >= size / 2:
                prompt = f"The {NEEDLE} is back."
                needle = False
            self.turn(prompt)
            self.flush()
        os.utime(self.path, (self.ended, self.ended))

    def resume(self, prompt: str) -> None:
        """Add a turn now."""
        self.ended = time.time()
        self.at = stamp(self.ended)
        self.turn(prompt)
        self.flush()


class Claude(Session):
    agent = "claude"

    def __init__(self, words: Words, cwd: str, ended: float, home: Path) -> None:
        super().__init__(words, cwd, ended)
        self.path = home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", cwd) / f"{self.id}.jsonl"
        self._parent: str | None = None

    def aside(self, kind: str, **fields: Any) -> None:
        self.emit({"type": kind, **fields, "sessionId": self.id})

    def node(self, kind: str, **fields: Any) -> None:
        parent = self._parent
        self._parent = self.words.id()
        self.emit({
            "parentUuid": parent, "isSidechain": False, "type": kind, **fields, "uuid": self._parent,
            "timestamp": self.at, "userType": "external", "entrypoint": "cli", "cwd": self.cwd,
            "sessionId": self.id, "version": "2.1.358", "gitBranch": "main",
        })  # fmt: skip

    def reply(self, message_id: str, block: Json) -> None:
        if block["type"] == "text":
            self.tail.append(("assistant", block["text"]))
        stop = "end_turn" if message_id.endswith("end") else "tool_use"
        self.node("assistant", message={
            "id": message_id, "type": "message", "role": "assistant", "model": "claude-opus-5-6",
            "content": [block], "stop_reason": stop, "usage": {"input_tokens": 100, "output_tokens": 10},
        })  # fmt: skip

    def head(self) -> None:
        self.aside("mode", mode="normal")
        self.aside("permission-mode", permissionMode="default")

    def turn(self, prompt: str) -> None:
        words = self.words
        first = self._parent is None
        self.tail.append(("user", prompt))
        message = {"role": "user", "content": prompt}
        self.node("user", message=message, promptId=words.id(), origin={"kind": "human"}, promptSource="typed")
        if first:
            self.node("attachment", attachment={"type": "prompt_snapshot", "systemPrompt": [words.bulk(30_000)]})
            self.aside("api-request-shape", shape={"system": [{"type": "text", "text": words.bulk(60_000)}]})
        self.aside("api-request-blob", message={"role": "user", "content": [{"type": "text", "text": prompt}]})
        for step in range(words.random.randint(1, 6)):
            key = words.id().replace("-", "")[:24]
            output = words.output()
            self.reply(f"msg_{key}", {"type": "thinking", "thinking": words.speech(10, 80), "signature": "bW9jaw=="})
            if step % 2 == 0:
                self.reply(f"msg_{key}", {"type": "text", "text": words.speech(5, 40)})
            call = {"type": "tool_use", "name": "Bash", "input": {"command": "make check"}, "id": f"toolu_{key}"}
            self.reply(f"msg_{key}", call)
            result = {"tool_use_id": f"toolu_{key}", "type": "tool_result", "content": output, "is_error": False}
            details = {"stdout": output, "stderr": "", "interrupted": False, "isImage": False}
            self.node("user", message={"role": "user", "content": [result]}, toolUseResult=details)
        self.reply(f"msg_{words.id()[:8]}end", {"type": "text", "text": words.speech(20, 250)})
        self.node("system", subtype="turn_duration", durationMs=4200)
        self.aside("last-prompt", lastPrompt=prompt, leafUuid=self._parent)
        self.aside("ai-title", aiTitle=self.title)


class Codex(Session):
    agent = "codex"

    def __init__(self, words: Words, cwd: str, ended: float, home: Path) -> None:
        super().__init__(words, cwd, ended)
        name = time.strftime(f"%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S-{self.id}.jsonl", time.gmtime(ended))
        self.path = home / ".codex/sessions" / name
        self._ordinals = itertools.count()
        self._turn = ""

    def line(self, kind: str, payload: Json) -> None:
        self.emit({"timestamp": self.at, "ordinal": next(self._ordinals), "type": kind, "payload": payload})

    def item(self, kind: str, **fields: Any) -> None:
        item = {"type": kind, "id": self.words.id(), **fields}
        self.line("event_msg", {"type": "item_completed", "thread_id": self.id, "turn_id": self._turn, "item": item})

    def model_view(self, role: str, text: str) -> None:
        content = [{"type": "output_text" if role == "assistant" else "input_text", "text": text}]
        self.line("response_item", {"type": "message", "role": role, "content": content})

    def reply(self, text: str, phase: str) -> None:
        self.tail.append(("assistant", text))
        self.item("AgentMessage", content=[{"type": "Text", "text": text}], phase=phase)
        self.model_view("assistant", text)

    def head(self) -> None:
        self.line("session_meta", {
            "session_id": self.id, "id": self.id, "timestamp": self.at, "cwd": self.cwd,
            "originator": "codex-tui", "cli_version": "0.177.3", "source": "cli", "thread_source": "user",
            "base_instructions": {"text": self.words.bulk(20_000)}, "history_mode": "paginated",
            "git": {"commit_hash": "0" * 40, "branch": "main"},
        })  # fmt: skip
        self.model_view("developer", self.words.bulk(50_000))
        self.model_view("user", f"<environment_context>\n  <cwd>{self.cwd}</cwd>\n</environment_context>")

    def turn(self, prompt: str) -> None:
        words = self.words
        self._turn = self.words.id()
        self.tail.append(("user", prompt))
        self.line("event_msg", {"type": "task_started", "turn_id": self._turn})
        self.line("turn_context", {"turn_id": self._turn, "cwd": self.cwd, "model": "gpt-5.5"})
        self.model_view("user", prompt)
        self.item("UserMessage", content=[{"type": "text", "text": prompt, "text_elements": []}])
        for step in range(words.random.randint(1, 6)):
            key = f"call_{words.id()[:8]}"
            output = words.output()
            if step % 2 == 0:
                self.reply(words.speech(5, 40), "commentary")
            call = {"type": "function_call", "name": "exec_command", "arguments": '{"cmd":"make check"}'}
            self.line("response_item", {**call, "call_id": key})
            self.item(
                "CommandExecution", command=["/bin/bash", "-lc", "make check"], cwd=f"file://{self.cwd}",
                source="unified_exec_startup", status="completed", aggregated_output=output, exit_code=0,
            )  # fmt: skip
            self.line("response_item", {"type": "function_call_output", "call_id": key, "output": output})
            self.line("event_msg", {"type": "token_count", "info": {"total_token_usage": {"total_tokens": 550}}})
        self.reply(answer := words.speech(20, 250), "final_answer")
        self.line("event_msg", {"type": "task_complete", "turn_id": self._turn, "last_agent_message": answer})
