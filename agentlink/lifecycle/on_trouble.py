"""Says beside a command's error what earlier sessions learned of it, and learns from a turn's own errors."""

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

_TURNS_READ = 3  # the way past an error may come a turn or two later


def tell(context: Context) -> None:
    """Tell the agent what earlier sessions learned about a command's error, and flag the turn for `learn`."""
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
    """Store the fixes and pitfalls that the transcript's last turns show, if they had errors or pitfalls are known."""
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
    """Add the final message, which a client may write to its transcript only after the hook."""
    if answer and not turn.answer:
        turn.steps.append(Entry("assistant", answer, ""))
