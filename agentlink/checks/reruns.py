"""Compares a test run with the session's previous one, and tracks which failure details the agent has seen."""

from __future__ import annotations

from .. import config, startup, text
from ..git import projects
from ..outputs import checks
from ..store import project
from ..work import told, workers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..filters.verdict import Verdict as Reading
    from ..outputs.checks import Check
    from ..outputs.output import Output
    from ..store.database import Database
    from ..work.told import Who


def _seen_key(command: str, digest: str) -> str:
    """Return the key under which to record that an agent has seen the failure with the hash `digest` from `command`.

    The key includes the command, since an agent reruns a single test in order to see the details again.
    """
    return f"failure {startup.digest(f'{checks.as_stored(command)} {digest}')}"


class Earlier:
    """Tells the output filter about earlier runs of the same tests. It only reads, so it works inside a sandbox."""

    def __init__(self, output: Output) -> None:
        self._output = output
        self._seen: set[str] | None = None

    def _database(self) -> Database | None:
        is_wanted = self._output.session and config.load()["rerun_deltas"]
        return project.connect(projects.key(self._output.cwd), write=False) if is_wanted else None

    def was_seen(self, command: str, digest: str) -> bool:
        if self._seen is None:
            self._seen = set()
            if database := self._database():
                with database as db:
                    self._seen = _held_by_reader(db, self._output.agent, self._output.session)
        return _seen_key(command, digest) in self._seen

    def changes(self, reading: Reading) -> str:
        database = self._database() if reading.is_whole else None
        if not database:
            return ""
        output = self._output
        with database as db:
            place = (checks.as_stored(reading.command), checks.folder_of(output, reading))
            before = checks.previous_run(db, output.agent, output.session, *place, output.created_at)
            names = [finding.name for finding in reading.findings if finding.is_test]
            return _delta(db, before, names, reading.ran) if before else ""


def _held_by_reader(db: Database, agent: str, session: str) -> set[str]:
    """Return the keys of everything that agentlink has shown to the session's main agent, such as failure details.

    While a subagent works the set is empty, since the output may be going to the subagent.
    """
    if workers.has_busy_subagent(db, agent, session):
        return set()
    return told.keys(db, (agent, session, ""))


def note(db: Database, check: Check) -> str:
    """Return a note on which tests are fixed, new or still failing since the session last ran the same command.

    Returns "" if the output already says so, if the run is incomplete, or if there is nothing to compare.
    """
    if check.opens_with_changes or not check.is_whole:
        return ""
    before = checks.previous_run(db, check.agent, check.session, check.command, check.folder, check.created_at)
    return _delta(db, before, _failing(db, check), check.ran) if before else ""


def shown_keys(db: Database, check: Check) -> list[str]:
    """Return a key for each failure whose details the run `check` displayed, to record that the agent has seen it."""
    return [_seen_key(check.command, f.digest) for f in checks.failures_of(db, check) if f.details == "shown"]


def note_of_unseen(db: Database, who: Who, check: Check) -> str:
    """Return a note on how to fetch failure details that were cut as repeats, but that the agent `who` never saw.

    Returns "" if the agent has seen them all.
    """
    skipped = [failure for failure in checks.failures_of(db, check) if failure.details == "skipped"]
    if all(told.has(db, who, _seen_key(check.command, failure.digest)) for failure in skipped):
        return ""
    return f"[agentlink] The omitted details were shown to another agent, not to you: recall {check.id} has them."


def _failing(db: Database, check: Check) -> list[str]:
    return [failure.name for failure in checks.failures_of(db, check) if failure.is_test]


def _delta(db: Database, before: Check, names: list[str], ran: int) -> str:
    old = dict.fromkeys(_failing(db, before))
    now = dict.fromkeys(names)
    # With fewer tests, one that is missing from the failures may have been skipped, deleted or never reached.
    gone = "fixed" if ran >= before.ran else "no longer reported, but fewer tests ran"
    groups = {
        gone: [name for name in old if name not in now],
        "new": [name for name in now if name not in old],
        "still failing": [name for name in now if name in old],
    }
    lines = [f"{len(group)} {label}: {text.listed(group)}" for label, group in groups.items() if group]
    return f"[agentlink] Since the last run ({before.id}), " + "\n".join(lines) if lines else ""
