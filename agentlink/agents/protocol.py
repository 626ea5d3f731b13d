"""The interfaces that each client's folder implements. Only the type checker reads this file.

To add a client, add one folder to `agents/`. Its name is the client's: the `agent` argument, the `NAME_command`
setting, `install`, `doctor` and `hook NAME` all follow from it. Write only what differs, since a missing function is
looked up in `defaults.py`. The modules `__init__`, `transcripts`, `presence`, `hooks` and `setup` are required. Without
the others:

- `delivery`: its sessions refuse messages, and cannot be resumed.
- `unattended`: it cannot be forked, and gives no second opinion.
- `notes`: other clients are not given the notes that it keeps on a project.
- `capture`: only the shell output that a hook's reply can replace is filtered.
- `shell_calls`: `stats --replay` leaves its sessions out.
- `serving`: `presence` has only the client's own records and our hooks' to go by.
- `rehearsal`: `doctor --self-test` leaves it out.

While writing them:

- Assign the modules to `Modules` in `__init__`, as the other clients do, so that mypy checks them.
- With `HOME_VARIABLE` and `USUAL_HOME` it can have several accounts. Its `home()` then follows
  `with accounts.of(session)`, and reading a transcript must need only its path.
- A session need not be a file. Other code only compares `Session.path`, `Session.size` and `Entry.position`. So the
  path must be unique, the size or time must change with the history, and positions must rise through it.
- If it drops context that is given at a start, leave `takes_context` false and set `late_start` on the next prompt.
- If its payloads do not name their event, register the hook as `hook NAME EVENT`.
- SQL for its own database goes in its `database.py`, and its files in the store go in `clients/NAME/`.
- The modules beside this one help with JSON lines, hook entries, programs, read rules, and JSON or TOML settings.
- A user who lacks the client must pay nothing for it: it is not in `agents.in_use()` until its `home()` exists.

Then give it a column in docs/clients.md, recorded samples in `tests/samples/`, and a scripted model in
`tests/clients/`.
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
    SLASH_COMMANDS: tuple[str, ...]  # built-in commands, such as /clear, that give the model no task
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
        """Return the client's home folder, such as `~/.codex`, joined with the path components `parts`."""

    def is_whole_id(self, text: str) -> bool:
        """Tell whether `text` has the shape of a complete session id. By default that is a UUID."""

    def temporary_folders(self, usual: list[str]) -> list[str]:
        """Return the other folders that $TMPDIR may name inside the client's sandbox. By default there are none."""


class Hooks(Protocol):
    """Translates between the client's hook JSON and agentlink's `Event` and `Reply`.

    Every hook call imports this module, so it must be quick to import.
    """

    CONTEXT_BYTES: int

    def decode(self, payload: dict[str, Any]) -> Event | None:
        """Convert the JSON that the client sent to a hook into an Event, or return None if agentlink ignores it."""

    def encode(self, event: Event, reply: Reply, payload: dict[str, Any]) -> tuple[str, str, int]:
        """Convert `reply` into the stdout, stderr and exit code that the client expects from the hook."""

    def unfiltered_size(self, size: int, failed: bool) -> int:
        """Return how much of a command's output of `size` bytes the model sees after the client truncates it."""


class OwnTranscripts(Protocol):
    """The functions that each client must implement to list its sessions and read their transcripts."""

    def sessions(self, id: str = "") -> list[Session]:
        """List the client's sessions, or only the one with this `id`, without reading their transcripts."""

    def summarise(self, session: Session) -> None:
        """Set the session's details, such as its folder and title, from the start and end of its transcript.

        Raises OSError or ValueError if the transcript is unreadable.
        """

    def newest_first(
        self, session: Session, damage: Damage, with_actions: bool, start: int | None = None
    ) -> Iterator[Entry]:
        """Yield the session's messages lazily, newest first, from the end or from the position `start`.

        With `with_actions`, tool calls are included too. Unreadable lines and files are recorded in `damage`.
        """

    # A client may also have `outline(session, damage, start)`. It is like `newest_first` with actions, but quicker,
    # since it need only give prompts, summaries, plans, edits and the commands that commit.

    def mentions(self, session: Session, text: str) -> bool:
        """Return True if `text` occurs in the output of one of the session's commands, as the model received it."""


