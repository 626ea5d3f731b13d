"""Turns what a session's transcript holds into the memories that hooks would have stored as it ran."""

from __future__ import annotations

import os

from .. import fast, paths, projects
from ..memory import dates, tasks, turns
from ..memory.record import MAX_CHARACTERS, Memory
from ..records import Damage
from ..sessions import reading
from ..store import state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ..records import Message, Session
    from ..store.database import Database

MOST_TURNS = 300  # of one session, from its end
_BATCH = 20  # turns in one transaction, for which hooks have to wait


class _Turn:
    """Filled in from its end."""

    def __init__(self, last: Message) -> None:
        # Words that were followed by an action were not its final message: the turn was interrupted.
        self.answer = last.text[:MAX_CHARACTERS] if last.role == "assistant" and not last.action else ""
        self.ended = last.at
        self.edited: dict[str, None] = {}
        self.prompt = self.task = self.began = ""
        self.position = 0


def is_new(db: Database, session: Session) -> bool:
    return bool(session.path) and _mark(db, session)[0] != session.size


def _mark_name(session: Session) -> str:
    return f"learned {fast.digest(f'{session.agent} {session.id}')}"


def _mark(db: Database, session: Session) -> tuple[int, int]:
    """The transcript's size when it was last read, and the position of its last task then."""
    size, position = state.get(db, _mark_name(session), "-1 -1").split()
    return int(size), int(position)


def _turns_since(session: Session, position: int) -> list[_Turn]:
    """The user's turns, oldest first, from the task at `position`, which later turns may have carried on."""
    found: list[_Turn] = []
    turn = None
    for message in reading.newest_first(session, Damage(), actions=True):
        if message.inherited or len(found) == MOST_TURNS:
            break
        turn = turn or _Turn(message)
        if message.action == "edited" and not message.failed:
            turn.edited[message.text] = None
        if message.role != "user":
            continue
        if not message.peer:
            turn.prompt, turn.task = tasks.own_words(message.text)[:MAX_CHARACTERS], tasks.of(message.text)
            turn.began, turn.position = message.at, message.position
            found.append(turn)
            if turn.task and turn.position <= position:
                break
        turn = None
    return found[::-1]


def learn(db: Database, session: Session, is_private: Callable[[str], bool]) -> None:
    """`is_private` tells the absolute paths that must not be recorded."""
    position = _mark(db, session)[1]
    found = _turns_since(session, position)
    is_under_way = session.state in ("busy", "waiting")
    found = found[:-1] if is_under_way else found
    task = ""
    for start in range(0, len(found), _BATCH):
        with db.transaction():
            for turn in found[start : start + _BATCH]:
                task, position = (turn.task, turn.position) if turn.task else (task, position)
                _record(db, session, turn, task, _relative(list(turn.edited)[::-1], session.cwd, is_private))
            state.put(db, _mark_name(session), f"-1 {position}")
    with db.transaction():
        if found:
            turns.summarise(db, _origin(session, "", []))
        state.put(db, _mark_name(session), f"{-1 if is_under_way else session.size} {position}")


def _record(db: Database, session: Session, turn: _Turn, task: str, files: list[str]) -> None:
    if not turn.task and not files and len(turn.answer) < turns.SHORTEST_RESULT:
        return
    turns.record_decisions(db, _origin(session, turn.began, files), turn.prompt, by_user=True)
    origin = _origin(session, turn.ended, files)
    turns.record_decisions(db, origin, turn.answer, by_user=False)
    if task:
        turns.record(db, origin, task, turn.answer)


def _origin(session: Session, at: str, files: list[str]) -> Memory:
    origin = Memory("task", "", files=files)
    origin.agent, origin.session, origin.branch = session.agent, session.id, session.branch or ""
    try:
        origin.created_at = dates.seconds_of(at)
    except ValueError:  # the oldest transcripts have no times
        origin.created_at = session.updated_at
    return origin


def _relative(edited: list[str], folder: str, is_private: Callable[[str], bool]) -> list[str]:
    """A worktree that has been removed since can only be told by where its session ran."""
    top = projects.worktree(folder) if os.path.isdir(folder) else paths.real(folder)
    whole = [paths.real(os.path.join(folder, path)) for path in edited]
    return [os.path.relpath(path, top) for path in whole if paths.is_inside(path, top) and not is_private(path)]
