"""The client-independent record types into which every client's transcripts and hook payloads are converted."""

from __future__ import annotations

import os
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


INTERRUPTED = "interrupted"  # why a turn stopped, if no error is known

# The states of a step, which is a tool call.
RAN = "ran"
FAILED = "failed"
REFUSED = "refused"  # by the user or by a rule, so it never began
UNFINISHED = "unfinished"  # it has no result yet, or was cut off

# What opens a turn.
BY_USER = "user"
BY_QUESTION = "question"  # this and the next three are a peer's messages
BY_JOB = "job"
BY_NOTICE = "notice"
BY_REPLY = "answer"
BY_NEWS = "news"  # something that the agent left running has ended, or a teammate reports
BY_HOOK = "hook"  # a hook would not let the turn before end

# The kinds of turn, as the table of workers has them.
REQUEST = "task"
STEERING = "steering"  # such as "why?" and "fix it"
CHORE = "chore"  # such as "commit and push"
ASIDE = "peer"  # it serves no task: a peer's question or notice, or a hook's words

# The actions that the client puts into a history, as against those that the agent takes.
CONTEXT_ACTIONS = ("instructed", "summarised", "notified", "reported")

_NOUNS = {"ran": "command", "edited": "edit", "read": "reading", "searched": "search", "called": "call"}

IN_PROGRESS = "in_progress"
DONE_ITEM = "- [x] "
BEGUN_ITEM = "- [~] "
OPEN_ITEM = "- [ ] "


def new_id(prefix: str) -> str:
    """Return a random id such as "q-7f3ak29x". It has 40 random bits, so separate processes are unlikely to collide."""
    return prefix + "-" + "".join("0123456789abcdefghjkmnpqrstvwxyz"[byte % 32] for byte in os.urandom(8))


def is_id(text: str, prefix: str) -> bool:
    rest = text.removeprefix(prefix + "-")
    return rest != text and len(rest) <= 40 and rest.isascii() and rest.isalnum() and rest == rest.lower()


def is_uuid(text: str) -> bool:
    return len(text) == 36 and text.replace("-", "").isalnum()


def session_name(agent: str, id: str) -> str:
    """Return a session's display name, "CLIENT:ID". A UUID is shortened to its first 18 characters."""
    return f"{agent}:{id[:18]}" if len(id) == 36 else f"{agent}:{id}"


def checklist(items: Iterable[tuple[str, str]]) -> str:
    """Format a to-do list as Markdown checkboxes, given (text, status) for each item."""
    marks = {"completed": DONE_ITEM, IN_PROGRESS: BEGUN_ITEM}
    return "\n".join(marks.get(status, OPEN_ITEM) + text for text, status in items if text)


def step_label(action: str, state: str) -> str:
    """Return the label shown for a tool call in a transcript, such as "ran", "ran (failed)" or "edit (refused)"."""
    if state in (REFUSED, UNFINISHED):
        return f"{_NOUNS.get(action, 'subagent')} ({state})"
    return f"{action} (failed)" if state == FAILED else action


def iso_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def seconds_at(iso: str) -> float:
    """Convert an ISO 8601 time in UTC to Unix time. Return 0 if `iso` cannot be parsed."""
    from datetime import datetime

    try:
        return datetime.fromisoformat(iso[:19] + "+00:00").timestamp() + float("0" + iso[19:].rstrip("Z"))
    except ValueError:
        return 0


