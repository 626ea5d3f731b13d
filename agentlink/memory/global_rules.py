"""Reads the rules that the user saved for every project.

They are kept in a database like a project's, so that `recall` and `forget` work on them too.
"""

from __future__ import annotations

import os

from .. import paths
from ..store import project
from . import table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .record import Memory

KEY = "global"  # cannot clash with a project's key, which ends with a hash


def listed(until: float = float("inf")) -> list[Memory]:
    """Return the user's rules for every project that were saved up to the time `until`, newest first."""
    if not os.path.exists(paths.store("projects", KEY)):  # reading a missing database would make one in memory
        return []
    with project.connect(KEY, write=False) as db:
        rules = table.users_rules(db, until)
    for rule in rules:
        rule.is_global = True
    return rules
