"""Data classes that describe a background session, shared by `agents/unattended.py` and each client's folder."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field

from ..errors import AgentlinkError
from ..records import Session

LONGEST_SECONDS = 600
LONGEST_WORK_SECONDS = 6 * 3600


@dataclass
class Work:
    """The extra details of a job for a worker: a session that may edit its own worktree, and is kept afterwards."""

    ticket: str
    checkout: str  # the git checkout that the job was sent from
    off_limits: list[str]  # folders that it may not write to, whatever the user's settings allow
    model: str  # "" for the user's default
    instructions: str  # the text of files such as CLAUDE.md, which a client that ignores the project does not load
    on_session: Callable[[str], None]  # is given the session's id, once that is known


@dataclass
class Progress:
    """A worker's session id and whether its turn has ended, as far as its output shows."""

    session_id: str
    has_ended: bool


@dataclass
class Job:
    """A request to run one turn of a client in the background, with `text` as the prompt.

    - Without `original`, the turn runs in a new session.
    - With `original` alone, it runs in a fork: a temporary, read-only copy of that session.
    - With both `original` and `work`, it resumes `original` itself, which is a worker's session.
    """

    agent: str
    folder: str  # where it runs
    text: str
    original: Session | None = None
    began_in: str = ""  # the folder of the session under review, or of a job's sender; its deny rules hold too
    asked_from: str = ""  # the folder of the session that asked
    wanted: Callable[[], bool] = lambda: True  # the session is stopped once this returns False
    work: Work | None = None
    # `unattended.run` fills these in.
    scratch: str = ""  # an empty folder that is named by a new UUID, and deleted afterwards
    inherited_tokens: int = 0  # tokens that `original` has used, if the client's count includes them; set by `launch`
    cleanup: ExitStack = field(default_factory=ExitStack)  # closed once the session has ended

    @property
    def ruled_folders(self) -> list[str]:
        """Return the folders whose deny rules apply: the job's own folder, then that of the session it came from."""
        return list(dict.fromkeys(filter(None, (self.folder, self.began_in))))


@dataclass
class Launch:
    """The arguments, input, folder and environment with which a client's program is started for a job."""

    arguments: list[str]
    stdin: str
    folder: str
    variables: dict[str, str] = field(default_factory=dict)  # on top of those that it inherits
    withheld: list[str] = field(default_factory=list)  # the variables that it must not inherit
    users_variables: dict[str, str] = field(default_factory=dict)  # those that it takes from the user's own settings


@dataclass
class Ending:
    """The exit code, stdout and stderr of a client's program."""

    code: int
    out: str
    err: str


@dataclass
class Answer:
    """The session's final message, and the tokens that the turn used."""

    text: str
    tokens: int


class OtherProvider(AgentlinkError):
    """Raised instead of starting a session that might use the wrong model provider or the wrong login."""

    def __init__(self, why: str, instead: str = "read the session, or ask it while it is open") -> None:
        super().__init__(f"it was not started, as it might use another provider or login: {why}; {instead}")
