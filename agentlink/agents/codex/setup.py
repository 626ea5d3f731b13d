"""Registers agentlink in Codex: the server in config.toml, hooks in hooks.json. Trust is left to the user."""

from __future__ import annotations

import os
import shlex

from ... import system
from ...errors import AgentlinkError
from ...files import as_list, as_object, as_text
from .. import settings
from ..settings import BACKUP_SUFFIX, Diagnosis, FileChange, Json, Wanted, read_exactly
from . import NAME, capture, delivery, home, toml
from .hooks import KINDS

TESTED_VERSION = "0.177.3"
_SERVER = ("mcp_servers", "agentlink")
_SHORT_TIMEOUTS = {"Interrupt": 3, "SessionEnd": 1}  # Codex allows these no more
_TRUST = 'start `codex` and choose "Trust all and continue" under "Hooks need review"'
# Codex gives a server almost no environment. These reach it by name, so no value is ever written down.
_FORWARDED = """
    AGENTLINK_HOME AGENTLINK_DISABLE AGENTLINK_RAW CODEX_HOME CODEX_SQLITE_HOME CLAUDE_CONFIG_DIR
    XDG_CONFIG_HOME XDG_DATA_HOME XDG_RUNTIME_DIR DBUS_SESSION_BUS_ADDRESS
    OPENAI_API_KEY OPENAI_BASE_URL OPENAI_ORGANIZATION OPENAI_PROJECT CODEX_API_KEY CODEX_CA_CERTIFICATE
    ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_BASE_URL ANTHROPIC_CUSTOM_HEADERS CLAUDE_CODE_OAUTH_TOKEN
    CLAUDE_CODE_USE_BEDROCK CLAUDE_CODE_USE_VERTEX CLAUDE_CODE_USE_FOUNDRY ANTHROPIC_BEDROCK_BASE_URL
    ANTHROPIC_VERTEX_BASE_URL ANTHROPIC_VERTEX_PROJECT_ID ANTHROPIC_FOUNDRY_API_KEY ANTHROPIC_FOUNDRY_RESOURCE
    CLOUD_ML_REGION GOOGLE_APPLICATION_CREDENTIALS AWS_PROFILE AWS_REGION AWS_BEARER_TOKEN_BEDROCK
    AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC DISABLE_AUTOUPDATER DISABLE_TELEMETRY DISABLE_ERROR_REPORTING
    HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy
    SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS
""".split()


def _parse(text: str | None) -> Json:
    try:
        return toml.parse(text or "").data
    except toml.TomlError as error:
        raise AgentlinkError(f"{home('config.toml')} {error}; correct it. Nothing was changed") from None


def _entry(config: Json) -> Json:
    return as_object(as_object(config.get(_SERVER[0])).get(_SERVER[1]))


def _without_entry(config: Json) -> Json:
    servers = {name: server for name, server in as_object(config.get(_SERVER[0])).items() if name != _SERVER[1]}
    return {**config, _SERVER[0]: servers}


def hook_groups(command: list[str]) -> dict[str, list[Json]]:
    """Our hook entries by event. Keep their text in every release: any change makes Codex ask for trust again."""
    groups: dict[str, list[Json]] = {}
    for event, kind in KINDS.items():
        timeout = _SHORT_TIMEOUTS.get(event, settings.HOOK_TIMEOUT_SECONDS)
        handlers = [{"type": "command", "command": shlex.join(command), "timeout": timeout}]
        matcher = {"matcher": "^(Bash|apply_patch)$"} if kind == "before_tool" else {}
        groups[event] = [{**matcher, "hooks": handlers}]
    return groups


