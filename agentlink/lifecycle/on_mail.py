"""Gives a session its mail, and starts a courier for what cannot be done from inside its hook."""

from __future__ import annotations

from .. import agents, markers, paths, system
from ..mail import inbox, mailbox
from ..records import Event, Reply


def handle(event: Event, reply: Reply) -> None:
    own = markers.has_mail(event.agent, event.session_id) and not event.in_subagent
    # A resumed session is given its mail with its first prompt, when its permission mode is known.
    if own and event.takes_context and event.kind != "start":
        room = reply.room(agents.hooks(event.agent).CONTEXT_BYTES)
        with mailbox.opened() as box:
            reply.context += inbox.take(box, event, room)
    # The end of a turn reaches the transcript only after this hook has returned.
    if own and event.kind in ("start", "stop", "end"):
        system.start_detached(paths.own_command("courier", "follow", event.session_id))
    elif markers.any_due():
        markers.postpone_due()
        system.start_detached(paths.own_command("courier", "once"))
