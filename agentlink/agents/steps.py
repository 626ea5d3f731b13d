"""Builds the history entries for an agent's tool calls (reads, edits, commands), in one form for all clients."""

from __future__ import annotations

from ..files import as_object
from ..records import FAILED, RAN, UNFINISHED, Entry

_PATCH_FILES = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")
_LONGEST_ARGUMENTS = 2000


class Result:
    """The outcome of a tool call: its state, output and exit code. `Result()` is a call that has not finished."""

    def __init__(self, state: str = UNFINISHED, text: str = "", exit_code: int | None = None) -> None:
        self.state = state
        self.text = text
        self.exit_code = exit_code


def exited(code: int, output: str) -> Result:
    return Result(FAILED if code else RAN, output, code)


def step(action: str, text: str, at: str, result: Result) -> Entry:
    entry = Entry("assistant", text, at, action=action)
    entry.state = result.state
    entry.result = result.text
    entry.exit_code = result.exit_code
    return entry


def _without_text(result: Result) -> Result:
    """Return a copy of a tool's result without its output, which may quote a file. An error's first line is kept."""
    error = result.text.strip().partition("\n")[0] if result.state != RAN else ""
    return Result(result.state, error)


def file_read(path: str, at: str, result: Result) -> Entry:
    return step("read", path, at, _without_text(result))


def search(pattern: str, place: str, at: str, result: Result) -> Entry:
    return step("searched", f"{pattern} in {place or '.'}", at, result)


def edit(path: str, at: str, result: Result, written: str = "", replaced: str = "") -> Entry:
    entry = step("edited", path, at, _without_text(result))
    entry.written = written
    entry.replaced = replaced
    return entry


def edit_by_diff(path: str, at: str, result: Result, diff: str) -> Entry:
    lines = [line for line in diff.split("\n") if not line.startswith(("+++ ", "--- "))]
    written = [line[1:] for line in lines if line.startswith(("+", " "))]
    replaced = [line[1:] for line in lines if line.startswith(("-", " "))]
    return edit(path, at, result, "\n".join(written), "\n".join(replaced))


def diffs_in_patch(patch: str) -> dict[str, str]:
    """Split the input of an `apply_patch` tool call into a dict from each file's path to that file's diff."""
    by_file: dict[str, list[str]] = {}
    lines: list[str] = []
    for line in patch.split("\n"):
        if line.startswith(_PATCH_FILES):
            lines = by_file.setdefault(line.partition(": ")[2].strip(), [])
        else:
            lines.append(line)
    return {path: "\n".join(changed) for path, changed in by_file.items()}


def delegation(topic: str, at: str, result: Result) -> list[Entry]:
    """Return the history entry for starting a subagent, and one for its report if the result holds one."""
    if result.state != RAN or not result.text.strip():
        return [step("delegated", topic, at, result)]
    return [step("delegated", topic, at, Result(RAN)), report(result.text, at)]


def report(text: str, at: str) -> Entry:
    return step("reported", text.strip(), at, Result(RAN))


def other_call(tool: str, arguments: object, at: str, result: Result) -> Entry:
    """Return the history entry for a call of a tool with no special handling.

    Its output is left out, since that may be a file's content.
    """
    values = " ".join(value for value in as_object(arguments).values() if isinstance(value, str))
    is_short = len(values) <= _LONGEST_ARGUMENTS
    text = f"{tool} {values}".strip() if is_short else tool
    return step("called", text, at, _without_text(result))
