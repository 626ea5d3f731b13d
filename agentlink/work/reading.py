"""Reads a session's transcript into turns, each of which is one prompt and all that the agent did for it."""

from __future__ import annotations

import os
from itertools import islice, takewhile

from .. import config, paths
from ..git import projects
from ..privacy import exclude
from ..records import (
    BY_NEWS,
    BY_USER,
    CONTEXT_ACTIONS,
    FAILED,
    INTERRUPTED,
    RAN,
    REQUEST,
    UNFINISHED,
    Damage,
    Entry,
    Session,
    seconds_at,
)
from ..sessions import shipping, transcript
from .turn import Turn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator

_FIRST_PROMPTS = 10
_RECENT_PROMPTS = 100
MOST_TURNS = 300  # of one session, from its end
_EVERY_STEP = 2**62


def read(session: Session, since: int = -1, most: int = MOST_TURNS, *, in_detail: int = _EVERY_STEP) -> list[Turn]:
    """Return the session's last `most` turns, oldest first.

    Reading stops at the first request whose position in the transcript is `since` or earlier. To bound memory, only the
    last `in_detail` steps keep their output and the text that they wrote.
    """
    entries = takewhile(lambda entry: not entry.inherited, transcript.newest_first(session, Damage(), True))
    found = []
    for turn in _turns(session, entries, in_detail):
        found.append(turn)
        if len(found) == most or (turn.kind == REQUEST and turn.position <= since):
            break
    return _in_order(found)


def read_for_heir(session: Session, in_detail: int, matters: Callable[[str], object]) -> list[Turn]:
    """Return a session's whole history as turns, oldest first, for an agent that takes over its work.

    Only about the last `in_detail` steps are read in full. Of the earlier prompts, only the first few, the last few and
    those whose text `matters` accepts start a turn of their own.
    """
    found = []
    steps = 0
    for turn in _turns(session, transcript.newest_first(session, Damage(), True), in_detail):
        found.append(turn)
        steps += len(turn.steps) + 1
        # The running request needs the message before it, so one more request is read in full.
        if steps >= in_detail and sum(each.kind == REQUEST for each in found) > 1 and turn.kind == REQUEST:
            earlier = (entry for entry in transcript.outline(session, turn.position) if entry.position < turn.position)
            found += _turns(session, _with_few_prompts(list(earlier), matters), 0)
            break
    return _in_order(found)


def _with_few_prompts(entries: list[Entry], matters: Callable[[str], object]) -> list[Entry]:
    """Return `entries` (newest first) with most prompts dropped, because building a Turn for each prompt is slow.

    The 10 oldest and the 100 newest prompts are kept, and up to 100 others for which `matters(text)` is true.
    """
    openings = [entry for entry in entries if _opens_turn(entry)]
    earlier = openings[_RECENT_PROMPTS:-_FIRST_PROMPTS]
    mattering = islice((entry for entry in earlier if matters(entry.text)), _RECENT_PROMPTS)
    dropped = set(earlier).difference(mattering)
    return [entry for entry in entries if entry not in dropped]


def _opens_turn(entry: Entry) -> bool:
    return not entry.is_aside and (entry.role == "user" or bool(entry.cause))


def _turns(session: Session, entries: Iterable[Entry], in_detail: int) -> Iterator[Turn]:
    """Group transcript entries, given newest first, into turns, and yield those newest first."""
    files = _Files(session.cwd)
    turn = Turn(session.agent, session.id)
    later: list[Entry] = []  # the entries read so far of a turn whose prompt has not been reached yet
    for number, entry in enumerate(entries):
        if entry.action == "ran":
            turn.shipped[:0] = shipping.shipped_by(entry)
        if number >= in_detail and entry.state in (RAN, FAILED):
            entry.result = entry.written = entry.replaced = ""
        if not _opens_turn(entry):
            later.append(entry)
            continue
        _fill(turn, entry, later[::-1], session, files)
        yield turn
        turn = Turn(session.agent, session.id)
        later = []
    if any(entry.action == "edited" for entry in later):  # a history that opens with work, and with no prompt
        opening = Entry("assistant", "", later[-1].at, action="notified")
        opening.cause = BY_NEWS
        _fill(turn, opening, later[::-1], session, files)
        yield turn


