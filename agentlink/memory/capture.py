"""Turns what was said in a session into memories. Hooks and `learn` both come through here, so that a turn that
both have seen is stored once.

`origin` is a memory that stands for the turn: its client, session, role, files, branch, commit and time.
"""

from __future__ import annotations

from .. import startup
from ..redact import mask
from ..text import clip
from . import decisions, table, tasks
from .record import Memory
from .tasks import OUTCOME, READ_CHARACTERS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..store.database import Database

SHORTEST_RESULT = 120  # a shorter answer, with no file changed, may be no more than "Noted."
_OUTCOME_CHARACTERS = 700
_MOST_DECISIONS = 5  # of one message; more is a pasted document
_DECISIONS_COMPARED = 200
_TASKS_SUMMARISED = 6


def _source(origin: Memory, what: str) -> str:
    return startup.digest(f"{origin.agent} {origin.session} {what}")


def record(db: Database, origin: Memory, task: str, answer: str, actor: str = "") -> Memory | None:
    """Store a task, as `tasks.of` words it, with the final message that it led to.

    The same task again in one session, as after "continue", revises the first. A subagent, named by `actor`, has
    one task, whose wording may be known only after its outcome.
    """
    outcome = clip(mask(_without_code(answer[:READ_CHARACTERS])), _OUTCOME_CHARACTERS)
    memory = origin.sibling("task", task)
    memory.source = _source(origin, f"subagent {actor}" if actor else f"task {task}")
    if earlier := table.from_source(db, memory.source):
        memory.files = list(dict.fromkeys(earlier.files + memory.files))
        memory.role, memory.commit = memory.role or earlier.role, memory.commit or earlier.commit
        if not outcome or memory.created_at < earlier.created_at:
            outcome, memory.created_at = earlier.text.partition(OUTCOME)[2], earlier.created_at
    elif (
        not memory.files
        and len(outcome) < SHORTEST_RESULT
        and table.find_duplicate(db, origin.sibling("decision", task))
    ):
        return None  # the prompt was a decision and nothing more
    memory.text += OUTCOME + outcome if outcome else ""
    memory.role = memory.role or tasks.role_from_paths(memory.files)
    return table.add(db, memory)


def _without_code(answer: str) -> str:
    """Fenced blocks are code or a program's output, which the repository and the stored outputs have."""
    return " ".join(answer.split("```")[::2]).replace("**", "")


def record_decisions(db: Database, origin: Memory, message: str, *, by_user: bool) -> list[Memory]:
    """Store the decisions in a prompt or a final message. Each replaces those that it overrules by name."""
    stored = []
    for text in decisions.found_in(mask(message[:READ_CHARACTERS]), by_user)[:_MOST_DECISIONS]:
        found = origin.sibling("decision", text)
        found.role = found.role or tasks.role_from_paths(found.files)
        if not (memory := table.add(db, found)):
            continue
        if memory.replaced_by:
            successor = table.get(db, memory.replaced_by)
            if successor and successor.created_at >= found.created_at:
                continue
            memory = table.insert(db, found)  # the project went back to it
        stored.append(memory)
        for other in table.newest(db, "decision", _DECISIONS_COMPARED, float("inf")) if memory is found else ():
            old, new = (other, memory) if other.created_at <= memory.created_at else (memory, other)
            if other.id != memory.id and old.author == "agent" and decisions.supersedes(new.text, old.text):
                table.mark_replaced(db, old, new.id)
    return stored


def summary_source(origin: Memory) -> str:
    return _source(origin, "summary")


def summarise(db: Database, origin: Memory) -> Memory | None:
    """Rewrite a session's summary from its tasks: where it stopped, and what came before."""
    done = table.of_session(db, origin.agent, origin.session, "task")
    source = summary_source(origin)
    if not done:
        if stale := table.from_source(db, source):
            table.remove(db, stale)
        return None
    task, _, outcome = done[-1].text.partition(OUTCOME)
    text = clip(task, 160) + (f"{OUTCOME}{clip(outcome, 360)}" if outcome else "")
    if before := [clip(memory.headline, 80).rstrip(".") for memory in done[-_TASKS_SUMMARISED:-1]]:
        more = len(done) - len(before) - 1
        text += "\nBefore that: " + "; ".join(reversed(before)) + (f"; {more} more" if more else "")
    summary = done[-1].sibling("summary", text)
    summary.files = list(dict.fromkeys(path for memory in reversed(done) for path in memory.files))
    summary.source = source
    return table.add(db, summary)
