"""Owns the tables `checks` and `failures`: test runs and builds, and what failed in each.

A check is kept for as long as its output. All of its text is masked and on one line.
"""

from __future__ import annotations

import os

from .. import config, paths
from ..files import as_list, as_text
from ..git import projects
from ..privacy import exclude, forgotten
from ..privacy.redact import mask

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..filters.verdict import Verdict
    from ..store.database import Database
    from .output import Output


_COLUMNS = (
    "number, id, agent, session, created_at, command, folder, worktree, branch, verdict, summary, ran, "
    "is_whole, is_led, head"
)
_FAILURE_COLUMNS = "number, check_number, name, error, signature, digest, details, is_test"
_MOST_FAILURES = 1000
_RUNS_COMPARED = 200
_OF_SESSION = "session = ? AND agent = ?"


class Check:
    """One stored test run or build."""

    def __init__(self, row: Any) -> None:
        self.number: int = row[0]
        self.id: str = row[1]  # of its output: o-…
        self.agent: str = row[2]
        self.session: str = row[3]
        self.created_at: float = row[4]
        self.command: str = row[5]  # without launchers, pipes and reporting flags, such as "pytest tests/api"
        self.folder: str = row[6]  # where it ran
        self.worktree: str = row[7]
        self.branch: str = row[8]
        self.verdict: str = row[9]  # passed, failed or unknown
        self.summary: str = row[10]  # such as "1 failed, 40 passed", "3 errors" or "exit code 2"; may be ""
        self.ran: int = row[11]  # tests
        self.is_whole = bool(row[12])  # its tests ran to their end, and each one that failed is named
        self.opens_with_changes = bool(row[13])  # its output began with what had changed since the run before
        self.head: str = row[14]  # the commit that was checked out
        self.failing: list[str] = []  # the tests, or files with errors, not known to be fixed: see `last_check`
        self.is_stale = False  # a file has changed since: see `checks.standing`


class StoredFailure:
    """One failure in a stored run: a failing test, or a build error, which is named after its file."""

    def __init__(self, row: Any) -> None:
        self.number: int = row[0]
        self.check_number: int = row[1]
        self.name: str = row[2]
        self.error: str = row[3]
        self.signature: str = row[4]  # equal for the same name and error; "" if there is no error to go by
        self.digest: str = row[5]  # equal for the same details
        self.details: str = row[6]  # "shown" to the agent, "skipped" as it had seen them, or ""
        self.is_test = bool(row[7])


def folder_of(output: Output, verdict: Verdict) -> str:
    """Return the folder in which a test run or build ran, allowing for a `cd` in its command.

    A client may report the folder from before the command's own `cd`, or from after it.
    """
    target = os.path.normpath(os.path.expanduser(verdict.folder))
    is_there = output.ran_in.endswith(f"/{target}")
    folder = output.ran_in if is_there else os.path.join(output.ran_in, target)
    return as_stored(paths.real(folder), 4096)


def as_data(output: Output, verdict: Verdict, *, opens_with_changes: bool) -> dict[str, Any]:
    """Return a test run's or build's result as a plain dict, which can be saved as JSON until it is stored."""
    data = {name: getattr(verdict, name) for name in ("command", "summary", "ran", "is_whole")}
    failures = [[f.name, f.error, f.signature, f.digest, f.details, f.is_test] for f in verdict.findings]
    data.update(verdict=verdict.outcome, folder=folder_of(output, verdict))
    return {**data, "is_led": opens_with_changes, "failures": failures}


def as_stored(value: object, longest: int = 2000) -> str:
    """Return a value as it is stored: masked, on one line and of bounded length."""
    return mask(as_text(value)[: longest * 2]).replace("\0", " ").replace("\n", " ")[:longest]


def _as_prose(value: object) -> str:
    return forgotten.without(as_stored(value))


