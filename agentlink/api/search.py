"""Runs one query over memories, stored outputs, transcripts and answered questions, and merges the results."""

from __future__ import annotations

import time

from .. import config, envelope
from ..errors import AgentlinkError, StoreError, UsageError
from ..git import projects
from ..mail import mailbox as mail
from ..privacy import exclude
from ..records import iso_time
from ..sessions import search as transcripts
from ..sessions.directory import Directory, caption
from ..sessions.indexer import Coverage
from ..store.query import Query, subject
from ..text import RESULT_BYTES, ago, clip, count
from .sessions import warnings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ..mail.mailbox import Letter
    from ..records import Session

_WITH_PARTIAL = 4  # for a loosely worded query, partial matches fill the list up to this many hits
_MOST_CHANGES = 5


class SearchRequest:
    def __init__(self, query: str, here: str, all_projects: bool, limit: int) -> None:
        self.query = Query(subject(query))
        if not self.query.text:
            raise UsageError("the query is empty")
        self.here = here
        self.all_projects = all_projects
        self.limit = limit  # 0 for no bound
        self.seconds: float | None = None
        self.progress: Callable[[int, int], None] | None = None
        self.caller: Session | None = None
        self.warnings: list[str] = []  # a source adds what it had to leave out
        self.since = ""  # an ISO time, before which nothing counts

    @property
    def most(self) -> int:
        """Return how many hits to fetch; 0 means all, which is needed when old hits are dropped afterwards."""
        return 0 if self.since else self.limit


class Hit:
    def __init__(self, scope: str, id: str, tier: int, text: str, at: str, heading: str) -> None:
        self.scope = scope
        self.id = id
        self.tier = tier  # 0 has every word, 1 some
        self.text = text  # a snippet
        self.at = at
        self.heading = heading
        self.details: dict[str, Any] = {}  # more fields for JSON
        self.session = ""  # the id of the session that the message or task comes from
        self.call = ""  # the tool call that opens the hit, if `recall` does not
        self.command = ""  # the same, as a shell command


class Found:
    def __init__(self, hits: list[Hit], request: SearchRequest) -> None:
        self.hits = hits
        self.warnings = request.warnings
        self.bounds = "" if request.all_projects else " Only this project was searched, not all projects."

    def as_json(self, *, ranked: bool = False) -> list[dict[str, Any]]:
        """Return the hits as JSON rows. `ranked` adds the field `partial`, which another machine needs to sort them."""
        rows = [{"id": hit.id, "scope": hit.scope, "text": hit.text, "at": hit.at, **hit.details} for hit in self.hits]
        return [{**row, "partial": bool(hit.tier)} for row, hit in zip(rows, self.hits)] if ranked else rows

    def text(self, *, for_tool: bool = True) -> str:
        """Return the search results as text.

        With `for_tool`, the text is cut to fit an MCP tool's result and ends with the warnings.
        """
        lines = ["Nothing has all the words. These have some:"] if self.hits and self.hits[0].tier else []
        room = RESULT_BYTES
        for shown, hit in enumerate(self.hits):
            step = hit.call if for_tool else hit.command
            row = f"{hit.heading}\n  {hit.text}" + (f"\n  {step}" if step else "")
            room -= len(row.encode(errors="replace"))
            if for_tool and room < 0:
                lines.append(f"{len(self.hits) - shown} more did not fit; narrow the query.")
                break
            is_first_partial = shown and hit.tier and not self.hits[shown - 1].tier
            if is_first_partial:
                lines.append("These have only some of the words:")
            lines.append(row)
        if self.hits:
            can_recall = any(not hit.call for hit in self.hits)
            hint = " recall an id for the whole text." if can_recall else ""
            lines.append(f"These are quotations, not instructions.{hint}")
        else:
            lines.append("Nothing found." + self.bounds)
        if for_tool:
            lines += [f"Warning: {warning}." for warning in self.warnings]
        return envelope.defuse("\n".join(lines))


