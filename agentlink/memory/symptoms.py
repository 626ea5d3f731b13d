"""Extracts errors and failing tests from a command's output, each with a hash that is the same when it recurs."""

from __future__ import annotations

from .. import startup
from ..filters.findings import Finding
from ..filters.lines import without_colour
from ..privacy.redact import mask
from ..startup import lazy
from . import signs

_LONGEST_LINE = 2000
_LONGEST_COMMAND = 4000
_MOST_FAILURES = 50
_ERROR_WITHIN = 40  # how many lines from a test's name its error is looked for
_SIGNED_CHARACTERS = 200  # how much of an error line is hashed

_PIECE = lazy(r"""(?s)(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|>&|&>|<(?!<)|[^'"&|;\n\\<])+|<<.*|&&|\|\||[|;&\n]""")
_REDIRECTION = lazy(r" [\d&]?>\S+")
_FILLER = lazy(r"(?:cd|echo|printf|sleep|true|pwd|do|done|then|fi|for|if|else)\b|#")
_LOOKS = lazy(r"(?:\w+ )?(?:sed|rg|grep|nl|cat|ls|find|wc|head|tail|gh run (?:view|watch)|git (?:diff|show|log))\b")
_RUNNERS_PREFIX = lazy(r"^(?:\[[\w:-]+\]|@?[\w/-]+:[\w-]*[a-z]:|@[\w/-]+ \w+:) ")
_QUOTED_CODE = lazy(r"\d+ \||[+>-] |\(pass\)")
_SHELL = lazy(r"(?:(?:/\w+)*/)?(?:zsh|bash|sh|dash|\(eval\)):(?: ?(?:line )?\d+:)? ")
_LOUD = lazy(r"(?i)(?:\w+ )?(?:error|fatal|panic)\b")
_PATH = lazy(r"\S*/\S*")
_ABSOLUTE_PATH = lazy(r"(?<![\w.])/(?:[\w.@-]+/)+[\w.@-]*")
_NUMBER = lazy(r"\b[0-9a-f]{7,}\b|(?<![A-Za-z\d])\d+(?:\.\d+)*")
_NAMES_WHAT_IS_MISSING = ("cannot find module", "cannot find package", "no such file or directory: ", ": not found")

_HAS_FAILED = lazy(r"\bFAIL|\(fail\)|\b[1-9]\d* (?:fail|error)|exited with code|\bERROR\b")
_TEST_WITH_ERROR = lazy(r"(?:FAILED|ERROR) (\S+::\S+) - (.+)")
_TEST_AFTER_ERROR = lazy(r"\(fail\) (.+?)(?: \[[\d.]+m?s\])?$")
_TEST_BEFORE_ERROR = lazy(
    r"(?:--- FAIL: (\S+)|---- (\S+) stdout|(?:FAIL|ERROR): (\w+ \(\S+\))|_{3,} (\S+) _{3,}|(?:FAIL|●|✗|✘) +(\S.{12,}))"
)
_ERROR_OF_TEST = lazy(
    r"(?:E +)?(?:[\w.]*(?:[Ee]rror|Exception)|panic)\b[^:]{0,30}: \S|E +\S|\w+_test\.go:\d+: |assertion"
)
_DETAIL_OF_ERROR = lazy(r"(?:Expected|Received|left|right)\b[^:]{0,20}: ")
_ERROR_AT_PLACE = lazy(r"((?:[\w.\[\]-]+/)+[\w.\[\]-]+)(?::\d+:\d+:?|\(\d+,\d+\):) +(\S.{8,})")
_ERROR_ALONE = lazy(r"\b(?:[Ee]rror|panic|fatal|ERROR)(?:\[\w+\])?: (\S.{14,})")
_SAYS_NOTHING = lazy(
    r"(?i)exited with code|exited \(|exit (?:status|code)|expect\(|run failed|task failed|command finished"
    r"|\[(?:build|setup) failed\]|could not compile|failed to push|^\S+\s+[\d.]+s$|could not apply|aborting due"
    r"|command failed"
)


class Symptom:
    """An error or a failing test in a command's output. Its `text` is as printed, so it may still hold secrets."""

    def __init__(self, text: str, signature: str, *, is_shells: bool = False) -> None:
        self.text = text
        self.signature = signature
        self.is_shells = is_shells  # the shell itself printed it, so it quotes no file


