"""What a client's folder provides. Only the type checker reads this file.

Outside `agents/`, `Session.path` is only compared and shown, and `Session.size` and `Entry.position` are only compared.
So a session need not be a file: its path need only differ from every other session's.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Protocol

from ..records import Damage, Entry, Event, Note, Reply, Session, Usage
from . import defaults
from .job import Answer, Ending, Job, Launch, Progress
from .routes import Offer, Trace
from .settings import Diagnosis, FileChange, Wanted
from .shell_call import ShellCall


class Facts(Protocol):
    """The constants and small functions with which a client's `__init__` module describes the client.

    Every hook call imports that module, so it must be quick to import.
    """

    LABEL: str  # the client's name as people write it
    SESSION_VARIABLES: tuple[str, ...]  # the environment variables that tie a process to one session
    SLASH_COMMANDS: tuple[str, ...]  # those that only steer the client, and so set no task
    WRAPPER_TAGS: tuple[str, ...]  # the tags around the client's own messages, which no peer may forge
    # If it keeps API keys from its hooks, it also has KEYLESS_VARIABLES: those that only its hooks get.
    # If it keeps them from its servers, it has KEYLESS_SERVER_VARIABLE, one that it sets for those.
    # If that is only a login of its own, WITHHELD names it.
    # If agentlink starts it, it has VARIABLES, which its program needs, and PROVIDER_VARIABLES, which choose its
    # provider. If not all of those always count, `provider_in(environment)` picks them.
    # If it cuts a prompt hook's reply short, it has HANDOFF_ROUTE: see `agents.BY_HOOK`. With BY_STDIN it also
    # has `as_plain_text(text)`, which keeps it from attaching the files that the text names.
    # KEY_VARIABLES hold the API keys that its hooks can see. If an option can move its provider, a hook asks
    # `has_address_option()` whether its session was given one.
    # If it can come without a program on PATH, a hook asks `bundled_program()` for the one that runs.
    # If each of its accounts has a folder, HOME_VARIABLE chooses that, and USUAL_HOME is the one without it.
    # If a reviewer gets no tool that reads files, it has REVIEWER_CAN_READ = False.

    def home(self, *parts: str) -> str:
        """Return a path in the folder where the client keeps its sessions."""

    def is_whole_id(self, text: str) -> bool:
        """Tell whether `text` has the shape of a complete session id. By default that is a UUID."""

    def temporary_folders(self, usual: list[str]) -> list[str]:
        """Return the other folders that $TMPDIR may name inside the client's sandbox. By default there are none."""


class Hooks(Protocol):
    """Translates the client's hook payloads and replies. Every hook call imports it, so it must stay light."""

    CONTEXT_BYTES: int

    def decode(self, payload: dict[str, Any]) -> Event | None:
        """Return the event in a payload, or None if agentlink has no use for it."""

    def encode(self, event: Event, reply: Reply, payload: dict[str, Any]) -> tuple[str, str, int]:
        """Return the stdout, stderr and exit code that give the client our reply."""

    def unfiltered_size(self, size: int, failed: bool) -> int:
        """Return how much of a command's output the client would show the model."""


class OwnTranscripts(Protocol):
    """The functions that each client must write to list its sessions and read their transcripts."""

    def sessions(self, id: str = "") -> list[Session]:
        """Return every transcript, or the one with this id, without opening any."""

    def summarise(self, session: Session) -> None:
        """Set the session's details, such as its folder and title, from the start and end of its transcript.

        Raises OSError or ValueError if the transcript is unreadable.
        """

    def newest_first(
        self, session: Session, damage: Damage, with_actions: bool, start: int | None = None
    ) -> Iterator[Entry]:
        """Return the history, read lazily from its end, or from the message whose position is `start`."""

    # A client may also have `outline(session, damage, start)`. It is like `newest_first` with actions, but quicker,
    # since it need only give prompts, summaries, plans, edits and the commands that commit.

    def mentions(self, session: Session, text: str) -> bool:
        """Tell whether `text` was in a command's result, as the model got it."""


