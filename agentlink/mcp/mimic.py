"""A server that lists given tools and runs none, so that a fork's request can name the tools that its original had."""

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
    """Serve, on stdin and stdout, the `tools` in a JSON file."""
    listings = files.as_list(files.read_object(path).get("tools"))
    Loop(_Mimic(listings), sys.stdout.fileno()).serve(sys.stdin.buffer)
