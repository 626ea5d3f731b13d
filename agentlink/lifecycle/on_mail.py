"""Hook handlers that deliver a session's pending messages, and start a background process for slower deliveries."""

from __future__ import annotations

from .. import markers, paths
from ..mail import inbox, mailbox
from ..sessions import directory
from ..system import spawning
from .context import Context


def take_window(context: Context) -> None:
    """Record that this client process now runs the resumed session.

    Otherwise a later /clear in this process would inherit the messages of the session that it ran before.
    """
    agent = context.event.agent
    id = context.event.session_id
    # The client may or may not have registered the resumed session yet.
    for session in (directory.look_up(agent, id), directory.caller(None)):
        if session and session.agent == agent and session.process_key:
            with mailbox.opened() as box:
                box.leave_window(session.process_key, id)
            return


def hand_over(context: Context) -> None:
    """Add the session's pending messages to the hook's reply, and start a background process for any that remain."""
    event = context.event
    reply = context.reply
    own = markers.has_mail(event.agent, event.session_id) and event.is_for_session
    # A resumed session is given its mail with its first prompt, when its permission mode is known.
    if own and event.takes_context and event.kind != "start":
        with mailbox.opened() as box:
            reply.context += inbox.take(box, event, context.room())
    # The end of a turn reaches the transcript only after this hook has returned.
    if own and event.kind in ("start", "stop", "end"):
        spawning.start_detached(paths.own_command("courier", "follow", event.session_id))
    elif markers.any_due():
        markers.postpone_due()
        spawning.start_detached(paths.own_command("courier", "once"))
