"""The `hooks` table, which has the same shape in both clients' files."""

from __future__ import annotations

import os
import re
import shlex
import time
from contextlib import suppress
from typing import Any

from .. import pulse
from ..files import as_list, as_object
from ..records import iso_time
from .json_settings import Json, drop_if_empty, section
from .plans import Check

TIMEOUT_SECONDS = 10  # a hook ends itself well before this
_OURS = r"(?:/launch\.py|\bagentlink)['\"]? hook (?:claude|codex)\s*$"


def is_ours(handler: object) -> bool:
    """Also true for another copy's entry, or one written by hand, so that those are updated and not doubled."""
    entry = as_object(handler)
    return bool(re.search(_OURS, " ".join(map(str, [entry.get("command"), *as_list(entry.get("args"))]))))


def _handlers(group: object) -> list[Any]:
    return as_list(as_object(group).get("hooks"))


def add(data: Json, groups: dict[str, list[Json]], path: str) -> None:
    """Ours go last, or stay where they are: Codex's trust in every hook depends on its position."""
    table = section(data, "hooks", dict, path)
    for event, wanted in groups.items():
        present, missing = section(table, event, list, path), list(wanted)
        for index, group in enumerate(present):
            handlers = _handlers(group)
            if missing and handlers and all(map(is_ours, handlers)):
                present[index] = missing.pop(0)
            elif missing and any(map(is_ours, handlers)):  # the user has put ours into a group of their own
                handlers[list(map(is_ours, handlers)).index(True)] = missing.pop(0)["hooks"][0]
        present += missing


def remove(data: Json) -> None:
    table = as_object(data.get("hooks"))
    for event, groups in list(table.items()):
        for group in [group for group in as_list(groups) if any(map(is_ours, _handlers(group)))]:
            group["hooks"] = [handler for handler in group["hooks"] if not is_ours(handler)]
            if not group["hooks"]:
                groups[:] = [other for other in groups if other is not group]
                drop_if_empty(table, event)
                drop_if_empty(data, "hooks")


def ours(data: Json, event: str) -> list[Json]:
    groups = as_list(as_object(data.get("hooks")).get(event))
    return [handler for group in groups for handler in _handlers(group) if is_ours(handler)]


def others_follow_ours(data: Json) -> bool:
    for groups in as_object(data.get("hooks")).values():
        flags = [is_ours(handler) for group in as_list(groups) for handler in _handlers(group)]
        if True in flags and False in flags[flags.index(True) :]:
            return True
    return False


def _missing_path(handlers: list[Json]) -> str:
    """A Python or a launcher that has been moved or deleted."""
    for handler in handlers:
        words = [str(word) for word in (handler.get("command"), *as_list(handler.get("args")))]
        with suppress(ValueError):  # an open quote
            for word in words if words[1:] else shlex.split(words[0]):
                if os.path.isabs(word) and not os.path.exists(word):
                    return word
    return ""


def checks(agent: str, data: Json, events: list[str], path: str, if_silent: str) -> list[Check]:
    missing = [event for event in events if not ours(data, event)]
    if missing:
        return [Check(f"{agent} hooks", False, f"{path} lacks {', '.join(missing)}; run `agentlink install`")]
    if gone := _missing_path([handler for event in events for handler in ours(data, event)]):
        return [Check(f"{agent} hooks", False, f"they start {gone}, which is gone; run `agentlink install`")]
    fired = {event: pulse.fired_at(agent, event) for event in events}
    report = ", ".join(f"{event} {iso_time(at) if at else 'never'}" for event, at in fired.items())
    if not any(fired.values()):
        return [Check(f"{agent} hooks", False, f"installed, but none has fired yet; {if_silent}")]
    stale = f". None in the last week; {if_silent}" if max(fired.values()) < time.time() - 7 * 86400 else ""
    return [Check(f"{agent} hooks", not stale, f"last fired: {report}{stale}")]
