"""A seeded history of Claude Code and Codex sessions. Only its dates depend on the clock.

At scale 1 there are 1,000 sessions in 40 projects over two years, about 500 MB: one 100 MB transcript for
each client, and the rest of log-normal size, three in five of them Claude's.
"""

from __future__ import annotations

import json
import time
from pathlib import Path

from .transcripts import Claude, Codex, Session
from .words import MB, Words


class History:
    """Writes the history. `sessions` is newest first; `large` and `needles` point into it."""

    def __init__(self, home: Path, scale: int = 1, seed: int = 1) -> None:
        words = Words(seed)
        count = 1000 * scale
        newest = time.time() - 3600
        self.sessions: list[Session] = []
        for n in range(count):
            client = Claude if n % 5 < 3 else Codex
            cwd = f"/home/dev/project-{words.random.randrange(40)}"
            self.sessions.append(client(words, cwd, int(newest - n * 730 * 86400 / count), home))
        self.large = {session.agent: session for session in self.sessions[2:4]}
        self.needles = [self.large["claude"], self.sessions[count // 2 + 3], self.sessions[-3]]
        for session in self.sessions:
            large = session in self.large.values()
            size = 100 * MB * scale if large else min(10 * MB, words.random.lognormvariate(11.95, 1.05))
            session.write(size, needle=session in self.needles)
        with (home / ".codex/session_index.jsonl").open("x", encoding="utf-8") as index:
            for session in reversed(self.sessions):
                if session.agent == "codex":
                    entry = {"id": session.id, "thread_name": session.title, "updated_at": session.at}
                    index.write(json.dumps(entry) + "\n")
        (home / ".codex/thread-writer-locks").mkdir()
        self.size = sum(session.size for session in self.sessions)
