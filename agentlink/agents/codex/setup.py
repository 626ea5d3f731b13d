"""Registers agentlink in Codex: the MCP server in config.toml, and the hooks in hooks.json.

Codex runs new hooks only after the user has marked them as trusted, which agentlink never does for them.
"""

from __future__ import annotations

import os
import shlex
import subprocess

from ... import paths, waits
from ...errors import AgentlinkError
from ...files import as_list, as_object, as_text
from ...system import machine
from .. import BY_OWN_HOOK, backups, hook_entries, jsonl, plugins, programs, settings, toml
from ..settings import Diagnosis, FileChange, Json, Wanted, read_exactly
from . import NAME, capture, delivery, home, plugin, user_config
from .hooks import KINDS

TESTED_VERSION = "0.177.3"
_SERVER = ("mcp_servers", "agentlink")
_HANDOFF_TOKENS = 200_000  # Codex cuts any other hook's reply at about 2,500
_SHORT_TIMEOUTS = {"Interrupt": 3, "SessionEnd": 1}  # Codex allows these no more
_TRUST = 'start `codex` and choose "Trust all and continue" under "Hooks need review"'


def _parse(text: str | None) -> Json:
    try:
        return toml.parse(text or "").data
    except toml.TomlError as error:
        raise AgentlinkError(f"{home('config.toml')} {error}; correct it. Nothing was changed") from None


def _config() -> Json:
    return _parse(read_exactly(home("config.toml")))


def _table(config: Json) -> tuple[str, ...]:
    """Return the key path of the table in config.toml that holds the settings of agentlink's MCP server."""
    key = plugin.enabled(config)
    return ("plugins", key, *_SERVER) if key else _SERVER


def _entry(config: Json, table: tuple[str, ...] = _SERVER) -> Json:
    for name in table:
        config = as_object(config.get(name))
    return config


def _without_entry(config: Json, table: tuple[str, ...]) -> Json:
    rest = {name: value for name, value in config.items() if name != table[0]}
    if len(table) > 1:
        rest[table[0]] = _without_entry(as_object(config.get(table[0])), table[1:])
    return rest


def hook_groups(command: list[str]) -> dict[str, list[Json]]:
    """Return agentlink's entries for Codex's `hooks` table, keyed by event name.

    Their text must stay the same in every release, because any change makes Codex ask each user to trust them again.
    """
    groups: dict[str, list[Json]] = {}
    for event, kind in KINDS.items():
        timeout = _SHORT_TIMEOUTS.get(event, hook_entries.HOOK_TIMEOUT_SECONDS)
        handlers = [{"type": "command", "command": shlex.join(command), "timeout": timeout}]
        matcher = {"matcher": "^(Bash|apply_patch)$"} if kind == "before_tool" else {}
        groups[event] = [{**matcher, "hooks": handlers}]
    for_handoff = {
        "type": "command",
        "command": shlex.join([*command, BY_OWN_HOOK]),
        "timeout": hook_entries.HOOK_TIMEOUT_SECONDS,
        "additionalContextLimit": _HANDOFF_TOKENS,
    }
    groups["UserPromptSubmit"].append({"hooks": [for_handoff]})
    return groups


def repository_files() -> dict[str, Json]:
    of_plugin = hook_groups(hook_entries.hook_command(NAME, plugins.PYTHON))
    for group in (group for groups in of_plugin.values() for group in groups):
        (handler,) = group["hooks"]
        handler["command"] = handler["command"].replace(hook_entries.PLACEHOLDER, plugin.LAUNCHER)
    by_hand = hook_groups(hook_entries.hook_command(NAME))
    return {
        "hooks/codex-hooks.json": {"hooks": by_hand},
        **plugin.manifests({"hooks": of_plugin}, programs.variables()),
    }


def _move_to_plugin(text: str, table: tuple[str, ...], added: list[str]) -> str:
    """Return the config.toml `text` with agentlink's `mcp_servers` entry removed, for when the plugin replaces it.

    The entry's tool settings are copied to the plugin's `table`. Each copied approval is appended to `added`.
    """
    config = _parse(text)
    ours = _entry(config)
    text = toml.remove(text, _SERVER)
    for key in ("enabled_tools", "disabled_tools", "default_tools_approval_mode"):
        if key in ours and key not in _entry(config, table):
            text = toml.assign(text, table, key, ours[key])
    for tool in _entry(ours, ("tools",)):
        mode = _entry(ours, ("tools", tool)).get("approval_mode")
        if mode and not _entry(config, (*table, "tools", tool)):
            text = toml.assign(text, (*table, "tools", tool), "approval_mode", mode)
            if mode == "approve":
                added.append(f"{tool} {table[1]}")
    return text


