"""Reads an OpenCode session's past shell commands and their output, for `stats --replay`."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from ...files import as_object, as_text
from ...records import Session
from ..shell_call import ShellCall
from . import database


def recorded(session: Session, worth_catching: Callable[[str], bool]) -> Iterator[ShellCall]:
    with database.opened(database.file_of(session.path)) as db:
        for id in (session.id, *db.children(session.id)):
            for part in db.parts_holding(id, '"bash"'):
                state = as_object(part.get("state"))
                if part.get("tool") == "bash" and state.get("status") == "completed":
                    command = as_text(as_object(state.get("input")).get("command"))
                    code = as_object(state.get("metadata")).get("exit")
                    if not isinstance(code, int):
                        code = None  # the command timed out, or the user typed it
                    output = as_text(state.get("output"))
                    call = ShellCall(as_text(part.get("callID")), command, output, code, session.cwd)
                    call.is_in_reach = code is not None
                    yield call
