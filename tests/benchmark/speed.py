"""Times agentlink against the bare interpreter: python3 -m tests.benchmark.speed

Each round runs `python -I -S -c pass` and then the work, whose result is checked. Figures are medians.
"""

import json
import random
import statistics
import sys
import time
import uuid

from agentlink.install import commands

from ..stand_ins import pytest_output
from ..support import LAUNCHER, Home, remove_tree

ROUNDS = 25


def server_log(size):
    rng, lines = random.Random(1), []
    kinds = (
        "INFO GET /api/orders/{} 200 in {}ms id={}",
        "DEBUG token cache hit {} ttl={}s id={}",
        "WARN slow {} {}ms {}",
    )
    while size > 0:
        values = rng.randrange(99_999), rng.randrange(900), uuid.UUID(int=rng.getrandbits(128))
        lines.append(
            f"2026-01-02T03:{len(lines) // 60 % 60:02}:{len(lines) % 60:02}Z {rng.choice(kinds).format(*values)}\n"
        )
        size -= len(lines[-1])
    lines[len(lines) // 3] = "2026-01-02T03:04:05Z ERROR ledger checksum mismatch\n"
    return "".join(lines)


def hook_call(home, command, stdout):
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_response": {"stdout": stdout}}
    payload = {"session_id": "s", "cwd": str(home.project), "hook_event_name": "PostToolUse", **call}
    return commands.hook("claude"), json.dumps(payload)


def main():
    home = Home()
    rows = {
        "hook with nothing to do": (*hook_call(home, "echo hi", "hi"), ""),
        "hook cutting and storing 30 KB of pytest": (*hook_call(home, "pytest -v", pytest_output(360)), "360 passed"),
        "server start to tools/list": (LAUNCHER, '{"jsonrpc":"2.0","id":1,"method":"tools/list"}\n', "ask_session"),
        "filter and store a 10 MB log": (
            [*LAUNCHER, "filter", "--command=kubectl logs api"],
            server_log(10**7),
            "ledger",
        ),
    }

    def timed(argv, given="", expected=""):
        data, started = given.encode(), time.perf_counter()
        done = home.run(argv, stdin=data, timeout=None)  # with a timeout, the wait would poll
        assert expected.encode() in done.stdout and len(done.stdout) < 10_000, done.stderr
        return time.perf_counter() - started

    for name, row in rows.items():
        pairs = [(timed([sys.executable, "-I", "-S", "-c", "pass"]), timed(*row)) for _ in range(ROUNDS + 2)][2:]
        floor, work = map(statistics.median, zip(*pairs))
        print(f"{name}: {work * 1000:.0f} ms, {work / floor:.1f} times the interpreter's {floor * 1000:.0f} ms")
    remove_tree(home.path)


if __name__ == "__main__":
    main()
