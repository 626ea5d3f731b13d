"""The parsers by name, and how a test runner is known by its output. Only the parsers that are needed are imported."""

from __future__ import annotations

from ... import startup
from ..lines import Pinned, Run

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# runner: text that its output has and others' has not
RUNNERS = {
    "pytest": ("= test session starts =", "= short test summary info =", "= FAILURES =", "  [100%]\n"),
    "unittest": ("----------\nRan ",),
    "jest": ("\nTest Suites: ",),
    "vitest": ("\n Test Files  ",),
    "bun-test": ("\nbun test v", "\n(pass) ", "\n(fail) ", " expect() calls\n"),
    "mocha": (" passing (",),
    "node-test": ("\nTAP version 1", "\n1..", "\nℹ tests "),
    "cargo-test": ("\ntest result: ",),
    "go-test": ("\n=== RUN  ", "\n--- FAIL: ", "\nok  \t"),
    "rspec": (" seconds to load)\n", " second to load)\n"),
}
# Their output is an answer rather than a report of work, so no other parser may touch it.
LISTINGS = ("diff", "git-log", "git-status", "grep", "paths", "ls", "github")
PARSER_NAMES = ("auto", "generic", "log", "diagnostics", "traces", *RUNNERS, *LISTINGS)
FEW_LINES = 3  # so few that no general parser could gain anything


def apply_parser(name: str, lines: list[str], run: Run) -> list[str]:
    if name in LISTINGS or name in ("log", "generic", "traces"):
        return parse_with(name, lines, run)
    for runner in [name] if name in RUNNERS else _runners_in(lines) if name == "auto" else []:
        run.runners.append(runner)
        lines = parse_with(runner, lines, run)
    if run.runners and sum(1 for line in lines if line and not isinstance(line, Pinned)) <= FEW_LINES:
        return [line for line in lines if line]
    if name == "auto" and not run.runners and _load("log_entries").is_long_log(lines, run.budget):
        return parse_with("log", lines, run)
    if any(line.endswith("━━━") for line in lines):
        lines = parse_with("biome", lines, run)
    for general in ("traces", "diagnostics", "generic"):
        lines = parse_with(general, lines, run)
    return lines


def parse_with(name: str, lines: list[str], run: Run) -> list[str]:
    return run.record(f"parser {name}", lines, _load(name).parse(lines, run))


def _load(name: str) -> Any:
    return startup.load("filters.parsers." + name.replace("-", "_"))


def _runners_in(lines: list[str]) -> list[str]:
    text = "\n".join(["", *lines, ""])
    return [runner for runner, signs in RUNNERS.items() if any(sign in text for sign in signs)]
