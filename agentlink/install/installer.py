"""Implements `agentlink install` and `agentlink uninstall`.

All settings files are read and validated before any is written, so that a bad file does not leave half an install.
"""

from __future__ import annotations

import difflib
import json
import os
import shutil
import stat
from typing import Any

from .. import agents, files, paths
from ..agents import accounts, backups, hook_entries, programs
from ..agents.accounts import Account
from ..agents.settings import FileChange, Wanted, read_exactly
from ..errors import AgentlinkError
from ..outputs import spool
from ..privacy.redact import mask
from ..store import project
from . import launcher, location
from .location import Location

READ_ONLY_TOOLS = ["list_sessions", "read_session", "search", "recall"]
MESSAGING_TOOLS = ["ask_session", "tell_session"]


def install(agent: str, allow_messaging: bool, dry_run: bool) -> list[str]:
    record = files.read_object(paths.store(accounts.RECORD))
    names = _chosen(agent)
    installed_before = bool(record)  # if not, entries of ours were copied in by hand, and the file needs its backup
    best = location.lasting()
    places = {name: location.for_client(agents.setup(name).server_command(), best) for name in names}
    wanted = {name: _wanted(name, places[name], allow_messaging) for name in names}
    edits = [edit for name in names for edit in agents.setup(name).install(wanted[name], _added(record, name))]
    changed = [edit for edit in edits if edit.new != edit.old]
    if dry_run:
        return [*map(_diff, changed), *launcher.install(best, dry_run), "Dry run: nothing was changed."]
    _check_writable(changed)
    _remove_leftovers(edits)
    for name in names:
        record[name]["program"] = programs.find(name)
        _note_naming(record[name], accounts.current(name))
    _save(record)
    report = []
    if location.is_copy(best.launcher) and not location.is_copy_current():
        location.update_copy()
        report.append(f"Copied agentlink to {os.path.dirname(best.launcher)}, since {paths.PACKAGE} may not last.")
    for edit in changed:
        if edit.old is not None and not (edit.had_ours and installed_before):
            backups.save(edit.path, edit.old.encode())
        _write(edit)
        report.append(f"Created {edit.path}" if edit.old is None else f"Updated {edit.path}")
    if any(os.path.exists(backups.find(edit.path)) for edit in changed):
        report.append(f"Each file's earlier text is kept in {backups.folder()}.")
    labels = _joined([agents.LABELS[name] for name in names])
    when = "now" if changed else "already"
    report.append(f"agentlink is {when} set up for {labels}.")
    report += [*_permission_notes(names, allow_messaging), *(note for edit in edits for note in edit.notes)]
    report += [*_lasting_notes(list(places.values()), best), *launcher.install(best, dry_run)]
    return [*report, "Open sessions get the tools when they restart. `agentlink doctor` shows what works."]


def entries(agent: str, allow_messaging: bool) -> list[str]:
    """Return what `install` would put into empty settings files, for the user to add by hand."""
    names = known_here() if agent == "all" else [agent]
    place = location.lasting()._replace(launcher=paths.LAUNCHER)  # printing makes no copy
    wanted = {name: _wanted(name, place, allow_messaging) for name in names}
    parts = [part for name in names for part in agents.setup(name).entries(wanted[name]).items()]
    return [f"# {path}\n{text}" for path, text in parts]


def uninstall(agent: str, purging: bool) -> list[str]:
    record = files.read_object(paths.store(accounts.RECORD))
    names = sorted({*known_here(), *record.keys() & agents.NAMES}) if agent == "all" else [agent]
    chosen = [account for name in names for account in accounts.recorded(name)]
    planned = [edit for account in chosen for edit in _removals(record, account)]
    changed = [edit for edit in planned if edit.new != edit.old]
    _check_writable(changed)
    _remove_leftovers(planned)
    report = []
    for account in chosen:
        edits = _removals(record, account)  # anew, since two accounts may share a file through a link
        report += [_write_removal(edit, purging) for edit in edits if edit.new != edit.old]
        report += [note for edit in edits for note in edit.notes]
        del record[account.agent]["added"][account.folder]
    for name in names:
        for folder in record[name]["added"]:
            report.append(f"{agents.LABELS[name]} is still set up for {folder}; uninstall with that as its folder.")
    if not any(files.as_object(entry).get("added") for entry in record.values()):  # no client's home is left
        report += launcher.uninstall()
        location.remove_copy()
    if purging:
        report.append(_purge())
    elif os.path.exists(paths.store(accounts.RECORD)):
        _save(record)
        report.append(f"The store {paths.store()} is kept; `python3 -m agentlink uninstall --purge` deletes it.")
    return report if changed else ["agentlink was not set up in any client.", *report]


def _removals(record: dict[str, Any], account: Account) -> list[FileChange]:
    with account:
        return agents.setup(account.agent).uninstall(_added(record, account.agent))


def _write_removal(edit: FileChange, purging: bool) -> str:
    """Write a settings file with agentlink's entries removed, and return a line that tells the user so."""
    _write(edit)
    backup = backups.find(edit.path)
    if read_exactly(backup) == edit.new:
        files.remove(backup)
    if purging or not os.path.exists(backup):
        return f"Removed agentlink from {edit.path}"
    return f"Removed agentlink from {edit.path} (its text from before the install stays in {backup})"


def is_present(agent: str) -> bool:
    return bool(programs.find(agent)) or os.path.isdir(agents.FACTS[agent].home())