def _in_order(last_first: list[Turn]) -> list[Turn]:
    """Return the turns oldest first, with each turn's `is_mid_turn` and `task` set from the turns before it."""
    turns = last_first[::-1]
    for before, after in zip(turns, turns[1:]):
        has_ended = before.answer or any(step.action == "stopped" for step in before.steps)
        after.is_mid_turn = not has_ended
    link_to_requests(turns)
    return turns


def link_to_requests(turns: list[Turn]) -> None:
    """Set each turn's `task`. A follow-up such as "fix it" gets the task of the latest request before it."""
    task = ""
    for turn in turns:
        if turn.kind == REQUEST:
            task = turn.own_task
        turn.task = task


def _fill(turn: Turn, opening: Entry, steps: list[Entry], session: Session, files: _Files) -> None:
    """Fill in `turn` from the transcript entry `opening` that began it and the entries `steps` that followed."""
    turn.open_with("" if opening.action else opening.text, opening.cause or BY_USER, opening.peer)
    if turn.kind == REQUEST and (inherited := transcript.task_handed_over(turn.said)):
        turn.call_after(inherited)
    turn.as_sent = opening.as_sent
    turn.position = opening.position
    turn.branch = session.branch or ""
    turn.steps = [opening, *steps] if opening.action else steps
    turn.began = seconds_at(opening.at) or session.updated_at  # the oldest transcripts have no times
    turn.ended = max(turn.began, seconds_at(steps[-1].at)) if steps else turn.began
    _find_ending(turn)
    edited = (step.text for step in steps if step.action == "edited" and _took_effect(step, turn))
    turn.files = list(dict.fromkeys(filter(None, map(files.relative, edited))))
    if turn.files:
        turn.note_edits()


def _took_effect(edit: Entry, turn: Turn) -> bool:
    """Return True if `edit` was applied. An edit with no recorded result counts if `turn` has a final message."""
    return edit.state == RAN or (edit.state == UNFINISHED and not edit.result and bool(turn.answer))


def _find_ending(turn: Turn) -> None:
    """Set `turn.answer` to the agent's final message or, if there is none, `turn.stopped` to the reason."""
    for entry in reversed(turn.steps):
        if entry.action == "stopped":
            turn.stopped = turn.stopped or entry.text
        elif entry.role != "user" and entry.action not in CONTEXT_ACTIONS:
            # A plan counts even if the user rejected it, which they often do to carry it out in a new session.
            if not entry.action and not entry.is_interim and (entry.is_plan or not turn.stopped):
                turn.answer = entry.text
                turn.is_proposal = entry.is_plan
                turn.stopped = ""
                return
            break
    turn.stopped = turn.stopped or INTERRUPTED


class _Files:
    """Converts file paths to paths relative to their git worktree, for the project in `folder`."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._known: dict[str, str] = {}
        self._settings = config.load()

    def relative(self, path: str) -> str:
        """Return `path` relative to its worktree, or "" if the file is outside the project or excluded."""
        if path not in self._known:
            file = paths.real(os.path.join(self._folder, path))
            top = self._top_for(file)
            is_named = self._folder and paths.is_inside(file, top) and not exclude.is_excluded(file, self._settings)
            self._known[path] = os.path.relpath(file, top) if is_named else ""
        return self._known[path]

    def _top_for(self, file: str) -> str:
        """Return the root of the project's worktree that holds `file`, or else of the session's own worktree."""
        if os.path.isdir(self._folder):
            own = projects.worktree(self._folder)
        else:  # the worktree was removed, so take the session's folder for its root
            own = paths.real(self._folder)
            if paths.is_inside(file, own):
                return own
        parent = os.path.dirname(file)
        is_sibling = projects.is_repository(parent) and projects.root(parent) == projects.root(self._folder)
        return projects.worktree(parent) if is_sibling else own
