"""Which sessions changed a file or one of its lines, and what for."""

from __future__ import annotations

import os

from .. import config, paths, waits
from ..errors import AgentlinkError, UsageError
from ..git import hunks, merges, projects, run
from ..git.run import GitTrouble
from ..privacy import exclude
from ..privacy.forgotten import Tombstones
from ..privacy.redact import mask
from ..sessions import directory
from ..store import project
from ..work import edits, reading
from . import table
from .record import OUTCOME, Memory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..store.database import Database

_LONGEST_TURN = 6 * 3600  # seconds
_TRACED_FOR_LINE = 30


class Change:
    """One task that changed the file or, with `session` "", a commit that no session is known to have made."""

    def __init__(self, task: Memory, began: float = 0, head: str = "") -> None:
        self.id, self.agent, self.session, self.branch = task.id, task.agent, task.session, task.branch
        self.goal, self.outcome, self.at = task.headline, task.part(OUTCOME), task.created_at
        self.role, self.files = task.role, task.files
        self.began, self.head = began, head  # when it edited the file, and on which commit, if hooks saw that
        self.commits: list[str] = []  # that took its change in


class History:
    """Of the file `name`, which is a path from `folder` or from its worktree's top, or the end of a recorded one."""

    def __init__(self, name: str, folder: str) -> None:
        file = paths.real(os.path.join(folder, os.path.expanduser(name)))
        is_in_repository = projects.is_repository(os.path.dirname(file))
        self._top = projects.worktree(os.path.dirname(file) if is_in_repository else folder)
        if exclude.is_excluded(file, config.load()):
            raise AgentlinkError(f"{name} is in the setting exclude, so nothing is recorded of it")
        if os.path.isdir(file):
            raise UsageError(f"{name} is a folder; name a file")
        self.path = os.path.relpath(file, self._top)
        with project.connect(projects.key(self._top), write=False) as db:
            if not os.path.lexists(file) and not os.path.isabs(name):
                self.path = _recorded_path(db, os.path.normpath(name)) or self.path
            self.changes = self._recorded(db)

    def _recorded(self, db: Database) -> list[Change]:
        settings, recorded = config.load(), edits.of_file(db, self.path)
        seen = {(edit.session, edit.task): edit for edit in recorded if not exclude.is_excluded(edit.file, settings)}
        found, hidden = [], {(edit.session, edit.task) for edit in recorded} - seen.keys()
        for task in table.tasks_with_file(db, self.path):
            if self.path not in task.files or (task.session, task.headline) in hidden:
                continue
            edit = seen.pop((task.session, task.headline), None)
            found.append(Change(task, edit.at, edit.head) if edit else Change(task))
        for edit in seen.values():  # its turn has not ended
            task = Memory("task", edit.task)
            task.agent, task.session, task.branch, task.created_at = edit.agent, edit.session, edit.branch, edit.at
            found += [Change(task, edit.at, edit.head)] if edit.task else []
        return sorted(found, key=lambda change: -change.at)

    def _git(self, *arguments: str) -> str:
        return run.git(self._top, *arguments, seconds=waits.GIT_FOR_COMMAND).decode(errors="replace")

    def _began(self, change: Change) -> float:
        """Without hooks, only the transcript tells when the task's edits began."""
        session = directory.look_up(change.agent, change.session)
        began, task = change.at, ""
        for turn in reversed(reading.read(session, in_detail=0)) if session else ():
            if self.path in turn.files and turn.began <= change.at:
                began, task = turn.began, turn.own_task
            if task == change.goal or (task and began < change.at - _LONGEST_TURN):
                break
        return began

    def trace(self, change: Change) -> None:
        """Find its commits: the first to the file after its edit, and any more before its task ended."""
        tip = projects.tip(self._top, change.branch) if change.branch else ""
        since = f"--max-age={int(change.began or change.at - _LONGEST_TURN)}"
        span = [tip or "HEAD", *([f"^{change.head}"] if change.head else [])]
        try:
            log = self._git("log", "--reverse", "--no-merges", "--format=%at %H", since, *span, "--", self.path)
        except GitTrouble:
            return
        commits = [(int(line.split()[0]), line.split()[1]) for line in log.splitlines()]
        if not change.began and any(at <= change.at for at, _ in commits):
            change.began = self._began(change)
        later = [(at, commit) for at, commit in commits if at >= int(change.began)]
        change.commits = [commit for number, (at, commit) in enumerate(later) if not number or at < int(change.at)]

    def _blame(self, line: int) -> str:
        arguments = ("--porcelain", "--no-textconv", f"-L{line},{line}", "HEAD", "--", self.path)
        try:
            return self._git("blame", *arguments)
        except GitTrouble:  # the user's blame.ignoreRevsFile may name a file that only some repositories have
            return self._git("blame", "--no-ignore-revs-file", *arguments)

    def of_line(self, line: int) -> list[Change]:
        """Return the changes that went into the commit which last changed the line, or that are not committed yet."""
        is_in_git = projects.commit(self._top) and not self.path.startswith("../")
        now = merges.as_committed(self._top, self.path) if is_in_git else None
        if now is None:
            raise AgentlinkError(
                f"{self.path} is not a file in a git repository with commits; leave out the line's number"
            )
        if line > (last := len(now.removesuffix(b"\n").split(b"\n"))) or line < 1:
            raise UsageError(f"{self.path} has the lines 1 to {last}")
        (committed,) = run.contents(self._top, [("HEAD", self.path)])
        line = hunks.line_before(committed, now, line) if committed is not None else 0
        commit, _, described = self._blame(line).partition(" ") if line else ("", "", "")
        facts = dict(row.partition(" ")[::2] for row in described.split("\n"))
        made_at = int(facts.get("author-time", 0)) or float("inf")
        candidates = [change for change in self.changes if change.at < made_at + _LONGEST_TURN][:_TRACED_FOR_LINE]
        for change in candidates:
            self.trace(change)
        if not commit:
            branch = projects.branch(self._top)
            return [change for change in candidates if not change.commits and change.branch in ("", branch)]
        by_hand = Change(Memory("commit", Tombstones().scrub(mask(facts.get("summary", "")), self._top, made_at)))
        by_hand.at, found = made_at, [change for change in candidates if commit in change.commits]
        if not found and commit in projects.shallow_edge(self._top):
            raise AgentlinkError("this clone is shallow, and the line may be older than its history; deepen the clone")
        for change in (found := found or [by_hand]):
            change.commits = [commit]
        return found


def _recorded_path(db: Database, name: str) -> str:
    """Return the one recorded path that is `name` or ends in it, or ""."""
    known = {path for task in table.tasks_with_file(db, name) for path in task.files}
    found = [name] if name in known else sorted(path for path in known if path.endswith(f"/{name}"))
    if len(found) > 1:
        raise UsageError(f"{name} may be any of {', '.join(found[:8])}; give its folder too")
    return "".join(found)
