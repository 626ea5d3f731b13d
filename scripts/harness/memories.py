"""Memories to fill a project with, in the format of `agentlink import`, oldest first."""

from __future__ import annotations

import json
import time
from pathlib import Path

from .transcripts import Json
from .words import Words, stamp

_ROLES = {"core": 26, "docs": 15, "ci": 15, "tests": 15, "tls": 8, "http": 8, "tool": 7, "build": 6}
_SPAN_SECONDS = 300 * 86400


def made_up(count: int, seed: int = 3) -> list[Json]:
    """Shaped like a busy repository's commits: a subject, often a body (130 characters in all), and a few files."""
    words = Words(seed)
    now = time.time()
    rng = words.random
    found = []
    for n in range(count):
        (role,) = rng.choices(list(_ROLES), list(_ROLES.values()))
        body = "\n" + words.speech(3, int(rng.lognormvariate(3.3, 0.8)) + 3) if rng.random() < 0.75 else ""
        files = {f"{role}/part_{int(rng.paretovariate(0.5)) % 200}.c" for _ in range(rng.randint(1, 6))}
        memory: Json = {"id": words.id().replace("-", "")[:10], "kind": "task", "role": role, "files": sorted(files)}
        at = stamp(now - _SPAN_SECONDS * (count - n) / count)
        found.append({**memory, "text": f"{role}: {words.speech(5, 10)[:-1]}{body}", "created_at": at})
    return found


def read(path: Path) -> list[Json]:
    memories = [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]
    return sorted(memories, key=lambda memory: str(memory["created_at"]))


def write(path: Path, memories: list[Json]) -> Path:
    path.write_text("".join(json.dumps(memory) + "\n" for memory in memories), "utf-8")
    return path
