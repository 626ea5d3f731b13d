"""The commands search, recall and stats."""

from __future__ import annotations

import os
from argparse import Namespace
from functools import partial

from .. import files, paths
from ..api import outputs, recall, search
from ..deadline import Deadline, Overdue
from ..errors import AgentlinkError, UsageError
from ..outputs.recall import GREP_SECONDS, GREP_TOO_SLOW, numbered
from ..sessions import directory
from . import terminal


def search_command(given: Namespace) -> int:
    return print_found(find(given), given)


def find(given: Namespace) -> search.Found:
    asked = (given.query, given.scope, paths.current_folder(), given.all_projects, given.limit)
    if given.peer:
        return search.find(*asked, seconds=search.INDEXING_SECONDS)
    with terminal.Progress() as progress:
        return search.find(*asked, progress=partial(progress.show, "sessions"), caller=directory.caller(None))


def print_found(found: search.Found, given: Namespace) -> int:
    if given.json:
        terminal.data(found.as_json(ranked=bool(given.peer)))
    else:
        terminal.text(found.text(for_tool=False))
    terminal.warn(*found.warnings)
    return 0


def _selected(body: bytes, given: Namespace) -> bytes:
    if given.grep is None and given.lines is None:
        return body
    try:
        with Deadline(GREP_SECONDS):
            chosen = numbered(body.decode(errors="surrogateescape"), given.grep, given.lines)
    except Overdue:
        raise AgentlinkError(GREP_TOO_SLOW) from None
    if not chosen:
        terminal.warn("no line matches")
    text = "".join(f"{number}: {line}\n" if given.grep else f"{line}\n" for number, line in chosen)
    return text.encode(errors="surrogateescape")


def recall_command(given: Namespace) -> int:
    found = recall.fetch(given.id, paths.current_folder(), directory.caller(None), f"`agentlink recall {given.id}`")
    return print_recalled(found, given)


def print_recalled(found: recall.Recalled, given: Namespace) -> int:
    if found.kind == "message" and given.json:
        terminal.data(found.fields)
        return 0
    if found.kind == "message" and not found.body:
        terminal.text(found.heading)
        return 0
    body = _selected(found.body, given)
    found.count_shown(len(body))
    if given.json:
        terminal.data({**found.fields, "text": body.decode(errors="replace")})
    elif found.kind != "output":
        terminal.text(found.heading, "", body.decode().rstrip())
    elif os.isatty(1):
        terminal.text(body.decode(errors="replace").removesuffix("\n"))
    else:
        files.write_all(1, body)
    return 0


def _replay(given: Namespace) -> int:
    from ..api import replay

    days = replay.DAYS if given.days is None else given.days
    with terminal.Progress() as progress:
        found = replay.run(days, partial(progress.show, "sessions"))
    if given.json:
        terminal.data(found.rows())
    else:
        terminal.text(found.text(days))
    terminal.warn(*dict.fromkeys(found.problems))
    return 0


def stats_command(given: Namespace) -> int:
    if given.replay:
        return _replay(given)
    if given.days is not None:
        raise UsageError("--days goes with --replay")
    rows = outputs.savings(paths.current_folder(), given.all_projects)
    if given.json:
        terminal.data(rows)
    else:
        terminal.text(outputs.savings_text(rows))
    return 0
