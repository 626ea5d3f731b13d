"""Shortens the output of `node --test` (the spec and TAP reporters), and TAP output from any other test runner."""

from __future__ import annotations

from ...startup import lazy
from ..caps import omitted
from ..lines import Pinned, Run, indent
from .failures import Failure, assemble, block_end
from .spec_tree import TICKS, prune

_RESULT = lazy(r" *(not )?ok(?: \d+\b|$)")
_FRAMING = lazy(r" *(?:# Subtest: |TAP version \d+$)| +1\.\.\d+$")
_COUNT = lazy(r"[#ℹ] (tests|suites|pass|fail|cancelled|skipped|skip|todo|duration_ms) +([\d.]+)$")
_BOOKKEEPING = lazy(r"(?:duration_ms|type|failureType|operator): |code: 'ERR_(?:TEST_FAILURE|ASSERTION)'|---$|\.\.\.$")
_REPEATED_FIELD = lazy(r" +(?:generatedMessage|code: 'ERR_ASSERTION|operator|diff)\b|\s*\}$")
_DURATION = lazy(r" \([\d.]+ms\)$")
SPEC_FAILURES = "✖ failing tests:"


def parse(lines: list[str], run: Run) -> list[str]:
    is_spec = not any(map(_RESULT.match, lines))
    parts = _spec(lines) if is_spec else _tap(lines)
    return _join_counts(assemble(parts, run))


def _tap(lines: list[str]) -> list[str | Failure]:
    parts: list[str | Failure] = []
    at = passed = 0
    while at < len(lines):
        line = lines[at]
        at += 1
        result = _RESULT.match(line)
        if not result:
            is_title = line.startswith("# ") and at < len(lines) and lines[at].startswith("ok ")
            is_noise = _FRAMING.match(line) or (is_title and _follows_pass(lines, at - 1))
            if not is_noise or at == len(lines):
                parts.append(line)
            continue
        start = at
        if at < len(lines) and lines[at].strip() == "---":
            at = block_end(lines, at, indent(line))
            at = next((n + 1 for n in range(start, at) if lines[n] == lines[start].replace("-", ".")), at)
        detail = _yaml(lines[start:at])
        while result[1] and at < len(lines) and _is_comment(lines[at]):
            detail.append(lines[at].lstrip(" #"))
            at += 1
        if not result[1]:
            passed += 1
        elif any("failureType: 'subtestsFailed'" in field for field in lines[start:at]):
            parts.append(Pinned(line.strip()))
        else:
            parts.append(Failure(line.strip(), detail))
    has_counts = any(map(_COUNT.match, lines))
    if passed > 0 and not has_counts:
        return [Pinned(omitted(passed, '"ok" line')), *parts]
    return parts


def _follows_pass(lines: list[str], at: int) -> bool:
    """Return True if `lines[at]` comes right after a TAP `ok` line or the TAP header.

    A `#` comment in that position is just the next test's title, and not a detail of a failure.
    """
    return lines[at - 1].startswith(("ok ", "TAP version"))


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("#") and not (_FRAMING.match(line) or _COUNT.match(line))


def _yaml(lines: list[str]) -> list[str]:
    kept = []
    in_stack = False
    margin = indent(lines[0]) if lines else 0
    for line in lines:
        line = line[margin:]
        if not line.startswith(" "):
            in_stack = line.startswith("stack: |")
            if in_stack or _BOOKKEEPING.match(line) or line == "error: |-":
                continue
        is_frame = in_stack and line.endswith(tuple(")0123456789")) and ":" in line
        kept.append("  at " + line.strip().removeprefix("at ") if is_frame else line)
    return kept


def _spec(lines: list[str]) -> list[str | Failure]:
    start = lines.index(SPEC_FAILURES) if SPEC_FAILURES in lines else len(lines)
    tree: list[str] = []
    at = 0
    while at < start:
        if start < len(lines) and lines[at].lstrip().startswith("✖ "):  # reported again at the end
            at = block_end(lines, at + 1, indent(lines[at]))
        else:
            tree.append(lines[at])
            at += 1
    noise = (*TICKS, "▶ ", "﹣ ")
    parts: list[str | Failure] = [*prune(tree, lambda text: text.startswith(noise), any(map(_COUNT.match, lines)))]
    at = start + 1
    place = []
    while at < len(lines):
        line = lines[at]
        at += 1
        if line.startswith("test at "):
            place = ["  " + line]
        elif line.startswith(("✖ ", "⚠ ")):
            start = at
            at = block_end(lines, at, 0)
            parts.append(Failure(_DURATION.sub("", line), place + _without_fields(lines[start:at])))
            place = []
        else:
            parts.append(line)
    return parts


def _without_fields(lines: list[str]) -> list[str]:
    """Return a failure's lines without the error properties, such as `operator`, that Node prints after the stack."""
    at = next((n for n, line in enumerate(lines) if line.lstrip().startswith("at ") and line.endswith(" {")), None)
    if at is None:
        return lines
    return [*lines[:at], lines[at][:-2], *(line for line in lines[at + 1 :] if not _REPEATED_FIELD.match(line))]


def _join_counts(lines: list[str]) -> list[str]:
    kept: list[str] = []
    was_count = False
    for line in lines:
        count = _COUNT.match(line)
        if not count:
            kept.append(line)
        elif not was_count:
            kept.append(Pinned(line))
        elif count[1] in ("tests", "pass", "fail") or (count[2] != "0" and count[1] not in ("suites", "duration_ms")):
            kept[-1] = Pinned(f"{kept[-1]}, {count[1]} {count[2]}")
        was_count = bool(count)
    return kept
