"""Warns two sessions that they have changed the same file, and owns the `notes` table.

A note lists the files to warn a session about when its next hook runs; it does not wake the session. The warning is
written only then, since the other session's work may have been merged or reverted meanwhile.
"""

from __future__ import annotations

import os
import time

from .. import files, markers, paths, waits
from ..git import merges, projects
from ..git.run import GitTrouble
from ..records import Session, session_name
from ..sessions import directory
from ..text import and_more, clip
from ..work import edits, told, workers
from . import unmerged

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..store.database import Database
    from ..work.edits import Edit
    from ..work.told import Who


CLOSED_SECONDS = 86400  # for how long a closed session's unmerged work counts
_PEERS_NAMED = 2
_FILES_NAMED = 3
_SPANS_NAMED = 4


def _untold(db: Database, who: Who, paths: list[str]) -> list[Edit]:
    """Return other sessions' edits to `paths` that may be unmerged, and that the agent `who` was not warned of."""
    found = unmerged.by_others(db, who[1], paths)
    return [edit for edit in found if edit.settled != edits.OVER and not told.has(db, who, edit.key)]


def settle_before(db: Database, who: Who, worktree: str, paths: list[str]) -> None:
    """Record whether other sessions' edits to `paths` in `worktree` have been committed, merged or reverted.

    Call this before the agent `who` edits those files, after which git could no longer tell.
    """
    branch = projects.branch(worktree)
    limit = time.monotonic() + waits.COLLISIONS
    here = [edit for edit in _untold(db, who, paths) if edit.worktree == worktree and not edit.settled]
    if not here or not projects.commit(worktree):
        return
    uncommitted = merges.uncommitted(worktree, edits.paths_of(here))
    for edit in here:
        if edit.branch == branch and not (edit.path in uncommitted and unmerged.is_in_file(edit)):
            edit.settled = edits.COMMITTED
            if time.monotonic() < limit and not unmerged.is_unmerged(edit, worktree, trunk_only=True):
                edit.settled = edits.OVER
    with db.transaction():
        for edit in here:
            edits.update(db, edit)


def _peer(db: Database, edit: Edit, here: str) -> Session | None:
    """Return the session that made `edit`, or None if it is not worth a warning.

    That is so if the session is closed, and either was last active over a day ago or `here` is not in a git repository.
    """
    session = directory.look_up(edit.agent, edit.session) or Session(edit.agent, edit.session)
    if session.state != "closed":
        return session
    active = max(edit.at, session.updated_at, workers.get(db, (edit.agent, edit.session, "")).updated_at)
    return session if active > time.time() - CLOSED_SECONDS and projects.is_repository(here) else None


def _clashes(db: Database, untold: list[Edit], worktree: str) -> list[_Clash]:
    """Return the edits in `untold` that are not merged into `worktree` or main, grouped by session, newest first."""
    found: dict[str, tuple[Session | None, list[Edit]]] = {}
    limit = time.monotonic() + waits.COLLISIONS
    for edit in sorted(untold, key=lambda edit: -edit.at):
        if edit.session not in found:
            found[edit.session] = _peer(db, edit, worktree), []
        peer, clashes = found[edit.session]
        if peer and time.monotonic() < limit and edit.path not in edits.paths_of(clashes):
            if unmerged.is_unmerged(edit, worktree):
                clashes.append(edit)
    return [_Clash(peer, clashes, worktree) for peer, clashes in found.values() if peer and clashes]


def _forecast(edit: Edit, here: str) -> str | None:
    """Return where merging another session's edit would conflict, as "path:lines", or "" if it merges cleanly.

    Returns None if both sessions are on one branch of one worktree, or if git cannot tell.
    """
    if edit.worktree == here and edit.branch == projects.branch(here):
        return None
    try:
        spans = unmerged.conflicts(edit, here)
    except GitTrouble:
        return None
    if not spans:
        return clip(edit.path, 100) if spans is None else ""
    lines = [f"{span.start + 1}-{span.stop}" if len(span) > 1 else str(span.start + 1) for span in spans]
    more = ", …" if len(lines) > _SPANS_NAMED else ""
    return f"{clip(edit.path, 100)}:{', '.join(lines[:_SPANS_NAMED])}{more}"


class _Clash:
    """Holds another session's unmerged edits: `edits` may conflict with the worktree `here`, and `clean` do not."""

    def __init__(self, peer: Session, found: list[Edit], here: str) -> None:
        forecasts = {edit: _forecast(edit, here) for edit in found}
        self.peer = peer
        self.places = [place for place in forecasts.values() if place]
        self.edits = [edit for edit in found if forecasts[edit] != ""]
        self.clean = [edit for edit in found if forecasts[edit] == ""]


