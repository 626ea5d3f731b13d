"""The user's settings, in the store's config.json."""

from __future__ import annotations

import os

from . import agents, files, paths, projects, startup, system
from .errors import AgentlinkError, UsageError, nearest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

DEFAULTS: dict[str, Any] = {
    "exclude": [],
    "filter": True,
    "outputs_max_mb": 200,
    "outputs_max_days": 14,
    "memory": True,
    "memory_tokens": 3000,
    "learn": True,
    "collision_warnings": True,
    "known_failures": True,
    "rerun_deltas": True,
    "catch_up": True,
    "ask_unsandboxed": False,
    "max_exchanges": 8,
    **{f"{name}_command": "" for name in agents.NAMES},
}


def _expected(key: str, value: object) -> str:
    """What the value should have been, or "" if it is fine."""
    default = DEFAULTS[key]
    if isinstance(default, bool):
        return "" if isinstance(value, bool) else "true or false"
    if isinstance(default, int):
        fits = isinstance(value, (int, float)) and not isinstance(value, bool) and 0 < value < 1e9
        return "" if fits else "a number above 0"
    if isinstance(default, list):
        fits = isinstance(value, list) and all(isinstance(v, str) and v.startswith(("/", "~")) for v in value)
        return "" if fits else 'a list of absolute folders, such as ["~/private"]'
    return "" if isinstance(value, str) else "a string"


def _stored() -> dict[str, Any]:
    path = paths.store("config.json")
    try:
        with open(path, "rb") as file:
            text = files.decode_edited(file.read())
        values = startup.loads(text) if text.strip() else {}
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError) as error:
        raise AgentlinkError(f"cannot read {path}: {error}; correct the file or delete it") from None
    if not isinstance(values, dict):
        raise AgentlinkError(f"{path} must hold a JSON object; correct the file or delete it")
    return values


def load() -> dict[str, Any]:
    """Every setting. A bad file is an error, never the defaults: it may be what lists the private folders."""
    values = {**DEFAULTS, **_stored()}
    for key in DEFAULTS:
        if expected := _expected(key, values[key]):
            raise AgentlinkError(f"{key} in {paths.store('config.json')} must be {expected}; correct it there")
    return values


def unknown_keys() -> list[str]:
    return sorted(set(_stored()) - set(DEFAULTS))


def check_key(key: str) -> None:
    if key not in DEFAULTS:
        raise UsageError(f"there is no setting {key!r}{nearest(key, DEFAULTS)}; the settings are {', '.join(DEFAULTS)}")


def change(key: str, value: object) -> None:
    check_key(key)
    if expected := _expected(key, value):
        raise UsageError(f"{key} must be {expected}")
    lines = [f"  {startup.dumps(name)}: {startup.dumps(held)}" for name, held in {**_stored(), key: value}.items()]
    paths.make_store_folder()
    files.replace(paths.store("config.json"), ("{\n" + ",\n".join(lines) + "\n}\n").encode(), durable=True)


def is_excluded(folder: str, settings: dict[str, Any]) -> bool:
    if not folder or not settings["exclude"]:
        return False
    places = {paths.real(folder), projects.root(folder)}  # a repository's worktrees may be anywhere
    listed = [system.comparable(paths.real(os.path.expanduser(path))) for path in settings["exclude"]]
    return any(paths.is_inside(system.comparable(place), private) for place in places for private in listed)


def hooks_disabled() -> bool:
    return os.environ.get("AGENTLINK_DISABLE", "") not in ("", "0")
