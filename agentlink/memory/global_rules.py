"""The user's rules for every project. They have a database like a project's, so `recall` and `forget` reach them."""

from __future__ import annotations

import os

from .. import paths
from ..store import project
from . import table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .record import Memory

KEY = "global"  # a project's key ends with a fingerprint, so none is this


def listed(until: float = float("inf")) -> list[Memory]:
    """Return the rules that were saved by that time, newest first."""
    if not os.path.exists(paths.store("projects", KEY)):  # reading a missing database would make one in memory
        return []
    with project.connect(KEY, write=False) as db:
        rules = table.users_rules(db, until)
    for rule in rules:
        rule.is_global = True
    return rules
