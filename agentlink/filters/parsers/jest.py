"""Shortens Jest's output to its totals and one copy of each failure, dropping the list of passing tests."""

from __future__ import annotations

from ..lines import Pinned, Run
from .failures import Failure, assemble, block_end
from .spec_tree import TICKS, prune, without_excerpts

COUNTS = ("Test Suites: ", "Tests: ", "Snapshots: ")
NOISE = (*TICKS, "○ ", "✎ ", "PASS ", "Ran all test suites", "Time:  ", "Snapshots:   0 total")


def parse(lines: list[str], run: Run) -> list[str]:
    has_counts = any(line.startswith("Tests: ") for line in lines)
    noise = (*NOISE, "✕ ", "× ") if any(line.startswith("  ● ") for line in lines) else NOISE
    parts: list[str | Failure] = []
    plain: list[str] = []
    seen = set()
    file = ""
    at = 0
    while at < len(lines):
        line = lines[at]
        at += 1
        if line.startswith(("FAIL ", " FAIL ")):
            file = line.strip()[4:].partition(" (")[0].strip()
        if line.startswith("  ● ") and line != "  ● Console":
            start = at
            at = block_end(lines, at, 2)
            name = f"FAIL {file} › {line[4:]}" if file else line.strip()
            failure = Failure(name, _detail(lines[start:at]))
            if (failure.name, *failure.detail) not in seen:  # a long run repeats its failures at the end
                seen.add((failure.name, *failure.detail))
                parts += [*_without_noise(plain, noise, file), failure]
                plain = []
        elif line.startswith(COUNTS) and not line.startswith(noise):
            plain.append(Pinned(" ".join(line.split())))
        elif line != "Summary of all failing tests":
            plain.append(line)
    parts += prune(plain, lambda text: text.startswith(noise), has_counts)
    return assemble(parts, run)


def _without_noise(lines: list[str], noise: tuple[str, ...], file: str) -> list[str]:
    """Return the lines that precede a Jest failure, minus the `FAIL file` line and those with a prefix in `noise`."""
    others = [line for line in lines if line.split()[:2] != ["FAIL", file]]
    return prune(others, lambda text: text.startswith(noise), has_counts=True)


def _detail(lines: list[str]) -> list[str]:
    lines = without_excerpts(lines)
    has_statement = any(line.startswith("    > ") and "expect(" in line for line in lines)
    return [
        line.replace("  at Object.<anonymous> (", "at (")
        for line in lines
        if not (has_statement and line.startswith("    expect(received)."))
    ]
