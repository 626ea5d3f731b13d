"""Finds which sessions changed a file or one of its lines, and for which task, for `agentlink why`."""

from __future__ import annotations

import os
import time
from contextlib import suppress

from .. import config, files, paths, waits
from ..errors import AgentlinkError, UsageError
from ..git import hunks, merges, projects, run
from ..git.run import GitTrouble
from ..privacy import exclude
from ..privacy.forgotten import Tombstones
from ..privacy.redact import mask
from ..records import FAILED, REFUSED, Damage, seconds_at
from ..sessions import directory, transcript
from ..store import project
from ..work import edits, reading
from . import table
from .authorship import Line
from .record import OUTCOME, Memory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..records import Entry
    from ..store.database import Database

_LONGEST_TURN = 6 * 3600  # seconds
_TRACED_FOR_LINE = 30


class Change:
    """One change to a file: an agent's task or, if `session` is "", a commit by no known session."""

    def __init__(self, task: Memory, path: str = "", edit: edits.Edit | None = None) -> None:
        self.id = task.id
        self.agent = task.agent
        self.session = task.session
        self.branch = task.branch
        self.goal = task.headline
        self.outcome = task.part(OUTCOME)
        self.at = task.created_at
        self.role = task.role
        self.files = task.files
        self.path = path  # the file's name at the time
        self.edit = edit  # its last change to the file, if hooks saw that
        self.began = edit.at if edit else 0  # when it edited the file
        self.commits: list[str] = []  # the commits that contain its change
        self.is_certain = True  # for a line: False if the answer rests on times alone


