"""Adds, removes and checks agentlink's entries in the `hooks` table of a client's JSON settings."""

from __future__ import annotations

import os
import re
import shlex
import time
from contextlib import suppress
from typing import Any

from .. import markers
from ..files import as_list, as_object
from ..records import iso_time
from . import NAMES
from .settings import Diagnosis, Json, drop_if_empty, section

HOOK_TIMEOUT_SECONDS = 10  # a hook ends itself well before this
_WEEK_SECONDS = 7 * 86400
PLACEHOLDER = "/path/to/agentlink/launch.py"  # in the files for copying by hand
# Given a missing script, Python exits 2, which to a client means "block this prompt". This way a deleted
# folder is exit 1, which blocks nothing.
_RUN_FILE = "import sys; exec(open(sys.argv[1]).read())"
NEVER_FAILS = " 2>/dev/null || true"  # ends a shell line for a client in which a missing Python would block the prompt
_OUR_HOOK = (
    rf"""(?:/launch\.py|\bagentlink)['"]? hook (?:{"|".join(NAMES)})(?: \w+)?(?:{re.escape(NEVER_FAILS)})?\s*$"""
)


def hook_command(agent: str, python: str = "python3", launcher: str = PLACEHOLDER) -> list[str]:
    return [python, "-I", "-S", "-c", _RUN_FILE, launcher, "hook", agent]


def is_ours(handler: object) -> bool:
    """Return True if `handler`, a hook entry from a client's settings, runs agentlink.

    An entry that runs another copy of agentlink counts, as does a hand-written one, so that no hook is added twice.
    """
    entry = as_object(handler)
    return bool(re.search(_OUR_HOOK, " ".join(map(str, [entry.get("command"), *as_list(entry.get("args"))]))))


def _handlers(group: object) -> list[Any]:
    return as_list(as_object(group).get("hooks"))


def add_hooks(data: Json, groups: dict[str, list[Json]], path: str) -> None:
    """Add agentlink's hook entries (`groups`, by event) to the settings `data`, or update them in place.

    New entries go last. Codex remembers which hooks the user trusts by their position, so the others must not move.
    `path` names the settings file in error messages.
    """
    table = section(data, "hooks", dict, path)
    for event, wanted in groups.items():
        present = section(table, event, list, path)
        missing = list(wanted)
        for index, group in enumerate(present):
            handlers = _handlers(group)
            if not missing:
                break
            for handler in filter(is_ours, handlers):
                _keep_spelling(handler, missing[0]["hooks"][0])
            if handlers and all(map(is_ours, handlers)):
                present[index] = missing.pop(0)
            elif any(map(is_ours, handlers)):  # the user has put our entry into a group of their own
                handlers[list(map(is_ours, handlers)).index(True)] = missing.pop(0)["hooks"][0]
        present += missing


def _keep_spelling(present: Json, wanted: Json) -> None:
    """Copy the command of the installed hook entry `present` into `wanted`, if the two differ only in quoting.

    This keeps `install` from rewriting an entry that already does the right thing.
    """
    with suppress(ValueError):  # an open quote
        if "args" not in wanted and shlex.split(str(present.get("command"))) == shlex.split(wanted["command"]):
            wanted["command"] = present["command"]


def remove_hooks(data: Json) -> None:
    table = as_object(data.get("hooks"))
    for event, groups in list(table.items()):
        for group in [group for group in as_list(groups) if any(map(is_ours, _handlers(group)))]:
            group["hooks"] = [handler for handler in group["hooks"] if not is_ours(handler)]
            if not group["hooks"]:
                groups[:] = [other for other in groups if other is not group]
                drop_if_empty(table, event)
                drop_if_empty(data, "hooks")


def _our_handlers(data: Json, event: str) -> list[Json]:
    groups = as_list(as_object(data.get("hooks")).get(event))
    return [handler for group in groups for handler in _handlers(group) if is_ours(handler)]


def has_our_hooks(data: Json) -> bool:
    return any(_our_handlers(data, event) for event in as_object(data.get("hooks")))


def others_follow_ours(data: Json) -> bool:
    """Return True if, for some event in the settings `data`, another program's hook comes after agentlink's."""
    for groups in as_object(data.get("hooks")).values():
        flags = [is_ours(handler) for group in as_list(groups) for handler in _handlers(group)]
        if True in flags and False in flags[flags.index(True) :]:
            return True
    return False


def _missing_path(handlers: list[Json]) -> str:
    """Return the first absolute path in these hooks' commands that no longer exists, or ""."""
    for handler in handlers:
        words = [str(word) for word in (handler.get("command"), *as_list(handler.get("args")))]
        with suppress(ValueError):  # an open quote
            if len(words) == 1:  # a shell line, with no separate `args`
                words = shlex.split(words[0])
            for word in words:
                if os.path.isabs(word) and not os.path.exists(word):
                    return word
    return ""


def check_hooks(agent: str, data: Json, events: list[str], path: str, if_silent: str) -> list[Diagnosis]:
    """Return the lines for `doctor` on whether agentlink's hooks are in the settings `data` and have run recently.

    `path` is the settings file, and `if_silent` is the advice to print if the hooks are installed but have not run.
    """
    missing = [event for event in events if not _our_handlers(data, event)]
    if missing:
        return [Diagnosis(f"{agent} hooks", False, f"{path} lacks {', '.join(missing)}; run `agentlink install`")]
    if gone := _missing_path([handler for event in events for handler in _our_handlers(data, event)]):
        return [Diagnosis(f"{agent} hooks", False, f"they start {gone}, which is gone; run `agentlink install`")]
    return check_firing(agent, events, if_silent)


def check_plugin(agent: str, key: str, is_doubled: bool) -> Diagnosis:
    if is_doubled:
        return Diagnosis(f"{agent} plugin", False, f"{key} doubles what install added; run `agentlink install`")
    return Diagnosis(f"{agent} plugin", True, f"{key} brings the hooks and the server")


def check_firing(agent: str, events: list[str], if_silent: str) -> list[Diagnosis]:
    fired = {event: markers.fired_at(agent, event) for event in events}
    report = ", ".join(f"{event} {iso_time(at) if at else 'never'}" for event, at in fired.items())
    if not any(fired.values()):
        return [Diagnosis(f"{agent} hooks", False, f"installed, but none has fired yet; {if_silent}", next=True)]
    is_stale = max(fired.values()) < time.time() - _WEEK_SECONDS
    stale = f". None in the last week; {if_silent}" if is_stale else ""
    return [Diagnosis(f"{agent} hooks", not stale, f"last fired: {report}{stale}")]
