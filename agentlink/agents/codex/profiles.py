"""Builds sandbox options for background Codex sessions that respect the user's permission profiles.

A permission profile can forbid reading certain files. A plain `--sandbox read-only` would discard those rules.
"""

from __future__ import annotations

import os

from ... import paths
from ...errors import AgentlinkError
from ...files import as_list, as_object, as_text
from ...records import new_id
from .. import temporary_folders
from . import rollouts, user_config

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

_DENIED = ("deny", "none")
_READ_ONLY = ":read-only"
_ROOTS = ":workspace_roots"


def _add(entries: dict[str, Any], more: dict[str, Any]) -> None:
    """Merge the file permissions `more` into `entries`, with "write" lowered to "read". A denied path stays denied."""
    for place, access in more.items():
        if entries.get(place) in _DENIED:
            continue
        if isinstance(access, dict):
            entries[place] = as_object(entries.get(place))
            _add(entries[place], access)
        elif access in _DENIED or not isinstance(entries.get(place), dict):
            entries[place] = "read" if access == "write" else access


def _denials(entries: dict[str, Any]) -> dict[str, Any]:
    """Return only the denied paths of the file permissions `entries`, keeping their nesting."""
    kept: dict[str, Any] = {}
    for place, access in entries.items():
        if isinstance(access, dict):
            if nested := _denials(access):
                kept[place] = nested
        elif access in _DENIED:
            kept[place] = access
    return kept


def _for_reading(cwd: str, config_profile: str = "") -> dict[str, Any]:
    """Return a read-only copy of the permission profile that applies in `cwd`, or {} if only built-in ones do."""
    own, here = (_chosen_in(user_config.configurations(folder, config_profile)) for folder in ("", cwd))
    if own:  # a project may be untrusted, so it only adds denials
        _add(own["filesystem"], _denials(here.get("filesystem", {})))
    return own or here


def _chosen_in(layers: list[dict[str, Any]]) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    is_narrow = False
    for name in {as_text(layer.get("default_permissions")) for layer in layers} - {""}:
        seen = set()
        while name and not name.startswith(":") and name not in seen:
            seen.add(name)
            parts = [as_object(as_object(layer.get("permissions")).get(name)) for layer in layers]
            for part in parts:
                _add(entries, as_object(part.get("filesystem")))
            name = next(filter(None, (as_text(part.get("extends")) for part in parts)), "")
        is_narrow |= not name.startswith(":")  # it reads only what it lists
    if not entries:
        return {}
    if is_narrow:
        return {"filesystem": entries}
    return {"filesystem": entries, "extends": _READ_ONLY}


def _inline(value: object) -> str:
    if not isinstance(value, dict):
        return user_config.literal(value)
    return "{" + ",".join(f"{user_config.literal(key)}={_inline(each)}" for key, each in value.items()) + "}"


def read_only_options(cwd: str, also_denied: Sequence[str] = (), config_profile: str = "") -> list[str]:
    """Return Codex's options for a read-only sandbox that hides `also_denied` and the paths denied in `cwd`."""
    profile = _for_reading(cwd, config_profile)
    if also_denied:
        profile = profile or {"filesystem": {}, "extends": _READ_ONLY}
        _add(profile["filesystem"], dict.fromkeys(also_denied, "deny"))
    if not profile:
        return ["-s", "read-only"]
    return _options_for(profile, "a read-only copy of your permission profile")


def worker_options(checkout: str, off_limits: list[str], hidden: str) -> list[str]:
    """Return the Codex options for a worker's sandbox.

    It is the user's own sandbox, with the worktree made writable and the folders `off_limits` not writable. Paths that
    may not be read in `checkout`, where the job was sent from, stay unreadable both there and in the worktree.

    The folder `hidden` is made unreadable too, so that the sandbox always denies something. Without any denial, Codex
    would run the commands that the user's rules allow outside the sandbox.
    """
    profile = _users_sandbox()
    entries = profile["filesystem"]
    listed = _for_reading(checkout).get("filesystem", {})
    granted = [*entries, *(place for place, access in listed.items() if access not in _DENIED), *temporary_folders()]
    for folder in off_limits:
        # A denied folder is skipped, since "read" would open it up.
        if _is_under(folder, granted) and not _is_under(folder, denied_in(checkout)):
            entries[folder] = "read"
    entries[_ROOTS] = {".": "write", ".git": "read", ".codex": "read"}
    _add(entries, {place: listed[place] for place in (":root", "/") if place in listed})  # never the whole disk
    _add(entries, _denials(listed))
    _add(entries, dict.fromkeys([*denied_in(checkout), hidden], "deny"))
    return _options_for(profile, "a worker's sandbox")


def _is_under(folder: str, places: list[str]) -> bool:
    absolute = [os.path.expanduser(place) for place in places if place.startswith(("/", "~"))]
    return any(paths.is_inside(folder, paths.real(place)) for place in absolute)


def _users_sandbox() -> dict[str, Any]:
    """Return a permission profile equivalent to the user's configured sandbox, or to Codex's default if none is set."""
    chosen = as_text(user_config.setting("default_permissions", ""))
    if chosen and not chosen.startswith(":"):
        return {"extends": chosen, "filesystem": {}}
    older = as_object(user_config.setting("sandbox_workspace_write", ""))
    writable = [as_text(place) for place in as_list(older.get("writable_roots"))]
    entries = dict.fromkeys(writable, "write")
    for key, place in (("exclude_slash_tmp", ":slash_tmp"), ("exclude_tmpdir_env_var", ":tmpdir")):
        if older.get(key):
            entries[place] = "read"
    return {"extends": ":workspace", "filesystem": entries, "network": {"enabled": older.get("network_access") is True}}


def _options_for(profile: dict[str, Any], what: str) -> list[str]:
    if any(key in layer for layer in user_config.managed() for key in ("sandbox_mode", "default_permissions")):
        raise AgentlinkError(f"Codex's managed settings would overrule {what}")
    name = new_id("agentlink")  # no project can know it, and add to the profile
    return ["-c", f"permissions.{name}={_inline(profile)}", "-c", f'default_permissions="{name}"']


def unreadable(cwd: str) -> list[str]:
    """Return the patterns of the files that the permission profile in `cwd` forbids reading. Some may be relative."""
    found = []
    for place, access in _for_reading(cwd).get("filesystem", {}).items():
        folder = "" if place.startswith(":") else place
        if isinstance(access, dict):
            below = access
        else:
            below = {"": access} if folder else {}
        found += [os.path.normpath(os.path.join(folder, name)) for name, each in below.items() if each in _DENIED]
    return ["*" if pattern == "." else pattern for pattern in found]


def denied_in(folder: str) -> list[str]:
    """Return the paths that a session started in `folder` may not read, with relative ones made absolute."""
    return [place if place.startswith("~") else os.path.join(folder, place) for place in unreadable(folder)]


def denied_to(log: str) -> list[str]:
    """Return the absolute paths that a Codex session was forbidden to read in its last turn, according to its `log`.

    Unlike the config files, the log also reflects a permission profile that was given on the command line.
    """
    file_system = as_object(as_object(rollouts.settings(log).get("permission_profile")).get("file_system"))
    entries = [as_object(entry) for entry in as_list(file_system.get("entries"))]
    denied = [as_object(entry.get("path")) for entry in entries if entry.get("access") in _DENIED]
    places = [as_text(each.get("path") or each.get("pattern")) for each in denied]
    return [place for place in places if os.path.isabs(place)]
