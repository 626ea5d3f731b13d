"""Implements `agentlink doctor`, which tests each part of the installation and says how to fix what is broken."""

from __future__ import annotations

import glob
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial

from .. import __version__, agents, config, files, log, paths, waits
from ..agents import accounts, jsonl, programs
from ..agents.accounts import Account
from ..agents.settings import Diagnosis
from ..errors import AgentlinkError
from ..files import as_list, as_object
from ..filters.rulebook import check_rules
from ..hosts import remote
from ..mail import mailbox
from ..outputs import table
from ..privacy import exclude
from ..sessions import directory
from ..store import project
from ..store.database import DAMAGED_SUFFIX, Database
from ..team import notification
from . import installer, location

_LEAST_FREE_BYTES = 2**20
_RECENT_SECONDS = 86400
_NEEDED_BY_FILTER = ("hooks", "trust", "shell", "rules")  # a client's checks
_SETTLE_SECONDS = 30  # for a client to write a tool's result to its transcript


def _fts5() -> Diagnosis:
    versions = f"agentlink {__version__}, Python {sys.version.split()[0]}, SQLite {sqlite3.sqlite_version}"
    try:
        with closing(sqlite3.connect(":memory:")) as db:
            db.execute("CREATE VIRTUAL TABLE probe USING fts5(text, tokenize = 'porter unicode61')")
    except sqlite3.Error:
        return Diagnosis(
            "fts5",
            False,
            f"{versions}: no FTS5, so search and memory use a plain scan, which is slower and ranks worse; "
            "install from a Python that has it",
        )
    return Diagnosis("fts5", True, versions)


def _store() -> Diagnosis:
    databases = [project.connect(key, write=False) for key in project.keys()]
    for database in [Database([mailbox.FILE_NAME], mailbox.MIGRATIONS, write=False), *databases]:
        with database as db:
            if db.rows("PRAGMA quick_check(1)") != [("ok",)]:
                return Diagnosis("store", False, f"{db.path} is damaged; move it away to start a new one")
    root = paths.store()
    if aside := glob.glob(f"{glob.escape(root)}/**/*{DAMAGED_SUFFIX}*", recursive=True):
        return Diagnosis("store", False, f"set aside as damaged: {', '.join(aside)}; salvage or delete")
    nearest = root
    while not os.path.exists(nearest):
        nearest = os.path.dirname(nearest)
    if shutil.disk_usage(nearest).free < _LEAST_FREE_BYTES:
        return Diagnosis("store", False, f"the disk is full at {nearest}; free some space, or set AGENTLINK_HOME")
    if nearest != root and not (os.path.isdir(nearest) and os.access(nearest, os.W_OK)):
        return Diagnosis("store", False, f"cannot write to the store {root}, under {nearest}; set AGENTLINK_HOME")
    if nearest != root:
        return Diagnosis("store", True, f"{root} will be made when it is needed")
    if not os.access(root, os.W_OK):
        return Diagnosis("store", False, f"{root} is read-only here; outside a sandbox, make it writable")
    if os.stat(root).st_mode & 0o077:
        return Diagnosis("store", False, f"other users can look into {root}; run `chmod 700` on it")
    return Diagnosis("store", True, root)


def _settings() -> Diagnosis:
    config.load()
    if unknown := config.unknown_keys():
        return Diagnosis(
            "config", False, f"unknown in {paths.store('config.json')}: {', '.join(unknown)}; correct or remove"
        )
    if gone := exclude.vanished(config.load()):
        advice = "exclude the new place of any that was moved, and remove the entry"
        return Diagnosis("config", False, f"in `exclude`, but gone: {', '.join(gone)}; {advice}")
    if config.hooks_disabled():
        return Diagnosis("config", False, "AGENTLINK_DISABLE is set, which turns every hook off; unset it")
    settings = config.load()
    if settings["notify"] and not notification.program(settings):
        return Diagnosis("config", False, f"notify names {settings['notify'][0]}, which was not found; give its path")
    return Diagnosis("config", True, "valid")


