"""Works out which model provider a Codex session used, so that a copy of the session can use the same one."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from ...errors import AgentlinkError
from ...files import as_object, as_text
from ...records import Session
from ..job import OtherProvider
from . import rollouts, user_config

_DEFAULT = "openai"
_ADDRESS_KEYS = ("openai_base_url", "chatgpt_base_url")  # they move the default provider


def of_session(session: Session) -> tuple[str, str]:
    """Return the id of the session's model provider, and the name of the config profile that defines it, or "".

    Raises OtherProvider if several profiles define that id differently, since the log does not say which was used.
    """
    provider_id = _id_in(session.path)
    base = _definition(provider_id, "")
    definitions = {"": base} if base or provider_id == _DEFAULT else {}
    for profile in user_config.profile_names():
        with suppress(AgentlinkError):  # no session runs under a profile that does not parse
            found = _definition(provider_id, profile)
            if found and found not in definitions.values():
                definitions[profile] = found
    if len(definitions) > 1:
        names = " and ".join(f"{profile}.config.toml".lstrip(".") for profile in definitions)
        raise OtherProvider(f'{names} define its provider "{provider_id}" differently, and its log names no profile')
    return provider_id, next(iter(definitions), "")


def _id_in(log: str) -> str:
    """Return the id of the model provider that the session with the log file `log` last used.

    The oldest logs do not record it. Then the user's configured provider is returned, or else "openai".
    """
    if latest := rollouts.provider_id(log):
        return latest
    with suppress(OSError), rollouts.open_log(log) as file:
        if first := as_text(rollouts.header(file).get("model_provider")):
            return first
    return as_text(user_config.setting("model_provider", "")) or _DEFAULT


def _definition(provider_id: str, profile: str) -> dict[str, Any]:
    """Return the merged settings of the provider `provider_id` from the user's config files and config `profile`."""
    found: dict[str, Any] = {}
    for layer in user_config.configurations("", profile):
        found.update(as_object(as_object(layer.get("model_providers")).get(provider_id)))
        if provider_id == _DEFAULT:
            found.update({key: layer[key] for key in _ADDRESS_KEYS if key in layer})
    return found
