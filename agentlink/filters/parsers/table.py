"""Lists the output parsers, recognises test runners by their output, and runs the right parsers for a filter rule.

A parser's module is imported only when it is needed.
"""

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
    "swift-test": (
        "\nTest Case '",
        "\nTest case '",
        "\nTest Suite '",
        " Test run with ",
        " Test run started.\n",
        " recorded an issue ",
    ),
}
_XCODE_SIGNS = ("' from project '", "\n** BUILD ", "\n** TEST ")
# Their output is an answer rather than a report of work, so no other parser may touch it.
LISTINGS = ("diff", "git-log", "git-status", "grep", "paths", "ls", "github")
PARSER_NAMES = ("auto", "generic", "log", "diagnostics", "msbuild", "traces", *RUNNERS, *LISTINGS)
FEW_LINES = 3  # so few that no general parser could gain anything


def apply_parser(name: str, lines: list[str], run: Run) -> list[str]:
    """Shorten `lines` with the parser `name` and any general parsers that follow it, and return the result.

    The name "auto" chooses parsers by looking at the output.
    """
    if name in LISTINGS or name in ("log", "generic", "traces"):
        return parse_with(name, lines, run)
    if name == "msbuild":
        return parse_with("generic", parse_with("traces", parse_with(name, lines, run), run), run)
    runners = [name] if name in RUNNERS else []
    if name == "auto":
        text = "\n".join(["", *lines, ""])
        runners = [runner for runner, signs in RUNNERS.items() if any(sign in text for sign in signs)]
        if any(sign in text for sign in _XCODE_SIGNS):
            lines = parse_with("xcodebuild", lines, run)
    for runner in runners:
        run.runners.append(runner)
        lines = parse_with(runner, lines, run)
    if run.runners and sum(1 for line in lines if line and not isinstance(line, Pinned)) <= FEW_LINES:
        return [line for line in lines if line]
    if name == "auto" and not run.runners and _is_log(lines, run):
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


def _is_log(lines: list[str], run: Run) -> bool:
    """Return True if the output is a long log that should be summarised.

    A log that holds results, such as measurements, is summarised only if it is over the size limit.
    """
    if not _load("log_entries").is_long_log(lines, run.budget):
        return False
    return run.size(lines) > run.budget or not _load("log").holds_results(lines)
