"""Hook handlers for a session's start: set-up, the project's memories, and a recap after compaction or a resume."""

from __future__ import annotations

import os
import time

from .. import agents, files, markers, paths
from ..git import projects
from ..memory import table
from ..records import Session
from ..system import spawning
from ..work import told, workers
from .context import Context

_TIDY_SECONDS = 86400
_LEARN_SECONDS = 86400


def set_up(context: Context) -> None:
    """Create the file through which a new session can be woken, and arrange to capture its commands' output."""
    event = context.event
    reply = context.reply
    agents.capture(event.agent).prepare(event, reply, lambda command: True)
    bell = markers.bell(event.agent, event.session_id)
    if not os.path.exists(bell):
        files.touch(bell)
    reply.watch = bell
    if markers.any_mail():  # after /clear, its mail is filed under the id that it had before
        spawning.start_detached(paths.own_command("courier", "once"))
    if markers.is_time_for("tidy", _TIDY_SECONDS) and os.path.isdir(paths.store("projects")):
        spawning.start_detached(paths.own_command("courier", "tidy"))


def note_loss(context: Context) -> None:
    """Forget which memories and notes the agent has been given, because its context was compacted or rewound.

    This handles clients that report such a loss only with the next prompt.
    """
    with (db := context.database()).transaction():
        told.clear(db, context.event.who)


def catch_up(context: Context) -> None:
    if not context.settings["catch_up"]:
        return
    from ..team import catch_up

    db = context.database()
    event = context.event
    worktree = projects.worktree(context.folder)
    session = Session(event.agent, event.session_id, event.transcript, time.time())
    session.cwd = context.folder
    text, peers_edits = catch_up.text(db, session, context.memory_room(), is_compacted=event.fresh_start == "compact")
    if text and told.note_catch_up(db, event.who, text):
        keys = [edit.key if edit.worktree == worktree else edit.clean_key for edit in peers_edits]
        told.add(db, event.who, keys)
        context.reply.context.append(text)
        context.reply.memory_bytes += len(text.encode(errors="replace"))


def brief(context: Context) -> None:
    """Add the start-of-session briefing, drawn from the project's stored memories, to the hook's reply."""
    db = context.database()
    event = context.event
    folder = context.folder
    briefing = context.start_briefing()
    # A fork has its parent's opening briefing. What else it has is unknown, so its prompts may repeat a memory.
    if event.fresh_start != "fork":
        briefing.for_session()
    with db.transaction():
        table.note_folder(db, projects.root(folder))
        workers.save(db, workers.get(db, event.who))
        context.give(briefing.block)


def learn(context: Context) -> None:
    """Start a background process that makes memories from the project's history, at most once a day."""
    folder = context.folder
    settings = context.settings
    if (
        settings["memory"]
        and settings["learn"]
        and markers.is_time_for(f"learn.{projects.key(folder)}", _LEARN_SECONDS)
    ):
        spawning.start_detached(paths.own_command("courier", "learn", folder))
