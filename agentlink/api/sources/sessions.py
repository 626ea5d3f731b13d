"""Transcripts and the questions that sessions answered, for `search`."""

from __future__ import annotations

from ... import projects
from ...errors import StoreError
from ...mail import mailbox as mail
from ...records import iso_time
from ...sessions import search
from ...sessions.directory import Directory, caption
from ...sessions.indexer import Coverage
from ...text import ago, clip, count
from ..sessions import warnings
from . import Hit, Request

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ...mail.mailbox import Letter
    from ...records import Session


def hits(request: Request) -> list[Hit]:
    directory, coverage = Directory(), Coverage(request.here, request.all_projects)
    searched = search.Search(request.query, directory, coverage, request.caller)
    said = searched.run(request.limit, request.seconds, request.progress)
    shown = directory.described([hit.session for hit in said])
    found = [_said(hit, request) for hit in said if hit.session in shown]
    if searched.unread:
        request.warnings.append(_unread(searched.unread, searched.is_indexing))
    if searched.trouble:
        request.warnings.append(f"the transcripts were searched without their index: {searched.trouble}")
    try:
        found += _questions(request, coverage)
    except StoreError as error:
        request.warnings.append(f"answered questions were not searched: {error}")
    request.warnings += warnings(directory.damage)
    return found


def _unread(sessions: list[Session], is_indexing: bool) -> str:
    newest = max(session.updated_at for session in sessions)
    which = f"{count(len(sessions), 'session')} (last active {iso_time(newest)[:10]} or earlier)"
    if is_indexing:
        return f"not fully indexed yet: {which}; search again to go on, or run `agentlink search` once to index all"
    return f"not searched, for lack of time: {which}; `agentlink search` has no time limit"


def _said(found: search.SessionHit, request: Request) -> Hit:
    session, caller = found.session, request.caller
    at = found.at or iso_time(session.updated_at)
    state = session.state + ", you" * bool(caller and (caller.agent, caller.id) == (session.agent, session.id))
    folder = f" in {clip(session.cwd, 120)}" if request.all_projects and session.cwd else ""
    name = f'{session.agent}:{session.short_id}  "{clip(caption(session), 60)}"{folder}'
    heading = f"{name} ({state}); {found.role}, {clip(at, 30)[:10]}"
    hit = Hit("sessions", session.id, found.tier, request.query.snippet(found.text), at, heading)
    hit.details = {name: getattr(session, name) for name in ("agent", "title", "cwd")}
    hit.details.update(role=found.role, position=found.position, before=found.before)
    hit.call = f'read_session(session="{session.short_id}", before={found.before})'
    hit.command = f"agentlink read {session.short_id} --before {found.before}"
    return hit


def _questions(request: Request, coverage: Coverage) -> list[Hit]:
    project = "" if request.all_projects else projects.root(request.here)
    found: list[Hit] = []
    for tier, letter in mail.answered(request.query):
        folders = mail.folders(letter)
        if not any(map(coverage.excludes, folders)) and (not project or project in map(projects.root, folders)):
            found.append(_question(letter, tier, request.query.snippet(coverage.tombstones.scrub(mail.words(letter)))))
            if len(found) == request.limit:
                break
    return found


def _question(letter: Letter, tier: int, snippet: str) -> Hit:
    heading = f"{letter.id}  question answered by {letter.target_agent}:{letter.target_id}, {ago(letter.created_at)}"
    hit = Hit("questions", letter.id, tier, snippet, iso_time(letter.created_at), heading)
    hit.details = {"agent": letter.target_agent, "session": letter.target_id}
    return hit
