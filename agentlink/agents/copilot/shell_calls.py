"""Reads a Copilot CLI session's past shell commands and their output, for `stats --replay`."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from ...files import as_object, as_text
from ...records import Session
from ..shell_call import ShellCall
from . import events, messages

_ADDED_BY_HOOKS = '\n\nTool "bash" succeeded. Additional guidance from postToolUse hooks:'


def recorded(session: Session, worth_catching: Callable[[str], bool]) -> Iterator[ShellCall]:
    commands = {}
    for record in events.forwards(events.place(session.path)[0], (messages.CALL, messages.RESULT)):
        id = record.text("toolCallId")
        if record.type == messages.CALL and record.text("toolName") == messages.SHELL_TOOL:
            commands[id] = as_text(as_object(record.data.get("arguments")).get("command"))
        elif record.type == messages.RESULT and (command := commands.pop(id, "")) and record.data.get("success"):
            output, _, code = messages.split_output(messages.shown(record).partition(_ADDED_BY_HOOKS)[0])
            call = ShellCall(id, command, output, code, session.cwd)
            call.is_in_reach = code is not None
            yield call
