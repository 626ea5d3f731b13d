"""One call to `codex app-server`, for what Codex's command line does not offer."""

from __future__ import annotations

import os
import select
import subprocess
import time

from ... import __version__, fast, files
from ...errors import AgentlinkError
from ...files import as_object
from .. import jsonl, programs
from . import NAME

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_SECONDS = 15


def call(method: str, params: dict[str, Any]) -> dict[str, Any]:
    hello = {"clientInfo": {"name": "agentlink", "version": __version__}, "capabilities": {"experimentalApi": True}}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    deadline = time.monotonic() + _SECONDS
    with programs.started(NAME, ["app-server"], {}, cwd="/", **pipes) as server:
        _exchange(server, {"id": 1, "method": "initialize", "params": hello}, deadline)
        return _exchange(server, {"id": 2, "method": method, "params": params}, deadline)


def _exchange(server: Any, request: dict[str, Any], deadline: float) -> dict[str, Any]:
    received = b""
    try:
        files.write_all(server.stdin.fileno(), fast.dumps(request).encode() + b"\n")
    except BrokenPipeError:
        deadline = 0
    while select.select([server.stdout], [], [], max(0, deadline - time.monotonic()))[0]:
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
