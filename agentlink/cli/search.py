"""search."""

from __future__ import annotations

import os
from argparse import Namespace

from .. import files, paths
from ..api import memories, messages, outputs, search
from ..deadline import Deadline, Overdue
from ..errors import AgentlinkError
from ..outputs import recall
from ..records import is_id, iso_time
from ..sessions import directory
from . import terminal


class _Progress:
    """On stderr: one line that is redrawn on a terminal, and elsewhere a line for each tenth."""

    def __init__(self) -> None:
        self._in_place = os.isatty(2) and os.environ.get("TERM") != "dumb"
        self._tenths = -1

    def show(self, done: int, total: int) -> None:
        line, tenths = f"agentlink: reading sessions, {done:,} of {total:,}", 10 * done // total
        if self._in_place or tenths > self._tenths:
            files.write_all(2, (f"\r{line}" if self._in_place else f"{line}\n").encode())
        self._tenths = tenths

    def clear(self) -> None:
        if self._in_place and self._tenths >= 0:
            files.write_all(2, b"\r\x1b[K")


def search_command(given: Namespace) -> int:
    progress, asked = _Progress(), (given.query, given.scope, paths.current_folder(), given.all_projects, given.limit)
    try:
        found = search.find(*asked, progress=progress.show, caller=directory.caller(None))
    finally:
        progress.clear()
    if given.json:
        terminal.data(found.as_json())
    else:
        terminal.text(found.text(for_tool=False))
    terminal.warn(*found.warnings)
    return 0


# recall and stats.


def _selected(text: str, given: Namespace) -> str:
    if given.grep is None and given.lines is None:
        return text
    try:
        with Deadline(recall.GREP_SECONDS):
            chosen = recall.numbered(text, given.grep, given.lines)
    except Overdue:
        raise AgentlinkError(recall.GREP_TOO_SLOW) from None
    if not chosen:
        terminal.warn("no line matches")
    return "".join(f"{number}: {line}\n" if given.grep else f"{line}\n" for number, line in chosen)


def _recall_output(given: Namespace) -> None:
    key, output = recall.fetch(given.id, paths.current_folder())
    data = output.body
    if given.grep is not None or given.lines is not None:
        data = _selected(data.decode(errors="surrogateescape"), given).encode(errors="surrogateescape")
    recall.count_recall(key, output.id, len(data))
    if given.json:
        source = {name: getattr(output, name) for name in ("id", "command", "exit_code", "cwd", "agent", "session")}
        when = {"commit": output.git_commit, "at": iso_time(output.created_at)}
        terminal.data({**source, **when, "text": data.decode(errors="replace")})
    elif os.isatty(1):
        terminal.text(data.decode(errors="replace").removesuffix("\n"))
    else:
        files.write_all(1, data)


def _recall_memory(given: Namespace) -> None:
    memory = memories.fetch(given.id, paths.current_folder())
    if given.json:
        terminal.data({**memories.as_json(memory), "text": _selected(memory.text, given)})
    else:
        terminal.text(memories.describe(memory), "", _selected(memory.text, given).rstrip())


def recall_command(given: Namespace) -> int:
    if is_id(given.id, "o"):
        _recall_output(given)
        return 0
    if not is_id(given.id, "q"):
        _recall_memory(given)
        return 0
    caller = directory.caller(None)
    letter = messages.ticket(caller, given.id)
    if given.json:
        terminal.data(messages.as_json(letter))
    else:
        heading, body = messages.ticket_parts(letter, caller, f"`agentlink recall {letter.id}`")
        terminal.text(f"{heading}\n\n{_selected(body, given).rstrip()}" if body else heading)
    return 0


def stats_command(given: Namespace) -> int:
    rows = outputs.savings(paths.current_folder(), given.all_projects)
    if given.json:
        terminal.data(rows)
    else:
        terminal.text(outputs.savings_text(rows))
    return 0
