"""Reaches a Copilot CLI session through our hooks or a fork, and finds the answer in its log."""

from __future__ import annotations

import os
import tempfile

from ... import config, files, markers, paths, startup
from ...errors import AgentlinkError
from ...files import as_object
from .. import programs
from ..routes import INBOX, INTERRUPTED, NO_WORDS, SHARED_TURN, Offer, Trace
from . import NAME, events, messages, presence, user_config

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from ...records import Session

_USUAL_TIMEOUT_MS = 180_000
_CALL_ENDED = "assistant.turn_end"  # it follows every call of the model
_TRACED = (messages.USER, messages.ASSISTANT, messages.RESULT, _CALL_ENDED, *messages.STOPS)
_NO_TOOLS = ("--available-tools=none",)  # with no value it would leave every tool on
# A read outside the folder needs an approval, which nobody is there to give.
_ONLY_READING = ("--available-tools=view,grep,rg,glob", "--disallow-temp-dir")
_UNSHARED = ("--silent", "--disable-builtin-mcps", "--no-remote-export")
# What a fork takes from the user's files. The two of the login name an account, and hold no token.
_LOGIN = ("lastLoggedInUser", "loggedInUsers")
_SETTINGS = ("model", "contextTier", "autoUpdate", "proxyUrl", "proxyKerberosServicePrincipal")
_NO_PROVIDER = (
    "uses its user's own model provider, and without that one's COPILOT_PROVIDER_ variables the conversation would go "
    "to GitHub. Copilot CLI keeps them from its own tools, so ask from a terminal or a client that has them"
)


def offer(session: Session) -> Offer:
    found = Offer(why=_why_unreachable(session))
    found.route, found.wakes_for_notices = "" if found.why else INBOX, False
    if _lacks_provider(session.path):
        found.no_fork = f"it {_NO_PROVIDER}"
    return found


def _why_unreachable(session: Session) -> str:
    if session.state == "closed":
        return "is closed"
    if session.headless:
        return "is a running `copilot -p`, whose turn must not be extended"
    if session.state == "idle":
        return "is idle, and Copilot CLI can only be woken through its experimental features"
    if not markers.has_hooks(NAME, session.id):
        return "runs without agentlink's hooks"
    if not config.load()["ask_unsandboxed"] and user_config.lacks_approvals(session):
        return "asks for no approvals, so a peer could make it do anything (setting: ask_unsandboxed)"
    return ""


def _lacks_provider(log: str) -> bool:
    return not os.environ.get("COPILOT_PROVIDER_BASE_URL") and user_config.uses_own_provider(log)


def send(session: Session, sender: str, text: str) -> str:
    raise AgentlinkError("Copilot CLI takes messages only from its hooks")


def withdraw(session_id: str, receipt: str) -> bool:
    return False


def longest_wait() -> float:
    chosen = user_config.server().get("timeout")
    return (chosen if isinstance(chosen, (int, float)) and chosen > 0 else _USUAL_TIMEOUT_MS) / 1000


def cursor(session: Session) -> int:
    return files.size_of(session.path)


def trace(session: Session, marker: str, start: int) -> Trace:
    state = "unseen"
    later = (record for record in events.forwards(session.path, _TRACED, start) if not record.actor)
    for record in later:
        if record.type == messages.USER and record.text("content").startswith(marker):
            return _ending(later)
        if marker in record.text("transformedContent") or marker in messages.shown(record):
            state = "delivered"
    return Trace(state)


def _ending(later: Iterator[events.Record]) -> Trace:
    """How the turn that a peer began has ended, if it has. One reply of the model's can take several messages."""
    words, goes_on = "", True
    for record in later:
        if messages.is_prompt(record):
            return Trace("lost", SHARED_TURN)
        if reason := messages.why_stopped(record):
            return Trace("lost", INTERRUPTED if record.type == "abort" else f"its model failed: {reason[:300]}")
        if record.type == messages.ASSISTANT:
            words, goes_on = record.text("content").strip() or words, bool(record.data.get("toolRequests"))
        elif record.type == _CALL_ENDED and not goes_on:
            return Trace("answered", words) if words else Trace("lost", NO_WORDS)
        elif record.type == _CALL_ENDED:
            words = ""
    return Trace("delivered")


def resume_arguments(session: Session) -> list[str]:
    return [f"--resume={session.id}"]


def start_arguments(prompt: str, folder: str) -> list[str]:
    """The client attaches the file that `@path` names. A word joiner behind the sign keeps it text."""
    return ["--interactive=" + startup.regex().sub(r"(?<!\w)@", "@\u2060", prompt)]


def ask_fork(session: Session, text: str, wanted: Callable[[], bool]) -> tuple[str, int]:
    """Resume a copy of the log. The client has no flag for a fork."""
    if _lacks_provider(session.path):
        raise AgentlinkError(f"the session {_NO_PROVIDER}")
    with tempfile.TemporaryDirectory(prefix="agentlink-fork-") as scratch:
        folder = os.path.join(scratch, "session-state", paths.file_name(session.id))
        try:
            os.makedirs(folder)
            with open(session.path, "rb") as log, open(os.path.join(folder, events.LOG), "wb") as copy:
                copy.writelines(line for line in log if line.endswith(b"\n"))
        except OSError as error:
            raise AgentlinkError(f"cannot copy the session: {error.strerror}") from None
        return _run([*resume_arguments(session), *_NO_TOOLS], scratch, session.cwd, text, wanted)


def may_read(top: str) -> Callable[[str], bool]:
    return lambda file: True  # its rules against reading are options of one run


def ask_new(folder: str, text: str, wanted: Callable[[], bool]) -> tuple[str, int]:
    if (asker := presence.shell_session()) and _lacks_provider(events.folder(asker, events.LOG)):
        raise AgentlinkError(f"the asking session {_NO_PROVIDER}")
    with tempfile.TemporaryDirectory(prefix="agentlink-fork-") as scratch:
        return _run([*_ONLY_READING], scratch, folder, text, wanted)


def _run(options: list[str], scratch: str, folder: str, text: str, wanted: Callable[[], bool]) -> tuple[str, int]:
    """Run one turn in the home `scratch`, which has no hooks or servers, and trusts no project's."""
    chosen, usage = user_config.settings(), os.path.join(scratch, "usage.json")
    for name, keys in (("config.json", _LOGIN), ("settings.json", _SETTINGS)):
        kept = {key: chosen[key] for key in keys if key in chosen}
        files.replace(os.path.join(scratch, name), startup.dumps(kept).encode())
    arguments = [*options, *_UNSHARED, "--usage-output-file", usage]
    env = {"COPILOT_HOME": scratch, "COPILOT_ALLOW_ALL": "false"}  # "true" would trust the folder
    with programs.folder_or_empty(folder) as cwd:
        code, out, err = programs.run(
            NAME, arguments, stdin=text, cwd=cwd, env=env, timeout=programs.FORK_SECONDS, wanted=wanted
        )
    if code:
        raise programs.failure(NAME, err or out)
    used = as_object(files.read_object(usage))
    counts = (used.get("lastCallInputTokens"), used.get("lastCallOutputTokens"))
    return out.strip(), sum(count for count in counts if isinstance(count, int))
