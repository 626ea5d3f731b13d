"""Reads past shell commands and their output from Codex's logs, for `agentlink stats --replay`."""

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


class _Log:
    """An iterator over the payloads of those lines of a Codex log that contain one of the byte strings `needles`.

    While iterating, `allows_tap` says whether the current turn's settings would let command output be filtered.
    """

    def __init__(self, lines: Iterable[bytes], needles: tuple[bytes, ...]) -> None:
        self._lines = lines
        self._needles = (b'"turn_context"', *needles)
        self.allows_tap = True

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for line in self._lines:
            if not any(needle in line[:400] for needle in self._needles):
                continue
            record = jsonl.parse(line)
            payload = as_object(record.get("payload")) or record
            if record.get("type") == "turn_context":
                self.allows_tap = _allows_tap(payload)
            else:
                yield payload


def recorded(session: Session, worth_catching: Callable[[str], bool]) -> Iterator[ShellCall]:
    with rollouts.open_log(session.path) as file:
        if rollouts.header(file).get("history_mode") == "paginated":
            calls = _from_items(_Log(jsonl.forwards(file), (b'"CommandExecution"', b'_call_output"')), session.cwd)
        else:
            calls = _from_tool_calls(_Log(jsonl.forwards(file), (b'_call"', b'_call_output"')), session.cwd)
        for call in calls:
            event = Event(NAME, "PreToolUse", "before_tool", session.id, call.cwd)
            event.command = call.command
            call.is_in_reach = call.is_in_reach and capture.is_tapped(event, worth_catching)
            yield call


def _allows_tap(turn: dict[str, Any]) -> bool:
    """Return True if a turn's settings let command output be filtered: it is neither read-only nor "untrusted"."""
    sandbox = as_object(turn.get("sandbox_policy"))
    profile = as_object(turn.get("active_permission_profile"))
    is_read_only = "read-only" in (sandbox.get("type"), sandbox.get("mode")) or profile.get("id") == ":read-only"
    return not is_read_only and turn.get("approval_policy") != "untrusted"


def _command(value: object) -> str:
    words = [as_text(word) for word in as_list(value)]
    return words[-1] if words[-2:-1] in (["-lc"], ["-c"]) else shell.join(words) or as_text(value)


def _code(value: object) -> int | None:
    return value if isinstance(value, int) else None


def _from_items(log: _Log, cwd: str) -> Iterator[ShellCall]:
    """Yield the shell calls of a log that records each command's whole output, noting how much the model was shown."""
    ended: list[ShellCall] = []
    for payload in log:
        item = as_object(payload.get("item"))
        if item.get("type") == "CommandExecution":
            if payload.get("type") == "item_completed" and item.get("source") != "user_shell":
                ended.append(_item_call(item, cwd))
                ended[-1].is_in_reach = log.allows_tap
        elif ended and "output" in payload:
            left = len(_text(payload["output"]).encode(errors="replace"))
            for call in ended:
                call.most_shown = min(left, len(call.output.encode(errors="replace")))
                left -= call.most_shown
            yield from ended
            ended = []
    yield from ended


def _item_call(item: dict[str, Any], cwd: str) -> ShellCall:
    command = _command(item.get("command"))
    output = as_text(item.get("aggregated_output"))
    folder = unquote(as_text(item.get("cwd")).removeprefix("file://")) or cwd
    return ShellCall(as_text(item.get("id")), command, output, _code(item.get("exit_code")), folder)


def _from_tool_calls(log: _Log, cwd: str) -> Iterator[ShellCall]:
    """Yield the shell calls of an older log, by pairing each tool call with its result."""
    waiting: dict[str, tuple[str, str]] = {}  # by call: its command and folder
    running: dict[str, tuple[str, str]] = {}  # the same, by the number with which the model polls
    on_terminal: set[str] = set()  # the calls and polling numbers of commands that got one, which the tap leaves alone
    for payload in log:
        id = as_text(payload.get("call_id"))
        given = jsonl.parse(as_text(payload.get("arguments")).encode(errors="replace"))
        in_script = _SCRIPT_COMMAND.findall(as_text(payload.get("input"))) if payload.get("name") == "exec" else []
        if payload.get("name") in _SHELL_TOOLS:
            folder = os.path.join(cwd, as_text(given.get("workdir")))
            waiting[id] = _command(given.get("cmd") or given.get("command")), folder
            if given.get("tty"):
                on_terminal.add(id)
        elif payload.get("name") == "write_stdin" and str(given.get("session_id")) in running:
            waiting[id] = running[str(given["session_id"])]
            if str(given["session_id"]) in on_terminal:
                on_terminal.add(id)
        elif len(in_script) == 1:
            waiting[id] = as_text(jsonl.parse(f'{{"cmd":{in_script[0]}}}'.encode(errors="replace")).get("cmd")), cwd
        elif id in waiting and "output" in payload:
            command, folder = waiting.pop(id)
            heading, output, code = _result(payload["output"])
            handles = _RUNNING.findall(heading)
            running.update(dict.fromkeys(handles, (command, folder)))
            if id in on_terminal:
                on_terminal.update(handles)
            call = ShellCall(id, command, output, code, folder)
            call.is_in_reach = log.allows_tap and id not in on_terminal
            yield call


def _text(value: object) -> str:
    return as_text(value) or "".join(as_text(as_object(part).get("text")) for part in as_list(value))


def _result(value: object) -> tuple[str, str, int | None]:
    """Split a shell tool's result into (Codex's header lines, the command's output, its exit code or None)."""
    text = _text(value)
    heading, _, output = ("", "", text) if text.startswith("{") else text.partition("\nOutput:\n")
    fields = jsonl.parse(output.encode(errors="replace")) if output.startswith('{"') else {}
    if isinstance(fields.get("output"), str) and ("metadata" in fields or "wall_time_seconds" in fields):
        return heading, fields["output"], _code((as_object(fields.get("metadata")) or fields).get("exit_code"))
    ended = _EXIT_CODE.search(heading)
    return heading, output, int(ended[1]) if ended else None
