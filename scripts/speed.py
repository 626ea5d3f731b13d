#!/usr/bin/env python3
"""Time agentlink as its users meet it: scripts/speed.py [--only ROW...] [--scale N] [--memories FILE] [--json]

In a scratch HOME and git project, `install --agent claude` is run. Hook rows feed an event to every matching
handler in the settings.json that it wrote, and add up their times; of a tool call's two events the slower counts.
The server is the one in .claude.json. Commands run as `python -S -m agentlink`, so that the machine's
site-packages do not count. The project holds 3,000 made-up memories, or those of --memories; the history rows
have a HOME of their own, with 1,000 made-up sessions. --scale multiplies both.

Each round runs the floor, `python -I -S -c pass`, and then the work. A result is the work's median wall time
over the floor's, after warm-up: bytecode and files are cached, and the store has gone quiet. A busy machine
inflates the long rows most, so rerun a near miss. It exits 0 if every target is met.
"""

from __future__ import annotations

import argparse
import json
import signal
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

from harness import memories
from harness.box import Failed, require, scratch_folder
from harness.rows import Rows
from harness.transcripts import Json

# row: (most multiples of the floor at scale 1, the same at scale 10, what is timed)
TARGETS = {
    "idle": (2.0, 2.0, "hook with nothing to do"),
    "edit": (3.2, 3.2, "hook recording an edit"),
    "write": (3.8, 3.8, "hook after a command that wrote a file"),
    "write-large": (7.6, 7.6, "the same among 100,000 files; at most twice the row above"),
    "pytest": (3.8, 3.8, "hook filtering 30 KB of pytest output"),
    "briefing": (4.0, 5.0, "subagent briefing"),
    "prompt": (3.8, 4.8, "prompt hook that finds a memory"),
    "start": (3.0, 3.0, "session start"),
    "mcp": (3.0, 3.0, "MCP start to tools/list"),
    "log": (50.0, 50.0, "filter of a 10 MB log"),
    "list-first": (7.0, 15.0, "list of the newest 20, no index.db"),
    "list-again": (6.0, 15.0, "the same, a second time"),
    "read-claude": (5.0, 7.5, "last 10 of a 100 MB transcript, no index.db"),
    "read-codex": (5.0, 7.5, "the same for Codex"),
    "handoff": (100.0, 100.0, "handoff of the 100 MB Claude Code transcript"),
    "search-first": (375.0, 3750.0, "search that indexes the whole history (one run)"),
    "search": (7.0, 16.0, "search of all sessions, warm"),
}


def measure(rows: Rows, row: str) -> Json:
    """Up to 60 rounds; fewer, but at least 5, where they take over 3 s."""
    name, _, variant = row.partition("-")
    on_history: dict[str, Callable[[int], float]] = {
        "list": partial(rows.listing, cold=variant == "first"),
        "read": partial(rows.read, agent=variant),
        "handoff": rows.handoff,
        "search": partial(rows.search, cold=variant == "first"),
    }
    work, box = (on_history[name], rows.archive) if name in on_history else (getattr(rows, name), rows.box)
    work = partial(rows.write, large=bool(variant)) if name == "write" else work
    rows.note = ""
    rows.found = 0
    warm_up, rounds = (0, 1) if row == "search-first" else (2, 60)
    for n in range(warm_up):
        work(n)
    floors: list[float] = []
    times: list[float] = []
    deadline = time.monotonic() + 3
    while len(times) < rounds and (len(times) < 5 or time.monotonic() < deadline):
        floors += [box.run([sys.executable, "-I", "-S", "-c", "pass"])[0] for _ in range(2 if times else 10)]
        times.append(work(warm_up + len(times)))
    ms = 1000 * median(times)
    floor = 1000 * median(floors)
    note = f"{10_000 / ms:.0f} MB/s" if row == "log" else rows.note
    return {"ratio": round(ms / floor, 2), "ms": round(ms, 1), "floor_ms": round(floor, 1), "note": note}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=TARGETS, default=TARGETS, metavar="ROW", help=" ".join(TARGETS))
    parser.add_argument("--scale", type=int, choices=range(1, 101), default=1, metavar="N", help="N x 0.6 GB of disk")
    parser.add_argument("--memories", type=Path, metavar="FILE", help="JSON Lines, as `agentlink export` writes")
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    results: list[Json] = []
    given = memories.read(args.memories) if args.memories else memories.made_up(3000)
    signal.signal(signal.SIGALRM, lambda *_: require(False, "timed out"))
    with scratch_folder() as scratch:
        rows = Rows(scratch, args.scale, given)
        for row in (row for row in TARGETS if row in args.only):
            low, high, what = TARGETS[row]
            result: Json = {"row": row, "target": round(low + (high - low) * (args.scale - 1) / 9, 1)}
            if row == "write-large" and (small := [r["ratio"] for r in results if r["row"] == "write" and r["ok"]]):
                result["target"] = round(2 * small[0], 1)
            signal.alarm(120 * args.scale)
            try:
                result |= measure(rows, row)
                result["ok"] = result["ratio"] <= result["target"]
                figures = "{ratio:7.2f}x  target {target:6.1f}x {ms:8.1f} ms".format(**result)
            except (Failed, OSError, LookupError, TypeError, ValueError) as error:  # or a reply of the wrong shape
                result |= {"ok": False, "note": str(error) if isinstance(error, Failed) else repr(error)}
                figures = "no result".center(36)
            signal.alarm(0)
            results.append(result)
            if not args.json:
                verdict = "ok" if result["ok"] else "MISS"
                note = result["note"] and f": {result['note']}"
                print(f"{row:13}{figures}  {verdict:6}{what}{note}", flush=True)
    missed = [result["row"] for result in results if not result["ok"]]
    summary = f"{len(results) - len(missed)} of {len(results)} targets met at scale {args.scale}"
    summary += f"; missed: {', '.join(missed)}" if missed else ""
    print(json.dumps({"rows": results, "summary": summary}) if args.json else summary)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