def _clean_line(db: Database, who: Who, clashes: list[_Clash]) -> str:
    """Return a line that says another session changed the same files without a conflict, or "" if that is not news.

    Each such edit is mentioned to the agent `who` once, but is checked for conflicts again after every edit.
    """
    new = [edit for clash in clashes for edit in clash.clean if not told.has(db, who, edit.clean_key)]
    told.add(db, who, [edit.clean_key for edit in new])
    if not new:
        return ""
    name = session_name(new[0].agent, new[0].session)
    files = [e for e in new if e.session == new[0].session]
    return f"[agentlink] {name} has also changed {_files(files)}; so far that merges cleanly with yours."


def warning(db: Database, who: Who, worktree: str, paths: list[str]) -> str:
    """Return a warning if other sessions have unmerged edits to `paths`, which the agent `who` just changed; or "".

    If another session's edits may conflict, a warning is queued for that session too.
    """
    if not (clashes := _clashes(db, _untold(db, who, paths), worktree)):
        return ""
    with db.transaction():
        for clash in clashes:
            told.add(db, who, [edit.key for edit in clash.edits])
            leave_note(db, clash.peer.agent, clash.peer.id, edits.paths_of(clash.edits))
        return _note(clashes, worktree, "has also changed") or _clean_line(db, who, clashes)


def news(db: Database, who: Who, paths: list[str]) -> str:
    """Return a warning if other sessions have changed any of `paths` after the agent `who` did; otherwise ""."""
    own = [edit for edit in edits.of_session(db, *who[:2]) if edit.path in paths]
    later = [
        edit for edit in _untold(db, who, paths) if any(mine.path == edit.path and mine.at < edit.at for mine in own)
    ]
    if not later:
        return ""
    worktree = own[-1].worktree if os.path.isdir(own[-1].worktree) else later[-1].worktree
    if not os.path.isdir(worktree) or not (clashes := _clashes(db, later, worktree)):
        return ""
    with db.transaction():
        for clash in clashes:
            told.add(db, who, [edit.key for edit in clash.edits])
            clash.peer.state = ""
    return _note(clashes, own[-1].worktree, "has since changed")


def _name(session: Session) -> str:
    return session_name(session.agent, session.id)


def _files(found: list[Edit]) -> str:
    paths = edits.paths_of(found)
    more = and_more(len(paths) - _FILES_NAMED)
    return ", ".join(clip(path, 100) for path in paths[:_FILES_NAMED]) + more


def _line(clash: _Clash, here: str, verb: str) -> str:
    peer = clash.peer
    latest = clash.edits[0]
    place = "this same worktree" if latest.worktree == here else clip(latest.worktree, 120)
    details = [peer.state, f"branch {clip(latest.branch, 60)}" if latest.branch else "", f"in {place}"]
    conflict = f" A merge would conflict at your {'; '.join(clash.places[:_FILES_NAMED])}." if clash.places else ""
    task = f' Its task: "{clip(latest.task, 140)}"' if latest.task else ""
    who = f"{_name(peer)} ({', '.join(filter(None, details))})"
    return f"{who} {verb} {_files(clash.edits)}, not merged yet.{conflict}{task}"


def _note(clashes: list[_Clash], here: str, verb: str) -> str:
    clashes = [clash for clash in clashes if clash.edits]
    if not clashes:
        return ""
    lines = [_line(clash, here, verb) for clash in clashes[:_PEERS_NAMED]]
    more = f"So have {len(clashes) - _PEERS_NAMED} more. " if len(clashes) > _PEERS_NAMED else ""
    when = "To settle it" if clashes[0].places else "If your changes overlap"
    advice = f'{when}, use read_session or ask_session(session="{_name(clashes[0].peer)}").'
    return "[agentlink] " + "\n".join([*lines, more + advice])


def leave_note(db: Database, agent: str, session: str, changed: list[str]) -> None:
    """Queue a warning, for a session's next hook, that another session edited `changed`. Call in a transaction."""
    for path in changed:
        db.run("INSERT INTO notes VALUES (?, ?, ?, ?)", agent, session, time.time(), path)
    if changed:
        paths.make_store_folder("pulse")
        files.touch(markers.notes_flag(agent, session))


def take_notes(db: Database, agent: str, session: str) -> list[str]:
    """Delete a session's queued warnings, and return the paths of the files that they were about."""
    waiting = db.rows("SELECT DISTINCT path FROM notes WHERE agent = ? AND session = ?", agent, session)
    db.run("DELETE FROM notes WHERE agent = ? AND session = ?", agent, session)
    files.remove(markers.notes_flag(agent, session))
    return [path for (path,) in waiting]


def prune(db: Database, before: float) -> None:
    db.run("DELETE FROM notes WHERE created_at < ?", before)
