"""`install` and `uninstall`. Every file is read and checked before the first is written."""

from __future__ import annotations

import difflib
import json
import os
import shutil
import stat
import sys
from typing import Any

from .. import agents, files, paths, system
from ..agents import programs
from ..agents.settings import BACKUP_SUFFIX, FileChange, Wanted, read_exactly
from ..errors import AgentlinkError
from ..outputs import spool
from ..redact import mask
from ..store import project

READ_ONLY_TOOLS = ["list_sessions", "read_session", "search", "recall"]
MESSAGING_TOOLS = ["ask_session", "tell_session"]
_RECORD = "install.json"
PLACEHOLDER = "/path/to/agentlink"
# Given a missing script, Python exits 2, which to a client means "block this prompt". This way a deleted
# folder is exit 1, which blocks nothing.
_RUN_FILE = "import sys; exec(open(sys.argv[1]).read())"


def install(agent: str, allow_messaging: bool, dry_run: bool) -> list[str]:
    record, names = files.read_object(paths.store(_RECORD)), _chosen(agent)
    installed_before = bool(record)  # if not, entries of ours were copied in by hand, and the file needs its backup
    edits = [
        e for name in names for e in agents.setup(name).install(_wanted(name, allow_messaging), _added(record, name))
    ]
    changed = [edit for edit in edits if edit.new != edit.old]
    if dry_run:
        return [*map(_diff, changed), "Dry run: nothing was changed."]
    _check_writable(changed)
    _remove_leftovers(edits)
    for name in names:
        record[name]["program"] = programs.find(name)
    _save(record)
    report = []
    for edit in changed:
        if edit.old is not None and not (edit.had_ours and installed_before):
            files.replace(edit.path + BACKUP_SUFFIX, edit.old.encode(), durable=True)
        _write(edit)
        report.append(f"Created {edit.path}" if edit.old is None else f"Updated {edit.path}")
    if any(os.path.exists(edit.path + BACKUP_SUFFIX) for edit in changed):
        report.append(f"Each file's earlier text is beside it, as *{BACKUP_SUFFIX}.")
    labels = " and ".join(agents.LABELS[name] for name in names)
    report.append(f"agentlink is {'now' if changed else 'already'} set up for {labels}.")
    report += [*_permission_notes(allow_messaging), *(note for edit in edits for note in edit.notes)]
    return [*report, "Open sessions get the tools when they restart. `agentlink doctor` shows what works."]


def entries(agent: str, allow_messaging: bool) -> list[str]:
    """What `install` would put into empty files, for adding by hand."""
    names = [name for name in agents.NAMES if agent in ("all", name)]
    parts = [part for name in names for part in agents.setup(name).entries(_wanted(name, allow_messaging)).items()]
    return [f"# {path}\n{text}" for path, text in parts]


def uninstall(agent: str, purging: bool) -> list[str]:
    record = files.read_object(paths.store(_RECORD))
    names = [name for name in agents.NAMES if agent in ("all", name)]
    edits = [edit for name in names for edit in agents.setup(name).uninstall(_added(record, name))]
    changed = [edit for edit in edits if edit.new != edit.old]
    _check_writable(changed)
    _remove_leftovers(edits)
    report = []
    for edit in changed:
        _write(edit)
        backup = edit.path + BACKUP_SUFFIX
        if read_exactly(backup) == edit.new:
            files.remove(backup)
        kept = f" (its text from before the install stays in {backup})" if os.path.exists(backup) else ""
        report += [f"Removed agentlink from {edit.path}{kept}", *edit.notes]
    for name in names:
        _added(record, name).clear()
    if purging:
        report.append(_purge())
    elif os.path.exists(paths.store(_RECORD)):
        _save(record)
        report.append(f"The store {paths.store()} is kept; --purge deletes it.")
    return report if changed else ["agentlink was not set up in any client.", *report]


def is_present(agent: str) -> bool:
    return bool(programs.find(agent)) or os.path.isdir(agents.FACTS[agent].home())


def hook_for_copying(agent: str) -> list[str]:
    """The hook's command line as the files in the repository's hooks/ folder have it."""
    return _hook_command(agent, "python3", f"{PLACEHOLDER}/launch.py")


def _chosen(agent: str) -> list[str]:
    found = [name for name in agents.NAMES if is_present(name)] if agent == "all" else [agent]
    if not found:
        programs_wanted = " nor ".join(f"`{name}`" for name in agents.NAMES)
        raise AgentlinkError(f"neither {programs_wanted} was found; install one, or name it with --agent")
    return found


