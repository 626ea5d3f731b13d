"""Records which project each folder belongs to, so that this is still known after a move or a deletion.

Each record is a small file under `homes/` in agentlink's data folder. FOLDER is the hash of a real path.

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
    """Record that every worktree of the repository at `folder` belongs to its project, even those already deleted."""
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
    """Record that `folder` has until now belonged to the project at `root`, before the folder is reused."""
    listed = paths.make_store_folder("homes", os.path.basename(_record(folder, "earlier")))
    files.replace(os.path.join(listed, paths.fingerprint(root)), os.fsencode(root))


def earlier_projects(folder: str) -> Iterator[tuple[str, float]]:
    """Yield (project root, until) for each project that `folder` has belonged to.

    `until` is the time at which the folder stopped belonging to that project, or infinity if it still does.
    """
    for place in _upwards(folder):
        if root := files.read_text(projects.home_record(place)):
            yield root, float("inf")
        for name in files.names_in(listed := _record(place, "earlier")):
            record = os.path.join(listed, name)
            yield files.read_text(record), files.modified_at(record)


def broken_link(folder: str) -> str:
    """Return the git directory that the `.git` file of a worktree points to, if it no longer exists, or else "".

    This happens when the main repository is moved or deleted.
    """
    if projects.git_folder(folder):
        return ""
    return next(filter(None, map(projects.linked_git_folder, _upwards(folder))), "")


def has_remote(folder: str, address: str) -> bool:
    """Tell whether the repository in `folder` has a remote with this address."""
    settings = files.read_text(os.path.join(projects.git_folder(folder) or os.devnull, "config"))
    return bool(address) and f"url = {address}\n" in settings


class Repository:
    """The git repository that contains `folder`, with the records needed to detect that it has been moved.

    A repository is identified by the inodes of its `.git` folder and `.git/description`, plus that file's mtime and
    ctime. A rename keeps all four. A copy, a clone or a move to another disk does not.
    """

    def __init__(self, folder: str) -> None:
        self.root = projects.root(folder)
        self._identity, self._made_at = _identify(folder)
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
        """Return True if the stored location of this repository, and that of its worktree `folder`, are up to date."""
        if self._last_seen != self.root or not self.was_last_in(self.root):
            return False
        worktree = projects.worktree(folder)
        return worktree == self.root or files.read_text(projects.home_record(worktree)) == self.root

    def former_place(self) -> str:
        """Return the folder that this repository was moved from, or "" if it is not known to have moved.

        After a move to another disk this is a guess, based on the modification time of `.git/description`.
        """
        if self._last_seen:
            has_left = self._last_seen != self.root and _identify(self._last_seen)[0] != self._identity
            return self._last_seen if has_left else ""
        if not self._identity or os.path.exists(_record(self.root, "holds")):
            return ""
        alike = files.read_text(self._record_by_time)
        return alike if alike and _identify(alike)[1] != self._made_at else ""

    def was_last_in(self, folder: str) -> bool:
        """Return True if this repository, and not a copy or another one, is the last that was recorded at `folder`."""
        return files.read_text(_record(folder, "holds")) == self._identity

    def replaces_another(self) -> bool:
        """Return True if a different repository was last recorded at this repository's path."""
        return files.read_text(_record(self.root, "holds")) not in ("", self._identity)

    def settle(self) -> None:
        """Record this repository's current location."""
        if self._identity:
            _write(_record(self.root, "holds"), self._identity)
            _write(self._record, self.root)
            alike = files.read_text(self._record_by_time)
            if not alike or _identify(alike)[1] != self._made_at:
                _write(self._record_by_time, self.root)


def note_plain_folder(folder: str) -> None:
    """Record the path and the entries of a non-git folder, so that `former_places` can recognise it after a move."""
    stamps = [_stamp(os.path.join(folder, name)) for name in sorted(files.names_in(folder))[:_MOST_STAMPS]]
    _write(_plain_record(folder), "\0".join([folder, *stamps]))


def former_places(folder: str) -> Iterator[str]:
    """Yield the paths at which `note_plain_folder` last saw `folder` or any of its parents.

    Folders are matched by inode. A new folder may reuse a deleted one's inode, so at least one recorded entry must also
    still be there.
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
    """Return "INODE-MTIME" for a file, which identifies it even after a rename, or "gone" if it does not exist."""
    try:
        status = os.lstat(path)
    except OSError:
        return "gone"
    return f"{status.st_ino}-{status.st_mtime_ns}"


def doubt(root: str) -> str:
    """Return the path from which the project at `root` may have been moved, if such a move is unconfirmed, or ""."""
    return files.read_text(_record(root, "doubt"))


def set_doubt(root: str, former: str) -> None:
    _write(_record(root, "doubt"), former)


def _identify(folder: str) -> tuple[str, int]:
    """Return (a unique id of the repository at `folder`, the mtime of its `.git/description`), or ("", 0) if none."""
    git_folder = projects.git_folder(folder) or os.devnull
    try:
        file = os.stat(os.path.join(git_folder, "description"))
        inode = os.stat(git_folder).st_ino
    except OSError:
        return "", 0
    return f"{inode}-{file.st_ino}-{file.st_mtime_ns}-{file.st_ctime_ns}", file.st_mtime_ns


def _upwards(folder: str) -> Iterator[str]:
    """Yield the real path of `folder`, then each of its parent folders except the root."""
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
