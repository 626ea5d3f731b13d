"""Helpers shared by the whole output filter: its state, line sizes, detecting errors, and removing terminal codes."""

from __future__ import annotations

from ..startup import lazy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .findings import Finding


MULTILINE = 8  # re.MULTILINE
_LEAST_CUT = 30  # characters: for fewer, the marker would cost as much as it saves
_TAIL_SHARE = 4  # a quarter of a cut line is its end


def pattern_problem(source: str, template: str) -> str:
    """Return an error message if the regex `source` or its replacement string `template` is invalid, or else ""."""
    import re

    try:
        lazy(source, MULTILINE).sub(template, "")
    except (re.error, IndexError, OverflowError, RecursionError) as error:
        return f"{source!r}: {error}"
    return ""


class Run:
    """The state of filtering one output: its command, whether that passed, the size limit and what has been found."""

    __slots__ = ("words", "passed", "budget", "steps", "runners", "findings", "was_seen", "_measured", "_size")

    def __init__(self, words: list[str], passed: bool, budget: int) -> None:
        self.words = words
        self.passed = passed  # False also where the outcome is unknown
        self.budget = budget  # characters
        self.steps: list[str] = []
        self.runners: list[str] = []  # the test runners recognised in the output
        self.findings: list[Finding] = []  # the failing tests, or else the compiler's errors
        self.was_seen: Callable[[str], bool] = lambda digest: False  # has the agent seen these failure details?
        self._measured: list[str] = []
        self._size = 0

    def size(self, lines: list[str]) -> int:
        """Return the number of characters in `lines`, with newlines. The result for the most recent list is cached."""
        if lines is not self._measured:
            self._measured = lines
            self._size = size(lines)
        return self._size

    def record(self, step: str, before: list[str], after: list[str]) -> list[str]:
        """Log how much the filter stage named `step` removed, for the `--explain` option, and return `after`."""
        lines = len(before) - len(after)
        characters = self.size(before) - self.size(after)
        effect = f"removed {lines:,} lines, {characters:,} characters" if lines or characters else "no change"
        self.steps.append(f"{step}: {effect}")
        return after

    def record_text(self, step: str, before: str, after: str) -> str:
        self.steps.append(f"{step}: removed {len(before) - len(after):,} characters")
        return after


class Pinned(str):
    """An output line that is marked as important: parsers leave it alone, and a size limit drops it late."""

    __slots__ = ()


def size(lines: list[str]) -> int:
    """Return the number of characters in `lines`, counting a newline after each."""
    return sum(map(len, lines)) + len(lines)


def indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def cut_middle(line: str, limit: int) -> str:
    """Truncate a long line to about `limit` characters by replacing its middle with `[… N chars]`.

    The end is kept because the end of an error message often gives the cause.
    """
    if len(line) <= limit + _LEAST_CUT:
        return line
    tail = limit // _TAIL_SHARE
    middle = line[limit - tail : len(line) - tail]
    earlier = middle.partition(" [… ")[2].partition(" chars] ")[0]  # the line may have been cut before
    count = len(middle)
    if earlier.isdecimal() and len(earlier) < 12:
        count += int(earlier) - len(f" [… {earlier} chars] ")
    return type(line)(f"{line[: limit - tail]} [… {count} chars] {line[len(line) - tail :]}")


# A word inside a path, an option or an identifier (errors.py, -Werror, test_fails) is not a report of trouble.
_ERROR = lazy(
    r"(?<![\w/.-])(?:err(?:ors?|o)?|fail(?:s|ed|ures?|ing)?|fatal|panic(?:ked)?|crit(?:ical)?|severe|emerg|"
    r"traceback|exception|abort(?:ed|ing)?|denied|refused|rejected|conflicts?|cannot|can't|could ?n[o']t|unable to|"
    r"not ok|not found|no such|timed out|segfault|segmentation fault|killed|crash(?:ed)?|undefined|unexpected|"
    r"invalid|corrupt(?:ed)?|mismatch|out of memory|forbidden|unauthori[sz]ed)(?![\w/-]|\.\w)"
    r"|\w(?:error|exception):|[✗✘✕✖×❌]"
)
_WARNING = lazy(
    r"(?<![\w/.-])(?:warn(?:ings?)?|deprecated|vulnerabilit(?:y|ies)|unsupported|not supported|missing)(?![\w/-]|\.\w)"
    r"|\wwarning:|⚠"
)
_ZERO_COUNT = lazy(
    r"\b(?:0|no|without) (?:tests? )?(?:fail|err|warn|vuln)\w*"
    r'|\b(?:fail|err|warn)\w*(?:\(s\))?"?\s?[:= ]\s*(?:0|null|nil|none|false|"")(?![\w.])'
)
ERROR = 2
WARNING = 1


