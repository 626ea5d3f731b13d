"""Hook handlers that warn both sessions when two sessions have unmerged changes to the same file."""

from __future__ import annotations

from ..git import projects
from ..store import project
from ..team import collisions
from .context import Context


def warn(context: Context) -> None:
    """Warn the agent that another session has also changed the files that it is editing."""
    event = context.event
    for worktree, paths in context.contested.items():
        with project.connect(projects.key(worktree)) as db:
            if event.kind == "before_tool":
                collisions.settle_before(db, event.who, worktree, paths)
            elif warning := collisions.warning(db, event.who, worktree, paths):
                context.reply.context.append(warning)


def pass_on_notes(context: Context) -> None:
    """Add a notice to the hook's reply if another session has since changed files that this session edited."""
    db = context.database()
    event = context.event
    with db.transaction():
        paths = collisions.take_notes(db, event.agent, event.session_id)
    if context.settings["collision_warnings"] and (note := collisions.news(db, event.who, paths)):
        context.reply.context.append(note)
