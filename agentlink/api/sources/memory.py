"""Memories, for `search`."""

from __future__ import annotations

from ...memory import search
from ...records import iso_time
from ...text import ago, clip
from . import Hit, Request


def hits(request: Request) -> list[Hit]:
    found = []
    for tier, _, memory in search.search(request.query.text, request.here, request.all_projects, request.limit):
        about = ", ".join(filter(None, (f"by {memory.author}", clip(memory.role, 40), ago(memory.created_at))))
        snippet = request.query.snippet("\n".join([memory.text, *memory.files]))
        heading = f"{memory.id}  {memory.kind} ({about})"
        hit = Hit("memory", memory.id, tier, snippet, iso_time(memory.created_at), heading)
        hit.details = {"kind": memory.kind, "role": memory.role, "files": memory.files}
        found.append(hit)
    return found
