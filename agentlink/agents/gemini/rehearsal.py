"""Imitates Gemini CLI's shell calls and session log, so that `doctor --self-test` can run without the client."""

from __future__ import annotations

import uuid
from pathlib import Path

from ... import startup

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..protocol import Stage

CAPTURE = ""


def run_command(stage: Stage, command: str) -> tuple[int, str]:
    return stage.shell("bash", command)


def write_session(stage: Stage, prompt: str) -> str:
    session = str(uuid.uuid4())
    folder = Path(stage.home, ".gemini", "tmp", "project", "chats")
    folder.mkdir(parents=True)
    (folder.parent / ".project_root").write_text(stage.home)
    said = {"id": "1", "timestamp": "2026-01-02T03:04:05Z", "type": "user", "content": [{"text": prompt}]}
    lines = "".join(startup.dumps(record) + "\n" for record in ({"sessionId": session}, said))
    (folder / f"session-2026-01-02T03-04-{session[:8]}.jsonl").write_text(lines)
    return session
