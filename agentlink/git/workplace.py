"""Creates and commits to the branch and worktree of a delegated job. No other module writes to a repository.

The worker agent may have written any file in the worktree, including scripts that git's configuration refers to. So git
runs no hook, filter, merge driver or signing program here, and never enters a repository nested in the worktree.
"""

from __future__ import annotations

import os
import shutil
import stat

from .. import files, paths
from . import projects, run
from .run import GitTrouble

_SECONDS = 300  # a large repository takes a while to check out
_PROGRAM_KEYS = r"^(filter\..*\.(clean|smudge|process|required)|merge\..*\.driver|hook\..*\.command)$"
_UNDER_WAY = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD")
_NO_IDENTITY = ("-c", "user.name=agentlink", "-c", "user.email=agentlink@localhost")


def _program_keys(folder: str, *options: str) -> list[str]:
    listing = ("config", "--includes", "--name-only", "-z", "--get-regexp", _PROGRAM_KEYS)
    return run.names(run.git(folder, *options, *listing, seconds=_SECONDS, worst_status=1))


def _switching_off(keys: list[str]) -> list[str]:
    """Return the `git -c` options that disable the hooks, filters and merge drivers set by the config `keys`."""
    options = []
    for key in keys:
        if "=" in key:
            raise GitTrouble(f"git's setting {key} cannot be switched off; rename it")
        if key.startswith("hook."):
            options += ["-c", f"{key.removesuffix('command')}enabled=false"]
        else:
            options += ["-c", f"{key}=false" if key.startswith("merge.") else f"{key}="]
    return options


def _joined(names: list[str]) -> bytes:
    return b"".join(os.fsencode(name) + b"\0" for name in names)


def is_branch_name(folder: str, name: str) -> bool:
    if name.startswith("-") or name in ("HEAD", "@") or not name.isprintable():
        return False
    ref = f"refs/heads/{name}"
    printed = run.git(folder, "check-ref-format", "--normalize", ref, seconds=_SECONDS, worst_status=1)
    return os.fsdecode(printed).strip() == ref


def names_a_commit(folder: str, name: str) -> bool:
    """Return True if `name` already resolves in git, for example as a tag.

    `git merge NAME` would then pick that object instead of a new branch of the same name.
    """
    return bool(run.git(folder, "rev-parse", "-q", "--verify", name, seconds=_SECONDS, worst_status=1))


