"""Implements `agentlink recall`, which prints a stored command output, a memory or a message, given its id."""

from __future__ import annotations

import os
from argparse import Namespace

from .. import files, paths
from ..api import recall
from ..deadline import Deadline, Overdue
from ..errors import AgentlinkError
from ..outputs.recall import GREP_SECONDS, GREP_TOO_SLOW, numbered
from ..sessions import directory
from . import terminal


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
