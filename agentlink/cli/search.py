"""Implements the commands `search` (of memories, outputs and sessions) and `stats` (the output filter's savings)."""

from __future__ import annotations

from argparse import Namespace
from functools import partial

from .. import paths, waits
from ..api import search
from ..errors import UsageError
from ..sessions import directory
from . import terminal


def search_command(given: Namespace) -> int:
    return print_found(find(given), given)


def find(given: Namespace) -> search.Found:
    asked = (given.query, given.scope, paths.current_folder(), given.all_projects, given.limit)
    if given.peer:
        return search.find(*asked, seconds=waits.INDEXING, days=given.days)
    with terminal.ProgressLine() as progress:
        show = partial(progress.show, "sessions")
        return search.find(*asked, progress=show, caller=directory.caller(None), days=given.days)


def print_found(found: search.Found, given: Namespace) -> int:
    if given.json:
        terminal.data(found.as_json(ranked=bool(given.peer)))
    else:
        terminal.text(found.text(for_tool=False))
    terminal.warn(*found.warnings)
    return 0


def _replay(given: Namespace) -> int:
    from ..api import replay

    days = replay.DAYS if given.days is None else given.days
    with terminal.ProgressLine() as progress:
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
    from ..api import outputs

    rows = outputs.savings(paths.current_folder(), given.all_projects)
    rows += outputs.additions(paths.current_folder(), given.all_projects)
    if given.json:
        terminal.data(rows)
    else:
        terminal.text(outputs.savings_text(rows))
    return 0
