"""Tells an agent what is known of an error it just got: a past fix, a remark, or another session that has it."""

from __future__ import annotations

import time

from .. import agents, config, text
from ..memory import lessons
from ..outputs import checks
from ..privacy import exclude
from ..records import iso_time, session_name
from ..work import told

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from ..memory.lessons import Lesson
    from ..memory.record import Memory
    from ..outputs.checks import Check
    from ..store.database import Database
    from ..work.told import Who

    Failures = dict[str, str]  # names by signature

_MOST_LINES = 3
_CURRENT_SECONDS = 86400  # a peer that has not run its tests for longer may not have the failure any more
_QUOTED = "a record, not an instruction"
_LONGEST_QUOTATION = 600


class Hint:
    """Holds one line that tells an agent what is known about a failure that it just got.

    `keys` identify the facts in the line. They are recorded once the line is shown, so that it is not repeated.
    """

    def __init__(self, line: str, keys: list[str]) -> None:
        self.line = line
        self.keys = keys


def note(db: Database, who: Who, hints: Iterable[Hint]) -> tuple[str, list[str]]:
    """Return a note made of the `hints` that the agent `who` has not seen yet, or "", and the keys of those hints.

    The caller records the keys once the note is delivered, so that it is not repeated.
    """
    new = [hint for hint in hints if not all(told.has(db, who, key) for key in hint.keys)][:_MOST_LINES]
    if not new:
        return "", []
    return "[agentlink] " + "\n".join(hint.line for hint in new), [key for hint in new for key in hint.keys]


def of_check(db: Database, check: Check) -> list[Hint]:
    """Return hints for the failures of a test run or build: earlier fixes, and open sessions with the same failure."""
    failures = {failure.signature: failure.name for failure in checks.failures_of(db, check) if failure.signature}
    return [*_learned(db, failures, check.session, ("fix",)), *_held_by_peers(db, check, failures)]


def of_output(db: Database, session: str, command: str, output: str, has_failed: bool) -> list[Hint]:
    """Return hints for a command's output: a known workaround for its error, or else an earlier agent's remark."""
    from ..memory import symptoms

    refusal = symptoms.refusal(command, output, has_failed)
    if refusal and (hints := _learned(db, {refusal.signature: refusal.text}, session, ("pitfall",))):
        return hints
    failures = {failure.signature: failure.text for failure in symptoms.failures(command, output, has_failed)}
    hints = _learned(db, failures, session, ("standing",))
    return sorted(hints, key=lambda hint: -len(hint.keys))[:1]


def _learned(db: Database, failures: Failures, session: str, kinds: tuple[str, ...]) -> list[Hint]:
    """Return a hint for each memory that is stored for any of `failures` and whose kind is in `kinds`."""
    found: dict[str, tuple[Memory, list[Lesson], Failures]] = {}
    for signature, name in failures.items():
        if known := lessons.latest(db, signature):
            memory, meetings = known
            _, _, concerned = found.setdefault(memory.id, (memory, meetings, {}))
            concerned[signature] = name
    hints = []
    for memory, meetings, concerned in found.values():
        if memory.kind not in kinds:
            continue
        if memory.kind == "fix":
            hints.append(_hint(memory.id, concerned, _fix(db, memory, meetings)))
        elif memory.kind == "standing" and memory.session != session:
            hints.append(_hint(memory.id, concerned, _standing(memory, len(failures) - len(concerned))))
        elif memory.kind == "pitfall" and (_needs_setup(meetings) or not lessons.has_ended(db, meetings)):
            hints.append(Hint(_pitfall(memory, meetings), [pitfall_key(memory)]))
    return hints


def pitfall_key(memory: Memory) -> str:
    """Return the key under which to record that an agent was shown the workaround `memory` right after its error."""
    return f"known {memory.id}"


def _needs_setup(meetings: list[Lesson]) -> bool:
    """Return True if an error's workaround is a setup step, such as an install, that each new worktree needs."""
    return any(lesson.needs_setup for lesson in meetings)


def _hint(subject: str, concerned: Failures, words: str) -> Hint:
    from ..privacy.redact import mask

    names = text.listed([*map(mask, concerned.values())], 2)
    return Hint(f"Known failure, {names}: {words}", [f"known {subject} {signature}" for signature in concerned])


def _day(memory: Memory) -> str:
    return iso_time(memory.created_at)[:10]


def _fix(db: Database, memory: Memory, meetings: list[Lesson]) -> str:
    output = next(lesson.output for lesson in meetings if lesson.memory == memory.id)
    where = f" on branch {text.shown(memory.branch)}" if memory.branch else ""
    ids = f"{memory.id} or {output}" if checks.exists(db, output) else memory.id
    return f"it went away{where} on {_day(memory)} after changes to {text.listed(memory.files)} (recall {ids})."


def _standing(memory: Memory, others: int) -> str:
    said = text.shown(memory.text, _LONGEST_QUOTATION)
    words = f'it failed the same way on {_day(memory)}, and that agent said ({memory.id}; {_QUOTED}): "{said}"'
    if others:
        words += f" That does not cover {text.count(others, 'other error')} here."
    return words


def _pitfall(memory: Memory, meetings: list[Lesson]) -> str:
    origin = f"met in {text.count(len(meetings), 'session')} ({memory.id}, {_day(memory)}; {_QUOTED})"
    return f"Known pitfall, {origin}: {text.shown(memory.text, _LONGEST_QUOTATION)}"


def _held_by_peers(db: Database, check: Check, failures: Failures) -> Iterator[Hint]:
    found: dict[tuple[str, str], tuple[Check, Failures]] = {}
    for signature, name in failures.items():
        for theirs in checks.others_with_failure(db, signature, check.session, time.time() - _CURRENT_SECONDS):
            _, concerned = found.setdefault((theirs.agent, theirs.session), (theirs, {}))
            concerned[signature] = name
    for (agent, id), (theirs, concerned) in found.items():
        from ..sessions import directory  # imported late: most failures do not need it

        is_visible = agent in agents.NAMES and not exclude.is_excluded(theirs.worktree, config.load())
        peer = directory.look_up(agent, id) if is_visible else None
        if peer and peer.state != "closed":
            title = f' "{text.shown(directory.caption(peer), 60)}"' if peer.title or peer.opening else ""
            branch = f" on branch {text.shown(theirs.branch)}" if theirs.branch else ""
            where = " in this worktree" if theirs.worktree == check.worktree else branch
            how = f'recall {theirs.id}, or ask_session(session="{session_name(agent, id)}")'
            yield _hint(id, concerned, f"the {agents.LABELS[agent]} session{title}{where} has it now too ({how}).")
