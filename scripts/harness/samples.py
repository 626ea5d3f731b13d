"""The recorded transcripts, hook events and command outputs that the tests use."""

from __future__ import annotations

import json
import shutil
from pathlib import Path
from typing import NamedTuple

from . import ROOT

SAMPLES = ROOT / "tests/samples"
CASES = ROOT / "tests/benchmark/cases"


class Recorded(NamedTuple):
    command: str
    exit_code: int
    output: bytes


def recorded(name: str) -> Recorded:
    case = json.loads((CASES / name / "case.json").read_bytes())
    return Recorded(case["command"], case["exit_code"], (CASES / name / "output.txt").read_bytes())


def copy_transcripts(home: Path) -> list[Path]:
    """Without the records of live sessions, which name processes and sockets of another machine."""
    shutil.copytree(SAMPLES / "claude/store/.claude/projects", home / ".claude/projects", dirs_exist_ok=True)
    shutil.copytree(SAMPLES / "codex/store/.codex", home / ".codex", dirs_exist_ok=True)
    (home / ".codex/thread-writer-locks").mkdir(exist_ok=True)  # empty, as when every session is closed
    shutil.copytree(SAMPLES / "gemini/store/.gemini", home / ".gemini", dirs_exist_ok=True)
    patterns = (".claude/projects/*/*.jsonl", ".codex/**/rollout-*.jsonl", ".gemini/tmp/*/chats/*.jsonl")
    return sorted(path for pattern in patterns for path in home.glob(pattern))
