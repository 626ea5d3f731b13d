"""Lets a project outlive its folders: it records which project a folder belongs to, and where a repository was.

The records are the files in the store's `homes/`. FOLDER is the fingerprint of a real path.

    FOLDER                  the project of a worktree, or the new place of a project that has moved
    FOLDER.earlier/*        each project that it belonged to before it was reused. The file's time says until when
    FOLDER.holds            the identity of the repository that was last seen there
    FOLDER.doubt            a place from which the project may have moved here
    plain-INODE             where an excluded folder that is no repository was seen, and stamps of what it held
    identity-IDENTITY       where that very repository was last seen
    repository-TIME         where one was last seen whose `description` has this time, as its copies do
"""

from __future__ import annotations

import os

from .. import files, paths
from . import projects

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_MOST_STAMPS = 50


def note(folder: str) -> None:
    """Record which project the worktree of `folder` belongs to, so that this is known after it is removed.

    If the folder belonged to another project before, that is recorded too.
    """
    for place in _upwards(folder):
        recorded = files.read_text(projects.home_record(place))
        if recorded and _is_reused(place, recorded):
            add_earlier(place, recorded)
            files.remove(projects.home_record(place))
    root = projects.root(folder)
    if not projects.git_folder(folder):
        files.remove(_record(root, "holds"))
    elif projects.worktree(folder) != root:
        adopt(projects.worktree(folder), root)


def _is_reused(folder: str, recorded: str) -> bool:
    if not os.path.exists(folder) or broken_link(folder):
        return False
    root = projects.root(folder)
    return root == folder or root != projects.root(recorded)


def note_worktrees(folder: str) -> None:
    """Record every worktree that git knows of, even one whose folder is gone."""
    root = projects.root(folder)
    listed = os.path.join(projects.git_folder(folder) or os.devnull, "worktrees")
    for name in files.names_in(listed):
        if link := files.read_text(os.path.join(listed, name, "gitdir")).strip():
            worktree = paths.real(os.path.join(listed, name, os.path.dirname(link)))
            if not os.path.exists(worktree) or projects.root(worktree) == root:
                adopt(worktree, root)


def adopt(folder: str, root: str) -> None:
    """Record that `folder` belongs to the project in `root`, for look-ups after the folder is deleted."""
    _write(projects.home_record(folder), root)


def add_earlier(folder: str, root: str) -> None:
    """Record that what was done in `folder` up to now may belong to the project in `root`."""
    listed = paths.make_store_folder("homes", os.path.basename(_record(folder, "earlier")))
    files.replace(os.path.join(listed, paths.fingerprint(root)), os.fsencode(root))


def earlier_projects(folder: str) -> Iterator[tuple[str, float]]:
    """Yield each project to which `folder` is known to have belonged, with the time up to which it did."""
    for place in _upwards(folder):
        if root := files.read_text(projects.home_record(place)):
            yield root, float("inf")
        for name in files.names_in(listed := _record(place, "earlier")):
            record = os.path.join(listed, name)
            yield files.read_text(record), files.modified_at(record)


def broken_link(folder: str) -> str:
    """Return the git folder that a worktree names, if that is gone, as after a move of the repository; or ""."""
    if projects.git_folder(folder):
        return ""
    return next(filter(None, map(projects.linked_git_folder, _upwards(folder))), "")


def has_remote(folder: str, address: str) -> bool:
    """Tell whether the repository in `folder` has a remote with this address."""
    settings = files.read_text(os.path.join(projects.git_folder(folder) or os.devnull, "config"))
    return bool(address) and f"url = {address}\n" in settings