def save(db: Database, output: Output) -> None:
    """Store the test run or build that `output.check` describes, with its failures.

    Each field is validated, since it may come from a temporary file that a sandboxed command can change.
    """
    data = output.check
    folder = as_stored(data.get("folder"), 4096)
    worktree = projects.worktree(folder if projects.is_repository(folder) else output.cwd)
    verdict = data["verdict"] if data.get("verdict") in ("passed", "failed") else "unknown"
    ran = min(max(data["ran"], 0), 10**9) if type(data.get("ran")) is int else 0
    number = db.run(
        f"INSERT INTO checks ({_COLUMNS}) VALUES (NULL{', ?' * 14})",
        output.id,
        output.agent,
        output.session,
        output.created_at,
        _as_prose(data.get("command")),
        folder,
        as_stored(worktree, 4096),
        as_stored(projects.branch(worktree)),
        verdict,
        _as_prose(data.get("summary")),
        ran,
        data.get("is_whole") is True,
        data.get("is_led") is True,
        projects.commit(worktree),
    ).lastrowid
    for row in as_list(data.get("failures"))[:_MOST_FAILURES]:
        if len(as_list(row)) == 6:
            insert = f"INSERT INTO failures ({_FAILURE_COLUMNS}) VALUES (NULL{', ?' * 7})"
            db.run(insert, number, *map(_as_prose, row[:5]), row[5] is True)
    if output.is_in_hook and _needs_no_follow_up(db, check := _select(db, "number = ?", number)[0]):
        settle(db, check)  # which spares the hook a second write
        output.check = {}


def _needs_no_follow_up(db: Database, check: Check) -> bool:
    """Return True if this run did not fail and no earlier failure is waiting to be compared with it."""
    failing = "worktree = ? AND verdict = 'failed' AND NOT is_cleared LIMIT 1"
    same = "session = ? AND command = ? AND number < ? ORDER BY created_at DESC LIMIT 1"
    if check.verdict == "failed" or _select(db, failing, check.worktree):
        return False
    return all(before.verdict == "passed" for before in _select(db, same, check.session, check.command, check.number))


def settle(db: Database, check: Check) -> None:
    """Mark a test run or build as processed, so that no later hook handles it again; save its session and time."""
    change = "UPDATE checks SET is_settled = 1, session = ?, created_at = ? WHERE number = ?"
    db.run(change, check.session, check.created_at, check.number)


def clear(db: Database, check: Check) -> None:
    """Record that a later run has superseded this failed one."""
    db.run("UPDATE checks SET is_cleared = 1 WHERE number = ?", check.number)


def set_state(db: Database, failure: StoredFailure, state: str) -> None:
    db.run("UPDATE failures SET state = ? WHERE number = ?", state, failure.number)


def remove(db: Database, id: str) -> None:
    db.run("DELETE FROM failures WHERE check_number IN (SELECT number FROM checks WHERE id = ?)", id)
    db.run("DELETE FROM checks WHERE id = ?", id)


def failures_of(db: Database, check: Check, *states: str) -> list[StoredFailure]:
    """Return the failures of a test run or build: all, or those in one of `states`, such as "open" or "fixed"."""
    query = f"SELECT {_FAILURE_COLUMNS}, state FROM failures WHERE check_number = ? ORDER BY number"
    return [StoredFailure(row) for row in db.rows(query, check.number) if not states or row[-1] in states]


def last_check(db: Database, agent: str, session: str) -> Check | None:
    """Return the latest test run or build of a session or its subagents, with the names of what still fails."""
    found = _select(db, f"{_OF_SESSION} ORDER BY created_at DESC LIMIT 1", session, agent)
    return _with_failing_names(db, found[0]) if found else None


def failing_checks(db: Database, agent: str, session: str) -> list[Check]:
    """Return the session's failed test runs and builds that no later run has superseded, newest first.

    There is one for each command. Its `failing` list is empty if the failures could not be read from the output.
    """
    found = _select(db, f"{_OF_SESSION} AND verdict = 'failed' AND NOT is_cleared ORDER BY created_at", session, agent)
    latest = {(check.command, check.folder): check for check in found}
    newest = [_with_failing_names(db, check) for check in sorted(latest.values(), key=lambda check: -check.created_at)]
    return [check for check in newest if check.failing or not failures_of(db, check)]


