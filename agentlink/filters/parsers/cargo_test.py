"""Shortens the output of `cargo test` to its failures and totals. Compiler errors are left for `diagnostics.py`."""

from __future__ import annotations

from ...startup import lazy
from ..caps import omitted
from ..lines import Pinned, Run
from .failures import Failure, assemble

_NOISE = lazy(
    r" +(?:Compiling|Downloading|Downloaded|Finished|Blocking|Locking) |running \d+ tests?$|failures:$"
    r"|stack backtrace:$|note: (?:run with `RUST_BACKTRACE|Some details are omitted)"
)
_HARMLESS = lazy(r"test .* \.\.\. (?:ok|ignored(?:, .*)?)$|[.i]*(?:[.i]| \d+/\d+)$")
_FAILED = lazy(r"(?:test )?(.*?)(?: - should panic)? (?:\.\.\.|---) FAILED$")
_OUTPUT = lazy(r"---- (.*) stdout ----$")
_THREAD = lazy(r"^thread '.*'(?: \(\d+\))? (?=panicked at)")
_ZEROS = lazy(r"; 0 (?:ignored|measured|filtered out)|; finished in .*")
_TARGET = lazy(r" +(?:Running|Doc-tests) ")


def parse(lines: list[str], run: Run) -> list[str]:
    reported = {match[1] for match in map(_OUTPUT.match, lines) if match}
    any_ran = any(line.startswith("test result: ") and " 0 passed; 0 failed" not in line for line in lines)
    parts: list[str | Failure] = []
    target: list[str] = []  # the line that names a test binary, held back until that has something to say
    at = unfinished = 0
    while at < len(lines):
        line = lines[at]
        at += 1
        failed = _FAILED.match(line)
        if output := _OUTPUT.match(line):
            start = at
            while at < len(lines) and lines[at] not in ("failures:", "successes:") and not _OUTPUT.match(lines[at]):
                at += 1
            detail = [_THREAD.sub("", part) for part in lines[start:at] if not _NOISE.match(part)]
            is_failure = any("panic" in part or part.startswith(("Error", "error")) for part in detail)
            if is_failure:
                parts.append(Failure("FAILED " + output[1], detail))
            else:
                parts += [line, *detail]
        elif _TARGET.match(line):
            parts += target
            target = [line.strip().partition(" (")[0].removeprefix("Running ")]
        elif line.startswith("test result: "):
            if not (any_ran and line.startswith("test result: ok. 0 passed; 0 failed; 0 ignored")):
                parts.append(Pinned(_ZEROS.sub("", line) + "".join(f" ({name})" for name in target)))
            target = []
            unfinished = 0
        elif _HARMLESS.match(line):
            unfinished += 1
        elif not line.strip():
            parts.append(line)
        elif not _NOISE.match(line):
            test_name = failed[1] if failed else line.strip()
            if test_name not in reported:
                parts.append(Pinned(line) if failed else line)
    report = assemble([*parts, *target], run)
    return [omitted(unfinished, "progress line"), *report] if unfinished else report