def _features() -> list[Diagnosis]:
    """Return `doctor`'s lines for the features that are switched off, and for this folder if it is excluded.

    The output filter is left out, since it has a line of its own for each client.
    """
    settings = config.load()
    found = []
    on_by_default = [key for key, default in config.DEFAULTS.items() if default is True and key != "filter"]
    if off := [key for key in on_by_default if not settings[key]]:
        found.append(Diagnosis.switched_off("features", f"{', '.join(off)}; `agentlink config KEY true` turns one on"))
    if exclude.is_excluded(paths.current_folder(), settings):
        found.append(Diagnosis.switched_off("this folder", "is in `exclude`, so nothing here is read or recorded"))
    return found


def _filter_rules() -> Diagnosis:
    problems = check_rules(paths.store("filters"))
    if problems:
        return Diagnosis("filter rules", False, "; ".join(problems) + "; skipped until corrected")
    return Diagnosis("filter rules", True, "valid")


def _hook_errors() -> Diagnosis:
    recent = log.since(time.time() - _RECENT_SECONDS)
    if not recent:
        return Diagnosis("hook errors", True, "none in the last day")
    return Diagnosis(
        "hook errors", False, f"{len(recent)} in the last day, the latest: {recent[-1]}; see {paths.store('log')}"
    )


def _version(agent: str) -> Diagnosis:
    name = f"{agent} version"
    tested = agents.setup(agent).TESTED_VERSION
    found = re.search(r"\d+(?:\.\d+)+", programs.run(agent, ["--version"])[1])
    if not found:
        return Diagnosis(name, False, f"`{agent} --version` gave no version; reinstall {agents.LABELS[agent]}")
    if found[0] == tested:
        return Diagnosis(name, True, f"{tested}, as tested")
    if [int(n) for n in found[0].split(".")] < [int(n) for n in tested.split(".")]:
        return Diagnosis(
            name, False, f"{found[0]} is older than the tested {tested}; upgrade it for messages and filtering"
        )
    return Diagnosis(name, True, f"{found[0]} is newer than the tested {tested}; if something fails, try that version")


def _handshake(agent: str) -> Diagnosis:
    name = f"{agent} server"
    argv = agents.setup(agent).server_command()
    if not argv:
        return Diagnosis(name, False, "not registered; run `agentlink install`")
    if obstacle := agents.setup(agent).server_obstacle():
        return Diagnosis(name, False, obstacle)
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "doctor", "version": "1"}}
    requests = [{"id": 1, "method": "initialize", "params": hello}, {"id": 2, "method": "tools/list"}]
    given = "".join(json.dumps({"jsonrpc": "2.0", **request}) + "\n" for request in requests).encode()
    try:
        done = subprocess.run(argv, input=given, capture_output=True, timeout=waits.OWN_SERVER, cwd="/")
    except (OSError, subprocess.TimeoutExpired) as error:
        return Diagnosis(name, False, f"does not start ({error}); run `agentlink install`")
    tools = as_list(as_object(jsonl.parse(done.stdout.strip().rpartition(b"\n")[2]).get("result")).get("tools"))
    if not tools:
        reason = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        return Diagnosis(name, False, f"no handshake ({reason}); run `agentlink install`")
    if location.is_copy(argv[-1]) and not location.is_copy_current():
        return Diagnosis(name, False, "runs the store's copy, which differs from this one; run `agentlink install`")
    return Diagnosis(name, True, f"handshake made, {len(tools)} tools")


