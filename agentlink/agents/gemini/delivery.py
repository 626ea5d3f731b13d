"""Reports how a message can reach a Gemini CLI session, and checks the session's log for its delivery.

A session cannot be woken. So a fork (a throwaway copy) answers questions, and other messages wait for a hook.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable

from ... import files
from ...errors import AgentlinkError
from ...files import as_list, as_object, as_text
from ...records import Session
from ...system import processes
from .. import jsonl, read_rules
from ..routes import Offer, Trace
from . import messages, user_config

_TOOL_TIMEOUT = 600


def offer(session: Session) -> Offer:
    if session.state == "closed":
        return Offer(why="is closed")
    return Offer(why="is a running `gemini -p`" if session.headless else "is open, but Gemini CLI cannot be woken")


def why_unguarded(session: Session) -> str:
    words = [word for argument in processes.command_line(session.pid) for word in re.split("[=,]", argument)]
    if any(word in ("-y", "--yolo", "yolo") for word in words):
        return "approves every tool call by itself"
    return "has an allow rule for its whole shell" if user_config.allows_any_command(session.cwd, words) else ""


def send(session: Session, sender: str, text: str) -> str:
    raise AgentlinkError("Gemini CLI cannot be woken")


def longest_wait() -> float:
    return _TOOL_TIMEOUT


def trace(session: Session, marker: str, start: int) -> Trace:
    """Return "delivered" if the log shows that the model replied after the message holding `marker`; else "unseen".

    The reply is needed, since the client takes back a prompt that was interrupted or refused.
    """
    carrier = ""  # the id of the prompt that holds the marker
    with jsonl.open_file(session.path) as file:
        for line in jsonl.forwards(file, start if start <= session.size else 0):
            is_marked = marker.encode() in line.partition(messages.HOOK_CONTEXT.encode())[2]
            record = jsonl.parse(line) if carrier or is_marked else {}
            if is_marked and record.get("type") == "user":
                carrier = as_text(record.get("id"))
            elif "$rewindTo" in record or carrier in as_list(as_object(record.get("$patch")).get("removeIds")):
                carrier = ""
            elif carrier and record.get("model"):
                return Trace("delivered")
    return Trace("unseen")


def literal(text: str) -> str:
    """Escape a prompt so that Gemini CLI treats it as plain text.

    Otherwise it attaches the file named after an `@`, even with every tool denied, and runs a leading `/` as a command.
    """
    escaped = text.replace("@", "\\@")
    is_command = text.lstrip().startswith(("/", "?", "!"))
    return "\\" + escaped if is_command else escaped


def resume_arguments(session: Session) -> list[str]:
    return ["--resume", session.id]


def start_arguments(prompt: str) -> list[str]:
    return [f"--prompt-interactive={prompt}"]


def may_read(top: str) -> Callable[[str], bool]:
    lines = files.read_text(os.path.join(top, ".geminiignore")).splitlines()
    patterns = [line for line in lines if line.strip() and not line.startswith(("#", "!"))]
    return lambda file: not any(read_rules.covers(pattern, file, top) for pattern in patterns)
