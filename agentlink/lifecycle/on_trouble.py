"""Hook handlers for failed commands: show how earlier sessions solved an error, and remember new solutions."""

from __future__ import annotations

import os
import time

from .. import files, markers
from ..errors import AgentlinkError
from ..memory import lessons
from ..records import Entry, Session
from ..work import told
from .context import Context

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..work.turn import Turn

_TURNS_READ = 3  # the solution to an error may come a turn or two later


def tell(context: Context) -> None:
    """Add to the hook's reply what earlier sessions learned about this command's error.

    Also leave a marker file, so that `learn` examines the turn when it ends.
    """
    event = context.event
    if not event.in_subagent:
        files.touch(markers.trouble_flag(event.agent, event.session_id))
    if not context.settings["known_failures"] or not lessons.has_any(context.database(write=False)):
        return
    from ..checks import known_failures

    output = event.printed or event.output or ""
    db = context.database(write=False)
    hints = known_failures.of_output(db, event.session_id, event.command, output, bool(event.exit_code))
    note, keys = known_failures.note(db, event.who, hints)
    if note and len(note.encode(errors="replace")) < context.room():
        context.reply.context.append(note)
        with (db := context.database()).transaction():
            told.add(db, event.who, keys)


def learn(context: Context) -> None:
    """Search the transcript's last turns for errors that the agent fixed or worked around, and store what helped.

    This is skipped if no command showed an error and the project has no stored workarounds to update.
    """
    event = context.event
    flag = markers.trouble_flag(event.agent, event.session_id)
    if not os.path.exists(flag) and not lessons.has_any(context.database(), of_pitfalls=True):
        return
    from ..checks import known_failures
    from ..memory import hindsight
    from ..work import reading

    files.remove(flag)
    session = Session(event.agent, event.session_id, event.transcript, time.time())
    session.cwd = context.folder
    try:
        turns = reading.read(session, most=_TURNS_READ, in_detail=hindsight.STEPS_READ)
    except AgentlinkError:
        return  # it has not been written yet
    if turns and event.kind == "stop":
        _add_answer(turns[-1], event.text)
    with (db := context.database()).transaction():
        stored = hindsight.record(db, session, turns)
        told.add(db, event.who, map(known_failures.pitfall_key, stored))


def _add_answer(turn: Turn, answer: str) -> None:
    """Append the agent's final message `answer` to `turn`, if the client has not written it to the transcript yet."""
    if answer and not turn.answer:
        turn.steps.append(Entry("assistant", answer, ""))