class Session:
    """One conversation with a coding agent.

    Listing sessions fills in the fields in stages: first the transcript's path and size, then the title and folder, and
    last whether the session is open.
    """

    # Defaults, since most of the thousands in a listing are never filled in.
    title: str | None = None
    opening = ""  # the first request
    cwd = ""
    branch: str | None = None
    remote = ""  # the address of its repository, if the transcript has it
    headless = False  # `claude -p` or `codex exec`
    hidden = False  # a subagent, or a session in which nothing was said
    archived = False
    state = "closed"
    waits_for = ""  # while its state is waiting: approval, question or dialog, if the client tells
    goes_on_for = ""  # while it is idle: "background" or "goal", if the client will start another turn by itself
    state_since = 0.0  # if the client tells
    paused = False  # idle, but takes no message until its user's next turn
    pid = 0
    process_key = ""  # names the client's process, which can outlast the session id
    host = ""  # the other machine that it is on
    home = ""  # the folder of its client account, if that is not the current one

    def __init__(self, agent: str, id: str, path: str = "", updated_at: float = 0, size: int = 0) -> None:
        self.agent = agent
        self.id = id
        self.path = path  # names its transcript, in a form that only its client reads; "" until there is one
        self.updated_at = updated_at
        self.size = size  # in the client's own unit; it grows as long as the transcript is only added to
        self.short_id = id


class Message:
    """One item of a conversation: a chat message or, if `action` is set, a tool call or an event.

    What `text` holds depends on `action`:

    action      text
    ran         a command
    edited      a file's path
    read        a file's path
    searched    a pattern, and where it was looked for
    called      another tool's name, with its arguments
    delegated   what a subagent was to do
    reported    a subagent's report
    planned     a task list
    instructed  what a skill or a slash command expands to
    summarised  the client's own summary of the history so far
    notified    the client's news, or the words of a hook that kept the agent going
    stopped     why the turn ended early
    """

    state = ""  # of a step: RAN, FAILED, REFUSED or UNFINISHED
    result = ""  # what a step printed, or its error. It may hold files' text: show it only through `work.steps`
    exit_code: int | None = None
    left_sandbox = False  # of a command: the agent asked to run it outside its client's sandbox
    written = ""  # of an edit: the new text, with any unchanged lines around it
    replaced = ""  # of an edit: the text that was there before, as far as the call tells

    def __init__(self, role: str, text: str, at: str, *, peer: str = "", action: str = ""):
        self.role = role
        self.text = text
        self.at = at
        self.peer = peer  # who sent a `user` message that is not the user's
        self.action = action
        self.position = 0  # rises through the history, and does not change as the history grows

    @property
    def failed(self) -> bool:
        return self.state in (FAILED, REFUSED)


class Note:
    """A note that a client itself saved about a project, such as an entry in Claude Code's automatic memory."""

    def __init__(self, text: str, path: str, at: float, folders: list[str], *, is_preference: bool = False) -> None:
        self.text = text
        self.path = path
        self.at = at
        self.folders = folders  # all that it is about
        self.is_preference = is_preference  # it tells how the user wants work done


class Usage:
    """A session's context size and the time when its quota resets. A field is 0 if the client does not record it."""

    def __init__(self, context_tokens: int = 0, resets_at: float = 0) -> None:
        self.context_tokens = context_tokens
        self.resets_at = resets_at  # when its quota resets


class Damage:
    """The parts of a transcript that could not be read and were skipped: bad lines, files and kinds of history."""

    def __init__(self) -> None:
        self.lines = 0
        self.files: list[str] = []
        self.left_out: list[str] = []  # a sentence for each kind of history that is not read


class Delegation:
    """A tool call that gives a new subagent its task."""

    def __init__(self, prompt: str, role: str, child: str, inherits: bool) -> None:
        self.prompt = prompt
        self.role = role
        self.child = child  # its id, once the call has returned
        self.inherits = inherits  # it starts with its parent's context


