"""recall and stats."""

from __future__ import annotations

import os
from argparse import Namespace

from .. import files, paths
from ..api import memories, messages, outputs
from ..deadline import Deadline, Overdue
from ..errors import AgentlinkError
from ..outputs import finding
from ..records import is_id, iso_time
from ..sessions import directory
from . import printing


def _selected(text: str, given: Namespace) -> str:
    if given.grep is None and given.lines is None:
        return text
    try:
        with Deadline(finding.GREP_SECONDS):
            chosen = finding.numbered(text, given.grep, given.lines)
    except Overdue:
        raise AgentlinkError(finding.GREP_TOO_SLOW) from None
    if not chosen:
        printing.warn("no line matches")
    return "".join(f"{number}: {line}\n" if given.grep else f"{line}\n" for number, line in chosen)


def _recall_output(given: Namespace) -> None:
    key, output = finding.fetch(given.id, paths.current_folder())
    data = output.body
    if given.grep is not None or given.lines is not None:
        data = _selected(data.decode(errors="surrogateescape"), given).encode(errors="surrogateescape")
    finding.count_recall(key, output.id, len(data))
    if given.json:
        source = {name: getattr(output, name) for name in ("id", "command", "exit_code", "cwd", "agent", "session")}
        when = {"commit": output.git_commit, "at": iso_time(output.created_at)}
        printing.data({**source, **when, "text": data.decode(errors="replace")})
    elif os.isatty(1):
        printing.text(data.decode(errors="replace").removesuffix("\n"))
    else:
        files.write_all(1, data)


def _recall_memory(given: Namespace) -> None:
    memory = memories.fetch(given.id, paths.current_folder())
    if given.json:
        printing.data({**memories.as_json(memory), "text": _selected(memory.text, given)})
    else:
        printing.text(memories.describe(memory), "", _selected(memory.text, given).rstrip())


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
        printing.data(messages.as_json(letter))
    else:
        heading, body = messages.ticket_parts(letter, caller, f"`agentlink recall {letter.id}`")
        printing.text(f"{heading}\n\n{_selected(body, given).rstrip()}" if body else heading)
    return 0


def stats_command(given: Namespace) -> int:
    rows = outputs.savings(paths.current_folder(), given.all_projects)
    if given.json:
        printing.data(rows)
    else:
        printing.text(outputs.savings_text(rows))
    return 0
