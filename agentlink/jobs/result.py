"""Builds the report on a worker's job: changed files, test results, blocked actions, and how to merge its branch."""

from __future__ import annotations

import os
import re
import shlex
from functools import cached_property

from .. import agents
from ..agents.routes import NEW
from ..checks import standing
from ..git import projects
from ..git.run import GitTrouble
from ..git.workplace import Workplace
from ..mail.mailbox import Letter
from ..outputs.checks import Check
from ..records import FAILED, REFUSED, Entry
from ..sessions import directory
from ..text import clip, count, listed, shown
from ..work.dossier import Dossier
from ..work.steps import Steps

_MOST_FILES = 30
_MOST_LINES = 8
_SANDBOX_DENIAL = re.compile(r"(?i)read-only file system|operation not permitted")
# What a client or git runs, or takes permissions from, once it is in a checkout that the user works in.
_SETTINGS = re.compile(
    rf"(?i)(?:^|/)(?:\.(?:{'|'.join(agents.NAMES)}|husky|githooks|vscode)/|\.github/hooks/"
    r"|(?:\.mcp\.json|opencode\.jsonc?|\.envrc|\.gitmodules|\.pre-commit-config\.yaml|\.?lefthook\.yml)$)"
)


def workplace_of(job: Letter) -> Workplace:
    return Workplace(job.repository, job.target_folder, job.branch, job.base)


def lacking(job: Letter) -> str:
    """Return a warning that the worker does not have the sender's uncommitted changes, or "" if there were none."""
    if not job.uncommitted:
        return ""
    return (
        f"The worker began at {job.base[:7]}, and lacks your uncommitted changes to {count(job.uncommitted, 'file')}."
    )


class JobResult:
    def __init__(self, job: Letter) -> None:
        self._job = job
        self._place = workplace_of(job)
        self.session = None if job.target_id == NEW else directory.look_up(job.target_agent, job.target_id)

    @cached_property
    def files(self) -> list[str]:
        """Return the files changed on the worker's branch since it was created, by this job or by earlier jobs."""
        return self._place.changed_files() if os.path.isdir(self._job.repository) else []

    @cached_property
    def checks(self) -> list[Check]:
        return standing.of(self.session) if self.session else []

    @cached_property
    def refused(self) -> list[str]:
        """Return a short text for each tool call of this job that a permission rule or the sandbox blocked."""
        if not self.session or not self.session.path:
            return []
        turns = [turn for turn in Dossier(self.session, for_heir=True).turns if turn.began >= self._job.created_at]
        later_jobs = [at for at, turn in enumerate(turns) if at and turn.sender]
        entries = [entry for turn in turns[: min(later_jobs, default=len(turns))] for entry in turn.steps]
        steps = Steps(self.session, filter(None, [self._job.sender_agent]))
        found = []
        for entry in filter(_was_refused, entries):
            step = steps.shown(entry, with_result=False)
            found.append(clip(step.text, 160) if step else "a step on a file that may not be read")
        return list(dict.fromkeys(found))

    def report(self, notes: list[str], *, is_finished: bool) -> str:
        job = self._job
        lines = [f"Branch {job.branch}, in {job.target_folder}.", lacking(job), *notes, *self._file_lines()]
        lines += _first_few([_check_line(check) for check in self.checks]) or ["No test or build of its is on record."]
        lines += _first_few([f"Refused: {shown(step, 160)}" for step in self.refused])
        if job.tokens:
            lines.append(f"It used {job.tokens:,} tokens.")
        lines += self._merge_lines()
        if self._place.is_intact:
            lines.append(f"To remove the worktree: git worktree remove {shlex.quote(job.target_folder)}")
        if self._place.tip:
            purpose = "For a correction or a next job" if is_finished else "To carry on"
            lines.append(f"{purpose}, delegate to {job.id}.")
        return "\n".join(filter(None, lines))

    def _file_lines(self) -> list[str]:
        if not self.files:
            return ["The branch has no changes."]
        lines = [f"It changes {count(len(self.files), 'file')}: {listed(self.files, _MOST_FILES)}."]
        if settings := [path for path in self.files if _SETTINGS.search(path)]:
            advice = "which can start programs. Read them before you merge, or open a session in the worktree"
            lines.append(f"Warning: it changes {listed(settings, _MOST_FILES)}, {advice}.")
        return lines

    def _merge_lines(self) -> list[str]:
        if not self.files:
            return []
        checkout = self._job.checkout
        try:
            conflicts = self._place.conflicts_with(checkout)
        except GitTrouble:
            verdict = "Whether it merges cleanly could not be told."
        else:
            into = projects.branch(checkout) or "your commit"
            verdict = f"It merges cleanly into {into}."
            if conflicts:
                verdict = f"It conflicts with {into} in {listed(conflicts, _MOST_FILES)}."
        return [verdict, f"To merge it: git merge {shlex.quote(self._job.branch)}"]


def _was_refused(entry: Entry) -> bool:
    return entry.state == REFUSED or (entry.state == FAILED and bool(_SANDBOX_DENIAL.search(entry.result)))


def _check_line(check: Check) -> str:
    verdict = f"{check.verdict}, but files have changed since" if check.is_stale else check.verdict
    summary = f" ({shown(check.summary)})" if check.summary else ""
    return f"Check {check.id} {verdict}: {shown(check.command)}{summary}"


def _first_few(lines: list[str]) -> list[str]:
    if len(lines) <= _MOST_LINES:
        return lines
    return [*lines[:_MOST_LINES], f"… and {len(lines) - _MOST_LINES} more."]