class Transcripts(OwnTranscripts, Protocol):
    """All functions for reading a client's transcripts: the required ones, and those that have a default."""

    def left_out(self) -> list[str]:
        """Return a warning for each kind of stored history that `sessions` cannot list, such as an old file format."""

    def subagents(self, prefix: str) -> list[Session]:
        """Return the subagents' sessions whose id starts with `prefix`. `sessions` does not list them."""

    def refresh(self, session: Session) -> None:
        """Update `session.size` and `session.updated_at` from the transcript. Raises OSError if it is gone."""

    def exists(self, path: str) -> bool:
        """Return True if the transcript with this `Session.path` still exists, in any of the client's accounts."""

    def usage(self, session: Session) -> Usage:
        """Return the session's context size and the time its quota resets, read from the end of its transcript.

        Raises OSError if the transcript is unreadable.
        """

    def names(self) -> dict[str, str]:
        """Return titles that are kept outside the transcripts, by session id."""


class OwnPresence(Protocol):
    """The functions that each client must implement to find its open sessions, and the one calling agentlink."""

    def open_sessions(self, known: list[Session], id: str = "") -> list[Session]:
        """Return the client's open sessions, or only the one with this `id`, with `state` set (such as "busy").

        The objects in `known` are reused. An open session that has no transcript yet gets a new Session.
        """

    def caller(self, meta: dict[str, Any] | None) -> str:
        """Return the id of this client's session that is calling agentlink, or "" if there is none.

        `meta` is the `_meta` field of an MCP tool call, or None if agentlink was run as a shell command.
        """

    def shell_session(self) -> str:
        """Return the id of the session that started this process, according to the environment variables; or ""."""


class Presence(OwnPresence, Protocol):
    """All functions for finding a client's open sessions: the required ones, and one that has a default."""

    def terminal_process(self, session: Session) -> int:
        """Return the pid of the terminal program that displays an open session, or 0 if it cannot be found.

        This is used when `session.pid` is not known.
        """


class OwnDelivery(Protocol):
    """The functions that a client must implement so that its sessions can receive messages and answer them."""

    def offer(self, session: Session) -> Offer:
        """Return how a message can be delivered to the session right now, and whether the user's settings allow it."""

    def why_unguarded(self, session: Session) -> str:
        """Return the reason that an open session can run any command without approval, or "" if it cannot.

        The text completes a sentence that starts with "the session", as in "runs with no sandbox".
        """

    def send(self, session: Session, sender: str, text: str) -> str:
        """Send `text` to the session. Return an id with which `withdraw` can cancel it, or "" if that is impossible."""

    def trace(self, session: Session, marker: str, start: int) -> Trace:
        """Find out from the session's transcript whether a message was delivered or answered.

        `marker` is a string that identifies the message, and `start` is the position from which to search.
        """

    def resume_arguments(self, session: Session) -> list[str]:
        """Return the arguments with which the client's program reopens the session in a terminal."""

    def start_arguments(self, prompt: str) -> list[str]:
        """Return the arguments with which the client's program starts an interactive session with `prompt`.

        Other users of the machine can see command lines, so `prompt` must hold nothing private.
        """

    def longest_wait(self) -> float:
        """Return how many seconds an MCP tool call may take before this client stops waiting for it."""


class Delivery(OwnDelivery, Protocol):
    """All functions for sending messages to a client's sessions: the required ones, and those that have a default."""

    def cursor(self, session: Session) -> int:
        """Return the position of the transcript's current end, to be passed later as `start` to `trace`.

        The position 0 means the beginning of the transcript.
        """

    def withdraw(self, session_id: str, receipt: str) -> bool:
        """Cancel a queued message, given the id that `send` returned. Return True if it was cancelled in time."""

    def may_read(self, top: str) -> Callable[[str], bool]:
        """Return a predicate for whether the user's rules let the client read a file in worktree `top` unprompted."""


class Unattended(Protocol):
    """The optional functions that a client implements so that agentlink can run its sessions in the background."""

    def project_variables(self, folders: list[str]) -> set[str]:
        """Return the names of the environment variables that the projects `folders` may have set in this process.

        A project sets them in its settings for this client, and agentlink inherits them from the client's session.
        """

    def launch(self, job: Job) -> Launch:
        """Return the command line and environment that run `job`.

        The project's settings may be untrusted, so they must only be able to restrict the session, never to grant it
        anything. Raises OtherProvider if the job might use the wrong model provider or login.
        """

    def answer(self, job: Job, ending: Ending) -> Answer:
        """Extract the session's final message and token count from the output of the client's finished program.

        Raises AgentlinkError, with the client's own error message, if the program failed.
        """


