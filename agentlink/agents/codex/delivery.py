"""Sends a message to a Codex session with `codex queue`, and finds the answer in the session's log."""

from __future__ import annotations

import os
import re
import subprocess
import time

from ... import __version__, files, startup, waits
from ...errors import AgentlinkError
from ...files import as_object, as_text
from ...system import descriptors
from .. import jsonl, programs, read_rules
from ..routes import INTERRUPTED, NO_WORDS, SHARED_TURN, Offer, Trace
from . import NAME, capture, home, messages, presence, profiles, rollouts, user_config

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ...records import Session


_TOOL_TIMEOUT = 60  # the default of older versions
_STARTING_SECONDS = 10  # a new thread holds its lock before the daemon takes messages for it
_UNKNOWN_THREAD = "no rollout found"


def offer(session: Session) -> Offer:
    if session.state == "closed":
        found = Offer(why="is closed")
    elif not presence.has_locks():
        found = Offer(why="runs in a Codex that has no queue")
    elif session.headless:
        found = Offer(why="is a running `codex exec`, whose turn must not be extended")
    elif session.paused:
        found = Offer(why="was interrupted, and takes no message until its user's next turn")
    else:
        found = Offer("queue")
        found.separates_turns = True
    if session.archived:
        found.no_fork = "it is archived; its user can run `codex unarchive`"
    return found


def why_unguarded(session: Session) -> str:
    if user_config.lacks_sandbox(session):
        return "runs with no sandbox"
    if capture.allows_any_command(session.cwd):
        return "has a rule that lets a whole shell out of its sandbox"
    return ""


def send(session: Session, sender: str, text: str) -> str:
    text = user_config.without_skill_mentions(text, session.cwd)
    started_by = min(session.updated_at, time.time()) + _STARTING_SECONDS
    while True:
        code, out, err = programs.run(NAME, ["queue", "--thread", session.id, f"--message={text}"])
        if not code or session.path or _UNKNOWN_THREAD not in err:
            break
        if time.time() > started_by:
            raise AgentlinkError(
                "the session has had no prompt yet, and without Codex's daemon takes no message until then"
            )
        time.sleep(0.2)
    if code:
        raise programs.failure(NAME, err or out)
    queued = re.search(r"Queued message (\S+)", out)
    return queued[1] if queued else ""


def withdraw(session_id: str, receipt: str) -> bool:
    reply = call_app_server("thread/queue/delete", {"threadId": session_id, "queuedSubmissionId": receipt})
    return bool(reply.get("deleted"))


def longest_wait() -> float:
    try:
        servers = as_object(user_config.read(home("config.toml")).get("mcp_servers"))
    except AgentlinkError:
        return _TOOL_TIMEOUT
    limit = as_object(servers.get("agentlink")).get("tool_timeout_sec")
    return limit if isinstance(limit, (int, float)) else _TOOL_TIMEOUT


def may_read(top: str) -> Callable[[str], bool]:
    patterns = profiles.unreadable(top)
    return lambda file: not any(read_rules.covers(pattern, file, top) for pattern in patterns)


def resume_arguments(session: Session) -> list[str]:
    if session.archived:
        raise AgentlinkError(f"the session is archived; run `codex unarchive {session.id}` first")
    return ["resume", session.id]


def start_arguments(prompt: str) -> list[str]:
    return ["--", prompt]


def trace(session: Session, marker: str, start: int) -> Trace:
    ours = shared = False
    words = final = ""
    with rollouts.open_log(session.path) as file:
        for line in jsonl.forwards(file, start if start <= session.size else 0):
            if b'"event_msg"' not in line[:200] and marker.encode() not in line:
                continue
            record = jsonl.parse(line)
            event = as_object(record.get("payload"))
            said = messages.speech(record)
            if event.get("role") == "developer":
                return Trace("delivered")  # as a hook's context, which is only for notices
            if event.get("type") == "task_started" and not ours:
                shared = False
            elif said and said.role == "user":
                is_ours = not ours and said.text.startswith(marker)
                shared = shared or not is_ours
                ours = ours or is_ours
            elif ours and said:
                words = said.text
                # The first final answer: a later one answers a Stop hook, or a prompt that came after it.
                if (as_object(event.get("item")) or event).get("phase") == "final_answer":
                    return Trace("lost", SHARED_TURN) if shared else Trace("answered", words)
            elif ours and as_object(event.get("item")).get("type") == "HookPrompt":
                final = final or words
            elif ours and event.get("type") in ("task_complete", "turn_aborted", "task_started"):
                return _ending(event, final or words, shared)
    return Trace("delivered" if ours else "unseen")


def _ending(event: dict[str, Any], words: str, shared: bool) -> Trace:
    if event["type"] == "turn_aborted":
        return Trace("lost", INTERRUPTED)
    if event["type"] != "task_complete":
        return Trace("lost", "it was closed in mid-turn")
    if error := as_text(as_object(event.get("error")).get("message")):
        return Trace("lost", f"its model failed: {error[:300]}")
    if shared:
        return Trace("lost", SHARED_TURN)
    if not words:
        return Trace("lost", NO_WORDS)
    return Trace("answered", words)


def call_app_server(method: str, params: dict[str, Any]) -> dict[str, Any]:
    """Start `codex app-server`, make one JSON-RPC call to it, and return the result.

    This is for operations that Codex's command line does not offer, such as deleting a queued message.
    """
    hello = {"clientInfo": {"name": "agentlink", "version": __version__}, "capabilities": {"experimentalApi": True}}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    deadline = time.monotonic() + waits.CLIENT_SERVER
    with programs.started(NAME, ["app-server"], {}, (), cwd="/", **pipes) as server:
        _exchange(server, {"id": 1, "method": "initialize", "params": hello}, deadline)
        return _exchange(server, {"id": 2, "method": method, "params": params}, deadline)


def _exchange(server: Any, request: dict[str, Any], deadline: float) -> dict[str, Any]:
    received = b""
    try:
        files.write_all(server.stdin.fileno(), startup.dumps(request).encode() + b"\n")
    except BrokenPipeError:
        deadline = 0
    while descriptors.can_read(server.stdout.fileno(), max(0, deadline - time.monotonic())):
        chunk = os.read(server.stdout.fileno(), 65536)
        if not chunk:
            break
        *complete, received = (received + chunk).split(b"\n")
        for reply in map(jsonl.parse, complete):
            if reply.get("id") == request["id"] and "method" not in reply:
                if "error" in reply:
                    raise programs.failure(NAME, str(as_object(reply["error"]).get("message")))
                return as_object(reply.get("result"))
    raise AgentlinkError("`codex app-server` did not answer; check that `codex` starts")
