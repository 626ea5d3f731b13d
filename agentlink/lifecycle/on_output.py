"""Replaces a finished command's output with its short form."""

from __future__ import annotations

from .. import agents, files, paths
from ..outputs import cut
from ..outputs.output import LARGEST_BYTES, Output
from ..records import Event, Reply
from ..team.reruns import Earlier


def handle(event: Event, reply: Reply) -> None:
    output = Output(event.command, event.start_folder or paths.current_folder(), event.agent, event.session_id)
    output.exit_code, output.body = event.exit_code, (event.output or "").encode(errors="replace")
    output.ran_in, output.is_in_hook = event.cwd or output.cwd, True
    if event.output_file:
        with open(event.output_file, "rb") as file:
            output.body = files.read_up_to(file, LARGEST_BYTES)
    client = agents.hooks(event.agent)
    earlier = None if event.exit_code else Earlier(output)  # else its shell's trap has recorded it
    short = cut.cut(output, lambda size: client.unfiltered_size(size, False), 0, earlier).text
    event.made_check = bool(output.check)
    if short is not None:
        reply.output = short.decode(errors="replace").rstrip("\n")
