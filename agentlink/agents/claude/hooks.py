"""Claude Code's hook payloads and replies."""

from __future__ import annotations

import os

from ...files import as_object, as_text
from .. import payloads
from . import NAME

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ...records import Event, Reply

CONTEXT_BYTES = 9000  # above 10,000 characters the model gets a 2 KB preview instead
KINDS = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PostToolUse": "after_tool",
    "PostToolUseFailure": "after_tool",
    "Stop": "stop",
    "FileChanged": "wake",
    "SessionEnd": "end",
}
_SAVED_OUTPUT_LIMIT = 64 * 2**20  # the client saves no more, so the file's end would not be the output's
_SHOWN_OF_FAILURE = 10_000
_SHOWN_OF_SUCCESS = 30_000
_PREVIEW = 2_200  # a longer success is shown as a path and its first 2 KB
_WAKE = 2  # the exit code with which an asyncRewake hook starts a turn


def decode(payload: dict[str, Any]) -> Event | None:
    event = payloads.decode(NAME, KINDS, payload)
    if not event:
        return None
    event.start_folder = os.environ.get("CLAUDE_PROJECT_DIR") or event.cwd
    event.takes_context |= event.kind in ("stop", "wake")
    response = as_object(payload.get("tool_response"))
    unfinished = any(response.get(key) for key in ("isImage", "backgroundTaskId", "interrupted"))
    size = response.get("persistedOutputSize")
    if event.command and "stdout" in response and not unfinished:
        if not isinstance(size, int) or size < _SAVED_OUTPUT_LIMIT:
            event.output = as_text(response["stdout"])
            event.output_file = as_text(response.get("persistedOutputPath"))
            event.exit_code = 1 if response.get("returnCodeInterpretation") else 0  # such as grep finding nothing
    return event


def encode(event: Event, reply: Reply, payload: dict[str, Any]) -> tuple[str, str, int]:
    if event.kind == "wake":
        return "", "\n\n".join(reply.context), _WAKE if reply.context else 0
    fields: dict[str, Any] = {"watchPaths": [reply.watch]} if reply.watch else {}
    if reply.output is not None:
        # With the `persisted` keys left in, the model would be told that our text is a preview.
        kept = {key: value for key, value in payload["tool_response"].items() if not key.startswith("persistedOutput")}
        fields["updatedToolOutput"] = {**kept, "stdout": reply.output}
    return payloads.encode(event, reply.context, fields), "", 0


def unfiltered_size(size: int, failed: bool) -> int:
    return min(size, _SHOWN_OF_FAILURE) if failed else size if size <= _SHOWN_OF_SUCCESS else _PREVIEW
