"""Records which files an agent changes, and notices those that other sessions have changed too."""

from __future__ import annotations

import os
import time

from .. import config, files, markers, paths, startup
from ..git import projects
from ..privacy import exclude
from ..privacy.redact import mask
from ..records import Event
from ..shell import simple_commands
from ..store import project
from ..store.database import Database
from ..system import spawning
from ..work import edits, told, workers
from .context import Context

_LONGEST_COMMAND = 8000  # characters of a command, which has to fit in one argument
_MOST_FILES = 200  # changed by one command; more is a build or a checkout


def follow_branch(context: Context) -> None:
    """Update the branch recorded for this worktree's pending edits, after a command that may switch branches."""
    db = context.database()
    with db.transaction():
        for edit in edits.unsettled_in(db, projects.worktree(context.folder)):
            edit.update_branch()
            edits.update(db, edit)


def find_shell_edits(context: Context) -> None:
    """Set `context.edited` to the files that a shell command changed.

    Before the command runs, it is set instead to the files that other agents have changed, since the command may
    overwrite any of those.
    """
    from ..git import changed_files

    event = context.event
    commands = simple_commands(event.command.replace("\0", ""))
    words = [word for command in commands for word in command]
    cwd = changed_files.folder_after_cd(event.cwd or context.folder, words)
    mark = markers.call_mark(event)
    worktree = projects.worktree(cwd if projects.is_repository(cwd) else context.folder)
    if exclude.is_excluded(worktree, context.settings):
        return
    with project.connect(projects.key(worktree), write=False) as db:
        known = [edit for edit in edits.unsettled_in(db, worktree) if (edit.session, edit.actor) != event.who[1:]]
    if event.kind == "before_tool":
        context.edited = list(dict.fromkeys(edit.file for edit in known))  # it may change any
        files.touch(mark)
        return
    began = files.modified_at(mark) or event.began_at
    files.remove(mark)
    # A peer or a subagent in the same worktree may have been at work meanwhile.
    by_others = {(edit.file, edit.stamp) for edit in known}
    changed = changed_files.since(began, worktree, cwd, words, context.ended_at) if began else []
    own = [path for path in changed if (path, edits.stamp_of(path)) not in by_others]
    context.edited = own if len(own) <= _MOST_FILES else []
    if began and not context.ended_at and changed_files.is_large(worktree):
        if not changed_files.names_its_files(commands, cwd):
            call = [*event.who, event.cwd, event.start_folder, event.command[:_LONGEST_COMMAND], began, time.time()]
            spawning.start_detached(paths.own_command("courier", "edits", startup.dumps(call)))


def record_late(call: str) -> None:
    """Find and record the files that a shell command changed, in a repository too large to scan inside a hook.

    This runs in a background process. `call` is the JSON list with which `find_shell_edits` described the command.
    """
    agent, session, actor, cwd, start_folder, command, began, ended = startup.loads(call)
    event = Event(agent, "", "after_tool", session, cwd)
    event.actor = actor
    event.start_folder = start_folder
    event.command = command
    event.began_at = began
    context = Context(event, config.load())
    context.ended_at = ended
    try:
        find_shell_edits(context)
        record(context)
    finally:
        context.close()


def record(context: Context) -> None:
    is_done = context.event.kind == "after_tool"
    db = context.database(write=is_done)
    worker = workers.get(db, context.event.who)
    task = worker.own_task or worker.task  # a peer's message that leads to an edit is a task
    for worktree, edited in _by_worktree(context).items():
        if projects.key(worktree) == projects.key(context.folder):
            _record_in_worktree(db, context, worktree, edited, task)
        else:
            with project.connect(projects.key(worktree), write=is_done) as other:
                _record_in_worktree(other, context, worktree, edited, task)


def _by_worktree(context: Context) -> dict[str, list[str]]:
    """Group the edited files by worktree, as {worktree: [relative paths]}.

    Files are left out if they are excluded, outside any project, inside `.git`, or have a secret in their path.
    """
    found: dict[str, list[str]] = {}
    for given in context.edited:
        path = paths.real(os.path.join(context.event.cwd or context.folder, given))
        if path.isprintable() and not exclude.is_excluded(path, context.settings):
            parent = os.path.dirname(path)
            worktree = projects.worktree(parent if projects.is_repository(parent) else context.folder)
            relative = path.removeprefix(worktree.rstrip("/") + "/")
            if relative != path and not relative.startswith(".git/") and mask(relative) == relative:
                found.setdefault(worktree, []).append(relative)
    return found


def _may_clash(edit: edits.Edit, event: Event, worktree: str) -> bool:
    """Return True if another session's `edit` may conflict with this event's change to the same file in `worktree`."""
    if event.kind == "before_tool":  # only a change in this same file is about to be overwritten
        return edit.worktree == worktree and not edit.settled
    if edit.settled == edits.COMMITTED:
        return (edit.worktree, edit.branch) != (worktree, projects.branch(worktree))
    return not edit.settled


def _record_in_worktree(db: Database, context: Context, worktree: str, paths: list[str], task: str) -> None:
    """Add the `paths` that other sessions also changed to `context.contested`, and store the finished edits."""
    event = context.event
    for path in paths:
        others = [edit for edit in edits.of_file(db, path) if edit.session != event.session_id]
        if any(_may_clash(edit, event, worktree) and not told.has(db, event.who, edit.key) for edit in others):
            context.contested.setdefault(worktree, []).append(path)
    if event.kind == "after_tool":
        branch = projects.branch(worktree)
        with db.transaction():
            for path in paths:
                edits.record(db, event.who, worktree, branch, path, task, context.ended_at)
            if context.ended_at:  # there is no reply to warn in, but the peers can be told
                _tell_peers(db, event, context.contested.get(worktree, []))


def _tell_peers(db: Database, event: Event, contested: list[str]) -> None:
    from ..team import collisions

    for edit in (edit for path in contested for edit in edits.of_file(db, path) if edit.session != event.session_id):
        collisions.leave_note(db, edit.agent, edit.session, [edit.path])
