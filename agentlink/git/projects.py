"""Maps a folder to its project, and reads the current branch and commit, normally without running git.

A project is a git repository with all its worktrees and subfolders. Outside git, each folder is its own project. Git's
files are read directly, and git itself is run only for a repository that uses the reftable format.
"""

from __future__ import annotations

import os

from .. import files, paths, startup

TRUNKS = ("main", "master", "trunk", "develop")  # the usual names of the main branch
_MOST_MOVES = 8
_INSIDE_JJ = "/.jj/repo/store/git"  # where jj keeps a git folder that is not colocated
_BRANCHES = "refs/heads/"
_REFTABLE_HEAD = f"ref: {_BRANCHES}.invalid"  # what the file HEAD says in such a repository
_reftables: dict[str, tuple[str, dict[str, str]]] = {}  # by git folder: its lists of tables, and the refs in those


@startup.once_if_brief
def _git_folders(folder: str) -> tuple[str, str, str] | None:
    """Return (the worktree's git dir, the repository's common git dir, the worktree's top) for `folder`.

    Return None outside a repository. A Jujutsu (jj) workspace has no git dir of its own, so there the first item is "".
    """
    folder = paths.real(folder)
    while True:
        own = linked_git_folder(folder) or os.path.join(folder, ".git")
        if os.path.exists(os.path.join(own, "HEAD")):
            common = files.read_text(os.path.join(own, "commondir")).strip()
            return own, paths.real(os.path.join(own, common)), folder
        if shared := _shared_by_jj(folder):
            return "", shared, folder
        if folder == os.path.dirname(folder):
            return None
        folder = os.path.dirname(folder)


def linked_git_folder(folder: str) -> str:
    """Return the git directory that the `.git` file in `folder` points to, or "" if there is no such file."""
    link = files.read_text(os.path.join(folder, ".git"))
    return os.path.join(folder, link[len("gitdir:") :].strip()) if link.startswith("gitdir:") else ""


def _shared_by_jj(folder: str) -> str:
    """If `folder` is a Jujutsu workspace made by `jj workspace add`, return its backing git directory, or else ""."""
    link = files.read_text(os.path.join(folder, ".jj", "repo")).strip()
    if not link:
        return ""
    store = paths.real(os.path.join(folder, ".jj", link, "store"))
    target = files.read_text(os.path.join(store, "git_target")).strip()
    # A clone can bring these files along, and must not pass for another project by them.
    if not target or paths.is_inside(store, folder):
        return ""
    return paths.real(os.path.join(store, target))


def root(folder: str) -> str:
    """Return the main folder of the project that `folder` belongs to.

    If `folder` no longer exists, this uses the records of where it belonged before it was removed or moved.
    """
    for _ in range(_MOST_MOVES):
        if not (later := _later_home(folder)):
            break
        folder = later
    found = _git_folders(folder)
    return found[1].removesuffix("/.git").removesuffix(_INSIDE_JJ) if found else paths.real(folder)


def home_record(folder: str) -> str:
    """Return the path of the file in which `git.homes` records the project of `folder`, which must be a real path."""
    return paths.store("homes", paths.fingerprint(folder))


def _later_home(folder: str) -> str:
    """If `folder` no longer exists, return the project root recorded for it or for a deleted parent, or else ""."""
    if not os.path.exists(folder):
        folder = paths.real(folder)
    while not os.path.exists(folder) and folder != os.path.dirname(folder):
        if known := files.read_text(home_record(folder)):
            return known
        folder = os.path.dirname(folder)
    return ""


def git_folder(folder: str) -> str:
    """Return the git directory shared by all worktrees of the repository at `folder`, or "" outside a repository."""
    found = _git_folders(folder)
    return found[1] if found else ""


def key(folder: str) -> str:
    """Return the name of the folder that holds the stored data of `folder`'s project, in the form "NAME-HASH"."""
    return key_of_root(root(folder))


def key_of_root(path: str) -> str:
    return f"{paths.file_name(os.path.basename(path))[:40]}-{paths.fingerprint(path)}"


