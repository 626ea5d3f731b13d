"""Shortens the output of `go test` to its failures and package results.

With `-v`, what a test logs comes before its result line; without `-v`, it comes after. Both orders are handled.
"""

from __future__ import annotations

from collections import Counter

from ...startup import lazy
from ...text import shared_start
from ..caps import head_and_tail, omitted
from ..lines import Pinned, Run, size, trouble
from .failures import Failure, assemble

MANY_PACKAGES = 6
FEW_TESTS = 10
RARE_LOG = 3  # what passing tests log is routine if it comes more often than this
LOGS_SHOWN = 4_000  # characters: up to here lines count as the same by their message, and beyond by their place
_PASSING_PACKAGE = lazy(r"ok (\S+) (?:(\(cached\))|[\d.]+s)$")
_EVENT = lazy(r"=== (?:RUN|PAUSE|CONT|NAME) +(\S*)")
_RESULT = lazy(r" *--- (PASS|FAIL|SKIP): (\S+)")
_PACKAGE = lazy(r"(?:ok  |FAIL)\t\S")


def parse(lines: list[str], run: Run) -> list[str]:
    parts: list[str | Failure] = []
    logs: dict[str, list[str]] = {}
    results: dict[str, str] = {}
    current = None
    passed = without_tests = 0
    for line in [*lines, None]:
        if line is None or _PACKAGE.match(line) or line.startswith("panic: "):
            parts += _package(logs, results)
            if line:
                parts.append(Pinned(" ".join(line.split())))
            passed += sum(result == "PASS" for result in results.values())
            logs = {}
            results = {}
            current = None
        elif event := _EVENT.match(line):
            current = logs.setdefault(event[1], [])
        elif result := _RESULT.match(line):
            outcome, name = result.groups()
            if results.get(name) != "FAIL":  # `-count` repeats tests, and a later pass must not hide a failure
                results[name] = outcome
            current = logs.setdefault(name, [])
        elif current is not None and line.startswith("    "):
            current.append(line)
        elif line.endswith("[no test files]") and len(lines) > 3:
            without_tests += 1
        elif line not in ("PASS", "FAIL") and not line.startswith("go: downloading "):
            parts.append(line)
    counts = {"passing test": passed, "untested package": without_tests}
    markers = [Pinned(omitted(count, noun)) for noun, count in counts.items() if count]
    return [*markers, *_join_passing_packages(assemble(parts, run))]


def _join_passing_packages(lines: list[str]) -> list[str]:
    """Return `lines` with the `ok` lines of six or more passing Go packages joined into one, `ok N packages: …`."""
    passing = {number: match for number, line in enumerate(lines) if (match := _PASSING_PACKAGE.match(line))}
    if len(passing) < MANY_PACKAGES:
        return lines
    cached = sum(bool(match[2]) for match in passing.values())
    names = [match[1] for match in passing.values()]
    folder = shared_start(names).rpartition("/")[0] + "/"
    if folder == "/":
        listed = ", ".join(names)
    else:
        listed = folder + "{" + ", ".join(name.removeprefix(folder) for name in names) + "}"
    note = f" ({cached} cached)" if cached else ""
    joined = Pinned(f"ok {len(names)} packages{note}: {listed}")
    last = max(passing)
    before = [line for number, line in enumerate(lines[:last]) if number not in passing]
    return [*before, joined, *lines[last + 1 :]]


def _package(logs: dict[str, list[str]], results: dict[str, str]) -> list[str | Failure]:
    parts: list[str | Failure] = []
    parents = {name.rpartition("/")[0] for name in logs if results.get(name, "FAIL") == "FAIL"}
    hidden = 0
    logged = sum(size(log) for name, log in logs.items() if results.get(name) == "PASS")
    kind = _message if logged <= LOGS_SHOWN else _place
    times = Counter(kind(line) for log in logs.values() for line in log)
    for name, log in logs.items():
        result = results.get(name)
        if result == "FAIL" and name in parents:  # it failed with a subtest, which has the report
            if log:
                parts += ["--- FAIL: " + name, *head_and_tail(log, 2, 2)]
        elif result == "FAIL":
            parts.append(Failure("--- FAIL: " + name, log))
        elif result == "SKIP":
            parts.append(" ".join(["--- SKIP:", name, *(line.strip() for line in log[-1:])]))
        elif result is None and name and name not in parents:  # it hung or crashed, or the text was cut
            parts += ["=== RUN " + name, *log]
        elif len(logs) <= FEW_TESTS and log:  # a few tests were run with -v in order to read what they log
            parts += [f"--- {result}: {name}", *log]
        else:
            telling = [line for line in log if trouble(line) or times[kind(line)] <= RARE_LOG]
            if telling:
                parts += [f"--- {result}: {name}", *telling]
            hidden += len(log) - len(telling)
    return [*parts, omitted(hidden, "logged line")] if hidden else parts


def _place(line: str) -> str:
    return line.partition(": ")[0]


def _message(line: str) -> str:
    return line.split(": ", 1)[-1]
