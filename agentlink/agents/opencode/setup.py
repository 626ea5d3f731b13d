"""Installs agentlink's two plugins into OpenCode, and checks or removes them.

A plugin registers the MCP server as it loads, so opencode.json is never edited.
"""

from __future__ import annotations

import json
import os
import re
from pathlib import Path
from urllib.parse import unquote

from ... import files, paths
from ...errors import AgentlinkError
from ...files import as_list, as_object, as_text
from .. import hook_entries, settings
from ..settings import Diagnosis, FileChange, Json, Wanted, parse_loosely, read_exactly, read_loosely
from . import NAME, config_folder, database, user_config
from .hooks import KINDS

TESTED_VERSION = "1.19.5"
_HEADING = "// Loads agentlink's plugin. `agentlink install` writes this file, and `agentlink uninstall` deletes it."
_SERVER_PLUGIN = "agents/opencode/server_plugin.mjs"
_TERMINAL_PLUGIN = "agents/opencode/terminal_plugin.mjs"
_GUARDED_TOOLS = ("ask_session", "tell_session", "forget")  # by default OpenCode asks approval for no tool
_TERMINAL_FILES = ("tui.json", "tui.jsonc")
_NO_RETRIES = "fetch-retries=0"
_NPM_LINES = f"# agentlink: offline, OpenCode would wait 70 s for npm before it loads a plugin\n{_NO_RETRIES}\n"
_LIMITS = (
    "only the session on a terminal's screen can be woken, and others answer by fork; "
    "`opencode --pure` runs without agentlink; see `agentlink help clients`"
)


def _loader_file() -> str:
    return config_folder("plugins", "agentlink.js")


def _beside(launcher: str, name: str) -> str:
    return os.path.join(os.path.dirname(launcher), name)


def _loader(wanted: Wanted) -> str:
    ask = [tool for tool in _GUARDED_TOOLS if tool not in wanted.allowed_tools]
    options = {"hook": wanted.hook, "server": wanted.server, "ask": ask}
    members = ",\n".join(f'  "{name}": {json.dumps(value)}' for name, value in options.items())
    source = json.dumps(_beside(wanted.server[-1], _SERVER_PLUGIN))
    return f"{_HEADING}\nimport {{ plugin }} from {source}\n\nexport const Agentlink = plugin({{\n{members}\n}})\n"


def _installed() -> Json:
    """Return the options that `install` wrote into the file that loads our OpenCode plugin, or {}."""
    found = re.search(r"(?s)= plugin\((.*)\)", files.read_text(_loader_file()))
    return parse_loosely(found[1]) if found else {}


def _terminal_entry(wanted: Wanted) -> str:
    return Path(_beside(wanted.server[-1], _TERMINAL_PLUGIN)).as_uri()


def _is_ours(entry: object) -> bool:
    return as_text(entry).endswith(_TERMINAL_PLUGIN)


def _our_entries(path: str) -> list[str]:
    return [*filter(_is_ours, as_list(read_loosely(path).get("plugin")))]


def _remove_entry(data: Json) -> None:
    if any(map(_is_ours, as_list(data.get("plugin")))):
        data["plugin"] = [entry for entry in data["plugin"] if not _is_ours(entry)]
        settings.drop_if_empty(data, "plugin")


def _is_editable(path: str) -> bool:
    """Return True if the settings file `path` can be rewritten safely.

    It cannot if it has trailing commas, which OpenCode accepts but agentlink's editor does not.
    """
    try:
        settings.parse(path, read_exactly(path), comments=True)
    except AgentlinkError:
        return False
    return True


def _add_terminal_plugin(wanted: Wanted) -> FileChange:
    """Return the file change that adds agentlink's terminal plugin to OpenCode's tui.json or tui.jsonc.

    tui.json is never created, since that would stop OpenCode from migrating old settings into it.
    """
    first, second = map(config_folder, _TERMINAL_FILES)
    holding = [path for path in (first, second) if _our_entries(path)]
    if holding:
        path = holding[0]
    elif os.path.exists(first) and _is_editable(first):
        path = first
    else:
        path = second
    entry = _terminal_entry(wanted)
    if not _is_editable(path):
        note = f'{path} is not plain JSON, so it was left alone. To have sessions woken, add "{entry}" to its "plugin".'
        return _unchanged(path, [] if entry in _our_entries(path) else [note])

    def add(data: Json) -> None:
        listed = settings.section(data, "plugin", list, path)
        listed[:] = [entry if _is_ours(other) else other for other in listed]
        if entry not in listed:
            listed.append(entry)

    return settings.plan_addition(path, add, _remove_entry, comments=True)


def _unchanged(path: str, notes: list[str]) -> FileChange:
    text = files.read_text(path)
    return FileChange(path, text, text, True, notes)


def _limits_retries(folder: str) -> bool:
    return bool(re.search(r"(?m)^\s*fetch[-_]retries\s*=", files.read_text(os.path.join(folder, ".npmrc"))))


def _add_npm_lines(folder: str) -> FileChange:
    path = os.path.join(folder, ".npmrc")
    if _limits_retries(folder):
        return _unchanged(path, [])
    old = read_exactly(path)
    return FileChange(path, old, _NPM_LINES + (old or ""), True)  # it may hold a token, so it gets no backup


