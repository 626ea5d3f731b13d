"""Stored outputs, for `search`."""

from __future__ import annotations

from ...outputs import recall
from ...records import iso_time
from ..outputs import describe
from . import Hit, Request


def hits(request: Request) -> list[Hit]:
    found = []
    for tier, output, snippet in recall.search(request.query, request.here, request.all_projects, request.limit):
        hit = Hit("outputs", output.id, tier, snippet, iso_time(output.created_at), describe(output))
        hit.details = {name: getattr(output, name) for name in ("command", "exit_code", "session")}
        hit.details["commit"] = output.git_commit
        found.append(hit)
    return found
