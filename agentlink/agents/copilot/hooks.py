"""Converts the JSON that Copilot CLI sends to a hook into an `Event`, and a `Reply` into the JSON that it expects."""

from __future__ import annotations

import os
import time
from contextlib import suppress

from ... import files, paths, startup
from ...files import as_object, as_text
from ...records import Delegation
from .. import payloads
from . import NAME, events, messages

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ...records import Event, Reply

CONTEXT_BYTES = 9000  # after a tool call, Copilot truncates a hook's context at 10,000
KINDS = {
    "sessionStart": "start",
    "userPromptSubmitted": "prompt",
    "preToolUse": "before_tool",
    "notification": "permission",
    "postToolUse": "after_tool",
    "agentStop": "stop",
    "subagentStart": "spawn",
    "subagentStop": "finish",
    "preCompact": "compact",
    "sessionEnd": "end",
}
NO_APPROVALS = "allow-all"
_SHOWN = 20_480  # the most bytes of a command's output that Copilot shows the model
_PREVIEW = 900  # the size of what it shows for a longer output: a path and the first 500 characters
_TOO_LARGE = "Output too large to read at once ("
_LOGGING_SECONDS = 1.5  # how long to wait for the log; a payload must be decoded within 2 s
_START_HOOK_SECONDS = 1.0  # how long the first prompt's hook waits for the start hook


def decode(payload: dict[str, Any]) -> Event | None:
    if "sessionId" not in payload and ("timestamp" in payload or "session_id" in payload):
        return None  # VS Code runs these hooks too, with payloads of its own
    actor = as_text(payload.get("agentId"))
    session = as_text(payload.get("sessionId"))
    if actor:
        from . import presence

        session = presence.root_of(as_text(payload.get("parentAgentId")) or session)
    named = {"session_id": session, "agent_id": actor, "agent_type": payload.get("agentType")}
    if "notification_type" in payload:  # the one payload that names its event, in another spelling
        named["hook_event_name"] = "notification" if payload["notification_type"] == "permission_prompt" else "other"
    event = payloads.decode(NAME, KINDS, {**payload, **named})
    if not event:
        return None
    if actor and event.kind in ("start", "prompt", "stop", "end"):
        return None  # for a subagent, subagentStart and subagentStop are used instead
    event.transcript = events.folder(event.session_id, events.LOG)
    allows_all = os.environ.get("COPILOT_ALLOW_ALL", "").strip().lower() in ("true", "1", "yes", "on", "y")
    event.permission_mode = NO_APPROVALS if allows_all else "default"
    if event.kind in ("before_tool", "after_tool"):
        _read_call(event, payload)
    elif event.kind == "stop":
        event.takes_context = True
        event.text = _final_message(event.transcript, payload.get("timestamp"))
    elif event.kind == "finish":
        event.text = as_text(payload.get("response"))
    elif event.kind == "prompt" and event.text.startswith("<system_notification>"):
        event.source = "machine"
    if not actor:
        with suppress(OSError):
            _put_off_start(event)
    return event


def _put_off_start(event: Event) -> None:
    """Defer a session's start-up briefing to its next prompt or tool call, where `event.late_start` is then set.

    Copilot loses a start hook's text on a resume or a rewind, and fires no hook after a compaction.
    """
    owed = paths.store("clients", NAME, f"{paths.file_name(event.session_id)}.start")
    if event.kind == "start":
        event.takes_context = False
        event.source = _source(event)
    elif event.kind == "prompt" and _has_just_opened(event.transcript):
        # Copilot runs the start hook beside the first prompt's hook, and either may be faster.
        _wait_until(lambda: os.path.exists(owed), _START_HOOK_SECONDS)
    if event.kind in ("start", "compact"):
        paths.make_store_folder("clients", NAME)
        files.replace(owed, (event.source or "compact").encode(errors="replace"))
    elif event.kind in ("prompt", "after_tool") and (source := files.read_text(owed)):
        files.remove(owed)
        event.late_start = source
    elif event.kind == "prompt" and _recent_fork_or_rewind(event.transcript) == "rewind":
        event.late_start = "rewind"


def _has_just_opened(log: str) -> bool:
    """Return True if the session has had no prompt since it was started, resumed or forked."""
    if not os.path.exists(log):
        return os.path.isdir(os.path.dirname(log))
    if change := _recent_fork_or_rewind(log):
        return change == "fork"
    # The log is written late, so a resumed session's may still end with its shutdown.
    last = next(events.latest(log, messages.USER, "session.start", "session.resume", "session.shutdown"), None)
    return last is not None and last.type != messages.USER


def _source(event: Event) -> str:
    if event.source != "resume":
        return "startup"
    return "fork" if _recent_fork_or_rewind(event.transcript) == "fork" else "resume"


