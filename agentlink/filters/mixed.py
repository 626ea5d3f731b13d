"""Find a test run inside the output of a chain that also prints content, such as `git diff && pytest`."""

from __future__ import annotations

from .patterns import lazy
from .terminal import visible_lines

# parser: (the first line of a run, its last line)
BOUNDS = {
    "pytest": (
        lazy(r"=+ test session starts =+$|[.sxXFE]+ +\[ *\d+%\]$"),
        lazy(r"(?:=+ )?\d+ (?:passed|failed|error|skipped).* in [\d.]+s\b"),
    ),
    "unittest": (lazy(r"\w+ \([\w.]+\) \.\.\. |={70}$"), lazy(r"Ran \d+ tests? in ")),
    "jest": (lazy(r" ?(?:PASS|FAIL) +\S"), lazy(r"Tests: +\d")),
    "vitest": (lazy(r" RUN +v\d"), lazy(r" +Tests +\d")),
    "cargo-test": (lazy(r"running [1-9]\d* tests?$"), lazy(r"test result: (?!ok\. 0 passed)")),
}


def split_run(parser: str, text: str) -> tuple[str, str, str] | None:
    """The text before the run, the run, and the text after it. None unless there is exactly one run."""
    first, last = BOUNDS[parser]
    raw = text.split("\n")
    lines = ["".join(visible_lines(line[:400])[-1:]) for line in raw]
    ends = [number + 1 for number, line in enumerate(lines) if last.match(line)]
    start = next((number for number, line in enumerate(lines) if first.match(line)), len(lines))
    if len(ends) != 1 or start >= ends[0]:
        return None
    begin, end = (sum(map(len, raw[:count])) + count for count in (start, ends[0]))
    return text[:begin], text[begin:end], text[end:]
