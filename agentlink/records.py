"""The few records that every client's files and payloads are turned into."""

from __future__ import annotations

import os
import time


def new_id(prefix: str) -> str:
    """An id such as q-7f3ak29x. Its 40 random bits are what keeps stores and spools from colliding."""
    return prefix + "-" + "".join("0123456789abcdefghjkmnpqrstvwxyz"[byte % 32] for byte in os.urandom(8))


def is_id(text: str, prefix: str) -> bool:
    rest = text.removeprefix(prefix + "-")
    return rest != text and len(rest) <= 40 and rest.isascii() and rest.isalnum() and rest == rest.lower()


def iso_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


class Session:
    """One conversation. A listing fills it in steps: the file, then its summary, then its presence."""

    def __init__(self, agent: str, id: str, path: str = "", updated_at: float = 0, size: int = 0) -> None:
        self.agent = agent
        self.id = id
        self.path = path  # "" until the client has written a transcript
        self.updated_at = updated_at
        self.size = size
        self.title: str | None = None
        self.opening = ""  # the first prompt
        self.cwd = ""
        self.branch: str | None = None
        self.headless = False  # `claude -p` or `codex exec`
        self.hidden = False  # a subagent, or a session in which nothing was said
        self.archived = False
        self.state = "closed"
        self.paused = False  # idle, but takes no message until its user's next turn
        self.pid = 0
        self.seat = ""  # names the client's process, which can outlast the session id
        self.short_id = id


class Message:
    """Something said. With `action` set, a command ("ran") or a file change ("edited") instead."""

    def __init__(self, role: str, text: str, at: str, *, peer: str = "", action: str = "", failed: bool = False):
        self.role = role
        self.text = text
        self.at = at
        self.peer = peer  # who sent a `user` message that is not the user's
        self.action = action
        self.failed = failed
        self.position = 0  # rises through the history, and does not change as the history grows


class Damage:
    """What a reader had to pass over."""

    def __init__(self) -> None:
        self.lines = 0
        self.files: list[str] = []


class Event:
    """One hook call.

    `kind` is start, prompt, before_tool, after_tool, permission, stop, idle, wake or end.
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
        self.in_subagent = False
        self.takes_context = False
        self.call_id = ""
        self.command = ""  # of a shell call
        self.output: str | None = None  # of a shell call, where the reply can replace it
        self.output_file = ""  # holds all of the output, where `output` is only its start
        self.exit_code = 0


class Reply:
    """What the handlers of one event want from the client."""

    def __init__(self) -> None:
        self.context: list[str] = []
        self.output: str | None = None
        self.command: str | None = None
        self.watch = ""  # a file whose change should wake the session
