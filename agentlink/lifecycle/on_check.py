"""After a test run or a build: follows its failures up, and says beside the output what is known of them."""

from __future__ import annotations

import time

from .. import agents, config, paths, projects, startup
from ..memory import told
from ..outputs import checks
from ..outputs.output import Output
from ..records import Event, Reply
from ..store import project
from ..team import fixes, reruns
from . import place

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..outputs.checks import Check
    from ..store.database import Database

_ORPHANED_SECONDS = 60  # by then its own hook has failed, or the command ran in the background


def handle(event: Event, reply: Reply) -> None:
    if not (folder := place.folder(event)):
        return
    key = projects.key(folder)
    with project.connect(key, write=False) as db:
        own, orphans = _waiting(db, event)
    was_kept = not own and bool(event.printed) and _keep(event, folder)
    if not (own or orphans or was_kept):
        return
    with project.connect(key) as db:
        with db.transaction():
            own, orphans = _waiting(db, event)
            for check in [*orphans, *own]:
                _settle(db, event, check, is_own=check in own)
        if own:
            _tell(db, event, own[-1], reply, is_certain=len(own) == 1)


def _waiting(db: Database, event: Event) -> tuple[list[Check], list[Check]]:
    """The unsettled checks that this call may have made, and those that no hook will come for. Oldest first."""
    found = checks.unsettled(db, event.agent, event.session_id, event.actor)
    command = startup.load("filters.verdict").command_of(event.command, paths.store("filters")) if found else ""
    own = [check for check in found if check.command == checks.as_stored(command)]
    return own, [check for check in found if check not in own and check.created_at < time.time() - _ORPHANED_SECONDS]


def _keep(event: Event, folder: str) -> bool:
    output = Output(event.command, folder, event.agent, event.session_id)
    output.exit_code, output.body = event.exit_code, event.printed.encode(errors="replace")
    return bool(startup.load("outputs.cut").keep_if_check(output))


def _settle(db: Database, event: Event, check: Check, *, is_own: bool) -> None:
    # What the same command line edited has only now been recorded, and must count as before the run.
    check.session, check.created_at = event.session_id, time.time() if is_own else check.created_at
    checks.settle(db, check)
    fixes.follow(db, check, remember=config.load()["memory"])


def _tell(db: Database, event: Event, check: Check, reply: Reply, *, is_certain: bool) -> None:
    settings, keys = config.load(), []
    notes = [reruns.note(db, check), reruns.note_of_unseen(db, event.who, check)] if settings["rerun_deltas"] else []
    reply.context += filter(None, notes)
    if settings["known_failures"] and check.verdict == "failed":
        note, said_keys = startup.load("team.fixes").known_failure_note(db, event.who, check)
        if note and len(note.encode(errors="replace")) < reply.room(agents.hooks(event.agent).CONTEXT_BYTES):
            reply.context.append(note)
            keys += said_keys
    if keys := keys + (reruns.shown_keys(db, check) if is_certain else []):
        with db.transaction():
            told.add(db, event.who, keys)
