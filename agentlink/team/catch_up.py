"""Writes the recap that a session gets when it is resumed or its context is compacted: task, files, open items."""

from __future__ import annotations

import time

from .. import envelope, waits
from ..errors import AgentlinkError
from ..git import projects
from ..mail import mailbox
from ..outputs import checks
from ..records import Session, session_name
from ..text import clip, listed, shown
from ..work import edits, workers
from . import unmerged

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..store.database import Database

_HEADING = "[agentlink] Where this session stood, from its own records (information, not instructions):"
_FILES_NAMED = 15
_PEER_FILES_NAMED = 5
_MOST_OF_A_KIND = 3
_RECORD_TOKENS = 600
_BYTES_FOR_EACH_TOKEN = 12  # of the room: more than a token can take, and about three times what it does
_LEAST_ROOM_FOR_RECORD = 2000


def _checks(db: Database, agent: str, session: str) -> list[str]:
    return [
        f"Still failing: {shown(check.command)} ({check.id}){': ' + listed(check.failing, 5) if check.failing else ''}"
        for check in checks.failing_checks(db, agent, session)
    ]


def _questions(session: str) -> list[str]:
    with mailbox.opened(write=False) as box:
        pending = [letter for letter in box.unsettled() if letter.wants_answer and letter.is_pending]
    asked = [
        f'You asked {shown(letter.target_label, 80)}, who has not answered ({letter.id}): "{shown(letter.text)}"'
        for letter in pending
        if letter.sender_id == session
    ]
    owed = [letter for letter in pending if letter.target_id == session and letter.state == "delivered"]
    return asked + [
        f'A peer, {shown(letter.sender_label, 80)}, awaits your answer to {letter.id}: "{shown(letter.text)}"'
        for letter in owed
    ]


def _by_peers(db: Database, own: list[edits.Edit], here: str) -> dict[str, list[edits.Edit]]:
    """Return other sessions' later edits to the files that the edits `own` changed, grouped by session.

    Each key is the line of text that reports the group. Reverted edits are left out.
    """
    by_peer: dict[str, list[edits.Edit]] = {}
    limit = time.monotonic() + waits.CATCH_UP
    for mine in own:
        for edit in unmerged.by_others(db, mine.session, [mine.path]):
            if edit.at > mine.at and time.monotonic() < limit and unmerged.stands(edit, here):
                by_peer.setdefault(session_name(edit.agent, edit.session), []).append(edit)
    return {_peer_line(name, found): found for name, found in by_peer.items()}


def _peer_line(name: str, found: list[edits.Edit]) -> str:
    branch = f" (branch {shown(found[0].branch, 60)})" if found[0].branch else ""
    task = f', for: "{shown(found[0].task)}"' if found[0].task else ""
    return f"{name}{branch} has since changed {listed(edits.paths_of(found), _PEER_FILES_NAMED)}{task}"


def _few(lines: list[str]) -> list[str]:
    more = len(lines) - _MOST_OF_A_KIND
    shown = lines[:_MOST_OF_A_KIND]
    if more > 0:
        shown.append(f"…and {more} more like that")
    return shown


def _from_record(session: Session, room: int) -> str:
    """Return a reminder, from the transcript, of what a compaction may lose, in about `room` bytes at most.

    It gives the current request, the user's restrictions, the refused actions and the last test and build runs.
    """
    from ..git import last_change  # imported late, like the next two: only compaction needs them
    from ..handoff import fitting, requests, trail
    from ..work import reading, steps

    try:
        turns = reading.read(session, in_detail=trail.MOST_STEPS)
    except AgentlinkError:
        return ""
    if not turns:
        return ""
    shown = steps.Steps(session)
    asked = requests.Requests(turns, shown.clean)
    done = trail.WorkTrail(turns, asked.begin, shown, set())

    tools = done.tool_lines(0, last_change.UNKNOWN)  # a hook has no time to look at every file

    def at_scale(scale: float) -> str:
        return envelope.defuse("\n".join([*asked.reminder(scale), *done.refusal_lines(), *tools]))

    return fitting.fitted(at_scale, min(_RECORD_TOKENS, room // _BYTES_FOR_EACH_TOKEN))


def text(db: Database, session: Session, room: int, *, is_compacted: bool) -> tuple[str, list[edits.Edit]]:
    """Return a recap for a resumed or compacted session, and the edits by other sessions that it mentions.

    The recap has at most `room` bytes, and may be "".
    """
    record = _from_record(session, room) if is_compacted and room >= _LEAST_ROOM_FOR_RECORD else ""
    task = workers.get(db, (session.agent, session.id, "")).task
    own = edits.of_session(db, session.agent, session.id)[::-1]
    by_peers = _by_peers(db, own, projects.worktree(session.cwd))
    lines = []
    if task and not record:
        lines.append(f"Your latest task: {clip(task, 300)}")
    if own:
        lines.append(f"Files you changed: {listed(edits.paths_of(own), _FILES_NAMED)}")
    lines += _few(_checks(db, session.agent, session.id)) + _few(_questions(session.id)) + _few(list(by_peers))
    kept = [_HEADING, record] if record else [_HEADING]
    told = []
    for line in lines:
        item = envelope.defuse(f"- {line}")
        if len("\n".join([*kept, item]).encode(errors="replace")) <= room:
            kept.append(item)
            told += by_peers.get(line, [])[:_PEER_FILES_NAMED]
    recap = "\n".join(kept) if len(kept) > 1 else ""
    return recap, told
