"""Reads the details of a Claude Code session's last API request from its transcript."""

from __future__ import annotations

import time
from contextlib import suppress
from typing import Any

from ...files import as_list, as_object, as_text
from ...records import Session, seconds_at
from .. import jsonl

_CACHE_SECONDS = {"5m": 300, "1h": 3600}


class LastRequest:
    """The model, provider, login type and tools of a session's last API request, and whether it is still cached.

    A field is empty if the transcript does not record it.
    """

    def __init__(self, session: Session) -> None:
        reply = _latest(session, "assistant", b'"requestedModel"')
        self.model = as_text(reply.get("requestedModel"))
        self.effort = as_text(reply.get("effort"))
        route = _latest(session, "api-request-route", b'"api-request-route"')
        self.provider = as_text(route.get("provider"))
        self.credential = as_text(route.get("credential"))  # "login", "key" or "token"
        replied_at = min(seconds_at(as_text(reply.get("timestamp"))), session.updated_at)
        lifetime = _CACHE_SECONDS.get(as_text(reply.get("promptCacheRequested")), 0)
        self.is_cached = 0 <= time.time() - replied_at < lifetime
        self.is_headless = reply.get("entrypoint") == "sdk-cli"
        self.tools = _tools(session, as_text(reply.get("requestRef"))) if self.is_cached else []


def _tools(session: Session, request_id: str) -> list[dict[str, Any]]:
    """Return the tool definitions that the session sent to the model in the API request `request_id`, or []."""
    shape_hash = as_text(_latest(session, "api-request", request_id.encode()).get("shapeHash"))
    if not shape_hash:
        return []
    shape = as_object(_latest(session, "api-request-shape", shape_hash.encode()).get("shape"))
    return [as_object(tool) for tool in as_list(shape.get("tools"))]


def _latest(session: Session, kind: str, needle: bytes) -> dict[str, Any]:
    """Return the transcript's last record of type `kind` whose line contains the bytes `needle`, or {}."""
    with suppress(OSError), open(session.path, "rb") as file:
        for _, line in jsonl.backwards(file):
            record = jsonl.parse(line) if needle in line else {}
            if record.get("type") == kind and not record.get("isSidechain"):
                return record
    return {}
