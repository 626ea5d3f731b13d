"""Writes to the terminal. Other people's text must not be able to drive it."""

from __future__ import annotations

from .. import envelope, files, startup


def text(*lines: str) -> None:
    files.write_all(1, (envelope.printable("\n".join(lines)) + "\n").encode(errors="replace"))


def data(value: object) -> None:
    files.write_all(1, startup.dumps(value).encode() + b"\n")


def warn(*problems: str) -> None:
    for problem in problems:
        files.write_all(2, f"agentlink: {envelope.printable(' '.join(problem.split()))}\n".encode(errors="replace"))
