"""Remembers the provider that each session's environment chose, which no client's transcript records in full.

A note holds a digest of each variable and no value, since an address can carry a password. Hooks import this module.
"""

from __future__ import annotations

import os

from .. import files, paths, startup
from . import facts, own_function

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from ..records import Event, Session

_OPTION = "address on its command line"  # noted like a variable, which no fork has


def chosen(agent: str, environment: Mapping[str, str]) -> dict[str, str]:
    """Return the variables of `environment` that decide where the client sends a conversation."""
    if provider_in := own_function(agent, "provider_in"):
        return dict(provider_in(environment))
    names = getattr(facts(agent), "PROVIDER_VARIABLES", ())
    return {name: environment[name] for name in names if environment.get(name)}


def _digests(agent: str, environment: Mapping[str, str]) -> dict[str, str]:
    return {name: startup.digest(value.rstrip("/")) for name, value in chosen(agent, environment).items()}


def _key_digests(agent: str, environment: Mapping[str, str]) -> dict[str, str]:
    names = getattr(facts(agent), "KEY_VARIABLES", ())
    return {name: startup.digest(environment[name]) for name in names if environment.get(name)}


def _path(agent: str, session_id: str) -> str:
    return paths.store("clients", agent, "providers", paths.file_name(session_id))


def note(event: Event) -> None:
    """Record digests of the provider variables and API keys of the session that fired this hook.

    They show later whether a copy of the session would use the same provider.
    """
    agent = event.agent
    path = _path(agent, event.session_id)
    before = files.read_object(path)
    digests = {**_digests(agent, os.environ), **_key_digests(agent, os.environ)}
    if event.kind == "start" or not os.path.exists(path):  # reading a command line takes too long for every prompt
        has_address_option = own_function(agent, "has_address_option")
        has_option = has_address_option is not None and has_address_option()
    else:
        has_option = _OPTION in before
    if has_option:
        digests[_OPTION] = "given"
    if not os.path.exists(path) or before != digests:
        text = startup.dumps(digests) if digests else ""  # the usual note then takes no disk space
        paths.make_store_folder("clients", agent, "providers")
        files.replace(path, text.encode())


def is_noted(session: Session) -> bool:
    """Return True if one of the session's hooks has recorded its provider."""
    return os.path.exists(_path(session.agent, session.id))


def had(session: Session, name: str) -> bool:
    """Return True if the session's hooks recorded that it had the environment variable `name` set."""
    return name in files.read_object(_path(session.agent, session.id))


def differing(session: Session, environment: Mapping[str, str]) -> list[str]:
    """Return the names of the provider variables and API keys whose value in `environment` is not the session's.

    A key counts only if both have one, since a client may keep it from its hooks or take it from elsewhere.
    """
    noted = files.read_object(_path(session.agent, session.id))
    ours = _digests(session.agent, environment)
    names = {*noted, *ours} - {*getattr(facts(session.agent), "KEY_VARIABLES", ())}
    keys = _key_digests(session.agent, environment)
    other_keys = [name for name, digest in keys.items() if noted.get(name, digest) != digest]
    return sorted(name for name in names if noted.get(name) != ours.get(name)) + other_keys
