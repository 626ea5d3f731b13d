"""Runs agentlink's MCP server on stdin and stdout.

The tools' code is not imported until the first tool call, so that the handshake is quick.
"""

from __future__ import annotations

import os
import sys

from .. import __version__, agents, startup
from ..mcp.protocol import Protocol
from ..mcp.stdio import Loop
from ..mcp.tools import Call
from .catalogue import INSTRUCTIONS, PROMPTS, TOOLS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _run_tool(name: str, arguments: dict[str, Any], call: Call) -> str:
    from . import calls

    return calls.run(name, arguments, call)


def main(arguments: list[str]) -> int:
    # Point stdout at stderr, so that stray output of this process or a child cannot corrupt the MCP replies.
    replies = os.dup(1)
    os.dup2(2, 1)
    signal = startup.core_of("signal")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clients stop a server with SIGINT or SIGTERM
    agents.begin_serving()
    info = {"name": "agentlink", "version": __version__}
    loop = Loop(Protocol(info, INSTRUCTIONS, TOOLS, _run_tool, PROMPTS), replies)
    try:
        loop.serve(sys.stdin.buffer)
    except KeyboardInterrupt:
        loop.stop()
    return 0
