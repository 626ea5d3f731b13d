"""list and read."""

from __future__ import annotations

from argparse import Namespace

from .. import paths
from ..api import sessions
from ..sessions import directory
from . import printing


def list_command(given: Namespace) -> int:
    here = paths.current_folder() if given.here else ""
    listing = sessions.Listing(given.agent, given.days, given.running, here, given.limit)
    if given.json:
        printing.data([sessions.as_json(session) for session in listing.sessions])
    else:
        printing.text(listing.text(directory.caller(None)))
    printing.warn(*listing.warnings)
    return 0


def read_command(given: Namespace) -> int:
    transcript = sessions.Transcript(given.session, given.last, given.before, actions=given.actions)
    if given.json:
        printing.data(transcript.as_json())
    else:
        printing.text(transcript.text(bounded=False))
    printing.warn(*transcript.warnings)
    return 0
