"""The shell commands in Codex's logs, with their output."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any
from urllib.parse import unquote

from ... import shell
from ...files import as_list, as_object, as_text
from ...records import Event, Session
from .. import jsonl
from ..shell_call import ShellCall
from . import NAME, capture, rollouts

_SHELL_TOOLS = ("exec_command", "shell", "shell_command", "container.exec")
_SCRIPT_COMMAND = re.compile(r'\bcmd"?: ?("(?:[^"\\]|\\.)*")')
_EXIT_CODE = re.compile(r"(?:exited with code|Exit code:) (\d{1,3})\b")
_RUNNING = re.compile(r"running with session ID (\d+)")


def recorded(session: Session, worth_catching: Callable[[str], bool]) -> Iterator[ShellCall]:
    with rollouts.open_log(session.path) as file:
        has_items = rollouts.header(file).get("history_mode") == "paginated"
        needles = (b'"CommandExecution"',) if has_items else (b'_call"', b'_call_output"')
        records = (jsonl.parse(line) for line in jsonl.forwards(file) if any(sign in line[:400] for sign in needles))
        payloads = (as_object(record.get("payload")) or record for record in records)
        for call in (_from_items if has_items else _from_tool_calls)(payloads, session.cwd):
            event = Event(NAME, "PreToolUse", "before_tool", session.id, call.cwd)
            event.command = call.command
            call.is_in_reach = capture.is_tapped(event, worth_catching)
            yield call


def _command(value: object) -> str:
    words = [as_text(word) for word in as_list(value)]
    return words[-1] if words[-2:-1] in (["-lc"], ["-c"]) else shell.join(words) or as_text(value)


def _code(value: object) -> int | None:
    return value if isinstance(value, int) else None


def _from_items(payloads: Iterable[dict[str, Any]], cwd: str) -> Iterator[ShellCall]:
    for item in (as_object(payload.get("item")) for payload in payloads if payload.get("type") == "item_completed"):
        if item.get("type") == "CommandExecution" and item.get("source") != "user_shell":
            command, output = _command(item.get("command")), as_text(item.get("aggregated_output"))
            folder = unquote(as_text(item.get("cwd")).removeprefix("file://")) or cwd
            yield ShellCall(as_text(item.get("id")), command, output, _code(item.get("exit_code")), folder)


def _from_tool_calls(payloads: Iterable[dict[str, Any]], cwd: str) -> Iterator[ShellCall]:
    """Read an older log, which has only the model's calls and their results. A slow command's output is polled for."""
    waiting: dict[str, tuple[str, str]] = {}  # by call: its command and folder
    running: dict[str, tuple[str, str]] = {}  # the same, by the number with which the model polls
    for payload in payloads:
        id = as_text(payload.get("call_id"))
        given = jsonl.parse(as_text(payload.get("arguments")).encode(errors="replace"))
        if payload.get("name") in _SHELL_TOOLS:
            folder = os.path.join(cwd, as_text(given.get("workdir")))
            waiting[id] = _command(given.get("cmd") or given.get("command")), folder
        elif payload.get("name") == "write_stdin" and str(given.get("session_id")) in running:
            waiting[id] = running[str(given["session_id"])]
        elif (
            payload.get("name") == "exec" and len(found := _SCRIPT_COMMAND.findall(as_text(payload.get("input")))) == 1
        ):
            waiting[id] = as_text(jsonl.parse(f'{{"cmd":{found[0]}}}'.encode(errors="replace")).get("cmd")), cwd
        elif id in waiting and "output" in payload:
            command, folder = waiting.pop(id)
            heading, output, code = _result(payload["output"])
            running.update(dict.fromkeys(_RUNNING.findall(heading), (command, folder)))
            yield ShellCall(id, command, output, code, folder)


def _result(value: object) -> tuple[str, str, int | None]:
    """Return what Codex put above a command's output, the output, and the exit code."""
    text = as_text(value) or "".join(as_text(as_object(part).get("text")) for part in as_list(value))
    heading, _, output = ("", "", text) if text.startswith("{") else text.partition("\nOutput:\n")
    fields = jsonl.parse(output.encode(errors="replace")) if output.startswith('{"') else {}
    if isinstance(fields.get("output"), str) and ("metadata" in fields or "wall_time_seconds" in fields):
        return heading, fields["output"], _code((as_object(fields.get("metadata")) or fields).get("exit_code"))
    ended = _EXIT_CODE.search(heading)
    return heading, output, int(ended[1]) if ended else None