class Event:
    """One hook event from a client, in a client-independent form.

    `kind` is one of start, prompt, before_tool, after_tool, permission, stop, compact, wake and end. For a subagent it
    can also be spawn, finish or idle. It is done when an item of a to-do list is completed.
    """

    def __init__(self, agent: str, name: str, kind: str, session_id: str, cwd: str) -> None:
        self.agent = agent
        self.name = name  # the client's own name for it
        self.kind = kind
        self.session_id = session_id
        self.cwd = cwd
        self.start_folder = cwd  # the session's own, which `cd` does not change
        self.transcript = ""
        self.permission_mode = ""
        self.actor = ""  # the subagent that it happens in
        self.may_be_subagents = False  # a subagent is running, and the client does not say whose event this is
        self.role = ""  # a teammate's name or an agent's type, unless that is a generic one
        self.takes_context = False
        self.takes_command = False  # the reply may rewrite the command
        self.source = ""  # of a start: startup, resume, compact, clear or fork. Of a prompt: user, peer or machine
        # Of a prompt, where a start takes no context: the source of the start since the last prompt, or "rewind".
        self.late_start = ""
        self.text = ""  # the prompt, the final message, or the task that is done
        self.from_peer: tuple[str, str, str] | None = None  # words, cause and sender, if the client itself carried them
        self.delegation: Delegation | None = None
        self.edited: list[str] = []  # the files that an editing tool changes
        self.turn_id = ""  # a prompt that arrives during a turn has that turn's id
        self.error = ""  # of a stop: why the turn ended early
        self.may_stop_unseen = False  # of a prompt: an error or a question in its turn fires no hook
        self.may_follow_template = False  # of a stop: the prompt's event may have had a command's whole template
        self.call_id = ""
        self.began_at = 0.0  # when the tool call began, if the client tells
        self.command = ""  # of a shell call
        self.output: str | None = None  # of a shell call, where the reply can replace it
        self.output_file = ""  # holds all of the output, where `output` is only a part
        self.most_shown = 0  # how many bytes of the output the client would show, if it tells
        self.was_trapped = False  # the shell's exit trap has already recorded the output
        self.printed = ""  # of a shell call, where the reply cannot replace it
        self.exit_code: int | None = None

    @property
    def in_subagent(self) -> bool:
        return bool(self.actor)

    @property
    def is_for_session(self) -> bool:
        """Return True if the hook's reply is certain to reach the session's main agent, and not a subagent."""
        return not self.actor and not self.may_be_subagents

    @property
    def fresh_start(self) -> str:
        """Return how the agent's context has just begun, such as "startup" or "resume", or "" if it has not.

        This is set on the first event whose reply can add context, which is when the agent should be briefed.
        """
        if self.kind == "start" and self.takes_context:
            return self.source or "startup"
        return self.late_start

    @property
    def who(self) -> tuple[str, str, str]:
        """Return the client, the session's id and the subagent's id, which is "" for the main agent."""
        return self.agent, self.session_id, self.actor


class Reply:
    """The response to one hook event, which its handlers fill in: text to add, a replacement output, and so on."""

    def __init__(self) -> None:
        self.context: list[str] = []
        self.output: str | None = None
        self.command: str | None = None
        self.memory_bytes = 0  # of the context, those that count against the memory budget
        self.briefing = ""  # goes after the prompt of the subagent being spawned
        self.watch = ""  # a file whose change should wake the session

    def room(self, cap: int) -> int:
        """Return how many more bytes can be added to `context`, if the client accepts `cap` bytes in all."""
        return cap - sum(len(part.encode(errors="replace")) + 2 for part in self.context)


class Entry(Message):
    """A `Message` read from a transcript, with extra fields on where it came from and its role in the turn."""

    cause = ""  # one of the BY_ values, where it opens a turn and is no prompt of the user's
    origin = ""  # the same in every history that shares the message, and in no other; "" if unknown
    item = ""  # of a "planned" action that adds or changes one item of a task list: the item's id
    goes_on_later = False  # of a notice: the client will continue the turn by itself, once its quota resets
    is_plan = False  # the model put it to the user for approval
    is_interim = False  # the model went on to use a tool
    is_aside = False  # said during a turn without opening one: in a dialog, on refusing a tool, or by a peer
    inherited = False  # it was said in the session from which this one was forked
    is_imported = False  # it is inherited from a session of another client, where it can still be read
    as_sent = ""  # a prompt with the blocks that an editor added to it, as hooks get it; "" if it is `text`
