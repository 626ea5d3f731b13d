"""Tells two sessions that they have changed the same file."""

from __future__ import annotations

import time

from .. import envelope, merges, projects
from ..git import GitTrouble
from ..memory import edits, terms, workers
from ..records import Session, session_name
from ..sessions import directory
from ..store import said
from . import notes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..memory.edits import Edit
    from ..store.database import Database
    from ..store.said import Who

CLOSED_SECONDS = 86400  # for how long a closed session's unmerged work counts
_PEERS_NAMED = 2
_FILES_NAMED = 3
_SECONDS = 3


def _by_others(db: Database, who: Who, paths: list[str]) -> list[Edit]:
    found = [edit for path in paths for edit in edits.of_file(db, path) if edit.session != who[1]]
    return [edit for edit in found if not edit.settled and not said.has(db, who, edit.key)]


def settle_before(db: Database, who: Who, worktree: str, paths: list[str]) -> None:
    """Before an edit hides it: find which of the others' changes to these files were committed or reverted."""
    here = [edit for edit in _by_others(db, who, paths) if edit.worktree == worktree]
    if not here or not projects.commit(worktree):
        return
    standing = merges.uncommitted(worktree, edits.paths_of(here))
    branch = projects.branch(worktree)
    with db.transaction():
        for edit in here:
            if edit.path not in standing and edit.branch == branch:
                edits.settle(db, edit)


def is_unmerged(edit: Edit, here: str) -> bool:
    """In doubt, no."""
    if edit.settled:
        return False
    if not projects.is_repository(here):
        return True
    try:
        return merges.is_unmerged(here, edit.worktree, edit.branch, edit.path)
    except GitTrouble:
        return False


def _peer(db: Database, edit: Edit, here: str) -> Session | None:
    """The session that made an edit, if it still counts."""
    session = directory.look_up(edit.agent, edit.session) or Session(edit.agent, edit.session)
    if session.state != "closed":
        return session
    active = max(edit.at, session.updated_at, workers.get(db, (edit.agent, edit.session, "")).updated_at)
    return session if active > time.time() - CLOSED_SECONDS and projects.is_repository(here) else None


def warning(db: Database, who: Who, worktree: str, paths: list[str]) -> str:
    """For an agent that has just changed these files; or "". The sessions that it names get a note."""
    found: dict[str, tuple[Session | None, list[Edit]]] = {}
    limit = time.monotonic() + _SECONDS
    for edit in reversed(_by_others(db, who, paths)):
        if edit.session not in found:
            found[edit.session] = _peer(db, edit, worktree), []
        peer, clashes = found[edit.session]
        if peer and time.monotonic() < limit and edit.path not in edits.paths_of(clashes):
            clashes += [edit] if is_unmerged(edit, worktree) else []
    peers = [(peer, clashes) for peer, clashes in found.values() if peer and clashes]
    if not peers:
        return ""
    with db.transaction():
        for peer, clashes in peers:
            said.add(db, who, [edit.key for edit in clashes])
            _tell_first(db, peer, who, worktree, edits.paths_of(clashes))
    lines = [_line(peer, clashes, worktree, "has also changed") for peer, clashes in peers[:_PEERS_NAMED]]
    more = f"So have {len(peers) - _PEERS_NAMED} more. " if len(peers) > _PEERS_NAMED else ""
    return _note(lines, more + _advice(peers[0][0]))


def _tell_first(db: Database, first: Session, who: Who, worktree: str, paths: list[str]) -> None:
    reader = (first.agent, first.id, "")
    own = [edit for path in paths for edit in edits.of_file(db, path) if (edit.agent, edit.session, edit.actor) == who]
    if news := [edit for edit in own if edit.worktree == worktree and not said.has(db, reader, edit.key)]:
        said.add(db, reader, [edit.key for edit in news])
        second = Session(who[0], who[1])
        second.state = ""  # it may be another by the time this is read
        theirs = next((edit.worktree for edit in edits.of_session(db, first.agent, first.id) if edit.path in paths), "")
        notes.leave(
            db, first.agent, first.id, _note([_line(second, news, theirs, "has since changed")], _advice(second))
        )


def _name(session: Session) -> str:
    return session_name(session.agent, session.id)


def _line(peer: Session, clashes: list[Edit], here: str, verb: str) -> str:
    paths, latest = edits.paths_of(clashes), clashes[0]
    more = f" and {len(paths) - _FILES_NAMED} more" if len(paths) > _FILES_NAMED else ""
    files = ", ".join(terms.clip(path, 100) for path in paths[:_FILES_NAMED]) + more
    place = "this same worktree" if latest.worktree == here else terms.clip(latest.worktree, 120)
    details = [peer.state, f"branch {terms.clip(latest.branch, 60)}" if latest.branch else "", f"in {place}"]
    task = f' Its task: "{terms.clip(latest.task, 140)}"' if latest.task else ""
    return f"{_name(peer)} ({', '.join(filter(None, details))}) {verb} {files}, not merged yet.{task}"


def _advice(peer: Session) -> str:
    return f'If your changes overlap, use read_session or ask_session(session="{_name(peer)}").'


def _note(lines: list[str], advice: str) -> str:
    return envelope.defuse("[agentlink] " + "\n".join([*lines, advice]))