def branches(folder: str) -> list[str]:
    printed = run.git(folder, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads", seconds=_SECONDS)
    return os.fsdecode(printed).splitlines()


class Workplace:
    """The git branch, and the worktree in `folder`, in which a worker agent does a delegated job.

    `repository` is the git directory that all worktrees share, and `base` is the commit at which the branch started.
    """

    def __init__(self, repository: str, folder: str, branch: str, base: str) -> None:
        self.repository = repository
        self.folder = folder
        self.branch = branch
        self.base = base
        self._ref = f"refs/heads/{branch}"

    def _in_repository(self, *arguments: str, worst_status: int = 0) -> bytes:
        place = f"--git-dir={self.repository}"
        options = [place, *_switching_off(_program_keys(self.repository, place))]
        return run.git(self.repository, *options, *arguments, seconds=_SECONDS, worst_status=worst_status)

    @property
    def tip(self) -> str:
        """Return the branch's commit, or "" if the branch is gone."""
        return self._in_repository("rev-parse", "-q", "--verify", self._ref, worst_status=1).decode().strip()

    @property
    def _own_git_folder(self) -> str:
        """Return the worktree's private git directory, or "" unless it is in this repository and points back."""
        own = paths.real(projects.linked_git_folder(self.folder) or "/")
        recorded = os.path.join(own, files.read_text(os.path.join(own, "gitdir")).strip())
        is_ours = os.path.dirname(own) == os.path.join(self.repository, "worktrees")
        return own if is_ours and paths.real(os.path.dirname(recorded)) == self.folder else ""

    @property
    def is_intact(self) -> bool:
        return bool(self._own_git_folder)

    def create(self) -> None:
        self._in_repository("branch", "--no-track", self.branch, self.base)
        self.check_out()

    def check_out(self) -> None:
        """Create the worktree and check out its branch, after clearing git's record of any earlier one there."""
        self._forget_worktree()
        self._in_repository("worktree", "add", "--no-checkout", self.folder, self.branch)
        self._make_as_private_as_repository()
        self._in_worktree("read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD")

    def _make_as_private_as_repository(self) -> None:
        """Restrict the new worktree's permissions, so that only those who can read the repository can read it."""
        mode = os.stat(self.folder).st_mode
        for folder in (self.repository, os.path.dirname(self.repository)):
            theirs = os.stat(folder)
            mode &= theirs.st_mode | ~(stat.S_IRWXG | stat.S_IRWXO)
            if theirs.st_gid != os.stat(self.folder).st_gid and not theirs.st_mode & stat.S_IXOTH:
                mode &= ~stat.S_IRWXG
        os.chmod(self.folder, stat.S_IMODE(mode))

    def _forget_worktree(self) -> None:
        listed = os.fsdecode(self._in_repository("worktree", "list", "--porcelain")).split("\n")
        if f"worktree {self.folder}" in listed:
            self._in_repository("worktree", "remove", "--force", "--force", self.folder)

    def discard(self) -> None:
        """Undo `create` by removing the worktree and its branch, unless the branch has new commits."""
        if self.tip == self.base:
            self._forget_worktree()
            self._in_repository("update-ref", "-d", self._ref, self.base)

    def _location_options(self) -> list[str]:
        if not (own := self._own_git_folder):
            raise GitTrouble("the worktree is gone, or no longer belongs to the repository")
        return [f"--git-dir={own}", f"--work-tree={self.folder}"]

    def _in_worktree(self, *arguments: str, given: bytes = b"", index: str = "") -> bytes:
        place = self._location_options()
        options = [*place, *_switching_off(_program_keys(self.folder, *place))]
        return run.git(self.folder, *options, *arguments, given=given, seconds=_SECONDS, index=index)

    def has_stray_files(self) -> bool:
        """Return True if the worktree has changes, or files that git does not track, even ignored ones."""
        return bool(self._in_worktree("ls-files", "--modified", "--others", "--directory", "--no-empty-directory"))

    def commit(self, message: str) -> list[str]:
        """Commit the worktree's changes to the branch, and return the changed paths that had to be left out.

        Those are nested repositories, and files that need a git filter such as LFS.
        """
        self._check_can_commit()
        index = os.path.join(self._own_git_folder, "index")
        copy = f"{index}.agentlink-{os.getpid()}"  # a killed git leaves its lock, which must not block the next try
        shutil.copy2(index, copy)
        try:
            left_out = self._stage(copy)
            self._commit_tree(self._in_worktree("write-tree", index=copy).decode().strip(), message)
            os.replace(copy, index)
        finally:
            files.remove(copy)
        return left_out

    def _check_can_commit(self) -> None:
        self._location_options()
        if projects.branch(self.folder) != self.branch or not self.tip:
            raise GitTrouble(f"the worktree is no longer on {self.branch}")
        if any(os.path.exists(os.path.join(self._own_git_folder, name)) for name in _UNDER_WAY):
            raise GitTrouble("a merge is under way in the worktree")

    def _stage(self, index: str) -> list[str]:
        listed = self._in_worktree("ls-files", "-z", "--modified", "--others", "--exclude-standard", index=index)
        changed = list(dict.fromkeys(run.names(listed)))
        left_out = self._filtered(changed) | {path for path in changed if self._is_repository(path)}
        wanted = [path for path in changed if path not in left_out]
        gone = [path for path in wanted if not self._is_file(path)]
        present = [path for path in wanted if self._is_file(path)]
        self._in_worktree("update-index", "--force-remove", "-z", "--stdin", given=_joined(gone), index=index)
        self._in_worktree("update-index", "--add", "--replace", "-z", "--stdin", given=_joined(present), index=index)
        return sorted(left_out)

    def _filtered(self, changed: list[str]) -> set[str]:
        """Return the changed files that a git filter, such as LFS or git-crypt, must process before a commit."""
        keys = [key for key in _program_keys(self.folder, *self._location_options()) if key.startswith("filter.")]
        defined = {key.removeprefix("filter.").rpartition(".")[0] for key in keys}
        present = _joined([path for path in changed if self._is_file(path)])
        words = run.names(self._in_worktree("check-attr", "-z", "--stdin", "filter", given=present))
        return {path for path, name in zip(words[::3], words[2::3]) if name in defined}

    def _is_repository(self, path: str) -> bool:
        file = os.path.join(self.folder, path)
        return not os.path.islink(file) and os.path.lexists(os.path.join(file, ".git"))

    def _is_file(self, path: str) -> bool:
        """Return True if `path` is a file or a symlink, and none of its parent folders is a symlink."""
        file = os.path.join(self.folder, path)
        parent = os.path.dirname(file)
        return paths.real(parent) == parent and (os.path.islink(file) or os.path.isfile(file))

    def _commit_tree(self, tree: str, message: str) -> None:
        parent = self.tip
        if tree == self._in_repository("rev-parse", f"{parent}^{{tree}}").decode().strip():
            return
        has_identity = all(
            self._in_worktree("config", "--default=", key).strip() for key in ("user.name", "user.email")
        )
        identity = () if has_identity else _NO_IDENTITY
        making = (*identity, "commit-tree", "--no-gpg-sign", "-p", parent, tree)
        commit = self._in_worktree(*making, given=message.encode(errors="replace")).decode().strip()
        self._in_worktree(*identity, "update-ref", "-m", "agentlink: a worker's changes", self._ref, commit, parent)

    def changed_files(self) -> list[str]:
        """Return the files in which the branch differs from its base."""
        tip = self.tip
        return run.names(self._in_repository("diff-tree", "-r", "-z", "--name-only", self.base, tip)) if tip else []

    def conflicts_with(self, checkout: str) -> list[str]:
        """Return the files that would conflict if the branch were merged in `checkout`. This needs git 2.38."""
        head = projects.commit(checkout)
        if head == self.base:
            return []
        merging = ("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", head, self.tip)
        options = _switching_off(_program_keys(checkout))
        printed = run.names(run.git(checkout, *options, *merging, seconds=_SECONDS, worst_status=1))
        if not printed:
            raise GitTrouble("git could not try the merge")
        return printed[1:]