class History:
    """Finds the tasks and commits that changed the file `name`.

    `name` is relative to `folder` or to the root of its worktree, or is the end of a recorded path.
    """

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
            self.changes = self._recorded(db, self.path)
            self._committed_path = self.path
            for former, renamed_at in self._former_names():
                self.changes += [change for change in self._recorded(db, former) if change.began <= renamed_at]
        newest_first = sorted(self.changes, key=lambda change: -change.at)
        tasks = {(change.session, change.id or change.goal): change for change in reversed(newest_first)}
        self.changes = [change for change in newest_first if change in tasks.values()]
        self._steps: dict[str, list[Entry]] = {}  # by session

    def _former_names(self) -> list[tuple[str, float]]:
        """Return (old path, time of the rename) for each earlier name of the file. A staged rename has time inf."""
        if not projects.commit(self._top) or self.path.startswith("../"):
            return []
        found: list[tuple[str, float]] = []
        renames = ("-M", "--diff-filter=R", "--name-status", "-z", "--no-ext-diff", "--no-textconv")
        try:
            staged = self._git("diff-index", "--cached", *renames, "HEAD", "--").split("\0")
            if former := dict(zip(staged[2::3], staged[1::3])).get(self.path):
                self._committed_path = former
                found.append((former, float("inf")))
            log = self._git("log", "--follow", *renames, "--format=%ct", "--", self._committed_path).split("\0")
        except GitTrouble:
            log = []
        # Each commit gives its time, a status, the old name and the new one. Git's times are rounded down.
        found += [(former, int(at) + 1) for at, former in zip(log[::4], log[2::4])]
        settings = config.load()
        return [each for each in found if not exclude.is_excluded(os.path.join(self._top, each[0]), settings)]

    def _recorded(self, db: Database, path: str) -> list[Change]:
        """Return a Change for each task that changed `path`, from stored memories and from edits that hooks saw."""
        settings = config.load()
        recorded = edits.of_file(db, path)
        seen = {(edit.session, edit.task): edit for edit in recorded if not exclude.is_excluded(edit.file, settings)}
        hidden = {(edit.session, edit.task) for edit in recorded} - seen.keys()
        found = []
        for task in table.tasks_with_file(db, path):
            if path in task.files and (task.session, task.headline) not in hidden:
                found.append(Change(task, path, seen.pop((task.session, task.headline), None)))
        for edit in seen.values():  # its turn has not ended
            task = Memory("task", edit.task)
            task.agent = edit.agent
            task.session = edit.session
            task.branch = edit.branch
            task.created_at = edit.at
            if edit.task:
                found.append(Change(task, path, edit))
        return found

    def _git(self, *arguments: str) -> str:
        return run.git(self._top, *arguments, seconds=waits.GIT_FOR_COMMAND).decode(errors="replace")

    def _began(self, change: Change) -> float:
        """Return when the task that made a change began, by reading its session's transcript."""
        session = directory.look_up(change.agent, change.session)
        began = change.at
        task = ""
        for turn in reversed(reading.read(session, in_detail=0)) if session else ():
            if change.path in turn.files and turn.began <= change.at:
                began = turn.began
                task = turn.own_task
            if task == change.goal or (task and began < change.at - _LONGEST_TURN):
                break
        return began

    def trace(self, change: Change) -> None:
        """Set `change.commits` to the file's first commit after the task began, and any more before the task ended."""
        tip = projects.tip(self._top, change.branch) if change.branch else ""
        since = f"--max-age={int(change.began or change.at - _LONGEST_TURN)}"
        span = [tip or "HEAD", *([f"^{change.edit.head}"] if change.edit and change.edit.head else [])]
        try:
            log = self._git("log", "--reverse", "--no-merges", "--format=%at %H", since, *span, "--", change.path)
        except GitTrouble:
            return
        commits = [(int(line.split()[0]), line.split()[1]) for line in log.splitlines()]
        if not change.began and any(at <= change.at for at, _ in commits):
            change.began = self._began(change)
        later = [(at, commit) for at, commit in commits if at >= int(change.began)]
        change.commits = [commit for number, (at, commit) in enumerate(later) if not number or at < int(change.at)]

    def _blame(self, line: int) -> str:
        arguments = ("--porcelain", "--no-textconv", f"-L{line},{line}", "HEAD", "--", self._committed_path)
        try:
            return self._git("blame", *arguments)
        except GitTrouble:  # the user's blame.ignoreRevsFile may name a file that only some repositories have
            return self._git("blame", "--no-ignore-revs-file", *arguments)

    def of_line(self, number: int) -> list[Change]:
        """Return the tasks that wrote line `number` of the file.

        If none surely did, return the tasks that may have, or else one Change that stands for the line's commit.
        """
        origin = self._origin(number)
        candidates = [change for change in self.changes if change.at < origin.made_at + _LONGEST_TURN]
        sure = []
        unsure = []
        for change in candidates[:_TRACED_FOR_LINE]:
            self.trace(change)
            is_in_time = self._went_into(change, origin.commit)
            # After a squash, or a commit of only part of an edit, times no longer link a task to its commit.
            may_be_later = origin.line.is_distinctive and (not change.commits or origin.commit)
            steps = self._steps_of(change, origin.made_at) if is_in_time or may_be_later else []
            if any(map(origin.line.was_written_by, steps)):
                sure.append(change)
            elif is_in_time and not _has_all_edit_texts(steps):
                unsure.append(change)
        found = sure or [change for change in unsure if _left_file_as(change, origin)]
        if not found and origin.commit in projects.shallow_edge(self._top):
            raise AgentlinkError("this clone is shallow, and the line may be older than its history; deepen the clone")
        if not found and (origin.commit or unsure):
            subject = Tombstones().scrub(mask(origin.subject), self._top, origin.made_at)
            found = [Change(Memory("commit", subject))]
            found[0].at = origin.authored_at
        for change in found:
            change.commits = [origin.commit] if origin.commit else []
            change.is_certain = bool(sure) or not unsure
        return found

    def _origin(self, number: int) -> _Origin:
        """Return the version of the file in which line `number` first appeared, using `git blame`."""
        is_in_git = projects.commit(self._top) and not self.path.startswith("../")
        now = merges.as_committed(self._top, self.path) if is_in_git else None
        if now is None:
            raise AgentlinkError(
                f"{self.path} is not a file in a git repository with commits; leave out the line's number"
            )
        last = len(now.removesuffix(b"\n").split(b"\n"))
        if not 1 <= number <= last:
            raise UsageError(f"{self.path} has the lines 1 to {last}")
        (committed,) = run.contents(self._top, [("HEAD", self._committed_path)])
        committed_number = hunks.line_before(committed, now, number) if committed is not None else 0
        if not committed_number:
            return _Origin(now, number, committed)
        heading, *rows = self._blame(committed_number).split("\n")
        commit, number_then = heading.split()[:2]
        facts = dict(row.partition(" ")[::2] for row in rows)
        parent, _, former = facts.get("previous", "").partition(" ")
        then, before = run.contents(
            self._top, [(commit, _unquoted(facts["filename"])), (parent or commit, _unquoted(former))]
        )
        origin = _Origin(then or now, int(number_then) if then else number, before if parent else None)
        origin.commit = commit
        origin.subject = facts.get("summary", "")
        origin.authored_at = int(facts["author-time"])
        origin.made_at = max(origin.authored_at, int(facts["committer-time"]))
        return origin

    def _went_into(self, change: Change, commit: str) -> bool:
        """Return True if, judging by times, `change` is part of `commit`; or, if that is "", is still uncommitted."""
        if commit:
            return commit in change.commits
        return not change.commits and change.branch in ("", projects.branch(self._top))

    def _steps_of(self, change: Change, until: float) -> list[Entry]:
        """Return the steps of the task `change`, up to the time `until`, that may have changed the file."""
        own = [other.at for other in self.changes if other.session == change.session]
        start = max((at for at in own if at < change.at), default=0)
        end = change.at if change.at < max(own) else float("inf")
        if change.session not in self._steps:
            self._steps[change.session] = self._read_steps(change)
        return [step for step in self._steps[change.session] if start < seconds_at(step.at) <= min(end, until + 1)]

    def _read_steps(self, change: Change) -> list[Entry]:
        session = directory.look_up(change.agent, change.session)
        names = {other.path for other in self.changes}
        found = []
        with suppress(AgentlinkError):
            for step in transcript.newest_first(session, Damage(), True) if session else ():
                if not step.inherited and any(_may_change(step, name) for name in names):
                    step.result = ""
                    found.append(step)
        return found


