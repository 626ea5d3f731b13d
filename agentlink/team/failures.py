"""How a session's tests and builds stand. Both functions only read."""

from __future__ import annotations

from ..outputs import checks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..outputs.checks import Check
    from ..store.database import Database

_OWN = "session = ? AND agent = ?"


def last_check(db: Database, agent: str, session: str) -> Check | None:
    """The latest test run or build of a session or its subagents, if its output is still stored.

    A `Check` has `id` (o-…), `command` ("pytest tests/api"), `verdict` ("passed", "failed", or "unknown" where a pipe
    hid the exit code), `summary` ("1 failed, 40 passed"; may be ""), `created_at`, and `failing`: the names of the
    tests, or of the files with errors, that are not known to be fixed. All text is masked and on one line.
    """
    found = checks.select(db, f"{_OWN} ORDER BY created_at DESC LIMIT 1", session, agent)
    return _with_names(db, found[0]) if found else None


def failing_checks(db: Database, agent: str, session: str) -> list[Check]:
    """The session's failed checks that no later run in their worktree has cleared: newest first, one for a command.

    They are as `last_check` describes them; `failing` is empty where the program's failures are not understood.
    """
    found = checks.select(db, f"{_OWN} AND verdict = 'failed' AND NOT is_cleared ORDER BY created_at", session, agent)
    latest = {(check.command, check.folder): check for check in found}
    return [_with_names(db, check) for check in sorted(latest.values(), key=lambda check: -check.created_at)]


def _with_names(db: Database, check: Check) -> Check:
    check.failing = list(dict.fromkeys(f.name for f in checks.failures_of(db, check, "open", "changed", "repeated")))
    return check
