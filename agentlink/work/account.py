"""A session's account in full, read from its transcript and from what its hooks recorded. No model is called."""

from __future__ import annotations

import os

from .. import config, files, prompts
from ..git import projects
from ..outputs import checks
from ..privacy import exclude
from ..privacy.forgotten import Tombstones
from ..privacy.redact import mask
from ..records import INTERRUPTED, Entry, Session, iso_time
from ..sessions import directory
from ..store import project
from . import edits, turns

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..outputs.checks import Check
    from ..store.database import Database

_MOST_TURNS = 5000
_MOST_HANDOFFS = 3  # that are followed back to the first request


def checks_of(db: Database, session: Session) -> list[Check]:
    """Return the session's last run of each check. It is stale if a file that agents edit there has changed since."""
    found = checks.latest_of_each(db, session.agent, session.id)
    for worktree in {check.worktree for check in found}:
        changed = {edit.file: edit.at for edit in edits.between(db, worktree, 0, float("inf"))}
        changed_at = max((files.modified_at(file) or at for file, at in changed.items()), default=0)
        for check in found:
            check.is_stale |= check.worktree == worktree and changed_at > check.created_at
    return found


def _turns_through_handoffs(session: Session) -> list[turns.Turn]:
    """A session that began with a handoff carries on the turns of the one before it."""
    found = turns.read(session, most=_MOST_TURNS, with_inherited=True)
    for _ in range(_MOST_HANDOFFS):
        agent, id = prompts.handed_over_by(found[0].typed) if found else ("", "")
        earlier = directory.look_up(agent, id) if id else None
        if not earlier or exclude.is_excluded(earlier.cwd, config.load()):
            break
        found[0].kind, found[0].prompt = prompts.STEERING, ""
        before = turns.read(earlier, most=_MOST_TURNS, with_inherited=True)
        found = [turn for turn in before if turn.began <= found[0].began] + found
    return found


class Account:
    """With `since`, `turns` and `files` are only those from that time on. Pass its turns' words through `clean`."""

    def __init__(self, session: Session, since: float = 0) -> None:
        self.session, self._forgotten, settings = session, Tombstones(), config.load()
        every_turn = _turns_through_handoffs(session)
        self.turns = [turn for turn in every_turn if not since or not turn.ended or turn.ended >= iso_time(since)]
        self.goal = next((t for t in every_turn if t.kind == prompts.REQUEST), next(iter(every_turn), None))
        with project.connect(projects.key(session.cwd), write=False) as db:
            recorded = edits.of_session(db, session.agent, session.id, since)
            self.checks = checks_of(db, session)
        recorded = [edit for edit in recorded if not exclude.is_excluded(edit.file, settings)]
        told = turns.edited_files(self.turns, session.cwd, lambda path: exclude.is_excluded(path, settings))
        self.files = [*dict.fromkeys(map(self.clean, [*told, *edits.paths_of(recorded)]))]
        moved_to = recorded[-1].worktree if recorded else ""
        has_moved = os.path.isdir(moved_to) and moved_to != projects.worktree(session.cwd)
        self.folder = moved_to if has_moved else session.cwd  # where its work is

    def clean(self, text: str, at: str = "") -> str:
        """Return text without secrets and without what was forgotten."""
        return self._forgotten.scrub(mask(text), self.session.cwd, at or self.session.updated_at)

    def is_private(self, step: Entry) -> bool:
        """Tell whether an edit or a command was in an excluded folder."""
        if step.action == "edited":
            return exclude.is_excluded(os.path.join(self.session.cwd, step.text), config.load())
        return exclude.touches_excluded(step.text, self.session.cwd, config.load())

    @property
    def is_under_way(self) -> bool:
        return self.session.state in ("busy", "waiting")

    @property
    def stopped(self) -> str:
        """Why its last turn has no final message, or ""."""
        why = self.turns[-1].stopped if self.turns else ""
        return "" if why == INTERRUPTED and self.is_under_way else self.clean(why)
