"""The types with which a client's folder tells `mail` how to reach a session, and what became of a sent message."""

from __future__ import annotations

from ..errors import AgentlinkError

INBOX = "inbox"  # agentlink's own, emptied by the target's hooks
FORK = "fork"
WORKER = "worker"  # a session that we run in a worktree of its own
WATCH = "watch"  # nothing is sent: the session is looked at until its turn is over
NEW = "new"  # the id of a session that is started to answer one question


def job_folder(agent: str, ticket: str) -> tuple[str, ...]:
    """Return the path components, under agentlink's data folder, of the folder for a job's lock and settings."""
    return "clients", agent, "jobs", ticket


class Refused(AgentlinkError):
    """Raised when a session's socket or server refuses the connection. Nothing was sent, so a retry is safe."""


class Offer:
    """Describes how a message can be delivered to a session right now, and which of the user's settings limit that."""

    def __init__(self, route: str = "", why: str = "") -> None:
        self.route = route  # the delivery method that wakes the session; "" if there is none
        self.why = why  # why there is no route, as words that follow "the session"
        self.separates_turns = False  # the route gives each message a turn of its own, however busy the session is
        self.wakes_for_notices = True  # otherwise a notice waits for the session's hooks
        self.confines_turns = False  # a turn that the route begins can only read
        self.unguarded = ""  # why it can run any command unasked, so that no peer may wake it; set by `mail`
        self.from_outside = False  # sending from this process would skip one of the user's controls
        self.control = ""  # "hold" or "refuse", by the user's settings
        self.control_why = ""
        self.no_fork = ""  # why a fork is ruled out


class Trace:
    """The status of a sent message, according to the recipient's transcript. `state` is one of:

    - "unseen": the transcript does not mention the message.
    - "accepted": the client has queued it, but the model has not seen it.
    - "held": the client is holding it until its user approves it.
    - "delivered": the model has seen it.
    - "answered": `text` is the final reply, from a turn that handled no other message.
    - "lost": the turn ended without an answer, and `text` says why.
    """

    def __init__(self, state: str, text: str = "") -> None:
        self.state = state
        self.text = text


SHARED_TURN = "its turn also served another message, so its final words may not be for you"
INTERRUPTED = "its user interrupted the turn"
NO_WORDS = "its turn ended with no message"