class Repository:
    """The repository that holds a folder, and where it was last seen.

    Its identity is made of the inodes of the git folder and of `description`, and of both times of that file. A rename
    keeps all four. No copy and no clone has them, and neither does a move to another disk.
    """

    def __init__(self, folder: str) -> None:
        self.root = projects.root(folder)
        self._identity, self._made_at = _marks(folder)
        self._last_seen = files.read_text(self._record) if self._identity else ""

    @property
    def _record(self) -> str:
        return paths.store("homes", f"identity-{self._identity}")

    @property
    def _record_by_time(self) -> str:
        return paths.store("homes", f"repository-{self._made_at}")

    @property
    def is_known(self) -> bool:
        return bool(self._last_seen)

    def is_settled(self, folder: str) -> bool:
        """Tell whether the store already knows where this repository is, and that `folder`'s worktree belongs to it."""
        if self._last_seen != self.root or not self.was_last_in(self.root):
            return False
        worktree = projects.worktree(folder)
        return worktree == self.root or files.read_text(projects.home_record(worktree)) == self.root

    def former_place(self) -> str:
        """Return the folder that this repository was moved from, or "". It may be a guess from a file's time."""
        if self._last_seen:
            has_left = self._last_seen != self.root and _marks(self._last_seen)[0] != self._identity
            return self._last_seen if has_left else ""
        if not self._identity or os.path.exists(_record(self.root, "holds")):
            return ""
        alike = files.read_text(self._record_by_time)
        return alike if alike and _marks(alike)[1] != self._made_at else ""

    def was_last_in(self, folder: str) -> bool:
        """Tell whether this very repository was the last thing to be seen in `folder`."""
        return files.read_text(_record(folder, "holds")) == self._identity

    def replaces_another(self) -> bool:
        """Tell whether another repository was last seen in this one's folder."""
        return files.read_text(_record(self.root, "holds")) not in ("", self._identity)

    def settle(self) -> None:
        """Record that the repository is in `root` now."""
        if self._identity:
            _write(_record(self.root, "holds"), self._identity)
            _write(self._record, self.root)
            alike = files.read_text(self._record_by_time)
            if not alike or _marks(alike)[1] != self._made_at:
                _write(self._record_by_time, self.root)


def note_plain_folder(folder: str) -> None:
    """Record where a folder is, so that `former_places` knows it after a move."""
    stamps = [_stamp(os.path.join(folder, name)) for name in sorted(files.names_in(folder))[:_MOST_STAMPS]]
    _write(_plain_record(folder), "\0".join([folder, *stamps]))


def former_places(folder: str) -> Iterator[str]:
    """Yield the earlier paths of `folder` and of its parents, as `note_plain_folder` recorded them.

    A new folder may reuse a deleted one's inode, so a path counts only if one of its recorded files is still there.
    """
    for place in _upwards(folder):
        former, *stamps = files.read_text(_plain_record(place)).split("\0")
        if stamps and any(_stamp(os.path.join(place, name)) in stamps for name in files.names_in(place)):
            yield former


def _plain_record(folder: str) -> str:
    try:
        return paths.store("homes", f"plain-{os.stat(folder).st_ino}")
    except (OSError, ValueError):
        return os.devnull


def _stamp(path: str) -> str:
    """Return a file's inode and time as one string, which identifies the file even after a rename."""
    try:
        status = os.lstat(path)
    except OSError:
        return "gone"
    return f"{status.st_ino}-{status.st_mtime_ns}"


def doubt(root: str) -> str:
    """Return the place from which the project in `root` may have moved, or ""."""
    return files.read_text(_record(root, "doubt"))


def set_doubt(root: str, former: str) -> None:
    _write(_record(root, "doubt"), former)


def _marks(folder: str) -> tuple[str, int]:
    """Return a string that identifies the repository of `folder`, and the time of .git/description; or "" and 0."""
    git_folder = projects.git_folder(folder) or os.devnull
    try:
        file = os.stat(os.path.join(git_folder, "description"))
        inode = os.stat(git_folder).st_ino
    except OSError:
        return "", 0
    return f"{inode}-{file.st_ino}-{file.st_mtime_ns}-{file.st_ctime_ns}", file.st_mtime_ns


def _upwards(folder: str) -> Iterator[str]:
    """Yield a folder's real path, and then each folder that it is in."""
    folder = paths.real(folder)
    while folder != os.path.dirname(folder):
        yield folder
        folder = os.path.dirname(folder)


def _record(folder: str, kind: str) -> str:
    return f"{projects.home_record(folder)}.{kind}"


def _write(record: str, text: str) -> None:
    if files.read_text(record) != text:
        paths.make_store_folder("homes")
        files.replace(record, os.fsencode(text))
