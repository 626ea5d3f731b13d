"""Remembers the provider that each session's environment chose, which no client's transcript records in full.

A note holds a digest of each variable and no value, since an address can carry a password. Hooks import this module.
"""

from __future__ import annotations

import os

from .. import files, paths, startup
from . import facts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from ..records import Session


def chosen(agent: str, environment: Mapping[str, str]) -> dict[str, str]:
    """Return the variables of `environment` that decide where the client sends a conversation."""
    client = facts(agent)
    if hasattr(client, "provider_in"):
        return dict(client.provider_in(environment))
    names = getattr(client, "PROVIDER_VARIABLES", ())
    return {name: environment[name] for name in names if environment.get(name)}


def _digests(agent: str, environment: Mapping[str, str]) -> dict[str, str]:
    return {name: startup.digest(value.rstrip("/")) for name, value in chosen(agent, environment).items()}


def _path(agent: str, session_id: str) -> str:
    return paths.store("clients", agent, "providers", paths.file_name(session_id))


def note(agent: str, session_id: str) -> None:
    """Record the provider of the session whose hook this process is."""
    path = _path(agent, session_id)
    digests = _digests(agent, os.environ)
    text = startup.dumps(digests) if digests else ""  # the usual note then takes no disk space
    if not os.path.exists(path) or files.read_text(path) != text:
        paths.make_store_folder("clients", agent, "providers")
        files.replace(path, text.encode())


def is_noted(session: Session) -> bool:
    """Return True if one of the session's hooks has recorded its provider."""
    return os.path.exists(_path(session.agent, session.id))


def differing(session: Session, environment: Mapping[str, str]) -> list[str]:
    """Return the names of the provider's variables that a noted session had otherwise than `environment` has them."""
    noted = files.read_object(_path(session.agent, session.id))
    ours = _digests(session.agent, environment)
    return sorted(name for name in {*noted, *ours} if noted.get(name) != ours.get(name))