def is_repository(folder: str) -> bool:
    """Return True if `folder` is inside a git checkout."""
    found = _git_folders(folder)
    return bool(found and found[0])


def is_main_checkout(folder: str) -> bool:
    """Tell whether `folder` is in a repository's own checkout, and not in a worktree that was added to it."""
    found = _git_folders(folder)
    return bool(found and found[0] and paths.real(found[0]) == found[1])


def shallow_edge(folder: str) -> list[str]:
    """Return the boundary commits at which a shallow clone's history ends, or [] if the clone is complete."""
    return files.read_text(os.path.join(git_folder(folder) or os.devnull, "shallow")).split()


def worktree(folder: str) -> str:
    """Return the top of the checkout that holds `folder`; outside git, the folder itself."""
    found = _git_folders(folder)
    return found[2] if found else paths.real(folder)


def file_count(folder: str) -> int:
    """Return how many files the checkout has, as the header of git's index says; 0 if there is none."""
    found = _git_folders(folder)
    if not found or not found[0]:
        return 0
    try:
        with open(os.path.join(found[0], "index"), "rb") as index:
            return int.from_bytes(index.read(12)[8:], "big")
    except OSError:
        return 0


def branch(folder: str) -> str:
    """Return the branch checked out in `folder`, or "" if there is none."""
    return _ref(_git_folders(folder), "HEAD").partition(f"ref: {_BRANCHES}")[2]


def commit(folder: str) -> str:
    """Return the commit checked out in `folder`, or "" if there is none."""
    return _resolve(_git_folders(folder), "HEAD")


def tip(folder: str, branch: str) -> str:
    """Return the commit that a local branch is at, or "" if there is no such branch."""
    return _resolve(_git_folders(folder), _BRANCHES + branch) if branch and "\0" not in branch else ""


def _resolve(folders: tuple[str, str, str] | None, name: str) -> str:
    value = _ref(folders, name)
    if value.startswith("ref: "):
        value = _ref(folders, value[len("ref: ") :])
    return value if len(value) in (40, 64) and value.isalnum() else ""


def _ref(folders: tuple[str, str, str] | None, name: str) -> str:
    """Return the raw value of the git ref `name`: a commit id, "ref: OTHER" for a symbolic ref, or "" if missing."""
    if not folders or not folders[0]:
        return ""
    own, common, checkout = folders
    head = files.read_text(os.path.join(own, "HEAD")).strip()
    if head == _REFTABLE_HEAD:
        tables = "".join(files.read_text(f"{folder}/reftable/tables.list") for folder in (own, common))
        if own not in _reftables or _reftables[own][0] != tables:
            _reftables[own] = tables, _ask_git(checkout)
        return _reftables[own][1].get(name, "")
    value = head if name == "HEAD" else files.read_text(os.path.join(common, name)).strip()
    return value or _packed_ref(common, name)


def _packed_ref(git_folder: str, name: str) -> str:
    packed = files.read_text(os.path.join(git_folder, "packed-refs"))
    end = packed.find(f" {name}\n")
    if end <= 0:
        return ""
    start = packed.rfind("\n", 0, end) + 1
    return packed[start:end]


def _ask_git(checkout: str) -> dict[str, str]:
    """Run git to read HEAD and the local branches, and return {ref name: commit id or "ref: OTHER"}.

    If git fails, the result is incomplete.
    """
    from . import run

    refs: dict[str, str] = {}
    try:
        listed = run.git(checkout, "for-each-ref", "--format=%(HEAD)%(objectname) %(refname)", _BRANCHES)
        for line in listed.decode(errors="replace").split("\n")[:-1]:
            commit, _, name = line[1:].partition(" ")
            refs[name] = commit
            if line.startswith("*"):
                refs["HEAD"] = f"ref: {name}"
        if "HEAD" not in refs:  # it is on a branch with no commit yet, or detached
            name = run.git(checkout, "branch", "--show-current").decode(errors="replace").strip()
            if name:
                refs["HEAD"] = f"ref: {_BRANCHES}{name}"
            else:
                refs["HEAD"] = run.git(checkout, "rev-parse", "HEAD").decode().strip()
    except run.GitTrouble:
        pass
    return refs
