"""Builds the diff of a session's work for another model to review, with secrets masked.

The old and the new version of each file are masked in full before they are compared. Masking the finished diff would
miss secrets that are recognised by their context, since a diff cuts that context off and prefixes each line.
"""

from __future__ import annotations

import os
import time

from .. import config, files, waits
from ..errors import AgentlinkError
from ..privacy import exclude
from ..privacy.forgotten import Tombstones
from ..privacy.redact import mask
from ..text import clip, listed
from . import hunks, merges, projects, run, worktree
from .run import GitTrouble

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_MOST_NAMED = 300
_PLAIN_FILE = "100"  # how git's modes for files begin, unlike those for links and submodules
_FOLLOWED = ("H", "M")  # the tags of `ls-files -v` for a file at which git has not been told to stop looking


class Trail:
    """The facts about a session that select its diff: its branch, its start and end times, and the files it edited.

    File paths are relative to the top of the worktree.
    """

    def __init__(self, branch: str | None, began: float, ended: float) -> None:
        self.branch = branch  # None if unknown, and "" if HEAD was detached
        self.began = began
        self.ended = ended
        self.files: list[str] = []
        self.untouched: list[str] = []  # those of the files that are still as it left them


class Diff:
    """The changes in the worktree that contains `folder`. If `trail` describes a session, only that session's.

    Raises GitTrouble if git cannot read the repository, and AgentlinkError if the session's changes are no longer
    there.
    """

    def __init__(self, folder: str, trail: Trail | None) -> None:
        worktree.check_is_checkout(folder)
        self.top = projects.worktree(folder)
        self._trail = trail or Trail(None, 0, time.time())
        self._branch = projects.branch(folder)
        self._forgotten = Tombstones()
        self._remarks: list[str] = []
        self._base = ""  # a commit, or "" for the empty repository
        self._tip = ""  # the commit to compare it with, or "" for the files as they are
        self._untracked = set(worktree.untracked(self.top))
        self._changed: set[str] = set()
        self._own: set[str] = set()  # those of the changed files that belong to the work
        if self._trail.branch in (None, self._branch):
            self._take_checkout()
        elif not self._take_left_branch():
            self._take_untouched_files()

    def _names(self, *arguments: str) -> list[str]:
        return run.names(run.git(self.top, *arguments, seconds=waits.GIT_FOR_COMMAND))

    def _changed_up_to(self, tip: str) -> set[str]:
        if not self._base:
            return set(self._names("ls-tree", "-r", "-z", "--name-only", tip))
        return set(self._names("diff-tree", "-r", "-z", "--name-only", self._base, tip))

    def _committed_in_time(self, tip: str) -> set[str]:
        """Return the files changed by the commits from the base to `tip` that were made before the session ended.

        Merge commits, and the commits that they brought in, are ignored.
        """
        span = f"{self._base}..{tip}" if self._base else tip
        own = ("--first-parent", "--no-merges", f"--min-age={int(self._trail.ended)}")
        as_names = ("--format=", "--name-only", "-z", "--no-renames", "--root")
        return set(self._names("log", *own, *as_names, span, "--"))

    def _take_checkout(self) -> None:
        """Set up the diff to compare the commit on which the work builds with the files now in the worktree."""
        written = self._untracked.intersection(self._trail.files)
        head = projects.commit(self.top)
        if not head:
            self._own = {*self._names("ls-files", "-z"), *written}
            self._changed = self._own | self._untracked
            return
        tree = worktree.Worktree(self.top, self._trail.began)
        self._base = tree.base
        self._changed = {*self._changed_up_to(head), *tree.uncommitted, *written}
        self._own = {*self._trail.files, *tree.uncommitted}
        self._own |= self._committed_in_time(head) if self._trail.began else self._changed
        if not tree.is_complete:
            self._remarks.append("Too many files are uncommitted for all to be looked at.")
        self._remark_on_base(head)

    def _remark_on_base(self, head: str) -> None:
        if self._branch in projects.TRUNKS or worktree.fork_points(self.top, head):
            return
        if projects.shallow_edge(self.top):
            reason = "This clone is shallow (`git fetch --unshallow` deepens it)"
        elif merges.trunks(self.top):
            reason = "This branch shares no history with the main one"
        else:
            reason = f"No main branch was found ({', '.join(projects.TRUNKS)} or origin/HEAD)"
        self._remarks.append(f"{reason}, so the branch's earlier commits may be missing from the diff.")

    def _take_left_branch(self) -> bool:
        """Set up the diff from the branch that the session worked on, which is no longer checked out.

        Return False if that branch is gone or changes none of the session's files.
        """
        branch = self._trail.branch or ""
        tip = projects.tip(self.top, branch)
        if not tip:
            return False
        self._base = worktree.base_of_work(self.top, branch, tip, self._trail.began)
        changed = self._changed_up_to(tip)
        if changed.isdisjoint(self._trail.files):
            return False
        self._tip = tip
        self._changed = changed | self._untracked.intersection(self._trail.files)
        self._own = {*self._trail.files, *self._committed_in_time(tip)}
        change = self._branch_change_remark()
        self._remarks.append(f"{change}, so its files differ from this diff. Uncommitted work is left out.")
        return True

    def _take_untouched_files(self) -> None:
        """Set up the diff from the current checkout, limited to the files that nobody has changed since the session."""
        change = self._branch_change_remark()
        if self._trail.files and not self._trail.untouched:
            raise AgentlinkError(f"{change}, and its changes were not found; check out the branch with them")
        self._take_checkout()
        self._changed.intersection_update(self._trail.files)
        self._own = set(self._trail.untouched)
        self._remarks.append(f"{change}, so only files that are as the session left them are shown.")

    def _branch_change_remark(self) -> str:
        then = _describe_branch(self._trail.branch)
        now = _describe_branch(self._branch)
        return f"The session worked on {then}, but the folder is now on {now}"

    def text(self, room: int, may_read: Callable[[str], bool]) -> str:
        """Format the diff in about `room` bytes, with the files that the session edited first.

        A file is only listed by name if it does not fit, is not the session's work, is reached after the time limit,
        or `may_read(path)` is False. Files in excluded folders are left out.
        """
        settings = config.load()
        changed = [path for path in self._changed if not exclude.is_excluded(self._file(path), settings)]
        changed.sort(key=lambda path: (path not in self._trail.files, path))
        stop_at = time.monotonic() + waits.DIFF
        parts = []
        left_out = []
        for path in changed:
            is_shown = path in self._own and time.monotonic() < stop_at and may_read(self._file(path))
            part = self._of_file(path) if is_shown else ""
            size = len(part.encode(errors="replace"))
            if 0 < size <= room:
                parts.append(part)
                room -= size
            else:
                left_out.append(path)
        if left_out:
            parts.append(f"Also changed or new, but not shown here: {listed(left_out, _MOST_NAMED)}")
        whole = "\n".join([*self._remarks, self._heading(bool(parts)), "".join(parts)]).strip()
        return self._forgotten.scrub(mask(whole), self.top)  # for the names of files and branches

    def _heading(self, has_changes: bool) -> str:
        start = f"the commit {self._base[:8]}" if self._base else "the empty repository"
        end = f"the commit {self._tip[:8]}" if self._tip else "the files as they are now"
        return f"The diff from {start} to {end}:" if has_changes else f"No file differs from {start}."

    def _file(self, path: str) -> str:
        return os.path.join(self.top, path)

    def _of_file(self, path: str) -> str:
        """Return the unified diff of the file `path`, or "" if it cannot be shown, for example because it is binary."""
        if not path.isprintable():
            return ""
        try:
            before = self._in_commit(self._base, path) if self._base else None
            after = self._in_commit(self._tip, path) if self._tip else self._in_checkout(path)
            if hunks.is_binary(before) or hunks.is_binary(after):
                return ""
            lines = hunks.unified(*self._cleaned([before or b"", after or b""]))
        except _Unshown:
            return ""
        except GitTrouble as error:  # one file must not cost the rest
            remark = f"Some files are only named, as {error}."
            if remark not in self._remarks:
                self._remarks.append(remark)
            return ""
        old = "/dev/null" if before is None else f"a/{path}"
        new = "/dev/null" if after is None else f"b/{path}"
        return f"--- {old}\n+++ {new}\n{lines}" if lines else ""

    def _cleaned(self, sides: list[bytes]) -> list[bytes]:
        """Mask secrets and forgotten text in `sides`, the old and new content of a file, and return both.

        A line that is masked in one version is masked identically in the other, so it does not show up as a change.
        """
        texts = [side.replace(b"\r\n", b"\n").decode(errors="replace") for side in sides]
        replacements = {}
        for text in texts:
            clean = self._forgotten.scrub(mask(text), self.top, keep_lines=True)
            pairs = zip(text.split("\n"), clean.split("\n"))  # both steps keep the number of lines
            replacements.update({line: cleaned for line, cleaned in pairs if line != cleaned and line.strip()})
        return ["\n".join(replacements.get(line, line) for line in text.split("\n")).encode() for text in texts]

    def _blob(self, mode: str, id: str) -> bytes:
        if not mode.startswith(_PLAIN_FILE):
            raise _Unshown
        return run.git(self.top, "cat-file", "blob", id, seconds=waits.GIT_FOR_COMMAND)

    def _in_commit(self, commit: str, path: str) -> bytes | None:
        """Return the content of `path` in `commit`, or None if the commit has no such file.

        Raises GitTrouble if a partial clone lacks the content.
        """
        for entry in self._names("ls-tree", "-z", commit, "--", path):
            mode, _, id = entry.partition("\t")[0].split()
            return self._blob(mode, id)
        return None

    def _in_checkout(self, path: str) -> bytes | None:
        """Return a file's text as `git commit -a` would store it, or None if it is deleted."""
        file = self._file(path)
        if os.path.realpath(file) != file or os.path.isdir(file) or files.size_of(file) > merges.LARGEST_BYTES:
            raise _Unshown
        for entry in self._names("ls-files", "-z", "--stage", "-v", "--", path):
            tag, mode, id, _ = entry.partition("\t")[0].split()
            return merges.as_committed(self.top, path) if tag in _FOLLOWED else self._blob(mode, id)
        # A file that git does not know may be anything, such as private notes, unless the session wrote it.
        if path in self._untracked and path in self._trail.files:
            return merges.on_disk(self.top, path)
        if os.path.exists(file):
            raise _Unshown
        return None


class _Unshown(Exception):
    """Raised for a file whose content is left out of the diff.

    That is a symlink, a submodule, a very large or ignored file, or an untracked file that the session did not write.
    """


def _describe_branch(branch: str | None) -> str:
    return f"the branch {clip(branch, 80)}" if branch else "no branch"
