"""A session's title, folder and branch, fit to be shown."""

from __future__ import annotations

from .. import agents
from ..records import Session
from ..redact import mask
from .tombstones import Tombstones

_TITLE_LENGTH = 200


def clip(text: str, forgotten: Tombstones | None = None) -> str:
    """Masked before it is cut, or the cut could leave part of a secret that no pattern knows."""
    text = mask(text[: _TITLE_LENGTH * 40])
    text = forgotten.scrub(text) if forgotten else text
    return text if len(text) <= _TITLE_LENGTH else text[: _TITLE_LENGTH - 1] + "…"


def summarise(session: Session, forgotten: Tombstones | None = None) -> None:
    """What the live client said about the session wins over its transcript."""
    cwd, headless = session.cwd, session.headless
    agents.catalogue(session.agent).summarise(session)
    session.title, session.opening = session.title and clip(session.title, forgotten), clip(session.opening, forgotten)
    if session.state != "closed":
        session.cwd, session.headless = cwd or session.cwd, headless
