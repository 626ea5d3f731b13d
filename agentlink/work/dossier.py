"""Collects one session's work from its transcript and from the edits that hooks recorded, for handoffs and reports."""

from __future__ import annotations

import os
from bisect import bisect_right

from .. import config, prompts
from ..git import projects
from ..privacy import exclude, forgotten
from ..privacy.redact import mask
from ..records import BY_USER, INTERRUPTED
from ..sessions import directory
from ..store import project
from . import edits, limits, reading
from .account import account
from .turn import task_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..records import Session
    from .turn import Turn

_MOST_TURNS = 5000
STEPS_IN_DETAIL = 600


class Dossier:
    """All that is known of one session's work, collected to be shown to another agent or to the user.

    `account` summarises the requests and results from the time `since` on, and `goal` is the session's first request.
    Either may be None. Set `for_heir` if another agent is to take the work over: that adds the turns of the earlier
    sessions that this session continues, and the output of the last steps.
    """

    def __init__(self, session: Session, since: float = 0, *, for_heir: bool = False) -> None:
        self.session = session
        self._forgotten = forgotten.current()
        if for_heir:
            self.turns = reading.read_for_heir(session, STEPS_IN_DETAIL, limits.may_hold)
        else:
            self.turns = reading.read(session, most=_MOST_TURNS, in_detail=0)
        recorded = _recorded_edits(session)
        self._add_edits([edit for edit in recorded if not edit.actor])
        if for_heir:
            self.turns = _through_handoffs(session, self.turns)
        if self._forgotten.has_texts:
            for turn in self.turns:
                self._take_out_forgotten(turn)
        reading.link_to_requests(self.turns)

        by_subagents = self._kept(edits.paths_of([edit for edit in recorded if edit.actor and edit.at >= since]))
        self.account = account([turn for turn in self.turns if turn.ended >= since], by_subagents)
        whole = account(self.turns) if since and self.account else self.account
        self.goal = whole.goal if whole else None
        self.files = self.account.files if self.account else by_subagents

        moved_to = recorded[-1].worktree if recorded else ""
        has_moved = os.path.isdir(moved_to) and moved_to != projects.worktree(session.cwd)
        self.folder = moved_to if has_moved else session.cwd  # the folder that it last worked in

    def _add_edits(self, recorded: list[edits.Edit]) -> None:
        """Add each edit that hooks recorded to the turn it fell in, as transcripts miss files that commands wrote."""
        starts = [turn.began for turn in self.turns]
        for edit in recorded if self.turns else ():
            turn = self.turns[max(0, bisect_right(starts, edit.at) - 1)]
            if edit.path not in turn.files:
                turn.files.append(edit.path)
                turn.note_edits()

    def _take_out_forgotten(self, turn: Turn) -> None:
        turn.said = self.clean(turn.said, turn.began)
        turn.prompt = self.clean(turn.prompt, turn.began)
        if turn.own_task:
            turn.own_task = task_of(turn.prompt if turn.cause == BY_USER else prompts.as_job(turn.sender, turn.prompt))
        turn.answer = self.clean(turn.answer, turn.ended)
        turn.stopped = self.clean(turn.stopped, turn.ended)
        turn.files = self._kept(turn.files)
        for shipment in turn.shipped:
            shipment.title = self.clean(shipment.title, turn.ended)

    def _kept(self, files: list[str]) -> list[str]:
        """Return the paths in `files` that contain no secret and no text that the user asked to forget."""
        return [path for path in files if self.clean(path) == path]

    def clean(self, text: str, at: str | float = 0) -> str:
        """Return `text`, written at the time `at`, without secrets and without text that the user asked to forget."""
        return self._forgotten.scrub(mask(text), self.session.cwd, at or self.session.updated_at)

    @property
    def is_under_way(self) -> bool:
        return self.session.state in ("busy", "waiting")

    @property
    def stopped(self) -> str:
        """Return why the last turn ended without a final message, whoever sent its prompt; "" if it has one."""
        return self._unless_at_work(self.clean(self.turns[-1].stopped)) if self.turns else ""

    @property
    def unfinished(self) -> str:
        """Return why the latest request was left unfinished; "" if it was finished or is still being worked on."""
        return self._unless_at_work(self.account.unfinished) if self.account else ""

    def _unless_at_work(self, why: str) -> str:
        """Return the reason `why`, or "" if the turn only looks interrupted because it is still running."""
        return "" if why == INTERRUPTED and self.is_under_way else why


def _recorded_edits(session: Session) -> list[edits.Edit]:
    settings = config.load()
    with project.connect(projects.key(session.cwd), write=False) as db:
        recorded = edits.of_session(db, session.agent, session.id)
    return [edit for edit in recorded if not exclude.is_excluded(edit.file, settings)]


def _through_handoffs(session: Session, turns: list[Turn]) -> list[Turn]:
    """Return `turns`, preceded by the turns of each earlier session whose work was handed over to `session`."""
    seen = {session.id}
    while turns:
        agent, id = prompts.handed_over_by(turns[0].said)
        earlier = directory.look_up(agent, id) if id and id not in seen else None
        if not earlier or earlier.updated_at < exclude.hidden_until(earlier.cwd, config.load()):
            break
        seen.add(id)
        steps_left = max(0, STEPS_IN_DETAIL - sum(len(turn.steps) for turn in turns))
        before = reading.read_for_heir(earlier, steps_left, limits.may_hold)
        before = [turn for turn in before if turn.began <= turns[0].began]
        if not before:
            break
        turns[0].own_task = ""
        turns[0].open_with("")  # that prompt only told the new session to carry on
        turns = before + turns
    return turns
