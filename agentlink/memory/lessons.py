"""Reads and writes the SQL tables `lessons` (which session met which error) and `passes` (when commands worked).

A row of `lessons` may point to a memory about the error: a fix, a workaround ("pitfall"), or a remark that the failure
is pre-existing or flaky ("standing"). Errors and commands are stored as hashes, so all text is in the memories.
"""

from __future__ import annotations

from . import table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..store.database import Database
    from .record import Memory

_COLUMNS = "signature, agent, session, at, memory, output, command, way, needs_setup"
OUTSIDE_SANDBOX = "outside the sandbox"  # the value of `Lesson.way` if the same command worked outside the sandbox
_MOST_PASSES = 5000
_RECURRING = 2  # sessions


class Lesson:
    """The record that one session met one error, and what it did about it. `signature` is a hash of the error."""

    def __init__(self, signature: str, agent: str, session: str, at: float) -> None:
        self.signature = signature
        self.agent = agent
        self.session = session
        self.at = at
        self.memory = ""  # its id; "" if the session learned nothing
        self.output = ""  # of a fix: the id of the output that showed the failure
        self.command = ""  # of a pitfall: a digest of the command that was refused
        self.way = ""  # of a pitfall: a digest of what worked
        self.needs_setup = False  # of a pitfall: the same command worked after another step


class Pitfall:
    """The memory of a workaround for a failing command, with a record of each session that met the same error."""

    def __init__(self, memory: Memory, meetings: list[Lesson]) -> None:
        self.memory = memory
        self.meetings = meetings

    def concerns(self, agent: str) -> bool:
        """Return True if this workaround applies to the client `agent` ("" for any).

        It does not if it is to leave the sandbox, and only other clients met the error.
        """
        in_sandbox = {lesson.agent for lesson in self.meetings if lesson.way == OUTSIDE_SANDBOX}
        return not agent or not in_sandbox or any(lesson.agent == agent for lesson in self.meetings)


def of(db: Database, signature: str) -> list[Lesson]:
    """Return each session's record of the error whose hash is `signature`, newest first."""
    found = []
    for row in db.rows(f"SELECT {_COLUMNS} FROM lessons WHERE signature = ? ORDER BY at DESC", signature):
        lesson = Lesson(*row[:4])
        lesson.memory, lesson.output, lesson.command, lesson.way, lesson.needs_setup = row[4:]
        found.append(lesson)
    return found


def save(db: Database, lesson: Lesson) -> None:
    """Store that a session met an error, in place of its earlier record of the same error.

    If the new record points to no memory, only the earlier one's time is updated, so that its memory is kept.
    """
    whose = (lesson.signature, lesson.agent, lesson.session)
    if not lesson.memory:
        later = "UPDATE lessons SET at = max(at, ?) WHERE signature = ? AND agent = ? AND session = ?"
        if db.run(later, lesson.at, *whose).rowcount:
            return
    values = [getattr(lesson, column) for column in _COLUMNS.split(", ")]
    db.run(f"INSERT OR REPLACE INTO lessons ({_COLUMNS}) VALUES (?{', ?' * 8})", *values)


def has_any(db: Database, *, of_pitfalls: bool = False) -> bool:
    """Return True if any error has a memory or, with `of_pitfalls`, if any error has a workaround."""
    column = "way" if of_pitfalls else "memory"
    return bool(db.rows(f"SELECT 1 FROM lessons WHERE {column} != '' LIMIT 1"))


def latest(db: Database, signature: str) -> tuple[Memory, list[Lesson]] | None:
    """Return (newest memory not replaced, each session's record) for the error with the hash `signature`, or None."""
    meetings = of(db, signature)
    for id in dict.fromkeys(lesson.memory for lesson in meetings if lesson.memory):
        memory = table.get(db, id)
        if memory and not memory.replaced_by:
            return memory, meetings
    return None


def take_of_output(db: Database, output_id: str) -> list[str]:
    """Delete the records of errors seen in the stored output `output_id`, and return the ids of their memories."""
    found = db.rows("SELECT DISTINCT memory FROM lessons WHERE output = ?", output_id)
    db.run("DELETE FROM lessons WHERE output = ?", output_id)
    return [id for (id,) in found]


def note_passes(db: Database, session: str, times: dict[str, float]) -> None:
    """Record when commands last succeeded, so that a warning that they fail can be dropped.

    `times` maps a command's hash to that time.
    """
    for command, at in times.items():
        if not db.rows("SELECT 1 FROM passes WHERE command = ? AND at >= ?", command, at):
            db.run("INSERT OR REPLACE INTO passes VALUES (?, ?, ?)", command, session, at)
    db.run("DELETE FROM passes WHERE at < (SELECT at FROM passes ORDER BY at DESC LIMIT 1 OFFSET ?)", _MOST_PASSES)


def has_ended(db: Database, meetings: list[Lesson]) -> bool:
    """Return True if a failing command has succeeded unchanged since its error was last seen.

    `meetings` are the sessions' records of that error, newest first. If the workaround is a setup step, only a success
    in a session that never met the error counts.
    """
    lesson = next((lesson for lesson in meetings if lesson.way), meetings[0])
    passed = db.rows("SELECT session FROM passes WHERE command = ? AND at > ?", lesson.command, meetings[0].at)
    if lesson.needs_setup:  # success in a session that ran the setup step proves nothing
        return bool(passed) and all(each.session != passed[0][0] for each in meetings)
    return bool(passed)


def ended_pitfalls(db: Database) -> set[str]:
    """Return the ids of the workaround memories that are obsolete, as their command has since worked unchanged."""
    known = db.rows("SELECT DISTINCT signature, memory FROM lessons WHERE way != ''")
    return {id for signature, id in known if has_ended(db, of(db, signature))}


def pitfalls(db: Database, since: float = 0, until: float = float("inf")) -> list[Pitfall]:
    """Return the workarounds for errors that two or more sessions met between the times `since` and `until`.

    Those that the most sessions met come first. A command that has since worked unchanged is left out.
    """
    counted = """SELECT signature FROM lessons WHERE at >= ? AND at <= ? AND command != ''
                 GROUP BY signature HAVING count(*) >= ? ORDER BY count(*) DESC, max(at) DESC"""
    found = []
    for (signature,) in db.rows(counted, since, until, _RECURRING):
        known = latest(db, signature)
        if known and not has_ended(db, known[1]):
            found.append(Pitfall(*known))
    return found
