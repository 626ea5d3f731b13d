"""Stores the results of test runs and builds ("checks") and their failures, in the tables `checks` and `failures`.

A run's result is deleted together with its stored output. All stored text is on one line, with secrets masked.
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
_RUNS_COMPARED = 200  # how many of a session's latest runs `latest_of_each` reads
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
        self.ran: int = row[11]  # the number of tests that ran
        self.is_whole = bool(row[12])  # its tests ran to their end, and each one that failed is named
        self.opens_with_changes = bool(row[13])  # its output began with what had changed since the run before
        self.head: str = row[14]  # the commit that was checked out
        self.failing: list[str] = []  # the tests, or files with errors, not known to be fixed: see `last_check`
        self.is_stale = False  # a file has changed since: see `checks.standing`


class StoredFailure:
    """One failure of a stored test run or build: a failing test, or a build error (whose name is its file's path)."""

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
    """Return the folder in which a test run or build ran, taking a `cd` in its command line into account.

    For `cd api && pytest`, some clients report the working folder from before the `cd` and some from after it. So `api`
    is appended only if the reported folder does not already end with it.
    """
    target = os.path.normpath(os.path.expanduser(verdict.folder))
    is_there = output.ran_in.endswith(f"/{target}")
    folder = output.ran_in if is_there else os.path.join(output.ran_in, target)
    return as_stored(paths.real(folder), 4096)


def as_data(output: Output, verdict: Verdict, *, opens_with_changes: bool) -> dict[str, Any]:
    """Return a test run's or build's result as a JSON-serialisable dict, in the form that `save` reads.

    `opens_with_changes` says whether the output shown to the agent began with a comparison to the previous run.
    """
    data = {name: getattr(verdict, name) for name in ("command", "summary", "ran", "is_whole")}
    failures = [[f.name, f.error, f.signature, f.digest, f.details, f.is_test] for f in verdict.findings]
    data.update(verdict=verdict.outcome, folder=folder_of(output, verdict))
    return {**data, "is_led": opens_with_changes, "failures": failures}


def as_stored(value: object, longest: int = 2000) -> str:
    """Return `value` as text fit for the database: secrets masked, on one line, and at most `longest` characters."""
    return mask(as_text(value)[: longest * 2]).replace("\0", " ").replace("\n", " ")[:longest]


def _without_forgotten(value: object) -> str:
    return forgotten.without(as_stored(value))


def save(db: Database, output: Output) -> None:
    """Insert the test run or build that `output.check` describes, and its failures, into the database.

    Each field is validated first, because the data may come from a temporary file that a sandboxed command can change.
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
        _without_forgotten(data.get("command")),
        folder,
        as_stored(worktree, 4096),
        as_stored(projects.branch(worktree)),
        verdict,
        _without_forgotten(data.get("summary")),
        ran,
        data.get("is_whole") is True,
        data.get("is_led") is True,
        projects.commit(worktree),
    ).lastrowid
    for row in as_list(data.get("failures"))[:_MOST_FAILURES]:
        if len(as_list(row)) == 6:
            insert = f"INSERT INTO failures ({_FAILURE_COLUMNS}) VALUES (NULL{', ?' * 7})"
            db.run(insert, number, *map(_without_forgotten, row[:5]), row[5] is True)
    if not output.is_in_hook:
        return
    check = _select(db, "number = ?", number)[0]
    if _needs_no_follow_up(db, check):
        settle(db, check)  # doing it in this transaction spares the hook a second write
        output.check = {}


def _needs_no_follow_up(db: Database, check: Check) -> bool:
    """Return True if the test run or build `check` did not fail, and there is no earlier failure to compare it with."""
    failing = "worktree = ? AND verdict = 'failed' AND NOT is_cleared LIMIT 1"
    same = "session = ? AND command = ? AND number < ? ORDER BY created_at DESC LIMIT 1"
    if check.verdict == "failed" or _select(db, failing, check.worktree):
        return False
    return all(before.verdict == "passed" for before in _select(db, same, check.session, check.command, check.number))


def settle(db: Database, check: Check) -> None:
    """Mark a test run or build as processed, so that no later hook handles it again.

    The run's `session` and `created_at` are saved too, since the caller may have corrected them.
    """
    change = "UPDATE checks SET is_settled = 1, session = ?, created_at = ? WHERE number = ?"
    db.run(change, check.session, check.created_at, check.number)


def clear(db: Database, check: Check) -> None:
    """Record that the failed test run or build `check` has been superseded by a later run."""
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

    Only the latest run of each command is included. A run's `failing` attribute lists the names of its unfixed
    failures, and is empty if no failure could be parsed from the output.
    """
    found = _select(db, f"{_OF_SESSION} AND verdict = 'failed' AND NOT is_cleared ORDER BY created_at", session, agent)
    latest = {(check.command, check.folder): check for check in found}
    newest = [_with_failing_names(db, check) for check in sorted(latest.values(), key=lambda check: -check.created_at)]
    return [check for check in newest if check.failing or not failures_of(db, check)]


def latest_of_each(db: Database, agent: str, session: str) -> list[Check]:
    """Return the session's last run of each test or build command, failed runs first and then newest first.

    A failed run is left out if a later run of a different command has superseded it.
    """
    runs = _select(db, f"{_OF_SESSION} ORDER BY created_at DESC LIMIT {_RUNS_COMPARED}", session, agent)
    latest = {(check.command, check.folder): check for check in reversed(runs)}
    failing = failing_checks(db, agent, session)
    others = [check for check in runs if check in latest.values() and check.verdict != "failed"]
    failing_commands = {(check.command, check.folder) for check in failing}
    return failing + [check for check in others if (check.command, check.folder) not in failing_commands]


def _with_failing_names(db: Database, check: Check) -> Check:
    """Set `check.failing` to the names of the run's failures that are still unfixed, and return `check`."""
    later = "SELECT number FROM checks WHERE worktree = ? AND created_at > ?"
    query = f"SELECT name FROM failures WHERE check_number IN ({later}) AND state IN ('open', 'changed')"
    still = {name for (name,) in db.rows(query, check.worktree, check.created_at)}
    repeated = [failure for failure in failures_of(db, check, "repeated") if failure.name in still]
    unfixed = failures_of(db, check, "open", "changed") + repeated
    check.failing = list(dict.fromkeys(failure.name for failure in unfixed))
    return check


def exists(db: Database, id: str) -> bool:
    return bool(_select(db, "id = ?", id))


def of_session(db: Database, agent: str, session: str) -> list[Check]:
    return _select(db, f"{_OF_SESSION} AND session != ''", session, agent)


def unsettled(db: Database, agent: str, session: str, actor: str) -> list[Check]:
    """Return the session's test runs and builds that no hook has processed yet, oldest first.

    `actor` is a subagent's id. Runs stored under that id are included, because a subagent's shell may report the
    subagent's id as its session id.
    """
    return _select(db, "session IN (?, ?) AND agent = ? AND NOT is_settled ORDER BY created_at", session, actor, agent)


def previous_run(db: Database, agent: str, session: str, command: str, folder: str, before: float) -> Check | None:
    """Return the session's latest complete test run of `command` in `folder` before the time `before`, or None."""
    same = f"{_OF_SESSION} AND command = ? AND folder = ? AND created_at < ? AND is_whole"
    found = _select(db, f"{same} ORDER BY created_at DESC LIMIT 1", session, agent, command, folder, before)
    return found[0] if found else None


def unresolved(db: Database, worktree: str, since: float, before: float, limit: int) -> list[Check]:
    """Return the failed test runs and builds of a worktree that still matter, newest first.

    A run still matters if no later run has superseded it, or if one of its failures is unfixed. Only runs between the
    times `since` and `before` are considered.
    """
    has_open = "SELECT 1 FROM failures WHERE check_number = checks.number AND state IN ('open', 'changed')"
    condition = f"""worktree = ? AND verdict = 'failed' AND created_at > ? AND created_at < ?
        AND (NOT is_cleared OR EXISTS ({has_open})) ORDER BY created_at DESC LIMIT ?"""
    return _select(db, condition, worktree, since, before, limit)


def others_with_failure(db: Database, signature: str, session: str, since: float) -> list[Check]:
    """Return other sessions' test runs and builds that have the same unfixed failure, newest first.

    `signature` is the hash that identifies the failure. Runs of `session`, and runs before the time `since`, are left
    out.
    """
    holding = "SELECT check_number FROM failures WHERE signature = ? AND state = 'open'"
    condition = f"number IN ({holding}) AND session != ? AND created_at > ? ORDER BY created_at DESC"
    return _select(db, condition, signature, session, since)


def _select(db: Database, condition: str, *values: object) -> list[Check]:
    """Return the test runs and builds that meet an SQL condition, which may end in ORDER BY and LIMIT.

    Runs in folders that the user has since added to the `exclude` setting are left out.
    """
    found = [Check(row) for row in db.rows(f"SELECT {_COLUMNS} FROM checks WHERE {condition}", *values)]
    settings = config.load() if found else {}
    return [check for check in found if not exclude.touches_excluded(check.command, check.folder, settings)]
