"""Reads the Codex settings that affect agentlink: the user's, the project's and a company's managed ones."""

from __future__ import annotations

import glob
import os
import re

from ... import files
from ...errors import AgentlinkError
from ...files import as_object, as_text
from ...records import Session
from ...system import machine, processes
from .. import toml
from . import home, layers, rollouts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MANAGED_FILE = "/etc/codex/managed_config.toml"
_PROFILE_SUFFIX = ".config.toml"
_NO_SANDBOX = "danger-full-access"
_NO_SANDBOX_FLAGS = ("--yolo", "--dangerously-bypass-approvals-and-sandbox", _NO_SANDBOX)


def read(path: str) -> dict[str, Any]:
    return _parse(files.read_text(path), path)


def _parse(text: str, source: str) -> dict[str, Any]:
    try:
        return toml.parse(text).data
    except toml.TomlError as error:
        raise AgentlinkError(f"{source} does not parse ({error}); correct it") from None


def servers(cwd: str) -> dict[str, Any]:
    """Return the MCP servers in the config.toml files that apply in `cwd`, by name."""
    return _servers_in([read(os.path.join(layer, "config.toml")) for layer in layers(cwd)])


def configurations(cwd: str, profile: str = "") -> list[dict[str, Any]]:
    """Return the parsed config files that apply in `cwd`, with `profile`'s if one is named; lowest priority first."""
    found = [os.path.join(layer, "config.toml") for layer in layers(cwd)]
    if profile:
        found.insert(len(layers("")), home(profile + _PROFILE_SUFFIX))
    return [read(path) for path in (*found, _MANAGED_FILE)]


def profile_names() -> list[str]:
    return sorted(
        name.removesuffix(_PROFILE_SUFFIX) for name in files.names_in(home()) if name.endswith(_PROFILE_SUFFIX)
    )


def literal(value: object) -> str:
    """Format a string, number or boolean as a TOML value.

    Non-ASCII characters are left unescaped, because TOML does not accept JSON's escapes for surrogate pairs.
    """
    import json

    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def setting(key: str, cwd: str) -> Any:
    """Return the effective value of the top-level config.toml setting `key` in the folder `cwd`, or None if unset."""
    return next((found[key] for found in reversed(configurations(cwd)) if key in found), None)


def managed() -> list[dict[str, Any]]:
    """Return the settings that a company imposes, in a file or in a macOS profile."""
    import base64

    found = [read(_MANAGED_FILE)]
    for profile in machine.managed_preferences("com.openai.codex"):
        text = base64.b64decode(as_text(profile.get("config_toml_base64")) + "==").decode(errors="replace")
        found.append(_parse(text, "the profile com.openai.codex"))
    return found


def managed_servers() -> dict[str, Any]:
    return _servers_in(managed())


def _servers_in(configurations: list[dict[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for configuration in configurations:
        for name, server in as_object(configuration.get("mcp_servers")).items():
            found[name] = {**found.get(name, {}), **as_object(server)}
    return found


def lacks_sandbox(session: Session) -> bool:
    """Return True if the Codex session runs its commands without a sandbox, or if it might."""
    used = rollouts.settings(session.path) if session.path else {}
    if used:
        policy = as_object(used.get("sandbox_policy"))
        profile = as_object(used.get("permission_profile"))
        open_disk = as_object(profile.get("file_system")).get("type") == "unrestricted"
        kinds = (policy.get("type"), policy.get("mode"), profile.get("type"))
        return open_disk or any(kind in (_NO_SANDBOX, "external-sandbox", "disabled", "external") for kind in kinds)
    # Before its first turn a thread has recorded nothing, so any sign of a Codex without a sandbox counts.
    commands = [argv for argv in processes.command_lines().values() if any("codex" in word for word in argv[:2])]
    arguments = [word for argv in commands for word in argv[1:]]
    if any(flag in word for word in arguments for flag in _NO_SANDBOX_FLAGS):
        return True
    sources = [*(os.path.join(layer, "config.toml") for layer in layers(session.cwd)), *_glob(home(), "*.config.toml")]
    return any(_NO_SANDBOX in repr(read(path)) for path in sources)


def _glob(folder: str, pattern: str) -> list[str]:
    return glob.glob(os.path.join(glob.escape(folder), pattern))


def without_skill_mentions(text: str, cwd: str) -> str:
    """Put an invisible character (U+2060) after the `$` of each `$skill-name` in the prompt `text`.

    Codex would otherwise load every skill that a prompt mentions in this way.
    """
    if not re.search(r"\$\w", text):
        return text
    roots = [*layers(cwd), *(os.path.join(os.path.dirname(layer), ".agents") for layer in layers(cwd))]
    patterns = ("skills/*/SKILL.md", "skills/*/*/SKILL.md", "skills/.system/*/SKILL.md")
    found = []
    for root in [*roots, os.path.expanduser("~/.agents")]:
        for pattern in patterns:
            found += _glob(root, pattern)
    names = {path.split("/")[-2] for path in found}
    names.update(name for path in found for name in re.findall(r"(?m)^name: *[\"']?([\w:-]+)", files.read_text(path)))

    def guard(match: re.Match[str]) -> str:
        is_skill = match[1] in names or ":" in match[1].strip(":") or text.startswith("](", match.end())
        return f"$\u2060{match[1]}" if is_skill else match[0]

    return re.sub(r"\$([\w:-]+)", guard, text)