def _remove_npm_lines(folder: str) -> FileChange:
    path = os.path.join(folder, ".npmrc")
    ours = re.escape(_NPM_LINES).replace("\\\n", r"\r?\n")
    if not re.search(ours, files.read_text(path)):
        return _unchanged(path, [])
    old = read_exactly(path)
    return FileChange(path, old, re.sub(ours, "", old or "") or None, True)


def install(wanted: Wanted, added: list[str]) -> list[FileChange]:
    old = read_exactly(_loader_file())
    if old is not None and _SERVER_PLUGIN not in old:
        raise AgentlinkError(f"{_loader_file()} is another plugin; rename it. Nothing was changed")
    earlier = as_list(_installed().get("ask", list(_GUARDED_TOOLS)))
    allowed = [*wanted.allowed_tools, *(tool for tool in _GUARDED_TOOLS if tool not in earlier)]
    loader = FileChange(_loader_file(), old, _loader(Wanted(wanted.server, wanted.hook, allowed)), True)
    return [*map(_add_npm_lines, user_config.plugin_folders()), loader, _add_terminal_plugin(wanted)]


def uninstall(added: list[str]) -> list[FileChange]:
    changes = []
    if _SERVER_PLUGIN in files.read_text(_loader_file()):
        changes.append(FileChange(_loader_file(), read_exactly(_loader_file()), None, True))
    for path in filter(_our_entries, map(config_folder, _TERMINAL_FILES)):
        note = f'{path} is not plain JSON, so it was left alone. Take agentlink out of its "plugin".'
        if _is_editable(path):
            changes.append(settings.plan_removal(path, _remove_entry, comments=True))
        else:
            changes.append(_unchanged(path, [note]))
    return [*changes, *map(_remove_npm_lines, user_config.plugin_folders())]


def entries(wanted: Wanted) -> dict[str, str]:
    return {
        _loader_file(): _loader(wanted),
        config_folder(_TERMINAL_FILES[1]): settings.rewrite(None, {"plugin": [_terminal_entry(wanted)]}),
        config_folder(".npmrc"): _NPM_LINES,
    }


def hook_groups(command: list[str]) -> dict[str, list[Json]]:
    """Return {}. OpenCode's settings have no hooks table; agentlink's plugin runs the hook command instead."""
    return {}


def repository_files() -> dict[str, Json | str]:
    wanted = Wanted(["python3", "-I", "-S", hook_entries.PLACEHOLDER], hook_entries.hook_command(NAME), [])
    return {"hooks/opencode-plugin.js": _loader(wanted)}


def is_allowed(tool: str) -> bool:
    rule = user_config.rule_for(f"agentlink_{tool}")
    return rule == "allow" if rule else tool not in as_list(_installed().get("ask"))


def server_command() -> list[str]:
    return [str(word) for word in as_list(_installed().get("server"))]


def server_obstacle() -> str:
    if as_object(user_config.servers(paths.current_folder()).get("agentlink")).get("enabled") is False:
        return 'it is switched off under "mcp" in opencode.json; take that entry out'
    if os.environ.get("OPENCODE_PURE") in ("1", "true"):
        return "OPENCODE_PURE is set, which keeps every plugin from loading; unset it"
    return ""


def _check_hooks() -> list[Diagnosis]:
    command = [str(word) for word in as_list(_installed().get("hook"))]
    if not command:
        return [Diagnosis("opencode hooks", False, f"{_loader_file()} is missing or changed; run `agentlink install`")]
    if gone := [word for word in command if os.path.isabs(word) and not os.path.exists(word)]:
        return [Diagnosis("opencode hooks", False, f"they start {gone[0]}, which is gone; run `agentlink install`")]
    return hook_entries.check_firing(NAME, list(KINDS), "start `opencode` and send a prompt")


def _check_waking() -> Diagnosis:
    listed = [entry for name in _TERMINAL_FILES for entry in _our_entries(config_folder(name))]
    if any(os.path.exists(unquote(entry.removeprefix("file://"))) for entry in listed):
        return Diagnosis("opencode waking", True, _LIMITS)
    fault = "the terminal plugin is not set up, so idle sessions look closed; run `agentlink install`"
    return Diagnosis("opencode waking", False, fault)


def _check_start() -> list[Diagnosis]:
    if _limits_retries(os.path.expanduser("~")) or os.environ.get("npm_config_offline") == "true":
        return []
    folders = user_config.plugin_folders(paths.current_folder())
    slow = [one for one in folders if not _limits_retries(one) and not os.path.isdir(os.path.join(one, "node_modules"))]
    if not slow:
        return []
    fix = f"add the line {_NO_RETRIES} to {' and '.join(os.path.join(folder, '.npmrc') for folder in slow)}"
    return [Diagnosis("opencode start", False, f"offline, a plugin delays each start by 70 s; {fix}")]


def _check_database() -> list[Diagnosis]:
    try:
        if os.path.exists(database.file()):
            with database.opened(database.file()) as db:
                db.main_sessions()
    except OSError as error:
        fix = f"its sessions are not listed; use the tested version {TESTED_VERSION}"
        return [Diagnosis("opencode sessions", False, f"cannot read {database.file()} ({error}), so {fix}")]
    return []


def checks() -> list[Diagnosis]:
    of_plugins = [_check_waking(), *_check_start()] if _installed() else []
    return [*_check_hooks(), *of_plugins, *_check_database()]