def _register(wanted: Wanted, old: str | None, added: list[str]) -> FileChange:
    path = home("config.toml")
    text = old or ""
    notes = []
    config = _parse(text)
    had_ours = bool(_entry(config) or added)
    table = _table(config)
    if table != _SERVER:
        text = _move_to_plugin(text, table, added)
        config = _parse(text)
    entry = _entry(config, table)
    providers = map(as_object, as_object(config.get("model_providers")).values())
    keys = [name for p in providers for name in (p.get("env_key"), *as_object(p.get("env_http_headers")).values())]
    variables = as_list(entry.get("env_vars"))
    variables = variables + [
        name for name in dict.fromkeys(programs.variables() + keys) if name and name not in variables
    ]
    try:
        for key, value in (("command", wanted.server[0]), ("args", wanted.server[1:]), ("env_vars", variables)):
            if table == _SERVER and entry.get(key) != value:
                text = toml.assign(text, _SERVER, key, value)
        for tool in wanted.allowed_tools:
            mode = as_object(as_object(entry.get("tools")).get(tool)).get("approval_mode")
            if mode is None:
                text = toml.assign(text, (*table, "tools", tool), "approval_mode", "approve")
                if table != _SERVER:
                    added.append(f"{tool} {table[1]}")
            elif mode != "approve":
                notes.append(f'Your approval_mode = "{mode}" for {tool} stays as it is.')
        sound = repr(_without_entry(toml.parse(text).data, table)) == repr(_without_entry(config, table))
    except toml.TomlError:
        sound = False
    if not sound:
        fix = "write its entries as [mcp_servers.NAME] tables, or add ours by hand from `agentlink install --print`"
        raise AgentlinkError(f"cannot add to mcp_servers as {path} spells it; {fix}. Nothing was changed")
    return FileChange(path, old, text, had_ours, notes)


def _remove_hooks() -> FileChange:
    hooks = settings.plan_removal(home("hooks.json"), hook_entries.remove_hooks)
    if hook_entries.others_follow_ours(settings.parse(hooks.path, hooks.old)):
        hooks.notes.append("Your later hooks move up a place, so Codex will ask you to trust them again.")
    return hooks


def install(wanted: Wanted, added: list[str]) -> list[FileChange]:
    path = home("hooks.json")
    groups = hook_groups(wanted.hook)
    if key := plugin.enabled(_config()):
        hooks = _remove_hooks()
        hooks.notes.append(
            f"The plugin {key} brings Codex's hooks and server, so its settings get only the approvals. Codex asks for "
            f"trust after each of its updates; to avoid that, run `codex plugin remove {key}` and install again."
        )
    else:
        hooks = settings.plan_addition(
            path, lambda data: hook_entries.add_hooks(data, groups, path), hook_entries.remove_hooks
        )
        if hooks.new != hooks.old:
            hooks.notes.append(f"Codex runs new hooks only once you trust them: {_TRUST}.")
    return [_register(wanted, read_exactly(home("config.toml")), added), hooks]


def entries(wanted: Wanted) -> dict[str, str]:
    hooks = settings.rewrite(None, {"hooks": hook_groups(wanted.hook)})
    return {home("config.toml"): _register(wanted, None, []).new or "", home("hooks.json"): hooks}


def uninstall(added: list[str]) -> list[FileChange]:
    path = home("config.toml")
    old = read_exactly(path)
    backup = read_exactly(backups.find(path))
    new = old
    if old and (added or _entry(_parse(old))):
        for tool, _, key in (approval.partition(" ") for approval in added):
            new = toml.remove(new or "", ("plugins", key, *_SERVER, "tools", tool))
        new = toml.remove(new or "", _SERVER)
        if not new and backup is None:  # we made the file
            new = None
        if backup is not None and new in (backup + "\n", backup + "\r\n"):  # its last line had no ending
            new = backup
    key = plugin.enabled(_parse(old))
    notes = [f"The plugin stays on; `codex plugin remove {key}` removes it."] if key else []
    return [FileChange(path, old, new, True, notes), _remove_hooks()]


