"""Converts the JSON that Gemini CLI sends to a hook into an `Event`, and a `Reply` into the JSON that it expects.

The start-up briefing is deferred to the first prompt, since Gemini CLI often loses a start hook's text, and can lose
the user's prompt with it.
"""

from __future__ import annotations

import os

from ... import startup
from ...files import as_object, as_text
from ...records import INTERRUPTED, Delegation
from .. import payloads
from . import NAME, messages

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ...records import Event, Reply

CONTEXT_BYTES = 9000  # Gemini CLI sets no limit; this is what the other clients get
KINDS = {
    "SessionStart": "start",
    "BeforeAgent": "prompt",
    "BeforeTool": "before_tool",
    "AfterTool": "after_tool",
    "Notification": "permission",
    "AfterAgent": "stop",
    "SessionEnd": "end",
}
# The role of each built-in subagent. Any other subagent may be remote, and must not be sent memories.
_LOCAL_AGENTS = {"generalist": "", "codebase_investigator": "codebase_investigator"}
_SHOWN = 40_000  # the most characters of a command's output that Gemini CLI shows the model


def decode(payload: dict[str, Any]) -> Event | None:
    event = payloads.decode(NAME, KINDS, payload)
    if not event or (event.kind == "permission" and payload.get("notification_type") != "ToolPermission"):
        return None
    if event.kind in ("before_tool", "after_tool"):
        _read_call(event, payload)
    elif event.kind == "stop":
        _read_ending(event, as_text(payload.get("prompt_response")))
        event.may_follow_template = True
    elif event.kind != "permission" and not _note_in_presence(event):
        return None
    return event


def _note_in_presence(event: Event) -> bool:
    """Record a start, prompt or end event in the list of open sessions. Return False if it should be ignored."""
    from . import chats, presence

    if event.kind == "end":
        presence.note_end(event)
        return True
    # After a resume, the payload can name a log that is never used.
    event.transcript = chats.find(event.session_id).get(event.session_id, event.transcript)
    if event.kind == "start":
        event.takes_context = False
        return presence.note_start(event)
    event.text = messages.typed(event.text)
    event.late_start = presence.note_prompt(event)
    return True


def _read_ending(event: Event, all_said: str) -> None:
    """Set `event.text` to the turn's final message, or `event.error` to its failure, from the session's log.

    `all_said` is the payload's text. It is only a fallback, since it joins all of the turn's messages and shows no
    failure.
    """
    from . import chats

    records = chats.latest(event.transcript)
    last = next((one for one in records if one.get("type") in ("user", "gemini") or messages.why_stopped(one)), None)
    if last is None:
        event.text = "" if all_said == "[no response text]" else all_said
    elif last.get("type") == "gemini" and not messages.calls(last):
        event.text = messages.words(last)
    else:
        is_cancelled = any(call.get("status") == "cancelled" for call in messages.calls(last))
        event.text = ""
        event.error = messages.why_stopped(last) or (INTERRUPTED if is_cancelled else "an error")


def _read_call(event: Event, payload: dict[str, Any]) -> None:
    tool = payload.get("tool_name")
    given = as_object(payload.get("tool_input"))
    response = as_object(payload.get("tool_response"))
    shown = "".join(messages.texts(response.get("llmContent"))[:1])
    if tool in messages.EDIT_TOOLS and not response.get("error"):
        path = as_text(as_object(response.get("returnDisplay")).get("filePath")) or as_text(given.get("file_path"))
        event.edited = [path] if path else []
    elif tool == messages.SHELL_TOOL:
        event.command = as_text(given.get("command"))
        event.call_id = startup.digest(event.command)  # the payload has no call id; both hooks get this hash
        if folder := as_text(given.get("dir_path")).replace("\0", ""):
            event.cwd = os.path.normpath(os.path.join(event.cwd, folder.encode(errors="replace").decode()))
        event.printed, event.exit_code = messages.shell_result(shown)
    elif tool == messages.SPAWN_TOOL and event.kind == "before_tool" and isinstance(given.get("prompt"), str):
        if (name := as_text(given.get("agent_name"))) in _LOCAL_AGENTS:
            event.delegation = Delegation(given["prompt"], _LOCAL_AGENTS[name], "", False)
    if event.kind == "after_tool":
        # An error or a cancellation replaces the result, along with any context that a hook added.
        event.takes_context = not response.get("error") and "cancelled by user" not in shown[:80]
        event.may_be_subagents = tool != messages.SPAWN_TOOL and _is_delegating(event.transcript)


def _is_delegating(transcript: str) -> bool:
    """Return True if the session's log shows that it is waiting for a subagent.

    Hook payloads cannot show this: a subagent's tool calls look just like its parent's.
    """
    from . import chats

    last = next((record for record in chats.latest(transcript) if record.get("type") in ("user", "gemini")), {})
    return any(call.get("name") == messages.SPAWN_TOOL and not call.get("result") for call in messages.calls(last))


def encode(event: Event, reply: Reply, payload: dict[str, Any]) -> tuple[str, str, int]:
    fields = {}
    if reply.briefing:  # no permission decision is sent, so that the user's rules still apply
        given = payload["tool_input"]
        fields["tool_input"] = {**given, "prompt": f"{given['prompt']}\n\n{reply.briefing}"}
    context = reply.context if event.kind in ("prompt", "after_tool") else []
    return payloads.encode(event, context, fields), "", 0


def unfiltered_size(size: int, failed: bool) -> int:
    return min(size, _SHOWN)
