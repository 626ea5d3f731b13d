"""Shortens the output of Python's unittest, and of runners built on it such as Django's, to failures and totals."""

from __future__ import annotations

from ...startup import lazy
from ..caps import omitted
from ..lines import Pinned, Run
from .failures import Failure, assemble

HEAVY_RULE = "=" * 70
LIGHT_RULE = "-" * 70
_OUTCOME = lazy(r"(?:.* \.\.\. )?(ok|skipped .*|expected failure|FAIL|ERROR)$|[.sxEF]+$")
_TEST = lazy(r"\w+ \([\w.]+\)(?: \.\.\. ?)?$")
_ENDING = lazy(r"Ran \d+ tests? in |(?:OK|FAILED)(?: \(.*\))?$")


def parse(lines: list[str], run: Run) -> list[str]:
    last_counts = max((n for n, line in enumerate(lines) if line.startswith("Ran ")), default=-1)
    has_details = HEAVY_RULE in lines
    parts: list[str | Failure] = []
    at = dropped = 0
    while at < len(lines):
        line = lines[at]
        at += 1
        following = lines[at] if at < len(lines) else ""
        if line == HEAVY_RULE and following.startswith(("FAIL: ", "ERROR: ", "UNEXPECTED SUCCESS: ")):
            start = at = at + 1
            while at < len(lines) and not _ends_failure(lines, at):
                at += 1
            parts.append(_failure(following, lines[start:at]))
        elif _ENDING.match(line):
            parts.append(Pinned(line))
        elif line == LIGHT_RULE and following.startswith("Ran "):
            continue
        elif _is_progress(line, following, has_details) and (at <= last_counts or (last_counts < 0 and following)):
            dropped += 1
        else:
            parts.append(line)
    report = assemble(parts, run)
    if dropped > 0 and last_counts < 0:
        return [omitted(dropped, "progress line"), *report]
    return report


def _is_progress(line: str, following: str, has_details: bool) -> bool:
    if _TEST.match(line):  # a test with a docstring takes two lines
        return _is_progress(following, "", has_details)
    outcome = _OUTCOME.match(line)
    if not outcome:
        return False
    shows_failure = outcome[1] in ("FAIL", "ERROR") or (not outcome[1] and line.strip(".sx"))
    return has_details or not shows_failure


def _ends_failure(lines: list[str], at: int) -> bool:
    following = lines[at + 1] if at + 1 < len(lines) else ""
    if lines[at] == HEAVY_RULE:
        return following.startswith(("FAIL: ", "ERROR: ", "UNEXPECTED SUCCESS: "))
    return lines[at] == LIGHT_RULE and following.startswith("Ran ")


def _failure(name: str, lines: list[str]) -> Failure:
    detail = [line for line in lines if line not in (LIGHT_RULE, "Traceback (most recent call last):")]
    raised = [line for line in detail if line.partition(":")[0].endswith(("Error", "Exception"))]
    message = raised[-1] if raised else ""
    return Failure(name, [line for line in detail if not line.startswith("? ")], message)
