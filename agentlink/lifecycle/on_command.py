"""Routes a noisy command's output through the filter, for a client that can only do so beforehand."""

from __future__ import annotations

from .. import agents, config, paths
from ..filters.commands import worth_tapping
from ..outputs import output
from ..records import Event, Reply


def handle(event: Event, reply: Reply) -> None:
    if not output.is_left_alone(event.command, event.cwd, config.load()):
        agents.capture(event.agent).prepare(
            event, reply, lambda command: worth_tapping(command, paths.store("filters"))
        )
