"""Notes that a hook fired."""

from __future__ import annotations

from .. import pulse
from ..records import Event, Reply


def handle(event: Event, reply: Reply) -> None:
    pulse.record(event)