class Transcripts(OwnTranscripts, Protocol):
    """All functions for reading a client's transcripts: the required ones, and those that have a default."""

    def left_out(self) -> list[str]:
        """Return a sentence for each kind of history on the disk that `sessions` does not list."""

    def subagents(self, prefix: str) -> list[Session]:
        """Return the subagents' sessions whose id starts with `prefix`. `sessions` does not list them."""

    def refresh(self, session: Session) -> None:
        """Set `size` and `updated_at` to what they are now. Raises OSError if the transcript is gone."""

    def exists(self, path: str) -> bool:
        """Tell whether the transcript that once had this `Session.path` is still there, in whichever home."""

    def usage(self, session: Session) -> Usage:
        """Return what the transcript's end tells of the context's size and the quota. Raises OSError."""

    def names(self) -> dict[str, str]:
        """Return titles that are kept outside the transcripts, by session id."""


class OwnPresence(Protocol):
    """Tells which sessions are open, and which one is calling us."""

    def open_sessions(self, known: list[Session], id: str = "") -> list[Session]:
        """Return the open sessions with their state set: those among `known`, and any with no transcript yet."""

    def caller(self, meta: dict[str, Any] | None) -> str:
        """Return the id of the session making this MCP call or, with `meta` None, running this command; or ""."""

    def shell_session(self) -> str:
        """Return the id of the session that this process's environment says it was started by; or ""."""


class Presence(OwnPresence, Protocol):
    """All functions for finding a client's open sessions: the required ones, and one that has a default."""

    def terminal_process(self, session: Session) -> int:
        """Return the process that shows an open session whose `pid` is not known, or 0."""


class OwnDelivery(Protocol):
    """The functions that a client must write so that its sessions can be sent messages and their answers read."""

    def offer(self, session: Session) -> Offer:
        """Return how the session can be reached right now, within the user's settings."""

    def why_unguarded(self, session: Session) -> str:
        """Return why an open session may run any command unasked, as words that follow "the session"; or ""."""

    def send(self, session: Session, sender: str, text: str) -> str:
        """Send `text` to the session. Return an id with which `withdraw` can take it back, or "" if it cannot."""

    def trace(self, session: Session, marker: str, start: int) -> Trace:
        """Return whether the message that holds `marker` was read or answered, from the transcript after `start`."""

    def resume_arguments(self, session: Session) -> list[str]:
        """Return the arguments with which the client's program reopens the session in a terminal."""

    def start_arguments(self, prompt: str) -> list[str]:
        """Return the arguments with which it opens a new session in a terminal. Every user can read `prompt` there."""

    def longest_wait(self) -> float:
        """Return how long a tool call may take before this client gives up on it."""


class Delivery(OwnDelivery, Protocol):
    """All functions for sending messages to a client's sessions: the required ones, and those that have a default."""

    def cursor(self, session: Session) -> int:
        """Return where the transcript ends now. `trace` is later given this number, and 0 means the beginning."""

    def withdraw(self, session_id: str, receipt: str) -> bool:
        """Take a sent message back, and return whether that worked."""

    def may_read(self, top: str) -> Callable[[str], bool]:
        """Return a function that tells whether the user's rules let the client read a file of `top` without asking."""


class Unattended(Protocol):
    """The optional functions that a client writes so that agentlink can run its sessions in the background."""

    def project_variables(self, folders: list[str]) -> set[str]:
        """Return the names of the variables that this process may have from the client's settings in these projects."""

    def launch(self, job: Job) -> Launch:
        """Return the command line and environment for a job, such that the project's settings can only restrict it.

        Raises OtherProvider if the job might use the wrong model provider or login.
        """

    def answer(self, job: Job, ending: Ending) -> Answer:
        """Return the answer in what the program printed.

        Raises AgentlinkError, with the client's reason, if it failed.
        """


class Working(Unattended, Protocol):
    """The functions of a client that can also run as a worker: a background session that edits its own git worktree."""

    def progress(self, job: Job, printed: str) -> Progress:
        """Return a worker's session id and whether it has finished, from the start and end of its output so far."""


