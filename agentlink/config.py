"""Reads, validates and changes the user's settings, which are in `config.json` in agentlink's data folder."""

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
    "max_workers": 4,
    "notify": [],
    "hosts": [],
    **{f"{name}_command": "" for name in agents.NAMES},
}


def _expected(key: str, value: object) -> str:
    """Return "" if `value` is valid for the setting `key`, or else what it must be, such as "true or false"."""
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
        return _expected_of_folders(value)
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
    if text.count('"exclude"') > 1 and _keys_in(text).count("exclude") > 1:
        raise AgentlinkError(f"{path} has exclude twice, and only the last would count; join the lists")
    return values


def _keys_in(text: str) -> list[str]:
    """Return the top-level keys of the JSON object in `text`, including duplicates."""
    import json

    return [key for key, _ in json.loads(text, object_pairs_hook=list)]


def load() -> dict[str, Any]:
    """Return all settings, with defaults for those that the user has not set.

    An invalid file raises AgentlinkError. Falling back to the defaults would drop the `exclude` setting, and so expose
    the folders that the user wants kept private.
    """
    stored = _stored()
    for key in DEFAULTS:
        if key in stored and (expected := _expected(key, stored[key])):
            raise AgentlinkError(f"{key} in {paths.store('config.json')} must be {expected}; correct it there")
    for key in stored.keys() - DEFAULTS.keys():
        if _may_mean_exclude(key, stored[key]):
            problem = f"{key!r} in {paths.store('config.json')} is no setting, so it keeps nothing private"
            raise AgentlinkError(f"{problem}; rename it to exclude, or remove it")
    return {**DEFAULTS, **stored}


def _may_mean_exclude(key: str, value: object) -> bool:
    """Return True if an unknown setting may be a misspelt `exclude`: its name is similar, or its value lists paths."""
    written = startup.dumps(value)
    lists_folders = isinstance(value, (list, dict)) and ('"~' in written or '"/' in written)
    return lists_folders or "exclu" in key.lower() or bool(nearest(key, ["exclude"]))


def unknown_keys() -> list[str]:
    return sorted(set(_stored()) - set(DEFAULTS))


def check_key(key: str) -> None:
    if key not in DEFAULTS:
        raise UsageError(f"there is no setting {key!r}{nearest(key, DEFAULTS)}; the settings are {', '.join(DEFAULTS)}")


def change(key: str, value: object) -> None:
    check_key(key)
    if expected := _expected(key, value):
        raise UsageError(f"{key} must be {expected}")
    settings = {**_stored(), key: value}
    lines = [f"  {startup.dumps(name)}: {startup.dumps(setting)}" for name, setting in settings.items()]
    paths.make_store_folder()
    files.replace(paths.store("config.json"), ("{\n" + ",\n".join(lines) + "\n}\n").encode(), durable=True)


def _expected_of_folders(value: object) -> str:
    """Return "" if `value` is valid for the `exclude` setting, or else a description of what is expected.

    The description names the first bad entry, if there is one.
    """
    expected = 'a list of absolute folders, such as ["~/private", "~/clients/*"]'
    if not isinstance(value, list) or not all(isinstance(entry, str) for entry in value):
        return expected
    for entry in value:
        if fault := _folder_problem(entry):
            return f"{expected}, but {entry!r} {fault}"
    return ""


def _folder_problem(entry: str) -> str:
    """Return why an entry of the `exclude` setting would not work as intended, or "" if it is fine."""
    path = os.path.expanduser(entry.replace("\0", "\n"))
    if not path.startswith("/"):
        return "is not absolute"
    if os.path.exists(path):
        return ""
    if not path.isprintable():
        return "has an invisible character"
    if any(name != name.strip() for name in path.split("/")):
        return "has a stray space"
    if any(sign in path for sign in "${"):
        return "has $ or {}, which are not expanded"
    if "\\" in path or path.endswith(("'", '"', ",", ";")):
        return "has a backslash, a quote or a separator, which would be part of the name"
    if any(sign in path for sign in ("~/", ",/", ":/", ";/")):
        return "has several folders in it; give each an entry"
    return ""


def _is_destination(host: object) -> bool:
    """Return True if `host` is a plain `[user@]name`. ssh must not read it as an option, and `all` is reserved."""
    if not isinstance(host, str) or not host.isascii() or host == "all":
        return False
    names = host.removeprefix("ssh://").split("@")
    return all(map(_is_plain_name, names))


def _is_plain_name(name: str) -> bool:
    if not name or name[0] in "-.":
        return False
    return all(character.isalnum() or character in "._-:[]" for character in name)


def hooks_disabled() -> bool:
    return os.environ.get("AGENTLINK_DISABLE", "") not in ("", "0")
