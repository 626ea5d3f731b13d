"""Turns what was said in a session into memories. Hooks and `learn` both come through here, so that a turn that
both have seen is stored once.

`origin` is a memory that stands for the turn: its client, session, role, files, branch, commit and time.
"""

from __future__ import annotations

from .. import prompts, startup
from ..privacy.redact import mask
from ..text import clip
from . import accounts, causes, decisions, prose, table, tasks, topics
from .record import CAVEAT, DETAILS, LATEST, MAX_FILES, OUTCOME, STOPPED, Memory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..store.database import Database

_SHORTEST_RESULT = 120  # a shorter answer, with no file changed, may be no more than "Noted."
_REQUEST_CHARACTERS = 1000  # of a task and its details together
_MOST_DECISIONS = 5  # of one message; more is a pasted document
_DECISIONS_COMPARED = 200
_TASKS_PROFILED = 40


class Work:
    """One turn of work on a task."""

    def __init__(self, task: str, kind: str = prompts.REQUEST, typed: str = "", answer: str = "") -> None:
        self.task = task  # as `tasks.of` words it. For steering and for a chore, that of the request before
        self.kind, self.typed = kind, typed  # of this turn's prompt
        self.answer = answer  # the final message
        self.is_proposal = False  # the answer is a plan that the user has yet to accept
        self.stopped = ""  # why it has no final message
        self.has_edits = False
        self.actor = ""  # the subagent that did it

    @property
    def is_result(self) -> bool:
        """Whether the answer tells how the task came out, as "Committed." and the reply to "why?" do not."""
        if self.kind != prompts.STEERING:
            return self.kind == prompts.REQUEST
        return self.has_edits or (len(self.answer) >= _SHORTEST_RESULT and not self.typed.endswith("?"))


def task_source(origin: Memory, task: str) -> str:
    return _source(origin, f"task {task}")


def summary_source(origin: Memory) -> str:
    return _source(origin, "summary")


def _source(origin: Memory, what: str) -> str:
    return startup.digest(f"{origin.agent} {origin.session} {what}")


def record_turn(db: Database, origin: Memory, work: Work) -> list[Memory]:
    """Store a turn's task, decisions and diagnoses, and return them. Call `summarise` after the last turn."""
    stored = [] if prompts.is_plan(work.typed) else _record_decisions(db, origin, work.typed, by_user=True)
    if work.kind != prompts.CHORE and not work.is_proposal:
        stored += _record_decisions(db, origin, work.answer, by_user=False)
    if not work.is_proposal:  # a chore decides nothing, but may run into a hook or a broken build
        stored += _record_cause(db, origin, work.answer)
    task = record_task(db, origin, work)
    if task and not work.actor:
        account = accounts.get(db, origin.agent, origin.session)
        account.goal, account.latest = account.goal or task.id, task.id
        account.stopped = clip(mask(work.stopped), 160) if work.kind != prompts.CHORE else ""
        accounts.save(db, account)
    return [*stored, task] if task else stored


def record_task(db: Database, origin: Memory, work: Work) -> Memory | None:
    """Store a task with its outcome.

    The same task again in one session, as after "continue", revises the first. A subagent has one task, whose wording
    may be known only after its outcome.
    """
    memory = origin.sibling("task", work.task)
    memory.source = _source(origin, f"subagent {work.actor}") if work.actor else task_source(origin, work.task)
    details = _details(work) if work.kind == prompts.REQUEST else ""
    outcome, caveat = prose.outcome(mask(work.answer[: prompts.READ_CHARACTERS])) if work.is_result else ("", "")
    outcome = f"Proposed a plan: {outcome}" if outcome and work.is_proposal else outcome
    if earlier := table.from_source(db, memory.source):
        memory.files = list(dict.fromkeys(earlier.files + memory.files))
        memory.role, memory.commit = memory.role or earlier.role, memory.commit or earlier.commit
        details = details or earlier.part(DETAILS)
        if not outcome:
            outcome, caveat = earlier.part(OUTCOME), earlier.part(CAVEAT)
        memory.created_at = max(memory.created_at, earlier.created_at)
    elif (
        not memory.files
        and len(outcome) < _SHORTEST_RESULT
        and table.find_duplicate(db, origin.sibling("decision", work.task))
    ):
        return None  # the prompt was a decision and nothing more
    memory.text += _lines({DETAILS: details, OUTCOME: outcome, CAVEAT: caveat})
    memory.role = memory.role or tasks.role_from_paths(memory.files)
    return table.add(db, memory)


