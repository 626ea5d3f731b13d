"""Builds the context for a new session that reviews another session's work: a summary and a git diff."""

from __future__ import annotations

import os
import time

from .. import agents, files
from ..git import projects
from ..git.diff import Diff, Trail
from ..git.run import GitTrouble
from ..records import Session
from ..sessions import directory
from ..store import project
from ..work import edits
from .handoff import Handoff

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..mail.mailbox import Letter
    from ..work.dossier import Dossier

_DIFF_BYTES = 60_000
_HANDOFF_TOKENS = 2500  # small, since the diff shows most of what was done
_DETACHED = "HEAD"  # what a client gives as the branch where there is none


def for_new_session(letter: Letter) -> str:
    """Return the context for a new session that is asked for a second opinion: the work so far, and its git diff."""
    about = directory.look_up(letter.about_agent, letter.about_id) if letter.about_id else None
    clients = {letter.target_agent, letter.about_agent} - {""}
    if not about or not about.opening:
        return _diff([letter.target_folder], None, clients)
    handoff = Handoff(about, [letter.target_agent])
    folders = [handoff.dossier.folder, about.cwd, letter.target_folder]
    diff = _diff(folders, _trail(about, handoff.dossier), clients)
    return f"{handoff.text(_HANDOFF_TOKENS)}\n\n{diff}"


def _diff(folders: list[str], trail: Trail | None, clients: set[str]) -> str:
    """Return the git diff of the first of `folders`, without files that any of `clients` is forbidden to read."""
    try:
        diff = Diff(folders[0], trail)
        tests = [agents.delivery(client).may_read(folder) for client in clients for folder in {diff.top, *folders}]
        return diff.text(_DIFF_BYTES, lambda file: all(test(file) for test in tests))
    except GitTrouble as error:
        return f"There is no diff to show, as {error}."


def _trail(session: Session, dossier: Dossier) -> Trail:
    """Return the branch, time span and edited files of `session`, which select the changes for its diff."""
    top = projects.worktree(dossier.folder)
    with project.connect(projects.key(top), write=False) as db:
        recorded = [edit for edit in edits.of_session(db, session.agent, session.id) if edit.worktree == top]
    ended = time.time() if dossier.is_under_way else session.updated_at
    branch = recorded[-1].branch if recorded else _branch_by_client(session, dossier)
    trail = Trail(branch, dossier.turns[0].began, ended)
    trail.files = dossier.files
    last_edits = {edit.path: edit for edit in recorded}
    for path in trail.files:
        if path in last_edits:
            is_untouched = last_edits[path].is_untouched
        else:
            is_untouched = 0 < files.modified_at(os.path.join(top, path)) <= ended
        if is_untouched:
            trail.untouched.append(path)
    return trail


def _branch_by_client(session: Session, dossier: Dossier) -> str | None:
    """Return the branch that the transcript names; "" for a detached HEAD; None while the session is still at work."""
    if dossier.is_under_way:
        return None
    return "" if session.branch == _DETACHED else session.branch