class Working(Unattended, Protocol):
    """The functions of a client that can also run as a worker: a background session that edits its own git worktree."""

    def progress(self, job: Job, printed: str) -> Progress:
        """Return a worker's session id and whether it has finished, from the start and end of its output so far."""


class Capture(Protocol):
    """The functions that send shell output through the filter, for a client whose hooks cannot replace that output."""

    def prepare(self, event: Event, reply: Reply, worth_catching: Callable[[str], bool]) -> None:
        """Set up the shell so that command output passes through agentlink's filter.

        It is called from a hook, when a session or a command starts. `worth_catching(command)` returns True for a
        command whose output the filter can shorten.
        """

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
    """Reads the client's own memory notes, such as Claude Code's auto memory.

    This module is optional. Hooks import it, so it must be quick to import.
    """

    def notes_on(self, folder: str) -> list[Note]:
        """Return the client's own memory notes on the project that contains `folder`, or [] if that feature is off."""


class Serving(Protocol):
    """An optional module that is told when our MCP server starts, so that it can track which sessions are open."""

    def begin(self) -> None:
        """Record that agentlink's MCP server is starting. It is called whichever client started the server."""


class Setup(Protocol):
    """Registers agentlink in the client's settings, and checks that it works there."""

    TESTED_VERSION: str

    def install(self, wanted: Wanted, added: list[str]) -> list[FileChange]:
        """Return the changes to the client's settings files that register agentlink, without writing anything.

        Some new entries, such as permission rules, cannot be told apart from the user's own. Those are appended to
        `added`, so that `uninstall` can remove them later.
        """

    def uninstall(self, added: list[str]) -> list[FileChange]:
        """Return the changes to settings files that remove agentlink. `added` is the list that `install` filled in."""

    def entries(self, wanted: Wanted) -> dict[str, str]:
        """Return the text that `install` would write to each settings file if that file were empty, keyed by path."""

    def hook_groups(self, command: list[str]) -> dict[str, list[dict[str, Any]]]:
        """Return agentlink's entries for the client's `hooks` table, keyed by event name. Each runs `command`."""

    def repository_files(self) -> Mapping[str, dict[str, Any] | str]:
        """Return the content of the client's generated files in this repository, such as plugin manifests, by path."""

    def is_allowed(self, tool: str) -> bool:
        """Return True if the client's settings let the model call agentlink's MCP tool `tool` without approval."""

    def server_command(self) -> list[str]:
        """Return the command line with which the client starts agentlink's MCP server, or [] if none is registered."""

    def server_obstacle(self) -> str:
        """Return why the client will not load agentlink's registered MCP server, and how to fix that; or ""."""

    def checks(self) -> list[Diagnosis]:
        """Return the client-specific lines of the `agentlink doctor` report.

        `doctor` reports the output filter as off if a line named "CLIENT hooks", "CLIENT trust", "CLIENT shell" or
        "CLIENT rules" is not ok. A client whose output can never be filtered gives the reason in a line named "CLIENT
        filter".
        """


class Stage(Protocol):
    """The temporary home folder in which `doctor --self-test` runs hooks and shell commands."""

    home: str

    def hook(self, agent: str, payload: dict[str, Any], **env: str) -> dict[str, Any]:
        """Run agentlink's hook for the client `agent` with `payload` as its input, and return its parsed JSON reply."""

    def shell(self, program: str, script: str, output_file: str = "") -> tuple[int, str]:
        """Run `script` with the shell `program`, and return its exit code and its combined stdout and stderr.

        The output is collected through a pipe or, if `output_file` is given, in that file.
        """


class Rehearsal(Protocol):
    """Imitates the client, so that `doctor --self-test` can test agentlink without it. This module is optional."""

    CAPTURE: str  # what the client's way to catch a command's output is called, or ""

    def run_command(self, stage: Stage, command: str) -> tuple[int, str]:
        """Run a shell command as the client would, with hooks. Return the exit code and what the model would see."""

    def write_session(self, stage: Stage, prompt: str) -> str:
        """Write a fake transcript that contains `prompt`. Return its session id, or "" if this is not supported."""


# Each client's `__init__` assigns its modules to this type, which makes the type checker compare them with the above.
Modules = tuple[OwnTranscripts, OwnPresence, Hooks, Setup, OwnDelivery, Capture, ShellCalls, Rehearsal]
_DEFAULTS: tuple[Delivery, Capture, ShellCalls, Rehearsal] = (defaults, defaults, defaults, defaults)
_DEFAULT_NOTES: Notes = defaults
_DEFAULT_UNATTENDED: Unattended = defaults
