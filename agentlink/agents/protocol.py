"""What each client's modules provide. Only the type checker reads this file."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, Protocol

from ..records import Damage, Entry, Event, Reply, Session
from .claude import capture as claude_capture
from .claude import delivery as claude_delivery
from .claude import hooks as claude_hooks
from .claude import presence as claude_presence
from .claude import setup as claude_setup
from .claude import transcripts as claude_transcripts
from .codex import capture as codex_capture
from .codex import delivery as codex_delivery
from .codex import hooks as codex_hooks
from .codex import presence as codex_presence
from .codex import setup as codex_setup
from .codex import transcripts as codex_transcripts
from .routes import Offer, Trace
from .settings import Diagnosis, Edit, Wanted


class Hooks(Protocol):
    """Imported by every hook call, so it must stay light."""

    CONTEXT_BYTES: int

    def decode(self, payload: dict[str, Any]) -> Event | None:
        """None for an event that agentlink has no use for."""

    def encode(self, event: Event, reply: Reply, payload: dict[str, Any]) -> tuple[str, str, int]:
        """Stdout, stderr and the exit code."""

    def unfiltered_size(self, size: int, failed: bool) -> int:
        """How much of a command's output the client would show the model."""


class Transcripts(Protocol):
    def sessions(self, id: str = "") -> list[Session]:
        """Every transcript, or the one with this id, without opening any."""

    def subagents(self, prefix: str) -> list[Session]:
        """Transcripts that `sessions` leaves out, but that can be read by id."""

    def summarise(self, session: Session) -> None:
        """Fill in what the two ends of the transcript tell. Raises OSError or ValueError if it is unreadable."""

    def names(self) -> dict[str, str]:
        """Titles that are kept outside the transcripts, by session id."""

    def newest_first(
        self, session: Session, damage: Damage, actions: bool, start: int | None = None
    ) -> Iterator[Entry]:
        """The history, read lazily from its end, or from the message whose position is `start`."""

    def mentions(self, session: Session, text: str) -> bool:
        """Whether `text` was in a command's result, as the model got it."""


class Presence(Protocol):
    def open_sessions(self, known: list[Session], id: str = "") -> list[Session]:
        """Set the state of the open ones among `known`, and return those, with any that have no transcript yet."""

    def caller(self, meta: dict[str, Any] | None) -> str:
        """The id of the session making this MCP call or, with `meta` None, running this command; or ""."""

    def shell_session(self) -> str:
        """The id of the session that this process's environment says it was started by; or ""."""

    def home(self) -> str: ...


class Delivery(Protocol):
    def offer(self, session: Session) -> Offer: ...

    def send(self, session: Session, sender: str, text: str) -> str:
        """Hand `text` to the offered route, and return a receipt if it can be withdrawn."""

    def withdraw(self, session_id: str, receipt: str) -> bool: ...

    def trace(self, session: Session, marker: str, start: int) -> Trace:
        """What the transcript, from byte `start`, shows of the message that holds `marker`."""

    def ask_fork(self, session: Session, text: str, wanted: Callable[[], bool]) -> tuple[str, int]:
        """The answer of a throwaway read-only fork, and the tokens it used."""

    def longest_wait(self) -> float:
        """How long a tool call may take before this client gives up on it."""


class Capture(Protocol):
    """How a shell command's output is caught before the model sees it."""

    def prepare(self, event: Event, reply: Reply, worth_catching: Callable[[str], bool]) -> None: ...

    def trapped(self, script: str) -> tuple[str, str, str] | None:
        """In a shell's EXIT trap: the command, the session's id, and the file to rewrite."""


class Setup(Protocol):
    TESTED_VERSION: str

    def install(self, wanted: Wanted, added: list[str]) -> list[Edit]:
        """The changes to make. `added` gathers what `uninstall` could not tell from the user's own."""

    def uninstall(self, added: list[str]) -> list[Edit]: ...

    def entries(self, wanted: Wanted) -> dict[str, str]:
        """By file, what `install` would write if the file were empty."""

    def hook_groups(self, command: list[str]) -> dict[str, list[dict[str, Any]]]: ...

    def server_command(self) -> list[str]:
        """The registered server's command line, or []."""

    def checks(self) -> list[Diagnosis]: ...


_hooks: tuple[Hooks, ...] = (claude_hooks, codex_hooks)
_transcriptss: tuple[Transcripts, ...] = (claude_transcripts, codex_transcripts)
_presences: tuple[Presence, ...] = (claude_presence, codex_presence)
_deliveries: tuple[Delivery, ...] = (claude_delivery, codex_delivery)
_captures: tuple[Capture, ...] = (claude_capture, codex_capture)
_setups: tuple[Setup, ...] = (claude_setup, codex_setup)
