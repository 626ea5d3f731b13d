"""Makes sure that a background Claude Code session uses the same model provider and login as its original."""

from __future__ import annotations

import os

from ... import files
from ...files import as_list, as_object
from ...records import Session
from .. import jsonl, programs, providers
from ..job import OtherProvider
from . import NAME, PROVIDER_VARIABLES, provider_in, user_config
from .last_request import LastRequest

_KEY = "ANTHROPIC_API_KEY"
_TOKEN = "ANTHROPIC_AUTH_TOKEN"
_REMEMBERED_OF_KEY = 20  # the client knows a key by that many of its last characters
_ANTHROPIC = ("anthropic", "firstParty")
_CHOSEN_BY_VARIABLE = ("customEndpoint", "bedrock", "vertex", "foundry", "mantle", "anthropicAws")


def _environment() -> dict[str, str]:
    return {**os.environ, **user_config.variables(user_config.layers())}


def unwanted_keys(credential: str) -> list[str]:
    """Return the API key variables to blank for a `claude -p` run, which would prefer any key to the user's login.

    `credential` is how the original session authenticated: "login", "key", "token", or "" if unknown. After "login",
    both key variables are returned. Otherwise ANTHROPIC_API_KEY is returned only if the user has declined that key.
    """
    if credential == "login":
        return [_KEY, _TOKEN]
    answers = as_object(files.read_object(user_config.state_files()[0]).get("customApiKeyResponses"))
    is_declined = _environment().get(_KEY, "")[-_REMEMBERED_OF_KEY:] in as_list(answers.get("rejected"))
    return [_KEY] if is_declined else []


def check(session: Session, last: LastRequest) -> None:
    """Raise OtherProvider if a copy of the session would use another model provider or login than the session did."""
    if not providers.is_noted(session):
        _check_provider(session, last.provider)
    environment = _environment()
    has_key = environment.get(_TOKEN) or (environment.get(_KEY) and not unwanted_keys(last.credential))
    if last.credential in ("key", "token") and not has_key and _uses_subscription():
        raise OtherProvider("the session used an API key, and here there is only your subscription")


def _check_provider(session: Session, provider: str) -> None:
    ours = provider_in(_environment())
    if provider in _ANTHROPIC:
        if ours:
            raise OtherProvider(f"the session was held with Anthropic, and here {', '.join(ours)} is set")
        return
    of_project = user_config.variables(user_config.of_project(session.cwd))
    if names := [name for name in PROVIDER_VARIABLES if name in of_project and of_project[name] != ours.get(name)]:
        raise OtherProvider(f"its project's settings set {', '.join(names)}, and are not loaded for a fork")
    if provider in _CHOSEN_BY_VARIABLE and not ours:
        raise OtherProvider(f"the session's provider was {provider}, whose variables are not set here")


def _uses_subscription() -> bool:
    """Return True if Claude Code would use a claude.ai subscription here.

    This runs `claude auth status`, because the login may be in a keychain that agentlink cannot read.
    """
    arguments = ["--setting-sources=user", '--settings={"disableAllHooks":true}', "auth", "status"]
    status = jsonl.parse(programs.run(NAME, arguments, withheld=[_KEY])[1].encode())
    return status.get("authMethod") == "claude.ai" and not status.get("apiKeySource")
