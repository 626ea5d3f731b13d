"""Test runs and builds, and what failed in each. A check is kept for as long as its output."""

from __future__ import annotations

import os

from .. import paths, projects
from ..files import as_list, as_text
from ..redact import mask

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..filters.verdict import Verdict as Reading
    from ..store.database import Database
    from .output import Output


_COLUMNS = (
    "number, id, agent, session, created_at, command, folder, worktree, branch, verdict, summary, ran, is_whole, is_led"
)
_FAILURE_COLUMNS = "number, check_number, name, error, signature, digest, details, is_test"
_MOST_FAILURES = 1000


class Check:
    def __init__(self, row: Any) -> None:
        self.number: int = row[0]
        self.id: str = row[1]  # of its output: o-…
        self.agent: str = row[2]
        self.session: str = row[3]
        self.created_at: float = row[4]
        self.command: str = row[5]  # without launchers, pipes and flags of manner, such as "pytest tests/api"
        self.folder: str = row[6]  # where it ran
        self.worktree: str = row[7]
        self.branch: str = row[8]
        self.verdict: str = row[9]  # passed, failed or unknown
        self.summary: str = row[10]  # such as "1 failed, 40 passed", "3 errors" or "exit code 2"; may be ""
        self.ran: int = row[11]  # tests
        self.is_whole = bool(row[12])  # its tests ran to their end, and each one that failed is named
        self.is_led = bool(row[13])  # its output began with what had changed since the run before
        self.failing: list[str] = []  # names; only `team.failures` fills this in


class Failure:
    """A failing test, or a build's error, whose name is then its file."""

    def __init__(self, row: Any) -> None:
        self.number: int = row[0]
        self.check_number: int = row[1]
        self.name: str = row[2]
        self.error: str = row[3]
        self.signature: str = row[4]  # equal for the same name and error; "" if there is no error to go by
        self.digest: str = row[5]  # equal for the same details
        self.details: str = row[6]  # "shown" to the agent, "skipped" as it had seen them, or ""
        self.is_test = bool(row[7])


def folder_of(output: Output, reading: Reading) -> str:
    """A client may report the folder from before the command's own `cd`, or from after it."""
    target = os.path.normpath(os.path.expanduser(reading.folder))
    is_there = output.ran_in.endswith(f"/{target}")
    folder = output.ran_in if is_there else os.path.join(output.ran_in, target)
    return as_stored(paths.real(folder), 4096)


def as_data(output: Output, reading: Reading, *, is_led: bool) -> dict[str, Any]:
    """In a form that can wait in the spool."""
    data = {name: getattr(reading, name) for name in ("command", "verdict", "summary", "ran", "is_whole")}
    failures = [[f.name, f.error, f.signature, f.digest, f.details, f.is_test] for f in reading.findings]
    return {**data, "folder": folder_of(output, reading), "is_led": is_led, "failures": failures}


def as_stored(value: object, longest: int = 2000) -> str:
    return mask(as_text(value)[: longest * 2]).replace("\0", " ").replace("\n", " ")[:longest]


def save(db: Database, output: Output) -> None:
    """Nothing in `output.check` is trusted, as it may come from the spool."""
    data = output.check
    folder = as_stored(data.get("folder"), 4096)
    worktree = projects.worktree(folder if projects.is_repository(folder) else output.cwd)
    verdict = data["verdict"] if data.get("verdict") in ("passed", "failed") else "unknown"
    ran = min(max(data["ran"], 0), 10**9) if type(data.get("ran")) is int else 0
    number = db.run(
        f"INSERT INTO checks ({_COLUMNS}) VALUES (NULL{', ?' * 13})",
        *(output.id, output.agent, output.session, output.created_at),
        *(
            as_stored(data.get("command")),
            folder,
            as_stored(worktree, 4096),
            as_stored(projects.branch(worktree)),
            verdict,
        ),
        *(as_stored(data.get("summary")), ran, data.get("is_whole") is True, data.get("is_led") is True),
    ).lastrowid
    for row in as_list(data.get("failures"))[:_MOST_FAILURES]:
        if len(as_list(row)) == 6:
            insert = f"INSERT INTO failures ({_FAILURE_COLUMNS}) VALUES (NULL{', ?' * 7})"
            db.run(insert, number, *map(as_stored, row[:5]), row[5] is True)
    if output.is_in_hook and _has_no_bearing(db, check := select(db, "number = ?", number)[0]):
        settle(db, check)  # which spares the hook a second write
        output.check = {}


def _has_no_bearing(db: Database, check: Check) -> bool:
    """True of the commonest run of all: one that passes where nothing was failing."""
    standing = "worktree = ? AND verdict = 'failed' AND NOT is_cleared LIMIT 1"
    same = "session = ? AND command = ? AND number < ? ORDER BY created_at DESC LIMIT 1"
    if check.verdict == "failed" or select(db, standing, check.worktree):
        return False
    return all(before.verdict == "passed" for before in select(db, same, check.session, check.command, check.number))


def settle(db: Database, check: Check) -> None:
    change = "UPDATE checks SET is_settled = 1, session = ?, created_at = ? WHERE number = ?"
    db.run(change, check.session, check.created_at, check.number)


def remove(db: Database, id: str) -> None:
    db.run("DELETE FROM failures WHERE check_number IN (SELECT number FROM checks WHERE id = ?)", id)
    db.run("DELETE FROM checks WHERE id = ?", id)


def select(db: Database, condition: str, *values: object) -> list[Check]:
    """`condition` is SQL, and may go on to an order and a limit."""
    return [Check(row) for row in db.rows(f"SELECT {_COLUMNS} FROM checks WHERE {condition}", *values)]


def failures_of(db: Database, check: Check, *states: str) -> list[Failure]:
    """All of them, or those in one of `states`: see the table."""
    query = f"SELECT {_FAILURE_COLUMNS}, state FROM failures WHERE check_number = ? ORDER BY number"
    return [Failure(row) for row in db.rows(query, check.number) if not states or row[-1] in states]


# How a session's tests and builds stand. Both functions only read.

_OWN = "session = ? AND agent = ?"


def last_check(db: Database, agent: str, session: str) -> Check | None:
    """The latest test run or build of a session or its subagents, if its output is still stored.

    A `Check` has `id` (o-…), `command` ("pytest tests/api"), `verdict` ("passed", "failed", or "unknown" where a pipe
    hid the exit code), `summary` ("1 failed, 40 passed"; may be ""), `created_at`, and `failing`: the names of the
    tests, or of the files with errors, that are not known to be fixed. All text is masked and on one line.
    """
    found = select(db, f"{_OWN} ORDER BY created_at DESC LIMIT 1", session, agent)
    return _with_names(db, found[0]) if found else None


def failing_checks(db: Database, agent: str, session: str) -> list[Check]:
    """The session's failed checks that no later run in their worktree has cleared: newest first, one for a command.

    They are as `last_check` describes them; `failing` is empty where the program's failures are not understood.
    """
    found = select(db, f"{_OWN} AND verdict = 'failed' AND NOT is_cleared ORDER BY created_at", session, agent)
    latest = {(check.command, check.folder): check for check in found}
    return [_with_names(db, check) for check in sorted(latest.values(), key=lambda check: -check.created_at)]


def _with_names(db: Database, check: Check) -> Check:
    check.failing = list(dict.fromkeys(f.name for f in failures_of(db, check, "open", "changed", "repeated")))
    return check
