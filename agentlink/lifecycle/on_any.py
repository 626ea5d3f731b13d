"""Notes that a hook fired."""

from __future__ import annotations

from .. import markers
from ..records import Event, Reply


def handle(event: Event, reply: Reply) -> None:
    markers.record(event)
