"""Tests quickly whether a command's output has words of failure, such as "command not found".

This runs after every shell command, so it avoids importing `re`.
"""

from __future__ import annotations

# Phrases which mean that the machine or a tool would not run a command, so that editing the code would not help.
REFUSALS = (
    "command not found",
    ": not found",
    "no matches found",
    "no such file or directory: ",
    "not permitted",
    "permission denied",
    "read-only file system",
    "exec format error",
    "unrecognized command",
    "unrecognized subcommand",
    "unrecognized option",
    "unrecognized argument",
    "unknown flag",
    "unknown option",
    "unknown command",
    "unknown json field",
    "no such option",
    "no such command",
    "unexpected argument",
    "invalid option",
    "illegal option",
    "could not locate",
    "could not resolve",
    "could not find",
    "could not open directory",
    "cannot find module",
    "cannot find package",
    "no module named",
    "not installed",
    "script not found",
    "missing script",
    "no rule to make target",
    "error connecting",
    "connection refused",
    "authentication failed",
    "unable to create",
    "are ignored by",
    "is deprecated",
    "being deprecated",
    "is not set",
)
_FAILURES = ("FAIL", "(fail)", " failed", "error:", "Error:", "ERROR", "exited with code")
_CHARACTERS_READ = 20_000  # from each end
_CHARACTERS_GLANCED_AT = 3000  # from each end, in the quick test after a command


def ends(output: str, most: int = _CHARACTERS_READ) -> str:
    """Return the whole lines in the first and last `most` characters of `output`, where errors are looked for."""
    if len(output) <= 2 * most:
        return output
    start = output[:most].rpartition("\n")[0]
    end = output[-most:].partition("\n")[2]
    return f"{start}\n{end}"


def refusal_in(text: str) -> str:
    """Return the first phrase of REFUSALS that is in `text`, such as "permission denied"; or ""."""
    lower = text.lower()
    return next((words for words in REFUSALS if words in lower), "")


def may_show_trouble(output: str) -> bool:
    text = ends(output, _CHARACTERS_GLANCED_AT)
    return any(sign in text for sign in _FAILURES) or bool(refusal_in(text))
