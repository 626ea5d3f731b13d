"""Gives a session its mail, and starts a courier for what cannot be done from inside its hook."""

from __future__ import annotations

from .. import markers, paths, system
from ..mail import inbox, mailbox
from .context import Context


def hand_over(context: Context) -> None:
    event, reply = context.event, context.reply
    own = markers.has_mail(event.agent, event.session_id) and not event.in_subagent
    # A resumed session is given its mail with its first prompt, when its permission mode is known.
    if own and event.takes_context and event.kind != "start":
        with mailbox.opened() as box:
            reply.context += inbox.take(box, event, context.room())
    # The end of a turn reaches the transcript only after this hook has returned.
    if own and event.kind in ("start", "stop", "end"):
        system.start_detached(paths.own_command("courier", "follow", event.session_id))
    elif markers.any_due():
        markers.postpone_due()
        system.start_detached(paths.own_command("courier", "once"))
