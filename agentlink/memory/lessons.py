"""Owns the tables `lessons` and `passes`: which sessions met an error, and the memory of what they learned from it.

That memory is a fix, a pitfall or a standing failure. Both tables hold digests, so all the words are in memories.
"""

from __future__ import annotations

from . import table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..store.database import Database
    from .record import Memory

_COLUMNS = "signature, agent, session, at, memory, output, command, way, needs_setup"
OUTSIDE_SANDBOX = "outside the sandbox"  # a way that is no command
_MOST_PASSES = 5000
_RECURRING = 2  # sessions


class Lesson:
    """The record that one session met one error, and how it got past."""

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
    """A remembered way past a refused command, with a record of each session that met the same error."""

    def __init__(self, memory: Memory, meetings: list[Lesson]) -> None:
        self.memory = memory
        self.meetings = meetings

    def concerns(self, agent: str) -> bool:
        """Return whether this advice applies to the client `agent` ("" for any).

        It does not if it is only about another client's sandbox.
        """
        in_sandbox = {lesson.agent for lesson in self.meetings if lesson.way == OUTSIDE_SANDBOX}
        return not agent or not in_sandbox or any(lesson.agent == agent for lesson in self.meetings)


def of(db: Database, signature: str) -> list[Lesson]:
    """Return each session's record of meeting the error with this signature, newest first."""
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
    column = "way" if of_pitfalls else "memory"
    return bool(db.rows(f"SELECT 1 FROM lessons WHERE {column} != '' LIMIT 1"))


def latest(db: Database, signature: str) -> tuple[Memory, list[Lesson]] | None:
    """Return the newest unreplaced memory about an error and each session's record of that error, or None."""
    meetings = of(db, signature)
    for id in dict.fromkeys(lesson.memory for lesson in meetings if lesson.memory):
        memory = table.get(db, id)
        if memory and not memory.replaced_by:
            return memory, meetings
    return None


def take_of_output(db: Database, output_id: str) -> list[str]:
    """Delete the records of the errors seen in a stored output, and return the ids of their fixes' memories."""
    found = db.rows("SELECT DISTINCT memory FROM lessons WHERE output = ?", output_id)
    db.run("DELETE FROM lessons WHERE output = ?", output_id)
    return [id for (id,) in found]


def note_passes(db: Database, session: str, times: dict[str, float]) -> None:
    """Record when each command last succeeded, so that a warning that it fails can be dropped.

    `times` maps a command's hash to that time.
    """
    for command, at in times.items():
        if not db.rows("SELECT 1 FROM passes WHERE command = ? AND at >= ?", command, at):
            db.run("INSERT OR REPLACE INTO passes VALUES (?, ?, ?)", command, session, at)
    db.run("DELETE FROM passes WHERE at < (SELECT at FROM passes ORDER BY at DESC LIMIT 1 OFFSET ?)", _MOST_PASSES)


def has_ended(db: Database, meetings: list[Lesson]) -> bool:
    """Return True if a command that used to be refused has succeeded unchanged since its error was last seen."""
    lesson = next((lesson for lesson in meetings if lesson.way), meetings[0])
    passed = db.rows("SELECT session FROM passes WHERE command = ? AND at > ?", lesson.command, meetings[0].at)
    if lesson.needs_setup:  # a session that took the missing step shows nothing by it
        return bool(passed) and all(each.session != passed[0][0] for each in meetings)
    return bool(passed)


def ended_pitfalls(db: Database) -> set[str]:
    """Return the ids of the memories about refused commands that have since succeeded unchanged."""
    known = db.rows("SELECT DISTINCT signature, memory FROM lessons WHERE way != ''")
    return {id for signature, id in known if has_ended(db, of(db, signature))}


def pitfalls(db: Database, since: float = 0, until: float = float("inf")) -> list[Pitfall]:
    """Return the refused commands that several sessions met between these times and that have not worked since.

    Those that the most sessions met come first.
    """
    counted = """SELECT signature FROM lessons WHERE at >= ? AND at <= ? AND command != ''
                 GROUP BY signature HAVING count(*) >= ? ORDER BY count(*) DESC, max(at) DESC"""
    found = []
    for (signature,) in db.rows(counted, since, until, _RECURRING):
        known = latest(db, signature)
        if known and not has_ended(db, known[1]):
            found.append(Pitfall(*known))
    return found
