"""The user's settings, in the store's config.json."""

from __future__ import annotations

import os

from . import agents, files, paths, startup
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
    "client_notes": True,
    "collision_warnings": True,
    "known_failures": True,
    "rerun_deltas": True,
    "catch_up": True,
    "ask_unsandboxed": False,
    "max_exchanges": 8,
    "notify": [],
    "hosts": [],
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
    if key == "notify":
        fits = isinstance(value, list) and all(isinstance(word, str) and "\0" not in word for word in value)
        return "" if fits else 'a program and its arguments, such as ["notify-send", "agentlink"]'
    if key == "hosts":
        fits = isinstance(value, list) and all(map(_is_destination, value))
        return "" if fits else 'a list of ssh destinations with no options, such as ["box", "me@build.example.com"]'
    if isinstance(default, list):
        fits = isinstance(value, list) and all(isinstance(v, str) and _is_understood(v) for v in value)
        return "" if fits else 'a list of absolute folders with no $ or {}, such as ["~/private", "~/clients/*"]'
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
    stored = _stored()
    for key in DEFAULTS:
        if key in stored and (expected := _expected(key, stored[key])):
            raise AgentlinkError(f"{key} in {paths.store('config.json')} must be {expected}; correct it there")
    return {**DEFAULTS, **stored}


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


def _is_understood(folder: str) -> bool:
    """Whether an entry of `exclude` means what its writer thinks: no variable, list or unknown user is left in it."""
    path = os.path.expanduser(folder)
    return path.startswith("/") and (not any(sign in path for sign in "${") or os.path.exists(path))


def _is_destination(host: object) -> bool:
    """Whether ssh can take it for nothing but a destination, and `--host` for nothing but a host."""
    if not isinstance(host, str) or not host.isascii() or host == "all":
        return False
    names = host.removeprefix("ssh://").split("@")
    return all(name and name[0] not in "-." and all(c.isalnum() or c in "._-:[]" for c in name) for name in names)


def hooks_disabled() -> bool:
    return os.environ.get("AGENTLINK_DISABLE", "") not in ("", "0")