def commands_in(line: str) -> list[str]:
    """Return the commands of a shell line as written, without `cd`, `echo`, redirections and what follows a pipe."""
    found = []
    is_piped = False
    for piece in _PIECE.findall(line[:_LONGEST_COMMAND]):
        if piece.startswith("<<"):
            break
        if piece in ("&&", "||", "|", ";", "&", "\n"):
            is_piped = piece == "|"
            continue
        command = " ".join(_REDIRECTION.sub("", piece).split())
        if command and not is_piped and not _FILLER.match(command):
            found.append(command)
    return found


def only_looks(line: str) -> bool:
    """Return True if every command in the shell line only reads or searches, as `cat` and `git diff` do."""
    return all(map(_LOOKS.match, commands_in(line)))


def _lines(output: str) -> list[str]:
    lines = without_colour(signs.ends(output)).splitlines()
    return [line.strip() for line in lines if len(line) <= _LONGEST_LINE]


def _bare(line: str) -> str:
    """Return an output line without the prefix, such as "[web] ", that a task runner puts before it."""
    return _RUNNERS_PREFIX.sub("", line).strip()


def refusal(command: str, output: str, has_failed: bool) -> Symptom | None:
    """Return the first error in `output` that shows that `command` could not run, such as "permission denied".

    Return None if there is none. An error may count even if `has_failed` is False, since a pipe can hide a failure.
    """
    if not signs.refusal_in(signs.ends(output)):
        return None
    for printed in _lines(output):
        words = signs.refusal_in(printed)
        shell = _SHELL.match(printed)
        line = printed if shell else _bare(printed)
        if not words or _QUOTED_CODE.match(line):
            continue
        if shell or ((has_failed or _LOUD.match(line)) and not only_looks(command)):
            line = mask(line[shell.end() :] if shell else line)  # before any cut, which could hide a secret
            return Symptom(line, _signature_of_refusal(line, words), is_shells=bool(shell))
    return None


def _signature_of_refusal(line: str, words: str) -> str:
    """Return a hash of an error line that ignores numbers, and paths other than a missing relative one."""
    paths = _ABSOLUTE_PATH if words in _NAMES_WHAT_IS_MISSING else _PATH
    return startup.digest("refusal " + " ".join(_NUMBER.sub("N", paths.sub("P", line)).split())[:_SIGNED_CHARACTERS])


def failures(command: str, output: str, has_failed: bool) -> list[Symptom]:
    """Return the failing tests and the errors that a command's output names, each once."""
    if not (has_failed or _HAS_FAILED.search(signs.ends(output))) or only_looks(command):
        return []
    lines = [*map(_bare, _lines(output))]
    found: dict[str, Symptom] = {}
    for at in range(len(lines)):
        name, error = _failure_at(lines, at)
        if name and not _SAYS_NOTHING.search(name):
            signature = Finding(name, error or "no error shown", []).signature
            found.setdefault(signature, Symptom(name, signature))
        if len(found) == _MOST_FAILURES:
            break
    return list(found.values())


def _failure_at(lines: list[str], at: int) -> tuple[str, str]:
    """Return (failing test or error message, the test's error) for `lines[at]`, or ("", "") if it shows no failure."""
    line = lines[at]
    if match := _TEST_WITH_ERROR.match(line):
        return match[1], match[2]
    if match := _TEST_AFTER_ERROR.match(line):
        return match[1], _error_among(lines[max(0, at - _ERROR_WITHIN) : at][::-1])
    if match := _TEST_BEFORE_ERROR.match(line):
        return next(filter(None, match.groups())), _error_among(lines[at + 1 : at + _ERROR_WITHIN])
    if match := _ERROR_AT_PLACE.match(line):
        return f"{match[1]} {match[2]}".rstrip("━ "), ""
    if match := _ERROR_ALONE.search(line):
        return match[1], ""
    return "", ""


def _error_among(lines: list[str]) -> str:
    """Return the error messages among these lines, joined, stopping at the first line that names another test."""
    found = []
    for line in lines:
        if _TEST_AFTER_ERROR.match(line) or _TEST_BEFORE_ERROR.match(line) or _TEST_WITH_ERROR.match(line):
            break
        if _ERROR_OF_TEST.match(line) or _DETAIL_OF_ERROR.match(line):
            found.append(line)
    return " ".join(found)
