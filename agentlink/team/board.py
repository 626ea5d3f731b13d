"""Collects each session's task, changed files and test results for `agentlink board`, from what hooks recorded."""

from __future__ import annotations

import time

from .. import agents, config
from ..agents import accounts
from ..checks.standing import Standing
from ..errors import AgentlinkError
from ..git import projects
from ..mail import mailbox
from ..outputs import checks
from ..privacy import exclude
from ..records import Usage
from ..sessions import windows
from ..sessions.attention import Attention
from ..store import project
from ..work import edits, workers
from . import collisions, unmerged

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..records import Session
    from ..store.database import Database

_ORDER = ("waiting", "idle", "busy", "closed")  # those that need their user come first
_FILES_ASKED = 5  # of a closed session, to tell whether it has left unmerged work


class Row:
    """Holds one session's status: its task, edits, test results, unread messages and terminal."""

    def __init__(self, db: Database, session: Session, unread: int, standing: Standing) -> None:
        self.session = session
        self.unread = unread
        self.lead = ""  # of a worker: the id of the session that gave it its last job
        settings = config.load()
        newest = edits.of_session(db, session.agent, session.id)[::-1]
        self.edits = [edit for edit in newest if not exclude.is_excluded(edit.file, settings)]
        self.files = edits.paths_of(self.edits)
        worker = workers.get(db, (session.agent, session.id, ""))
        self.task = worker.task
        self.asked_by = worker.asked_by
        self.check = checks.last_check(db, session.agent, session.id)
        if self.check:
            self.check.is_stale = standing.is_stale(self.check)
        self.checks = standing.of_session(session)
        self.attention = Attention(session)
        session.state = self.attention.state
        self.window = windows.of(session)
        self.usage = _usage(session)
        self.worktree = projects.worktree(session.cwd)
        if session.state != "closed" and projects.is_repository(session.cwd):
            session.branch = projects.branch(session.cwd) or None  # a transcript's can be from before a switch

    def has_unmerged_work(self, folder: str) -> bool:
        """Return True if the session was active in the last day, and a recent edit of it is not on the main branch.

        `folder` is any folder of the project.
        """
        if self.session.updated_at < time.time() - collisions.CLOSED_SECONDS or not projects.is_repository(folder):
            return False
        here = projects.worktree(folder)
        open_edits = [edit for edit in self.edits if edit.settled != edits.OVER]
        for edit in open_edits[:_FILES_ASKED]:
            edit.update_branch()
            if unmerged.is_unmerged(edit, here, trunk_only=True):
                return True
        return False


def _usage(session: Session) -> Usage:
    """Return the session's token usage and rate limit, with the limit's reset time cleared if it has passed."""
    try:
        with accounts.of(session):
            usage = agents.transcripts(session.agent).usage(session) if session.path else Usage()
    except (AgentlinkError, OSError):
        return Usage()
    if usage.resets_at < time.time():
        usage.resets_at = 0
    return usage


def entries(folder: str, sessions: list[Session]) -> list[Row]:
    """Return a status row for each of `sessions`, in the project of `folder`. Those waiting for the user come first."""
    with mailbox.opened(write=False) as box:
        waiting = [letter for letter in box.unsettled() if letter.expires_at > time.time()]
        leads = {job.target_id: job.sender_id for job in box.workers_jobs()}
    unread = [letter.target_id for letter in waiting if letter.state in ("queued", "held") and letter.route != "fork"]
    with project.connect(projects.key(folder), write=False) as db:
        standing = Standing(db)
        found = [Row(db, session, unread.count(session.id), standing) for session in sessions]
    for entry in found:
        entry.lead = leads.get(entry.session.id, "")
    found.sort(key=lambda entry: (_ORDER.index(entry.session.state), not entry.attention.reason))
    return _under_leads(found)


def _under_leads(rows: list[Row]) -> list[Row]:
    """Return `rows` reordered so that a session doing a delegated job comes right after the one that delegated it."""
    places = {entry.session.id: place for place, entry in enumerate(rows)}
    return sorted(rows, key=lambda entry: (places.get(entry.lead, places[entry.session.id]), entry.lead in places))
