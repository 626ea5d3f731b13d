"""Reads past shell commands and their output from Claude Code's transcripts, for `agentlink stats --replay`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Any

from ... import files, shell
from ...files import as_list, as_object, as_text
from ...records import Session
from .. import jsonl
from ..shell_call import ShellCall

_FAILURE = re.compile(r"Exit code (\d{1,3})\b\n?")


def recorded(session: Session, worth_catching: Callable[[str], bool]) -> Iterator[ShellCall]:
    folder = session.path.removesuffix(".jsonl") + "/subagents"
    for path in (session.path, *(f"{folder}/{name}" for name in files.names_in(folder) if name.endswith(".jsonl"))):
        yield from _in_file(path)


def _in_file(path: str) -> Iterator[ShellCall]:
    waiting: dict[str, dict[str, Any]] = {}  # each call's input, until its result comes
    with jsonl.open_file(path) as file:
        for line in jsonl.forwards(file):
            if b'"Bash"' not in line and not (waiting and b'"tool_result"' in line):
                continue
            record = jsonl.parse(line)
            for block in map(as_object, as_list(as_object(record.get("message")).get("content"))):
                if block.get("type") == "tool_use" and block.get("name") == "Bash":
                    waiting[as_text(block.get("id"))] = as_object(block.get("input"))
                elif given := waiting.pop(as_text(block.get("tool_use_id")), None):
                    yield from _call(given, block, as_text(record.get("cwd")))


def _call(given: dict[str, Any], result: dict[str, Any], cwd: str) -> Iterator[ShellCall]:
    """Yield the shell command of a tool call with its output, unless it was refused or ran in the background."""
    content = result.get("content")
    text = as_text(content) or "\n".join(as_text(as_object(part).get("text")) for part in as_list(content))
    failure = _FAILURE.match(text) if result.get("is_error") else None
    if given.get("run_in_background") or (result.get("is_error") and not failure):
        return
    output = text[failure.end() if failure else 0 :].partition("\n\n<system-reminder>")[0]
    id = as_text(result.get("tool_use_id"))
    code = int(failure[1]) if failure else 0
    call = ShellCall(id, as_text(given.get("command")), output, code, cwd)
    call.is_in_reach = not output.startswith("<persisted-output>")  # the client has already cut this to a preview
    if code and _escapes_trap(call.command):
        call.is_in_reach = False
    yield call


def _escapes_trap(command: str) -> bool:
    """Return True if `exec`, `&` or the command's own trap would bypass the EXIT trap that shortens its output."""
    try:
        pipelines = shell.split(command)
    except shell.Unparsable:
        return False
    for pipeline in pipelines:
        words = pipeline.commands[0]
        sets_trap = words[:1] == ["trap"] and not {"EXIT", "0"}.isdisjoint(words[2:])
        if pipeline.ends_with == "&" or words[:1] == ["exec"] or sets_trap:
            return True
    return False
