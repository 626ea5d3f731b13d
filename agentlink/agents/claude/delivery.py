"""The ways to reach a Claude Code session: its inbox socket, our hooks, or a fork."""

from __future__ import annotations

import os

from ... import fast, pulse, system
from ...errors import AgentlinkError
from ...files import as_object, as_text
from .. import programs
from ..routes import INBOX, Offer
from . import NAME, inbound, presence
from . import trace as _trace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ...records import Session

_BACKGROUNDED_AFTER = 120  # seconds, for a tool call in a terminal session
_READ_ONLY_FORK = (
    *("--fork-session", "--no-session-persistence", "--output-format", "json"),
    *("--tools", "", "--strict-mcp-config", "--disable-slash-commands", "--settings", '{"disableAllHooks":true}'),
)

trace = _trace.trace


def _socket_path(session: Session) -> str:
    path = as_text(presence.registration(session.pid).get("messagingSocketPath"))
    return path if os.path.exists(path) else ""


def offer(session: Session) -> Offer:
    if session.state == "closed":
        found = Offer(why="is closed")
    elif session.headless:
        found = Offer(why="is a running `claude -p`, whose turn must not be extended")
    elif _socket_path(session):
        found = Offer("socket")
        found.from_outside = session.pid in system.ancestors()  # a session trusts its own children
    elif pulse.has_hooks(NAME, session.id):
        found = Offer(INBOX)
    else:
        found = Offer(why="has no inbox socket and does not run agentlink's hooks")
    found.control, by_setting = inbound.control(session)
    if found.control and by_setting:
        found.control_why = found.no_fork = f'its user set crossSessionInbound to "{found.control}"'
    elif found.control:
        found.control_why = "it bypasses permission prompts, so Claude Code holds peer messages for its user"
    return found


def send(session: Session, sender: str, text: str) -> str:
    name = "".join(c if c.isascii() and (c.isalnum() or c in "-_.") else "-" for c in sender)[:40]
    content = f'<cross-session-message from-name="{name}">\n{text}\n</cross-session-message>'
    frame = {"type": "user", "session_id": session.id, "message": {"role": "user", "content": content}}
    try:
        system.send_to_socket(_socket_path(session), fast.dumps(frame).encode() + b"\n", timeout=2)
    except OSError as error:
        raise AgentlinkError(f"its inbox socket cannot be reached ({error}); a fork can still answer") from None
    return ""


def withdraw(session_id: str, receipt: str) -> bool:
    return False  # the socket has no way back


def ask_fork(session: Session, text: str, wanted: Callable[[], bool]) -> tuple[str, int]:
    with programs.folder_or_empty(session.cwd) as folder:
        code, out, err = programs.run(
            NAME,
            ["-p", "--resume", session.id, *_READ_ONLY_FORK],
            stdin=text,
            cwd=folder,
            env={"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"},  # or `@file` in the question would read that file
            timeout=programs.FORK_SECONDS,
            wanted=wanted,
        )
    result = _result(out)
    if code or result.get("is_error") or not result:
        raise programs.failure(NAME, as_text(result.get("result")) or err or out)
    usage = as_object(result.get("usage"))
    return as_text(result.get("result")), sum(n for k, n in usage.items() if k.endswith("_tokens") and type(n) is int)


def _result(out: str) -> dict[str, Any]:
    """With the user's `verbose` setting the result is the last of a list of events."""
    try:
        printed = fast.loads(out.strip().rpartition("\n")[2])
    except ValueError:
        return {}
    return as_object(printed[-1] if isinstance(printed, list) and printed else printed)


def longest_wait() -> float:
    limit = os.environ.get("MCP_TOOL_TIMEOUT", "")
    return min(_BACKGROUNDED_AFTER, int(limit) / 1000) if limit.isascii() and limit.isdigit() else _BACKGROUNDED_AFTER
