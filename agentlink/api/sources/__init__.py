"""What `search` looks through. A source is a module whose `hits(request)` gives its hits, best first."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ...records import Session
    from ...store.query import Query


class Request:
    def __init__(self, query: Query, here: str, all_projects: bool, limit: int) -> None:
        self.query = query
        self.here = here
        self.all_projects = all_projects
        self.limit = limit  # 0 for no bound
        self.seconds: float | None = None
        self.progress: Callable[[int, int], None] | None = None
        self.caller: Session | None = None
        self.warnings: list[str] = []  # a source adds what it had to leave out


class Hit:
    def __init__(self, scope: str, id: str, tier: int, text: str, at: str, heading: str) -> None:
        self.scope = scope
        self.id = id
        self.tier = tier  # 0 has every word, 1 some
        self.text = text  # a snippet
        self.at = at
        self.heading = heading
        self.details: dict[str, Any] = {}  # more fields for JSON
        self.call = self.command = ""  # what opens it, if `recall` does not
