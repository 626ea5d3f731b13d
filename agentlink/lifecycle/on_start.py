"""Sets a new session up: a bell that can wake it, and the catching of its commands' output."""

from __future__ import annotations

import os

from .. import agents, files, paths, pulse, system
from ..mail import flags
from ..records import Event, Reply

_TIDY_SECONDS = 86400


def handle(event: Event, reply: Reply) -> None:
    agents.capture(event.agent).prepare(event, reply, lambda command: True)
    bell = pulse.bell(event.agent, event.session_id)
    if not os.path.exists(bell):
        files.touch(bell)
    reply.watch = bell
    if flags.any_raised():  # after /clear, its mail is filed under the id that it had before
        system.start_detached(paths.own_command("courier", "once"))
    if pulse.is_time_for("tidy", _TIDY_SECONDS) and os.path.isdir(paths.store("projects")):
        system.start_detached(paths.own_command("courier", "tidy"))