class _Origin:
    """The version of a file in which a line first appeared. `commit` is "" if the line is not committed yet."""

    def __init__(self, text: bytes, number: int, before: bytes | None) -> None:
        self.line = Line(text, number, before or b"")
        self.text = text
        self.commit = ""
        self.subject = "The line is not committed yet."
        self.authored_at = time.time()
        self.made_at = float("inf")


def _unquoted(path: str) -> str:
    """Decode a path printed by git, which puts quotes and escapes around names that are not plain ASCII."""
    if not path.startswith('"'):
        return path
    return os.fsdecode(path[1:-1].encode().decode("unicode_escape").encode("latin-1"))


def _may_change(step: Entry, path: str) -> bool:
    if step.action == "edited":
        return step.state not in (FAILED, REFUSED) and f"/{step.text}".endswith(f"/{path}")
    if step.action == "ran":
        return os.path.basename(path) in step.text.partition("\n")[0]
    return step.action == "delegated"


def _has_all_edit_texts(steps: list[Entry]) -> bool:
    """Return True if `steps` include edits and the text of each is recorded, so that they show what was written."""
    made = [step for step in steps if step.action != "ran"]
    return bool(made) and all(step.written or step.replaced for step in made)


def _left_file_as(change: Change, origin: _Origin) -> bool:
    """Return True if, as far as is known, the task `change` left the file just as it is in the version `origin`."""
    if origin.made_at < int(change.at):  # the task itself made the commit
        return True
    if not change.edit:
        return False
    edit = change.edit
    if not origin.commit:
        return edit.is_untouched
    is_still_there = merges.on_disk(edit.worktree, edit.path) == origin.text
    if is_still_there and int(files.modified_at(edit.file)) <= origin.made_at:  # this very file was committed
        return edit.is_untouched
    return edit.stamp.endswith(f" {len(origin.text)}")  # its size is all that is left to go by


def _recorded_path(db: Database, name: str) -> str:
    """Return the changed file's path that is `name` or ends in "/name", or "". Raises UsageError if several do."""
    known = {path for task in table.tasks_with_file(db, name) for path in task.files}
    found = [name] if name in known else sorted(path for path in known if path.endswith(f"/{name}"))
    if len(found) > 1:
        raise UsageError(f"{name} may be any of {', '.join(found[:8])}; give its folder too")
    return "".join(found)