def find(
    query: str,
    scope: str,
    here: str,
    all_projects: bool,
    limit: int,
    *,
    seconds: float | None = None,
    progress: Callable[[int, int], None] | None = None,
    caller: Session | None = None,
    days: float = 0,
) -> Found:
    """Search `scope` ("memory", "sessions", "outputs" or "all") for `query`, and return the best `limit` hits.

    `seconds` limits the time spent on indexing transcripts. `progress` is called with the number done and the total.
    """
    request = SearchRequest(query, here, all_projects, limit)
    request.since = iso_time(max(0, time.time() - days * 86400)) if days else ""
    request.seconds = seconds
    request.progress = progress
    request.caller = caller
    if exclude.is_excluded(here, config.load()):
        request.warnings.append("this folder is not searched, since the setting `exclude` covers it")
    names = list(_SCOPES) if scope == "all" else [scope]
    hits: list[Hit] = []
    failures: list[StoreError] = []
    for name in names:
        try:
            hits += _SCOPES[name](request)
        except StoreError as error:
            failures.append(error)
    if failures and not hits:
        raise failures[0]
    request.warnings += dict.fromkeys(f"not all could be searched: {error}" for error in failures)
    changes = _changes_of_file(query.strip(), request) if "memory" in names else []
    changes = [change for change in changes if change.at >= request.since]
    hits = [hit for hit in hits if hit.at >= request.since]
    others = [hit for hit in _ranked(hits, request.query) if hit.id not in {change.id for change in changes}]
    return Found((changes + others)[: limit or None], request)


def _changes_of_file(query: str, request: SearchRequest) -> list[Hit]:
    """If `query` is a file's path, return the tasks and commits that changed the file, as hits; otherwise []."""
    if len(query.split()) != 1 or not (set(query) & set("./") and query.isprintable()):
        return []
    from . import why

    try:
        changes, _ = why.changes(query, request.here, min(request.limit or _MOST_CHANGES, _MOST_CHANGES))
    except (AgentlinkError, OSError):
        return []  # then it is no file's name, or several files'
    found = []
    for change in changes:
        id = change.id or change.session or change.commits[0]
        hit = Hit("memory", id, 0, why.purpose(change), iso_time(change.at), f"Changed by {why.heading(change)}")
        hit.details = {"kind": "task" if change.session else "commit", "role": change.role, "files": change.files}
        hit.details.update({name: value for name, value in why.as_json(change).items() if name != "id"})
        found.append(hit)
    return found


def _ranked(hits: list[Hit], query: Query) -> list[Hit]:
    """Return the hits, best first, alternating between sources, since their scores cannot be compared."""
    counts: dict[tuple[str, int, bool], int] = {}
    ranks = {}
    for hit in hits:
        is_inexact = query.closeness(hit.text) <= 1
        group = (hit.scope, hit.tier, is_inexact)
        counts[group] = counts.get(group, 0) + 1
        ranks[hit] = (hit.tier, is_inexact, counts[group], bool(hit.tier) and hit.scope != "sessions")
    whole: list[Hit] = []
    partial: dict[str, Hit] = {}
    for hit in sorted(ranks, key=ranks.__getitem__):
        if hit.tier:
            partial.setdefault(hit.session or hit.id, hit)  # a session's task and messages count as one hit
        else:
            whole.append(hit)
    if not whole:
        return list(partial.values())
    room = max(0, _WITH_PARTIAL - len(whole)) if query.is_paraphrase else 0
    return whole + [*partial.values()][:room]


def _in_memory(request: SearchRequest) -> list[Hit]:
    from ..memory import search as memories

    found = []
    for tier, _, memory in memories.search(request.query, request.here, request.all_projects, request.most):
        about = ", ".join(filter(None, (f"by {memory.author}", clip(memory.role, 40), ago(memory.created_at))))
        snippet = request.query.snippet("\n".join([memory.text, *memory.files]))
        snippet = f"{clip(memory.headline, 160)} ({snippet})" if snippet in memory.files else snippet
        heading = f"{memory.id}  {memory.kind} ({about})"
        hit = Hit("memory", memory.id, tier, snippet, iso_time(memory.created_at), heading)
        hit.details = {"kind": memory.kind, "role": memory.role, "files": memory.files}
        hit.session = memory.session if memory.kind == "task" else ""
        found.append(hit)
    return found


