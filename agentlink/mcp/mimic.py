"""A dummy MCP server that lists a given set of tools, but fails every call.

A fork (a temporary copy of a session) uses it to offer the model the same tools as the original did, so that the
provider's prompt cache still matches.
"""

from __future__ import annotations

import sys
from typing import Any

from .. import __version__, files
from .protocol import Protocol
from .stdio import Loop
from .tools import Call


class _Mimic(Protocol):
    def __init__(self, listings: list[Any]) -> None:
        # With no tool of its own, it answers each call with an error.
        super().__init__({"name": "agentlink-mimic", "version": __version__}, "", (), lambda *_: "")
        self._listings = listings

    def _result(self, method: str, params: object, call: Call) -> dict[str, Any]:
        result = super()._result(method, params, call)
        return {**result, "tools": self._listings} if method == "tools/list" else result


def serve(path: str) -> None:
    """Run the dummy MCP server on stdin and stdout, listing the `tools` from the JSON file `path`."""
    listings = files.as_list(files.read_object(path).get("tools"))
    Loop(_Mimic(listings), sys.stdout.fileno()).serve(sys.stdin.buffer)