def _filtering(agent: str, earlier: list[Diagnosis]) -> Diagnosis:
    """Return the `doctor` line on whether the output filter works for the client `agent`.

    A client can ignore a hook's reply, so this checks that the most recently shortened outputs really appear in its
    transcripts. If one of the client's `earlier` lines already explains why the filter is off, it refers to that line.
    """
    name = f"{agent} filter"
    if not config.load()["filter"]:
        return Diagnosis.switched_off(name, "switched off; `agentlink config filter true` turns it on")
    if os.environ.get("AGENTLINK_RAW") == "1":
        return Diagnosis.switched_off(name, "AGENTLINK_RAW is set, which leaves every output alone")
    if config.hooks_disabled():
        return Diagnosis.switched_off(name, 'see "config" above')
    for check in earlier:
        if not check.ok and check.name.removeprefix(f"{agent} ") in _NEEDED_BY_FILTER:
            return Diagnosis.switched_off(name, f'see "{check.name}" above')
    cuts = [cut for key in project.keys() for cut in table.latest_cuts(key, agent, time.time() - _SETTLE_SECONDS)]
    transcripts = [(id, directory.look_up(agent, session)) for _, id, session in sorted(cuts, reverse=True)[:5]]
    found = [agents.transcripts(agent).mentions(session, id) for id, session in transcripts if session and session.path]
    if found and not any(found):
        tested = agents.setup(agent).TESTED_VERSION
        return Diagnosis(
            name, False, f"inactive: the latest cuts never reached the model; use the tested version {tested}"
        )
    return Diagnosis(name, True, "the latest cuts reached the model" if found else "nothing has been cut yet")


def _hosts() -> list[Diagnosis]:
    found = remote.problems()
    return [Diagnosis(f"host {host}", not why, why or "its agentlink answers over ssh") for host, why in found.items()]


def attempt(name: str, check: Callable[[], Diagnosis | list[Diagnosis]]) -> list[Diagnosis]:
    try:
        found = check()
    except (AgentlinkError, OSError) as error:
        return [Diagnosis(name, False, str(error))]
    return found if isinstance(found, list) else [found]


def _set_up(agent: str) -> list[Diagnosis]:
    return [
        *attempt(f"{agent} server", partial(_handshake, agent)),
        *attempt(f"{agent} hooks", agents.setup(agent).checks),
    ]


def _other_account(account: Account) -> list[Diagnosis]:
    """Check agentlink's setup in another configuration folder of a client, such as a second CODEX_HOME.

    Return the `doctor` lines that failed or, if none did, one line saying that the folder is set up.
    """
    with account:
        amiss = [check for check in _set_up(account.agent) if not check.ok]
    if not amiss:
        return [Diagnosis(f"{account.agent} in {account.folder}", True, "is set up too, and its sessions are read")]
    for check in amiss:
        check.name += f" in {account.folder}"
        for command in ("agentlink install", account.agent):
            check.detail = check.detail.replace(f"`{command}`", f"`{account.shell_prefix()}{command}`")
    return amiss


def _was_left_out(agent: str) -> bool:
    """Return True if `install` was run for other clients only, and this one has no agentlink server registered."""
    installed = files.read_object(paths.store(accounts.RECORD))
    return bool(installed) and agent not in installed and not agents.setup(agent).server_command()


def _client(agent: str) -> list[Diagnosis]:
    first, *others = accounts.every(agent)
    if not installer.is_present(agent) and not others:
        return [Diagnosis(agent, True, "not on this machine")]
    if _was_left_out(agent):
        return [
            Diagnosis.switched_off(agent, f"was left out of the install; `agentlink install --agent {agent}` adds it")
        ]
    found = attempt(f"{agent} version", partial(_version, agent))
    if others and not os.path.isdir(first.folder):  # the user has only accounts that a variable names
        found.append(Diagnosis.switched_off(f"{agent} in {first.folder}", "there is no such folder"))
    else:
        found += _set_up(agent)
    if all(check.name != f"{agent} filter" for check in found):
        found += attempt(f"{agent} filter", partial(_filtering, agent, found))
    return [*found, *(check for account in others for check in _other_account(account))]


def _clients() -> list[str]:
    try:
        return installer.known_here()
    except AgentlinkError:  # our own settings are invalid, which has a line of its own
        return agents.in_use()


def examine() -> list[Diagnosis]:
    own = {"fts5": _fts5, "store": _store, "config": _settings, "filter rules": _filter_rules}
    steps: dict[str, Callable[[], Diagnosis | list[Diagnosis]]] = {**own, "features": _features}
    steps.update({agent: partial(_client, agent) for agent in _clients()})
    steps["hosts"] = _hosts
    steps["hook errors"] = _hook_errors
    return [check for name, step in steps.items() for check in attempt(name, step)]
