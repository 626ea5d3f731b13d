"""Default implementations of the functions and optional modules that a client's folder leaves out.

They assume that a session is a file whose id is a UUID. Optional features, such as sending messages and capturing
command output, do nothing or raise an error.
"""

from __future__ import annotations

import os

from .. import files
from ..errors import AgentlinkError
from ..records import Usage, is_uuid
from .routes import Offer, Trace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from ..records import Event, Note, Reply, Session
    from .job import Answer, Ending, Job, Launch, Progress
    from .protocol import Stage
    from .shell_call import ShellCall

CAPTURE = ""
_NO_ROUTE = "agentlink has no way to reach its client; read the session instead"
_NO_START = "agentlink has no way to start that client"
_USUAL_TOOL_TIMEOUT = 60


def is_whole_id(text: str) -> bool:
    return is_uuid(text)


def temporary_folders(usual: list[str]) -> list[str]:
    return []


def left_out() -> list[str]:
    return []


def subagents(prefix: str) -> list[Session]:
    return []


def refresh(session: Session) -> None:
    status = os.stat(session.path)
    session.size = status.st_size
    session.updated_at = status.st_mtime


def exists(path: str) -> bool:
    return os.path.exists(path)


def names() -> dict[str, str]:
    return {}


def usage(session: Session) -> Usage:
    return Usage()


def terminal_process(session: Session) -> int:
    return 0


def offer(session: Session) -> Offer:
    found = Offer()
    found.control = "refuse"
    found.control_why = _NO_ROUTE
    return found


def cursor(session: Session) -> int:
    return files.size_of(session.path)


def send(session: Session, sender: str, text: str) -> str:
    raise AgentlinkError(_NO_ROUTE)


def withdraw(session_id: str, receipt: str) -> bool:
    return False


def trace(session: Session, marker: str, start: int) -> Trace:
    return Trace("unseen")


def why_unguarded(session: Session) -> str:
    return ""


def project_variables(folders: list[str]) -> set[str]:
    return set()


def launch(job: Job) -> Launch:
    raise AgentlinkError(_NO_START)


def progress(job: Job, printed: str) -> Progress:
    raise AgentlinkError(_NO_START)


def answer(job: Job, ending: Ending) -> Answer:
    raise AgentlinkError(_NO_START)


def may_read(top: str) -> Callable[[str], bool]:
    return lambda file: True


def resume_arguments(session: Session) -> list[str]:
    raise AgentlinkError(_NO_START)


def start_arguments(prompt: str) -> list[str]:
    raise AgentlinkError(_NO_START)


def longest_wait() -> float:
    return _USUAL_TOOL_TIMEOUT


def prepare(event: Event, reply: Reply, worth_catching: Callable[[str], bool]) -> None:
    pass


def recorded(session: Session, worth_catching: Callable[[str], bool]) -> Iterator[ShellCall]:
    return iter(())


def trapped(script: str) -> tuple[str, str, str] | None:
    return None


def run_command(stage: Stage, command: str) -> tuple[int, str]:
    return stage.shell("/bin/sh", command)


def write_session(stage: Stage, prompt: str) -> str:
    return ""


def notes_on(folder: str) -> list[Note]:
    return []
