"""Shortens the output of `bun test`, which prints each failure's details first and the test's name after them."""

from __future__ import annotations

from ...startup import lazy
from ..caps import omitted
from ..lines import Pinned, Run
from .failures import Failure, assemble
from .spec_tree import without_excerpts

_FILE = lazy(r"(?:::group::)?(\S+[._](?:test|spec)\.[cm]?[jt]sx?):$")
_RESULT = lazy(r"(?:\((pass|fail|skip|todo)\)|([✓✗])) (.*?)(?: \[[\d.]+m?s\])?$")
_COUNT = lazy(r" *(\d+) (pass|fail|skip|todo|errors?|filtered out)$")
_NOISE = lazy(r"bun test v\d| *\d+ expect\(\) calls$|::endgroup::$")
_RECAP = lazy(r"\d+ tests? (?:failed|skipped|todo):$")  # a long run lists these again at its end
FEW_FILES = 8


def parse(lines: list[str], run: Run) -> list[str]:
    parts: list[str | Failure] = []
    reported: set[str] = set()
    clean_files = []
    starts = [n for n, line in enumerate(lines) if _FILE.match(line) or _RECAP.match(line) or _COUNT.match(line)]
    for start, end in zip([0, *starts], [*starts, len(lines)]):
        block = lines[start:end]
        file = _FILE.match(block[0]) if block else None
        if block and _COUNT.match(block[0]):
            _add_count(parts, block.pop(0))
        elif file or (block and _RECAP.match(block[0])):
            del block[0]
        found = _results(block, file[1] if file else "", reported)
        has_text = any(isinstance(part, str) for part in found)
        if file and has_text:
            parts.append(f"{file[1]}:")
        parts += found
        if file and not found:
            clean_files.append(file[1])
    has_counts = any(map(_COUNT.match, lines))
    results = 0 if has_counts else sum(1 for line in lines if _RESULT.match(line))
    if results:
        parts.insert(0, Pinned(omitted(results - len(reported), "progress line")))
    elif 0 < len(clean_files) <= FEW_FILES and any(map(_has_failed, lines)):
        parts.insert(0, Pinned(f"passed or skipped: {', '.join(clean_files)}"))
    return assemble(parts, run)


def _has_failed(line: str) -> bool:
    count = _COUNT.match(line)
    return bool(count and count[2].startswith(("fail", "error")) and count[1] != "0")


def _results(lines: list[str], file: str, reported: set[str]) -> list[str | Failure]:
    """Parse the output lines of one test file, and return its failures and any other lines that it printed, in order.

    The name of each failed test is added to the set `reported`, so that Bun's final recap does not list it again.
    """
    parts: list[str | Failure] = []
    pending: list[str] = []  # what was printed since the last result
    lines = [line for line in lines if line.strip() and not _NOISE.match(line)]
    for line, following in zip(lines, [*lines[1:], ""]):
        result = _RESULT.match(line)
        if not result:
            if not _is_remark(line):
                pending.append(Pinned(line) if line.startswith("Ran ") else line)
        elif result[1] != "fail" and result[2] != "✗":
            parts += _detail(pending)
            pending = []
        elif file or pending or result[3] not in reported:
            name = f"FAIL {file} › {result[3]}" if file else f"FAIL {result[3]}"
            remark = [following] if _is_remark(following) else []
            parts.append(Failure(name, _detail(pending) + remark))
            reported.add(result[3])
            pending = []
    return [*parts, *_detail(pending)]


def _is_remark(line: str) -> bool:
    """Return True for a note that Bun prints under a test's name, such as that the test timed out."""
    return line.startswith("  ^ this test ")


def _detail(lines: list[str]) -> list[str]:
    """Return a failure's lines with each excerpt of source code reduced to the statement that threw."""
    marked = []
    for line, following in zip(lines, [*lines[1:], ""]):
        if following.strip() == "^" and " | " in line:
            marked.append(f"> {line.lstrip()}")
        elif line.strip() != "^":
            marked.append(line)
    return without_excerpts(marked) if len(marked) < len(lines) else lines


def _add_count(parts: list[str | Failure], line: str) -> None:
    """Append a count line such as `1 fail` to `parts`, joining consecutive counts into one line: `12 pass, 1 fail`."""
    last = parts[-1] if parts else ""
    if isinstance(last, Pinned) and last[:1].isdigit():
        parts[-1] = Pinned(f"{last}, {line.strip()}")
    else:
        parts.append(Pinned(line.strip()))