def _recent_fork_or_rewind(log: str) -> str:
    """Return "fork" if the session was just forked, "rewind" if all its prompts were just undone, or else ""."""
    is_rewound = False
    for record in events.latest(log, messages.USER, "session.info"):
        if record.type == messages.USER:
            return ""
        if record.text("infoType") == "fork" and record.text("message").startswith("Forked from"):
            return "fork"
        is_rewound = is_rewound or record.text("infoType") == "rewind"
    return "rewind" if is_rewound else ""


def _await_log(log: str, fired_at: object) -> None:
    """Wait up to 1.5 s until `log` records the hook that fired at the timestamp `fired_at`, or a later hook.

    Copilot writes its log some milliseconds late.
    """

    def has_caught_up() -> bool:
        last = next(events.latest(log, "hook.start"), None)
        logged_at = as_object(last.data.get("input")).get("timestamp") if last else None
        return not isinstance(fired_at, int) or (isinstance(logged_at, int) and logged_at >= fired_at)

    if os.path.isdir(os.path.dirname(log)):
        _wait_until(has_caught_up, _LOGGING_SECONDS)


def _wait_until(is_done: Callable[[], bool], seconds: float) -> None:
    limit = time.monotonic() + seconds
    while not is_done() and time.monotonic() < limit:
        time.sleep(0.01)


def _final_message(log: str, fired_at: object) -> str:
    _await_log(log, fired_at)
    last = next((record for record in events.latest(log, *messages.SPEECH) if not record.actor), None)
    said = messages.entries(last, "", {}) if last else []
    return "".join(entry.text for entry in said if entry.role == "assistant" and not entry.is_interim)


def _read_call(event: Event, payload: dict[str, Any]) -> None:
    tool = as_text(payload.get("toolName"))
    given = as_object(payload.get("toolArgs"))
    if tool == messages.SHELL_TOOL:
        event.command = as_text(given.get("command"))
        event.call_id = startup.digest(event.command)  # the payload has no call id; both hooks get this hash
        output, _, event.exit_code = messages.split_output(_result(payload))
        if event.exit_code is not None:
            event.output = output
            event.output_file = _saved_file(output)
    elif tool == messages.SPAWN_TOOL and isinstance(prompt := given.get("prompt"), str):
        child = _child(event.transcript, prompt, payload.get("timestamp")) if event.kind == "after_tool" else ""
        event.call_id = startup.digest(prompt)
        event.delegation = Delegation(prompt, payloads.role(given.get("agent_type")), child, False)
    else:
        event.edited = messages.edited(tool, payload.get("toolArgs"))


def _result(payload: dict[str, Any]) -> str:
    return as_text(as_object(payload.get("toolResult")).get("textResultForLlm"))


def _saved_file(output: str) -> str:
    """Return the path of the file in which Copilot saved an output that was too long to show, or "".

    The path must have Copilot's own form, since a command could print such a notice too.
    """
    if not output.startswith(_TOO_LARGE):
        return ""
    import re
    import tempfile

    folder, name = os.path.split(output.partition("\n")[0].partition("). Saved to: ")[2])
    pid = re.escape(os.environ.get("COPILOT_LOADER_PID", "-"))
    has_copilots_name = re.fullmatch(rf"\d+-copilot-tool-output-{pid}-[0-9a-f-]+\.txt", name)
    path = os.path.join(tempfile.gettempdir(), name)
    if has_copilots_name and paths.real(folder) == paths.real(os.path.dirname(path)) and _is_regular_file(path):
        return path
    return ""


def _is_regular_file(path: str) -> bool:
    return os.path.isfile(path) and not os.path.islink(path)


def _child(log: str, prompt: str, fired_at: object) -> str:
    """Return the id of the subagent that was started with `prompt`, according to the session's `log`; or ""."""
    _await_log(log, fired_at)
    tasks = (record for record in events.latest(log, messages.USER) if record.actor)
    return next((task.actor for task in tasks if task.text("content").startswith(prompt)), "")


def encode(event: Event, reply: Reply, payload: dict[str, Any]) -> tuple[str, str, int]:
    context = "\n\n".join(reply.context).encode(errors="replace").decode()
    fields: dict[str, Any] = {"additionalContext": context} if context and event.takes_context else {}
    if context and event.kind == "stop":
        fields = {"decision": "block", "reason": context}  # Copilot then starts a new turn with this text
    if reply.briefing:  # no permission decision is sent, so that the user's rules still apply
        given = payload["toolArgs"]
        fields["modifiedArgs"] = {**given, "prompt": f"{given['prompt']}\n\n{reply.briefing}"}
    if reply.output is not None:
        short = f"{reply.output}\n{messages.split_output(_result(payload))[1]}"
        fields["modifiedResult"] = {"resultType": "success", "textResultForLlm": short}
    return startup.dumps(fields) if fields else "", "", 0


def unfiltered_size(size: int, failed: bool) -> int:
    return size if size <= _SHOWN else _PREVIEW
