"""The parsers by name. Only those that an output needs are imported."""

from __future__ import annotations

from ..lines import Run

PARSER_NAMES = (
    *("auto", "generic", "log", "diagnostics", "traces"),
    *("pytest", "unittest", "jest", "vitest", "mocha", "node-test", "cargo-test", "go-test"),
    *("diff", "git-log", "git-status", "grep", "paths", "ls"),
)


def apply_parser(name: str, lines: list[str], run: Run) -> list[str]:
    return lines
