"""What a client tells `mail` about reaching a session, and about a message that was sent."""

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
    """The session took no connection just now. Nothing was sent, so it is safe to try again."""


class Offer:
    """How a session can be reached right now."""

    def __init__(self, route: str = "", why: str = "") -> None:
        self.route = route  # wakes the session; "" if nothing may
        self.why = why  # why there is no route, as words that follow "the session"
        self.separates_turns = False  # the route gives each message a turn of its own, however busy the session is
        self.wakes_for_notices = True  # otherwise a notice waits for the session's hooks
        self.confines_turns = False  # a turn that the route begins can only read
        self.unguarded = ""  # why no peer may set it going, as words that follow "the session"; `mail` fills this in
        self.from_outside = False  # sending from this process would skip one of the user's controls
        self.control = ""  # "hold" or "refuse", by the user's settings
        self.control_why = ""
        self.no_fork = ""  # why a fork is ruled out


class Trace:
    """What a transcript shows of a message that was sent. `state` is one of:

    unseen     the transcript has nothing
    accepted   the client has it, but the model does not yet
    held       the client is holding it for its user
    delivered  the model has it
    answered   `text` is the final message of a turn that served nobody else
    lost       the turn is over, and `text` says why it gave no answer
    """

    def __init__(self, state: str, text: str = "") -> None:
        self.state = state
        self.text = text


SHARED_TURN = "its turn also served another message, so its final words may not be for you"
INTERRUPTED = "its user interrupted the turn"
NO_WORDS = "its turn ended with no message"