def _lines(parts: dict[str, str]) -> str:
    return "".join(label + text for label, text in parts.items() if text)


def _details(work: Work) -> str:
    """Return how the request goes on after the task's own line."""
    if prompts.is_plan(work.typed):
        return clip(prose.flattened(work.typed.partition("\n")[2]), _REQUEST_CHARACTERS - len(work.task))
    request, start = clip(work.typed, _REQUEST_CHARACTERS), work.task.rstrip("…")
    return request[len(start) :].lstrip(" #") if request.startswith(start) else ""


def _record_cause(db: Database, origin: Memory, answer: str) -> list[Memory]:
    note = origin.sibling("note", causes.found_in(mask(answer[: prompts.READ_CHARACTERS])))
    note.source = _source(origin, f"cause {note.text}")
    return [stored] if note.text and (stored := table.add(db, note)) else []


def _record_decisions(db: Database, origin: Memory, message: str, *, by_user: bool) -> list[Memory]:
    """Store the decisions in a prompt or a final message. Each replaces those that it overrules by name."""
    stored = []
    for text in decisions.found_in(mask(message[: prompts.READ_CHARACTERS]), by_user)[:_MOST_DECISIONS]:
        found = origin.sibling("decision", text)
        found.role = found.role or tasks.role_from_paths(found.files)
        found.source = _source(origin, f"decision {origin.created_at} {text}")  # a session may come back to it
        if not (memory := table.add(db, found)):
            continue
        if memory.replaced_by:
            successor = table.get(db, memory.replaced_by)
            if memory.source == found.source or (successor and successor.created_at >= found.created_at):
                continue
            memory = table.insert(db, found)  # the project went back to it
        stored.append(memory)
        for other in table.newest(db, "decision", _DECISIONS_COMPARED, float("inf")) if memory is found else ():
            old, new = (other, memory) if other.created_at <= memory.created_at else (memory, other)
            if other.id != memory.id and old.author == "agent" and decisions.supersedes(new.text, old.text):
                table.mark_replaced(db, old, new.id)
    return stored


def summarise(db: Database, origin: Memory) -> Memory | None:
    """Rewrite a session's account and its summary from its tasks."""
    done = table.of_session(db, origin.agent, origin.session, "task")
    account, source = accounts.get(db, origin.agent, origin.session), summary_source(origin)
    if not done:
        accounts.remove(db, account)
        if stale := table.from_source(db, source):
            table.remove(db, stale)
        return None
    by_id = {task.id: task for task in done}
    goal, latest = by_id.get(account.goal, done[0]), by_id.get(account.latest, done[-1])
    if latest.headline.endswith("?") and not latest.files and not account.stopped:  # a question on the side
        latest = next((task for task in reversed(done) if task.files), latest)
    parts = {LATEST: clip(latest.headline, 160) if latest is not goal else ""}
    parts.update({OUTCOME: clip(latest.part(OUTCOME), 360), CAVEAT: latest.part(CAVEAT), STOPPED: account.stopped})
    summary = latest.sibling("summary", clip(goal.headline, 160) + _lines(parts))
    summary.created_at, summary.source = done[-1].created_at, source
    summary.files = list(dict.fromkeys(path for task in reversed(done) for path in task.files))[:MAX_FILES]
    account.at, account.branch, account.files = summary.created_at, latest.branch, summary.files
    account.role = next((task.role for task in [goal, *done] if task.role), "")
    profiled = dict.fromkeys([goal, *done[-_TASKS_PROFILED:]])
    account.stems, account.weights = topics.profile(
        " ".join(f"{task.headline} {task.text}" for task in profiled), summary.files
    )
    accounts.save(db, account)
    return table.add(db, summary)