def trouble(line: str) -> int:
    """Return `ERROR` if the line has a word such as "failed", `WARNING` for one such as "deprecated", or else 0."""
    line = line.lower()
    if not (_ERROR.search(line) or _WARNING.search(line)):
        return 0
    line = _ZERO_COUNT.sub("", line)
    if _ERROR.search(line):
        return ERROR
    return WARNING if _WARNING.search(line) else 0


_WENT_WELL = lazy(
    r"^\W{0,8}(?:[✓✔√] |ok \d|(?:PASS|PASSED|Passed|OK|RUN)\b[ :\])]|\(pass\) )"
    r"|(?:[ .:](?:ok|OK|PASS|PASSED|Passed|STARTED)|['\")] (?:passed|started))"
    r"(?: after| in| on '.*')?(?: +[(\[]? *[\d.]+ ?(?:m?s|sec|seconds|%)[)\]]?)?\.?\s*$"
)
_OUTRIGHT_FAILURE = lazy(
    r"\b(?:FAIL(?:ED|URE)?|ERROR|FATAL|not ok)\b|(?:[Ee]rror|Exception|fatal|panic)(?: ?\[?[A-Z]+\d+\]?)?:|[✗✘✕✖❌]"
    r"|^\W*Failed |\bfailed(?: after| in| with| \(|:|\W*$)"
)


def is_outright_failure(line: str) -> bool:
    """Return True if the line clearly reports a failure ("FAILED", "error:"), not just has a word like "invalid"."""
    return bool(_OUTRIGHT_FAILURE.search(line))


def reported_trouble(line: str) -> int:
    """Return `ERROR` or `WARNING` if the line reads like an error or a warning, and otherwise 0.

    Unlike `trouble`, this returns 0 for a line about a test that started or passed, such as `✓ rejects invalid input`.
    """
    level = trouble(line)
    if level and _WENT_WELL.search(line) and not line.lstrip().startswith(("FAIL", "not ok")):
        return 0
    return level


_TO_FIRST_COLUMN = lazy(r"\x1b\[[01]?G")
_ESCAPE = lazy(r"\x1b(?:\[[0-?]{0,64}[ -/]?[@-~]|\][^\x07\x1b\n]{0,2048}(?:\x07|\x1b\\)|[()][0-9A-Z]|[=>78M])")


def without_colour(text: str) -> str:
    return _ESCAPE.sub("", text) if "\x1b" in text else text


def visible_lines(text: str) -> list[str]:
    """Return the lines that a terminal would end up showing for this text."""
    if "\x1b" in text:
        text = _ESCAPE.sub("", _TO_FIRST_COLUMN.sub("\r", text))
    lines = text.split("\n")
    if not lines[-1]:
        lines.pop()
    if "\r" in text:
        lines = [drawn for line in lines for drawn in _last_drawn(line)]
    if "\b" in text:
        lines = [_apply_backspaces(line) if "\b" in line else line for line in lines]
    return lines


def _last_drawn(line: str) -> list[str]:
    """Return the final text of a line that was redrawn with carriage returns, such as a progress bar, as a list.

    Any error or warning that was overwritten is kept too, as an earlier item of the list.
    """
    *earlier, last = [state for state in line.split("\r") if state.strip()] or [""]
    return [*filter(trouble, dict.fromkeys(earlier)), last]


def _apply_backspaces(line: str) -> str:
    shown: list[str] = []
    for char in line:
        if char != "\b":
            shown.append(char)
        elif shown:
            shown.pop()
    return "".join(shown)
