"""Sends messages to an OpenCode session through agentlink's terminal plugin, and finds the answers in its database.

If the session is on no terminal's screen, only a fork (a throwaway copy) can answer.
"""

from __future__ import annotations

import os
import time
from fnmatch import fnmatchcase

from ... import config, files, paths, startup
from ...errors import AgentlinkError
from ...files import as_object, as_text
from ...records import INTERRUPTED as WAS_INTERRUPTED
from ...system import processes
from .. import read_rules
from ..routes import INTERRUPTED, NO_WORDS, SHARED_TURN, Offer, Trace
from . import NAME, database, messages, presence, user_config

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ...records import Session

_UNASKING_FLAGS = ("--auto", "--yolo", "--dangerously-skip-permissions")
_TOOL_TIMEOUT = 600  # each progress notification restarts OpenCode's own 60 s timeout
# The only tools that may run in a turn that another agent began. `tell_session` is one of the two ways to answer.
_READING_TOOLS = (
    *user_config.FILE_READERS,
    *(f"agentlink_{tool}" for tool in ("list_sessions", "read_session", "search", "recall", "tell_session")),
)
_ONLY_READS = (
    "[agentlink] A peer began this turn, so only tools that read files will run: no command and no edit. "
    "If more is needed, say so. Your user can allow it with the setting ask_unsandboxed."
)


def offer(session: Session) -> Offer:
    if session.state == "closed":
        return Offer(why="is closed")
    if session.headless:
        return Offer(why="is a running `opencode run`, whose turn must not be extended")
    if session.paused:
        return Offer(why="has an /undo pending, which a message would make final")
    if presence.on_screen(session.pid) != session.id:
        return Offer(why="is on no terminal's screen, where alone OpenCode can be woken")
    found = Offer("queue")
    found.separates_turns = True
    found.wakes_for_notices = False
    found.confines_turns = True
    return found


def why_unguarded(session: Session) -> str:
    if any(word in _UNASKING_FLAGS for word in processes.command_line(session.pid)):
        return "approves every tool call by itself"
    try:
        with database.opened(database.file_of(session.path)) as db:
            agent = db.session(session.id).agent
    except OSError:
        agent = ""
    return "runs commands without asking" if user_config.allows_any_command(session.cwd, agent) else ""


def send(session: Session, sender: str, text: str) -> str:
    """Write `text` to a file that agentlink's OpenCode plugin picks up, and return the file's name.

    The name includes the pid of the session's process, so that a later process does not act on the message.
    """
    limits = {} if config.load()["ask_unsandboxed"] else {"tools": _READING_TOOLS, "refusal": _ONLY_READS}
    name = f"{session.pid}.{paths.file_name(session.id)}.{time.time_ns()}.json"
    try:
        inbox = paths.make_store_folder("clients", NAME, "inbox")
        files.replace(os.path.join(inbox, name), startup.dumps({"text": text, "limits": limits}).encode())
    except OSError as error:
        raise AgentlinkError(f"cannot write to {presence.folder('inbox')}: {error.strerror}") from None
    return name


def withdraw(session_id: str, receipt: str) -> bool:
    try:
        os.unlink(presence.folder("inbox", os.path.basename(receipt)))
    except OSError:
        return False
    return True


def longest_wait() -> float:
    return _TOOL_TIMEOUT


def cursor(session: Session) -> int:
    """Return the time of the session's last message, or 0. A later search for a sent message starts from there."""
    try:
        with database.opened(database.file_of(session.path)) as db:
            return max((at for _, at in db.history(session.id)), default=0)
    except OSError:
        return 0


def trace(session: Session, marker: str, start: int) -> Trace:
    state = "unseen"
    with database.opened(database.file_of(session.path)) as db:
        later = (db.message(id) for id, at in db.history(session.id) if at >= start)
        for _, parts in later:
            if messages.is_from_peer(parts) and messages.words(parts).startswith(marker):
                endings = (_ending(*message) for message in later)
                return next(filter(None, endings), Trace("delivered"))
            if any(marker in _added_by_hook(part) for part in parts):
                state = "delivered"
    return Trace(state)


def _added_by_hook(part: dict[str, Any]) -> str:
    return as_text(part.get("text") if part.get("synthetic") else as_object(part.get("state")).get("output"))


def _ending(message: dict[str, Any], parts: list[dict[str, Any]]) -> Trace | None:
    """Return an "answered" or "lost" Trace if `message` ends the turn that a sent message began; else None."""
    words = messages.words(parts)
    reason = messages.why_stopped(message)
    if message.get("role") == "user":
        return Trace("lost", SHARED_TURN) if words else None
    if (
        reason and as_object(message.get("error")).get("name") != "ContextOverflowError"
    ):  # OpenCode compacts and goes on
        return Trace("lost", INTERRUPTED if reason == WAS_INTERRUPTED else f"its model failed: {reason[:300]}")
    if not reason and messages.is_final(message, parts):
        return Trace("answered", words) if words else Trace("lost", NO_WORDS)
    return None


def resume_arguments(session: Session) -> list[str]:
    return ["--session", session.id]


def start_arguments(prompt: str) -> list[str]:
    return [f"--prompt={prompt}"]


def may_read(top: str) -> Callable[[str], bool]:
    layers = [user_config.only_reading(layer.get("permission"))["read"] for layer in user_config.layers(top)]

    def is_allowed(file: str, rules: dict[str, str]) -> bool:
        for pattern, action in reversed(rules.items()):
            if action == "allow" and fnmatchcase(os.path.relpath(file, top), pattern):
                return True
            if action != "allow" and read_rules.covers(pattern, file, top):
                break
        return False

    return lambda file: all(is_allowed(file, rules) for rules in layers)
