"""The hook handler that rewrites a noisy shell command, before it runs, to pipe its output through the filter.

This is for clients whose hooks cannot replace a command's output afterwards.
"""

from __future__ import annotations

from .. import agents, paths
from ..filters.commands import worth_tapping
from ..outputs import output
from .context import Context


def catch_output(context: Context) -> None:
    event = context.event
    reply = context.reply
    if not output.is_left_alone(event.command, event.cwd, context.settings):
        agents.capture(event.agent).prepare(
            event, reply, lambda command: worth_tapping(command, paths.store("filters"))
        )