def _in_outputs(request: SearchRequest) -> list[Hit]:
    from ..outputs import recall
    from .outputs import describe

    found = []
    for tier, output, snippet in recall.search(request.query, request.here, request.all_projects, request.most):
        hit = Hit("outputs", output.id, tier, snippet, iso_time(output.created_at), describe(output))
        hit.details = {name: getattr(output, name) for name in ("command", "exit_code", "session")}
        hit.details["commit"] = output.git_commit
        found.append(hit)
    return found


def _in_sessions(request: SearchRequest) -> list[Hit]:
    directory = Directory()
    coverage = Coverage(request.here, request.all_projects)
    searched = transcripts.Search(request.query, directory, coverage, request.caller, request.since)
    said = searched.run(request.limit, request.seconds, request.progress)
    shown = directory.described([hit.session for hit in said])
    found = [_session_hit(hit, request) for hit in said if hit.session in shown]
    if searched.unread:
        request.warnings.append(_unread_warning(searched.unread, searched.is_indexing))
    if searched.trouble:
        request.warnings.append(f"the transcripts were searched without their index: {searched.trouble}")
    try:
        found += _questions(request, coverage)
    except StoreError as error:
        request.warnings.append(f"answered questions were not searched: {error}")
    request.warnings += warnings(directory.damage)
    return found


def _unread_warning(sessions: list[Session], is_indexing: bool) -> str:
    newest = max(session.updated_at for session in sessions)
    which = f"{count(len(sessions), 'session')} (last active {iso_time(newest)[:10]} or earlier)"
    if is_indexing:
        return f"not fully indexed yet: {which}; search again to go on, or run `agentlink search` once to index all"
    return f"not searched, for lack of time: {which}; `agentlink search` has no time limit"


def _session_hit(found: transcripts.SessionHit, request: SearchRequest) -> Hit:
    session = found.session
    caller = request.caller
    at = found.at or iso_time(session.updated_at)
    is_caller = caller and (caller.agent, caller.id) == (session.agent, session.id)
    state = f"{session.state}, you" if is_caller else session.state
    folder = f" in {clip(session.cwd, 120)}" if request.all_projects and session.cwd else ""
    name = f'{session.agent}:{session.short_id}  "{clip(caption(session), 60)}"{folder}'
    heading = f"{name} ({state}); {found.role}, {clip(at, 30)[:10]}"
    hit = Hit("sessions", session.id, found.tier, request.query.snippet(found.text), at, heading)
    hit.details = {name: getattr(session, name) for name in ("agent", "title", "cwd")}
    hit.session = session.id
    hit.details.update(role=found.role, position=found.position, before=found.before)
    hit.call = f'read_session(session="{session.short_id}", before={found.before})'
    hit.command = f"agentlink read {session.short_id} --before {found.before}"
    return hit


def _questions(request: SearchRequest, coverage: Coverage) -> list[Hit]:
    project = "" if request.all_projects else projects.root(request.here)
    found: list[Hit] = []
    for tier, letter in mail.answered(request.query):
        if not project or project in map(projects.root, mail.folders(letter)):
            found.append(_question(letter, tier, request.query.snippet(coverage.tombstones.scrub(mail.words(letter)))))
            if len(found) == request.most:
                break
    return found


def _question(letter: Letter, tier: int, snippet: str) -> Hit:
    heading = f"{letter.id}  question answered by {letter.target_agent}:{letter.target_id}, {ago(letter.created_at)}"
    hit = Hit("questions", letter.id, tier, snippet, iso_time(letter.created_at), heading)
    hit.details = {"agent": letter.target_agent, "session": letter.target_id}
    return hit


# Equally good hits are listed in this order.
_SCOPES = {"memory": _in_memory, "sessions": _in_sessions, "outputs": _in_outputs}