def known_here() -> list[str]:
    """Return the names of Claude Code, Codex, and any other client whose program or folder is on this machine."""
    return [name for name in agents.NAMES if name in agents.in_use() or is_present(name)]


def _chosen(agent: str) -> list[str]:
    found = [name for name in agents.NAMES if is_present(name)] if agent == "all" else [agent]
    if not found:
        programs_wanted = " nor ".join(f"`{name}`" for name in agents.NAMES)
        raise AgentlinkError(f"neither {programs_wanted} was found; install one, or name it with --agent")
    return found


def _joined(labels: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(labels[:-1]), labels[-1])))


def _allowed_tools(allow_messaging: bool) -> list[str]:
    tools = [*READ_ONLY_TOOLS, "remember"]
    if allow_messaging:
        tools += MESSAGING_TOOLS
    return tools


def _wanted(agent: str, place: Location, allow_messaging: bool) -> Wanted:
    tools = _allowed_tools(allow_messaging)
    return Wanted(place.command(), hook_entries.hook_command(agent, *place), tools)


def _added(record: dict[str, Any], agent: str) -> list[str]:
    """Return the entries, such as permission rules, that `install` has added for the client's current account.

    The list is part of `record`, the content of install.json, so appending to it updates that record.
    """
    by_home = record.setdefault(agent, {}).setdefault("added", {})
    added: list[str] = by_home.setdefault(agents.FACTS[agent].home(), [])
    return added


def _note_naming(entry: dict[str, Any], account: Account) -> None:
    """Record in `entry`, a client's part of install.json, whether `account` was selected by a variable.

    That is a variable such as CLAUDE_CONFIG_DIR. The client must later be started the same way to find the same
    settings.
    """
    named = set(entry.get("named", ())) - {account.folder}
    if account.is_named:
        named.add(account.folder)
    entry["named"] = sorted(named)


def _save(record: dict[str, Any]) -> None:
    if record != files.read_object(paths.store(accounts.RECORD)):
        paths.make_store_folder()
        files.replace(paths.store(accounts.RECORD), json.dumps(record, indent=2).encode() + b"\n", durable=True)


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
    text = empty if edit.new is None else edit.new
    files.replace(edit.path, text.encode(), mode, durable=True)


def _remove_leftovers(edits: list[FileChange]) -> None:
    """Delete the temporary files that a killed install left for `edits`, since they hold the user's settings."""
    for edit in edits:
        files.remove_unfinished(edit.path)
        backups.tidy(edit.path)


def _diff(edit: FileChange) -> str:
    sides = [(text or "").splitlines() for text in (edit.old, edit.new)]
    return mask("\n".join(difflib.unified_diff(sides[0], sides[1], edit.path, edit.path, n=0, lineterm="")))


def _permission_notes(names: list[str], allow_messaging: bool) -> list[str]:
    """Return the lines that tell the user which agentlink tools each client in `names` may now call unprompted.

    They reflect the settings as a whole, including an earlier install and the user's own rules.
    """
    wanted = _allowed_tools(allow_messaging)
    clients: dict[tuple[str, ...], list[str]] = {}
    for name in names:
        tools = filter(agents.setup(name).is_allowed, [*READ_ONLY_TOOLS, "remember", "forget", *MESSAGING_TOOLS])
        clients.setdefault(tuple(tools), []).append(agents.LABELS[name])
    notes = []
    for allowed, labels in clients.items():
        notes.append(f"Allowed without a prompt in {_joined(labels)}: {', '.join(allowed) or 'no tool'}.")
        if held := [tool for tool in wanted if tool not in allowed]:
            notes.append(f"The client's, your own or your company's rules there hold back {', '.join(held)}.")
    if any(tool in allowed for allowed in clients for tool in MESSAGING_TOOLS):
        notes.append(
            "With ask_session or tell_session a session can start a turn in another, which costs tokens and runs with "
            "that one's own permissions."
        )
    elif not allow_messaging:
        notes.append("ask_session and tell_session were not allowed; --allow-messaging lifts the client's prompt.")
    return notes


def _lasting_notes(places: list[Location], best: Location) -> list[str]:
    temporary = dict.fromkeys(path for place in places for path in place.temporary_parts())
    if not temporary:
        return []
    fix = "install from another Python" if best.temporary_parts() else "uninstall, and install again"
    return [f"The hooks depend on {' and '.join(temporary)}, which may not last. To change that, {fix}."]


def _delete(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    else:
        os.unlink(path)


def _purge() -> str:
    """Delete agentlink's stored data, leaving any other files in its folder, and return a sentence that says so."""
    for key in project.keys():
        if all(name.startswith(project.FILE_NAME) for name in files.names_in(paths.store("projects", key)) or [""]):
            _delete(paths.store("projects", key))
    for name in files.names_in(paths.store()):
        is_ours = name in paths.STORE_NAMES or name.startswith(paths.STORE_DATABASES)
        if is_ours and name != location.COPY_FOLDER:  # if that is still there, a client starts it
            _delete(paths.store(name))
    for folder in spool.folders():
        _delete(folder)
    for folder in (paths.store("projects"), paths.store()):
        if os.path.isdir(folder) and not os.path.islink(folder) and not files.names_in(folder):
            os.rmdir(folder)
    if files.names_in(paths.store()):
        return f"Deleted agentlink's files in {paths.store()}; it holds others too, which stay."
    return f"Deleted the store {paths.store()}."
