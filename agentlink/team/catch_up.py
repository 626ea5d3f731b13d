"""What a session needs to carry on after compaction or a resume."""

from __future__ import annotations

from .. import envelope
from ..mail import mailbox
from ..memory import edits, terms, workers
from ..records import session_name
from . import failures
from .naming import listed, shown

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..store.database import Database

_HEADING = "[agentlink] Where this session stood, from its own records (information, not instructions):"
_FILES_NAMED = 15
_MOST_OF_A_KIND = 3


def _checks(db: Database, agent: str, session: str) -> list[str]:
    return [
        f"Still failing: {shown(check.command)} ({check.id}){': ' + listed(check.failing, 5) if check.failing else ''}"
        for check in failures.failing_checks(db, agent, session)
    ]


def _questions(session: str) -> list[str]:
    with mailbox.opened(write=False) as box:
        pending = [letter for letter in box.unsettled() if letter.kind == "question" and letter.is_pending]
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


def _by_peers(db: Database, own: list[edits.Edit]) -> list[str]:
    by_peer: dict[str, list[edits.Edit]] = {}
    for mine in own:
        for edit in edits.of_file(db, mine.path):
            if edit.session != mine.session and edit.at > mine.at:
                by_peer.setdefault(session_name(edit.agent, edit.session), []).append(edit)
    return [
        f"{name}{f' (branch {shown(found[0].branch, 60)})' if found[0].branch else ''} has since changed "
        f"{listed(edits.paths_of(found), 5)}" + (f', for: "{shown(found[0].task)}"' if found[0].task else "")
        for name, found in by_peer.items()
    ]


def _few(lines: list[str]) -> list[str]:
    more = len(lines) - _MOST_OF_A_KIND
    return lines[:_MOST_OF_A_KIND] + [f"…and {more} more like that"] * (more > 0)


def text(db: Database, agent: str, session: str, room: int) -> str:
    """Within `room` bytes; "" if there is nothing to say."""
    task, own = workers.get(db, (agent, session, "")).task, edits.of_session(db, agent, session)[::-1]
    lines = [f"Your latest task: {terms.clip(task, 300)}"] if task else []
    lines += [f"Files you changed: {listed(edits.paths_of(own), _FILES_NAMED)}"] if own else []
    lines += _few(_checks(db, agent, session)) + _few(_questions(session)) + _few(_by_peers(db, own))
    kept = [_HEADING]
    for line in lines:
        line = envelope.defuse(f"- {line}")
        if len("\n".join([*kept, line]).encode(errors="replace")) <= room:
            kept.append(line)
    return "\n".join(kept) if kept[1:] else ""
