"""Records which model provider each session's environment variables selected, since transcripts do not say in full.

Only a hash of each value is stored, because a provider's URL can contain a password. Hooks import this module, so it
must be quick to import.
"""

from __future__ import annotations

import os

from .. import files, paths, startup
from . import facts, own_function

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from ..records import Event, Session

_OPTION = "address on its command line"  # recorded like a variable; no fork has it, so it always differs


def chosen(agent: str, environment: Mapping[str, str]) -> dict[str, str]:
    """Return the variables in `environment` that select the client's model provider, such as ANTHROPIC_BASE_URL."""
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
    """Save hashes of the provider variables and API keys of the session that fired the hook `event`.

    They are compared later, to make sure that a copy of the session would use the same provider and key.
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
    """Return True if a hook has recorded which provider variables the session runs with."""
    return os.path.exists(_path(session.agent, session.id))


def had(session: Session, name: str) -> bool:
    """Return True if the session's hooks recorded that it had the environment variable `name` set."""
    return name in files.read_object(_path(session.agent, session.id))


def differing(session: Session, environment: Mapping[str, str]) -> list[str]:
    """Return the names of the provider variables and API keys that differ between `environment` and the session.

    An API key is compared only if both sides have one, since a client may hide its key from hooks or get it elsewhere.
    """
    noted = files.read_object(_path(session.agent, session.id))
    ours = _digests(session.agent, environment)
    names = {*noted, *ours} - {*getattr(facts(session.agent), "KEY_VARIABLES", ())}
    keys = _key_digests(session.agent, environment)
    other_keys = [name for name, digest in keys.items() if noted.get(name, digest) != digest]
    return sorted(name for name in names if noted.get(name) != ours.get(name)) + other_keys