def latest_of_each(db: Database, agent: str, session: str) -> list[Check]:
    """Return the session's last run of each test or build command, failed ones first and then newest first.

    A failure that another command's run has since cleared is left out.
    """
    runs = _select(db, f"{_OF_SESSION} ORDER BY created_at DESC LIMIT {_RUNS_COMPARED}", session, agent)
    latest = {(check.command, check.folder): check for check in reversed(runs)}
    failing = failing_checks(db, agent, session)
    others = [check for check in runs if check in latest.values() and check.verdict != "failed"]
    return failing + [c for c in others if not any((c.command, c.folder) == (f.command, f.folder) for f in failing)]


def _with_failing_names(db: Database, check: Check) -> Check:
    """Set `check.failing` to the names of this run's failures that are still unfixed, and return the run."""
    later = "SELECT number FROM checks WHERE worktree = ? AND created_at > ?"
    query = f"SELECT name FROM failures WHERE check_number IN ({later}) AND state IN ('open', 'changed')"
    still = {name for (name,) in db.rows(query, check.worktree, check.created_at)}
    repeated = [failure for failure in failures_of(db, check, "repeated") if failure.name in still]
    check.failing = list(dict.fromkeys(f.name for f in [*failures_of(db, check, "open", "changed"), *repeated]))
    return check


def exists(db: Database, id: str) -> bool:
    return bool(_select(db, "id = ?", id))


def of_session(db: Database, agent: str, session: str) -> list[Check]:
    return _select(db, f"{_OF_SESSION} AND session != ''", session, agent)


def unsettled(db: Database, agent: str, session: str, actor: str) -> list[Check]:
    """Return the session's test runs and builds that no hook has processed yet, oldest first.

    Those stored under the subagent id `actor` are included, since a subagent's shell may report that as its session.
    """
    return _select(db, "session IN (?, ?) AND agent = ? AND NOT is_settled ORDER BY created_at", session, actor, agent)


def previous_run(db: Database, agent: str, session: str, command: str, folder: str, before: float) -> Check | None:
    """Return the session's latest complete run of this command in this folder."""
    same = f"{_OF_SESSION} AND command = ? AND folder = ? AND created_at < ? AND is_whole"
    found = _select(db, f"{same} ORDER BY created_at DESC LIMIT 1", session, agent, command, folder, before)
    return found[0] if found else None


def unresolved(db: Database, worktree: str, since: float, before: float, limit: int) -> list[Check]:
    """Return a worktree's failed runs that no later run superseded or that have an unfixed failure, newest first."""
    has_open = "SELECT 1 FROM failures WHERE check_number = checks.number AND state IN ('open', 'changed')"
    condition = f"""worktree = ? AND verdict = 'failed' AND created_at > ? AND created_at < ?
        AND (NOT is_cleared OR EXISTS ({has_open})) ORDER BY created_at DESC LIMIT ?"""
    return _select(db, condition, worktree, since, before, limit)


def others_with_failure(db: Database, signature: str, session: str, since: float) -> list[Check]:
    """Return other sessions' test runs and builds in which this same failure is still unfixed, newest first."""
    holding = "SELECT check_number FROM failures WHERE signature = ? AND state = 'open'"
    condition = f"number IN ({holding}) AND session != ? AND created_at > ? ORDER BY created_at DESC"
    return _select(db, condition, signature, session, since)


def _select(db: Database, condition: str, *values: object) -> list[Check]:
    """Return the test runs and builds that meet an SQL condition, which may end in ORDER BY and LIMIT.

    One that ran in a folder which has since been excluded is left out.
    """
    found = [Check(row) for row in db.rows(f"SELECT {_COLUMNS} FROM checks WHERE {condition}", *values)]
    settings = config.load() if found else {}
    return [check for check in found if not exclude.touches_excluded(check.command, check.folder, settings)]