def is_allowed(tool: str) -> bool:
    config = _config()
    entry = _entry(config, _table(config))
    if tool in as_list(entry.get("disabled_tools")) or tool not in as_list(entry.get("enabled_tools", [tool])):
        return False
    mode = _entry(entry, ("tools", tool)).get("approval_mode", entry.get("default_tools_approval_mode"))
    return bool(mode == "approve")


def server_command() -> list[str]:
    config = _config()
    entry = _entry(config)
    if "command" in entry:
        return [str(word) for word in (entry["command"], *as_list(entry.get("args")))]
    key = plugin.enabled(config)
    return [plugins.PYTHON, "-I", "-S", os.path.join(plugin.folder(key), "agentlink", "launch.py")] if key else []


def server_obstacle() -> str:
    config = _config()
    if (_entry(config) or _entry(config, _table(config))).get("enabled") is False:
        return f"{home('config.toml')} has `enabled = false` for it; take that line out"
    if programs.find(NAME):
        printed = programs.run(NAME, ["mcp", "get", "agentlink", "--json"], cwd=paths.current_folder())[1]
        if (server := jsonl.parse(printed.encode())).get("enabled") is False:
            why = server.get("disabled_reason") or "this project's or your company's settings"
            return f"Codex has it switched off ({why}); change that, or ask your administrator"
    return ""


def _trust() -> Diagnosis:
    try:
        listed = as_list(delivery.call_app_server("hooks/list", {"cwds": [home()]}).get("data"))
    except AgentlinkError as error:
        return Diagnosis("codex trust", False, f"unknown: {error}")
    ours = [hook for entry in listed for hook in as_list(as_object(entry).get("hooks")) if hook_entries.is_ours(hook)]
    idle = [h for h in ours if h.get("trustStatus") not in ("trusted", "managed") or h.get("enabled") is False]
    if not ours:
        return Diagnosis(
            "codex trust", False, "Codex loads none of our hooks; run `agentlink install`, with hooks enabled"
        )
    if idle:
        events = ", ".join(dict.fromkeys(as_text(hook.get("eventName")) for hook in idle))
        is_only_new = all(hook.get("enabled") is not False for hook in idle)
        return Diagnosis("codex trust", False, f"not trusted or switched off: {events}; {_TRUST}", next=is_only_new)
    return Diagnosis("codex trust", True, f"all {len(ours)} hooks are trusted")


def _shell() -> Diagnosis:
    """Return the `doctor` line on whether Codex's command output can be filtered under the user's login shell.

    Codex also starts hooks through that shell, so this checks that it starts quickly and prints nothing.
    """
    name = "codex shell"
    shell = machine.login_shell()
    if os.path.basename(shell) not in capture.SHELLS:
        return Diagnosis.switched_off(name, f"your login shell is {shell}; Codex is filtered only under bash and zsh")
    try:
        printed = subprocess.run(
            [shell, "-c", "true"], input=b"", capture_output=True, timeout=waits.SHELL_START
        ).stdout
    except subprocess.TimeoutExpired:
        return Diagnosis(
            name, False, f"`{shell} -c true` takes over {waits.SHELL_START:g} s; shorten its start-up files"
        )
    except OSError as error:
        return Diagnosis(name, False, f"cannot start your login shell {shell}: {error.strerror}")
    if printed.strip():
        culprit = "~/.zshenv" if shell.endswith("zsh") else "$BASH_ENV"
        fix = f"move what prints out of {culprit}"
        return Diagnosis(name, False, f"`{shell} -c true` prints, which spoils every hook's reply; {fix}")
    if not capture.tap_prefix():
        return Diagnosis(
            name, False, "the store's path cannot be quoted for Codex; set AGENTLINK_HOME to a plainer one"
        )
    for key, value in (("approval_policy", "untrusted"), ("sandbox_mode", "read-only")):
        if user_config.setting(key, paths.current_folder()) == value:
            return Diagnosis.switched_off(name, f'no command is filtered under your {key} = "{value}"')
    return Diagnosis(name, True, shell)


def checks() -> list[Diagnosis]:
    path = home("hooks.json")
    config = _config()
    own = settings.parse(path, read_exactly(path))
    if key := plugin.enabled(config):
        found = hook_entries.check_firing(NAME, list(KINDS), _TRUST)
        found.append(hook_entries.check_plugin(NAME, key, hook_entries.has_our_hooks(own) or bool(_entry(config))))
    else:
        found = hook_entries.check_hooks(NAME, own, list(KINDS), path, _TRUST)
    return [*found, _trust(), _shell(), Diagnosis("codex rules", *capture.describe_rules())]