def _wanted(agent: str, allow_messaging: bool) -> Wanted:
    return Wanted(
        _server_command(), _hook_command(agent), [*READ_ONLY_TOOLS, "remember", *MESSAGING_TOOLS * allow_messaging]
    )


def _added(record: dict[str, Any], agent: str) -> list[str]:
    """What install added in this home of the client, as a list that is part of `record`."""
    by_home = record.setdefault(agent, {}).setdefault("added", {})
    added: list[str] = by_home.setdefault(agents.FACTS[agent].home(), [])
    return added


def _save(record: dict[str, Any]) -> None:
    if record != files.read_object(paths.store(_RECORD)):
        paths.make_store_folder()
        files.replace(paths.store(_RECORD), json.dumps(record, indent=2).encode() + b"\n", durable=True)


def _check_writable(edits: list[FileChange]) -> None:
    for edit in edits:
        real = folder = os.path.realpath(edit.path)
        while folder == real or not os.path.exists(folder):
            folder = os.path.dirname(folder)
        if not os.access(folder, os.W_OK) or (edit.old is not None and not os.access(real, os.W_OK)):
            raise AgentlinkError(
                f"{real} is read-only; nothing was changed. `install --print` shows what to add by hand"
            )


def _write(edit: FileChange) -> None:
    if read_exactly(edit.path) != edit.old:
        raise AgentlinkError(f"{edit.path} changed just now, and was left alone; run the command again")
    if edit.new is None and not os.path.islink(edit.path):
        os.unlink(edit.path)
        return
    os.makedirs(os.path.dirname(os.path.realpath(edit.path)), 0o700, exist_ok=True)
    mode = 0o600 if edit.old is None else stat.S_IMODE(os.stat(edit.path).st_mode)
    empty = "{}\n" if edit.path.endswith(".json") else ""
    files.replace(edit.path, (empty if edit.new is None else edit.new).encode(), mode, durable=True)


def _remove_leftovers(edits: list[FileChange]) -> None:
    """Delete the temporary files of a run that was killed, since they hold copies of the user's settings."""
    for edit in edits:
        for path in (edit.path, edit.path + BACKUP_SUFFIX):
            files.remove_unfinished(path)


def _diff(edit: FileChange) -> str:
    sides = [(text or "").splitlines() for text in (edit.old, edit.new)]
    return mask("\n".join(difflib.unified_diff(sides[0], sides[1], edit.path, edit.path, n=0, lineterm="")))


def _permission_notes(allow_messaging: bool) -> list[str]:
    notes = [
        f"Allowed without a prompt: {', '.join(READ_ONLY_TOOLS)}, which only read, and remember, which saves a note."
    ]
    if not allow_messaging:
        return [*notes, "ask_session and tell_session were not allowed; --allow-messaging lifts the client's prompt."]
    meaning = "any session can start a turn in another, which costs tokens and runs with that one's own permissions"
    return [*notes, f"Also allowed without a prompt: {', '.join(MESSAGING_TOOLS)}. That means {meaning}."]


def _interpreter() -> str:
    """This Python's path, with no version in it if possible, so that an upgrade does not break the hooks."""
    folder = os.path.dirname(sys.executable)
    for path in (os.path.join(folder, "python3"), *system.on_path("python3")):
        if os.path.realpath(path) == os.path.realpath(sys.executable):
            return path
    return sys.executable


def _server_command() -> list[str]:
    return [_interpreter(), "-I", "-S", paths.LAUNCHER]


def _hook_command(agent: str, python: str = "", launcher: str = paths.LAUNCHER) -> list[str]:
    return [python or _interpreter(), "-I", "-S", "-c", _RUN_FILE, launcher, "hook", agent]


def _delete(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    else:
        os.unlink(path)


def _purge() -> str:
    """Delete the store's files by name, and return a sentence that says so."""
    for key in project.keys():
        if all(name.startswith(project.FILE_NAME) for name in files.names_in(paths.store("projects", key)) or [""]):
            _delete(paths.store("projects", key))
    for name in files.names_in(paths.store()):
        if name in paths.STORE_NAMES or name.startswith(paths.STORE_DATABASES):
            _delete(paths.store(name))
    for folder in spool.folders():
        _delete(folder)
    for folder in (paths.store("projects"), paths.store()):
        if os.path.isdir(folder) and not os.path.islink(folder) and not files.names_in(folder):
            os.rmdir(folder)
    if files.names_in(paths.store()):
        return f"Deleted agentlink's files in {paths.store()}; it holds others too, which stay."
    return f"Deleted the store {paths.store()}."
