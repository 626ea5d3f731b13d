"""Sets a new session up: a bell that can wake it, and the catching of its commands' output."""

from __future__ import annotations

import os

from .. import agents, files, markers, paths, system
from ..records import Event, Reply

_TIDY_SECONDS = 86400


def handle(event: Event, reply: Reply) -> None:
    agents.capture(event.agent).prepare(event, reply, lambda command: True)
    bell = markers.bell(event.agent, event.session_id)
    if not os.path.exists(bell):
        files.touch(bell)
    reply.watch = bell
    if markers.any_mail():  # after /clear, its mail is filed under the id that it had before
        system.start_detached(paths.own_command("courier", "once"))
    if markers.is_time_for("tidy", _TIDY_SECONDS) and os.path.isdir(paths.store("projects")):
        system.start_detached(paths.own_command("courier", "tidy"))
