"""Implements the commands `list`, which lists sessions, and `read`, which prints a session's messages."""

from __future__ import annotations

from argparse import Namespace

from .. import agents, paths
from ..api import sessions
from ..sessions import directory
from . import terminal


def list_command(given: Namespace) -> int:
    here = paths.current_folder() if given.here else ""
    listing = sessions.Listing(given.agent, given.days, given.running, here, given.limit)
    if given.json:
        terminal.data([sessions.as_json(session) for session in listing.sessions])
    else:
        terminal.text(listing.text(directory.caller(None)))
    terminal.warn(*listing.warnings)
    return 0


def read_command(given: Namespace) -> int:
    session = sessions.find(given.session)
    transcript = sessions.read(session, given.last, given.before, given.actions, agents.in_use())
    return print_transcript(transcript, given)


def print_transcript(transcript: sessions.Transcript, given: Namespace) -> int:
    if given.json:
        terminal.data(transcript.as_json(paged=bool(given.peer)))
    else:
        terminal.text(transcript.text(bounded=False))
    terminal.warn(*transcript.warnings)
    return 0