class Capture(Protocol):
    """The functions that send shell output through the filter, for a client whose hooks cannot replace that output."""

    def prepare(self, event: Event, reply: Reply, worth_catching: Callable[[str], bool]) -> None:
        """Arrange, as a session or a command starts, for output to pass through the filter."""

    def trapped(self, script: str) -> tuple[str, str, str] | None:
        """Return the command, the session's id and the output file of the shell call that is ending; or None.

        It is called from the shell's EXIT trap, and `script` is the text that the shell was given to run.
        """


class ShellCalls(Protocol):
    """Reads past commands with their output, for `stats --replay`. A client may leave this module out."""

    def recorded(self, session: Session, worth_catching: Callable[[str], bool]) -> Iterator[ShellCall]:
        """Yield the shell commands that a session and its subagents ran, with their output.

        Raises OSError if the transcript is unreadable.
        """


class Notes(Protocol):
    """Reads the notes that the client keeps by itself. A client may leave this module out. Hooks import it."""

    def notes_on(self, folder: str) -> list[Note]:
        """Return the client's current notes on the project that `folder` is in; none if they are switched off."""


class Serving(Protocol):
    """An optional module that is told when our MCP server starts, so that it can track which sessions are open."""

    def begin(self) -> None:
        """Record that agentlink's MCP server is starting. It is called whichever client started the server."""


class Setup(Protocol):
    """Registers agentlink in the client's settings, and checks that it works there."""

    TESTED_VERSION: str

    def install(self, wanted: Wanted, added: list[str]) -> list[FileChange]:
        """Return the changes to settings files that register agentlink.

        Entries that look like the user's own are noted in `added`, so that `uninstall` knows to remove them.
        """

    def uninstall(self, added: list[str]) -> list[FileChange]:
        """Return the changes that take our entries out again."""

    def entries(self, wanted: Wanted) -> dict[str, str]:
        """Return, by file, what `install` would write if the file were empty."""

    def hook_groups(self, command: list[str]) -> dict[str, list[dict[str, Any]]]:
        """Return our hook entries by event, each of which runs `command`."""

    def repository_files(self) -> Mapping[str, dict[str, Any] | str]:
        """Return the content of the client's generated files in this repository, such as plugin manifests, by path."""

    def is_allowed(self, tool: str) -> bool:
        """Tell whether the settings, as they now stand, let a model use one of our tools with no prompt."""

    def server_command(self) -> list[str]:
        """Return the command line of the server that the client would start, or []."""

    def server_obstacle(self) -> str:
        """Return what keeps the client from loading our registered server, with the fix; or ""."""

    def checks(self) -> list[Diagnosis]:
        """Return what else `doctor` should report.

        The filter counts as off while a check named "NAME hooks", "NAME trust", "NAME shell" or "NAME rules" is not ok.
        A client that cannot be filtered says why in "NAME filter".
        """


class Stage(Protocol):
    """The temporary home folder in which `doctor --self-test` runs hooks and shell commands."""

    home: str

    def hook(self, agent: str, payload: dict[str, Any], **env: str) -> dict[str, Any]:
        """Fire our hook, and return its reply."""

    def shell(self, program: str, script: str, output_file: str = "") -> tuple[int, str]:
        """Run a script, and return its exit code and all that it printed, into a pipe or into that file."""


class Rehearsal(Protocol):
    """Imitates the client, so that `doctor --self-test` can test agentlink without it. This module is optional."""

    CAPTURE: str  # what the client's way to catch a command's output is called, or ""

    def run_command(self, stage: Stage, command: str) -> tuple[int, str]:
        """Run a command as the client would, hooks and all. Return its exit code, and what the model would get."""

    def write_session(self, stage: Stage, prompt: str) -> str:
        """Leave a transcript that holds a prompt, and return its session's id; or ""."""


# Each client's `__init__` assigns its modules to this type, which makes the type checker compare them with the above.
Modules = tuple[OwnTranscripts, OwnPresence, Hooks, Setup, OwnDelivery, Capture, ShellCalls, Rehearsal]
_DEFAULTS: tuple[Delivery, Capture, ShellCalls, Rehearsal] = (defaults, defaults, defaults, defaults)
_DEFAULT_NOTES: Notes = defaults
_DEFAULT_UNATTENDED: Unattended = defaults
