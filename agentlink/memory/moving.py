"""Moves a project's memory when its folder has moved: automatically if that is certain, and otherwise on request.

A copy or a new clone starts with no memory. A move is noticed only in a repository where agentlink ran before.
"""

from __future__ import annotations

import os

from .. import config, files, paths
from ..errors import AgentlinkError
from ..git import homes, projects
from ..privacy import exclude, forgotten


def note(folder: str) -> None:
    """Record where `folder` and its repository are now, and move their memory here if they have surely moved.

    That record also keeps a worktree's sessions in the project after the worktree is removed. Nothing is done if
    agentlink's data folder is read-only.
    """
    if homes.Repository(folder).replaces_another():
        note_excluded()  # the other may have gone into an excluded folder, and its memory must not be given to this one
    _note(folder)


def note_excluded() -> None:
    """Record where the folders in the setting `exclude` are, so that they stay excluded if moved or removed."""
    settings = config.load()
    for folder in exclude.repositories(settings):
        _note(folder, with_worktrees=True)
    try:
        for folder in exclude.plain_folders(settings):
            homes.note_plain_folder(folder)
    except OSError:  # reading must work on a store that takes no writes
        pass


def _note(folder: str, *, with_worktrees: bool = False) -> None:
    if not os.access(paths.store(), os.W_OK):
        return
    try:
        forgotten.correct_times()
        homes.note(folder)
        _follow(homes.Repository(folder))
        if with_worktrees:
            homes.note_worktrees(folder)
    except OSError:  # such as a full disk, on which reading must still work
        pass


def _follow(repository: homes.Repository) -> None:
    """If `repository` has surely moved, move its memory. If it only may have, record that, so the user is asked."""
    root = repository.root
    former = repository.former_place()
    if former and excluded_origin(root):
        return
    if former and _is_certain(repository, former):
        _move(former, root)
    elif former:
        homes.set_doubt(root, former)
        if repository.is_known:
            homes.add_earlier(former, root)
    repository.settle()


def _is_certain(repository: homes.Repository, former: str) -> bool:
    """Return True if the memory stored for the path `former` can safely move to this repository without asking."""
    if not repository.was_last_in(former) or (_has_memory(repository.root) and _has_memory(former)):
        return False
    # What is in the old folder now may be a fresh clone, to which the user wants the memory to pass.
    return not os.path.exists(former) or exclude.is_listed(repository.root, config.load())


def excluded_origin(folder: str) -> str:
    """Return the former path of the repository at `folder`, if only that path is in the setting `exclude`; or ""."""
    settings = config.load()
    repository = homes.Repository(folder)
    former = repository.former_place()
    if not former or exclude.is_listed(repository.root, settings):
        return ""
    return former if exclude.is_listed(former, settings) else ""


def notice(folder: str) -> str:
    """Return a message for the user if the project seems to have moved without its memory; or ""."""
    root = projects.root(folder)
    if former := excluded_origin(root):
        return f"this repository came from {former} and so stays excluded; {_command(former)} ends that"
    former = homes.doubt(root)
    if not former or not _has_memory(former):
        return ""
    return (
        f"this project may be the one that was in {former}. If so, {_command(former)} brings that memory here; "
        "if not, `agentlink move .` ends this notice"
    )


def _command(former: str) -> str:
    import shlex

    return f"`agentlink move {shlex.quote(former)}`"


def move_here(former: str, folder: str, *, is_confirmed: bool) -> bool:
    """Move all that is stored for the project at the path `former` to the project in `folder`, merging the two.

    Return False, and move nothing, if they are the same project. If `former` still exists, `is_confirmed` must be True.
    """
    repository = homes.Repository(folder)
    root = repository.root
    if former != root:
        _check(former, root, is_confirmed)
        _move(former, root)
        repository.settle()
    homes.set_doubt(root, "")
    return former != root


def _check(former: str, root: str, is_confirmed: bool) -> None:
    """Raise AgentlinkError if the memory of the project at `former` may not be moved to the project at `root`."""
    is_origin = former == excluded_origin(root)
    if not is_origin and not _has_memory(former):
        raise AgentlinkError(f"nothing is stored of a project in {former}; give the main folder that it had")
    settings = config.load()
    if not is_origin and exclude.is_excluded(former, settings) and not exclude.is_excluded(root, settings):
        raise AgentlinkError(f"{former} is in the setting exclude; remove it there to use its memory")
    if os.path.exists(former) and not is_confirmed:
        raise AgentlinkError(f"{former} still exists, and would be left with no memory; add --yes to move it anyway")


def _stored_in(root: str) -> str:
    return paths.store("projects", projects.key_of_root(root))


def _has_memory(root: str) -> bool:
    return bool(root) and os.path.isdir(_stored_in(root))


def _move(former: str, root: str) -> None:
    from ..outputs import table as outputs
    from ..store import project
    from . import table

    forgotten.move_project(former, root)
    if os.path.exists(former):
        homes.add_earlier(former, root)
    else:
        homes.adopt(former, root)
    if not _has_memory(former):
        return
    if not _has_memory(root):
        os.rename(_stored_in(former), _stored_in(root))
    with project.connect(projects.key_of_root(root)) as db:
        if _has_memory(former):
            project.attach(db, projects.key_of_root(former))
            with db.transaction():
                project.copy_attached(db)
                table.drop_repeats(db)
                outputs.purge_index(db)
            files.remove(os.path.join(_stored_in(former), project.FILE_NAME))
            for name in files.names_in(_stored_in(former)):  # damaged copies
                os.replace(os.path.join(_stored_in(former), name), os.path.join(_stored_in(root), name))
            os.rmdir(_stored_in(former))
        table.note_folder(db, root)