def _register(wanted: Wanted, old: str | None) -> FileChange:
    path = home("config.toml")
    config = _parse(old)
    entry, text, notes = _entry(config), old or "", []
    providers = map(as_object, as_object(config.get("model_providers")).values())
    keys = [name for p in providers for name in (p.get("env_key"), *as_object(p.get("env_http_headers")).values())]
    variables = as_list(entry.get("env_vars"))
    variables = variables + [name for name in dict.fromkeys(_FORWARDED + keys) if name and name not in variables]
    try:
        for key, value in (("command", wanted.server[0]), ("args", wanted.server[1:]), ("env_vars", variables)):
            if entry.get(key) != value:
                text = toml.assign(text, _SERVER, key, value)
        for tool in wanted.allowed_tools:
            mode = as_object(as_object(entry.get("tools")).get(tool)).get("approval_mode")
            if mode is None:
                text = toml.assign(text, (*_SERVER, "tools", tool), "approval_mode", "approve")
            elif mode != "approve":
                notes.append(f'Your approval_mode = "{mode}" for {tool} stays as it is.')
        sound = repr(_without_entry(toml.parse(text).data)) == repr(_without_entry(config))
    except toml.TomlError:
        sound = False
    if not sound:
        fix = "write its entries as [mcp_servers.NAME] tables, or add ours by hand from `agentlink install --print`"
        raise AgentlinkError(f"cannot add to mcp_servers as {path} spells it; {fix}. Nothing was changed")
    return FileChange(path, old, text, bool(entry), notes)


def install(wanted: Wanted, added: list[str]) -> list[FileChange]:
    path = home("hooks.json")
    groups = hook_groups(wanted.hook)
    hooks = settings.plan_addition(path, lambda data: settings.add_hooks(data, groups, path), settings.remove_hooks)
    if hooks.new != hooks.old:
        hooks.notes.append(f"Codex runs new hooks only once you trust them: {_TRUST}.")
    return [_register(wanted, read_exactly(home("config.toml"))), hooks]


def entries(wanted: Wanted) -> dict[str, str]:
    hooks = settings.rewrite(None, {"hooks": hook_groups(wanted.hook)})
    return {home("config.toml"): _register(wanted, None).new or "", home("hooks.json"): hooks}


def uninstall(added: list[str]) -> list[FileChange]:
    path = home("config.toml")
    old, backup = read_exactly(path), read_exactly(path + BACKUP_SUFFIX)
    new = old
    if old and _entry(_parse(old)):
        new = toml.remove(old, _SERVER) or (None if backup is None else "")
        if backup is not None and new in (backup + "\n", backup + "\r\n"):  # its last line had no ending
            new = backup
    hooks = settings.plan_removal(home("hooks.json"), settings.remove_hooks)
    if settings.others_follow_ours(settings.parse(hooks.path, hooks.old)):
        hooks.notes.append("Your later hooks move up a place, so Codex will ask you to trust them again.")
    return [FileChange(path, old, new, True), hooks]


def server_command() -> list[str]:
    entry = _entry(_parse(read_exactly(home("config.toml"))))
    return [str(word) for word in (entry["command"], *as_list(entry.get("args")))] if "command" in entry else []


def _trust() -> Diagnosis:
    try:
        listed = as_list(delivery.call_app_server("hooks/list", {"cwds": [home()]}).get("data"))
    except AgentlinkError as error:
        return Diagnosis("codex trust", False, f"unknown: {error}")
    ours = [hook for entry in listed for hook in as_list(as_object(entry).get("hooks")) if settings.is_ours(hook)]
    idle = [h for h in ours if h.get("trustStatus") not in ("trusted", "managed") or h.get("enabled") is False]
    if not ours:
        return Diagnosis(
            "codex trust", False, "Codex loads none of our hooks; run `agentlink install`, with hooks enabled"
        )
    if idle:
        events = ", ".join(as_text(hook.get("eventName")) for hook in idle)
        return Diagnosis("codex trust", False, f"not trusted or switched off: {events}; {_TRUST}")
    return Diagnosis("codex trust", True, f"all {len(ours)} hooks are trusted")


def checks() -> list[Diagnosis]:
    path = home("hooks.json")
    found = settings.check_hooks(NAME, settings.parse(path, read_exactly(path)), list(KINDS), path, _TRUST)
    if (shell := os.path.basename(system.login_shell())) not in capture.SHELLS:
        found.append(
            Diagnosis(
                "codex shell", True, f"your login shell is {shell}, and Codex is filtered only under bash and zsh"
            )
        )
    return [*found, _trust(), Diagnosis("codex rules", True, capture.describe_rules())]
