"""Stores a session's turns (a prompt and the work done for it) as memories: tasks, decisions, notes and a summary.

Hooks and the `learn` command both use this module, so a turn that both have seen is stored once. A session's tasks, its
summary and its row in `accounts` are a cache of `work.account`, which decides what they say.
"""

from __future__ import annotations

from .. import prompts, startup
from ..privacy.redact import mask
from ..records import ASIDE, BY_HOOK, BY_NEWS, BY_USER, CHORE
from ..text import clip
from ..work.account import Outcome, Request, WorkAccount
from . import accounts, causes, decisions, roles, table, topics
from .record import CAVEAT, DETAILS, LATEST, MAX_FILES, OUTCOME, STOPPED, Memory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..store.database import Database
    from ..work.turn import Turn

_MOST_DECISIONS = 5  # of one message; more is a pasted document
_TASKS_PROFILED = 40
_TITLE_CHARACTERS = 160
_OUTCOME_CHARACTERS = 360


def task_source(agent: str, session: str, task: str) -> str:
    """Return the hash that identifies a session's task with the title `task`, for `Memory.source`."""
    return _source(agent, session, f"task {task}")


def summary_source(agent: str, session: str) -> str:
    """Return the hash that identifies a session's summary, for `Memory.source`."""
    return _source(agent, session, "summary")


def _source(agent: str, session: str, what: str) -> str:
    return startup.digest(f"{agent} {session} {what}")


def memory_of(turn: Turn, kind: str, text: str) -> Memory:
    """Return a new, unstored memory with the session, branch, commit, role, files and time of `turn`."""
    memory = Memory(kind, text, role=turn.role, files=turn.files)
    memory.agent = turn.agent
    memory.session = turn.session
    memory.branch = turn.branch
    memory.commit = turn.commit
    memory.created_at = turn.ended
    return memory


def record_turn(db: Database, turn: Turn) -> list[Memory]:
    """Store a turn's task, and any decisions and bug diagnosis in its final message. Return those memories.

    Call `summarise` after the last turn.
    """
    if turn.kind == ASIDE or not (turn.task or turn.files or _stored_task(db, turn, "")):
        return []
    stored = []
    if not turn.is_proposal:
        answer = mask(turn.answer[: prompts.READ_CHARACTERS])
        # A turn such as "commit and push" decides nothing, but may find a bug's cause. A message from another agent
        # must not produce a decision that every later agent is given.
        if turn.kind != CHORE and turn.cause in (BY_USER, BY_NEWS, BY_HOOK):
            stored += _record_decisions(db, turn, answer)
        stored += _record_cause(db, turn, answer)
    row = accounts.get(db, turn.agent, turn.session)
    request = Request(turn.task)
    request.unfinished = row.stopped
    task = record_task(db, turn, request)
    if not task:
        return stored
    if not turn.actor:
        if not (row.goal and table.get(db, row.goal)):
            row.goal = task.id
        row.latest = task.id
        row.stopped = request.unfinished
        accounts.save(db, row)
    return [*stored, task]


def record_task(db: Database, turn: Turn, request: Request) -> Memory | None:
    """Add `turn` to `request`, and store the request as a "task" memory. Return it, or None if the user forgot it.

    The same task again in one session, as after "continue", updates the stored memory. A subagent has just one task,
    whose wording may be known only after its outcome.
    """
    memory = memory_of(turn, "task", request.headline)
    if turn.actor:
        memory.source = _source(turn.agent, turn.session, f"subagent {turn.actor}")
    else:
        memory.source = task_source(turn.agent, turn.session, turn.task)
    if earlier := table.from_source(db, memory.source):
        _restore(request, earlier)
        memory.role = memory.role or earlier.role
        memory.commit = memory.commit or earlier.commit
        memory.created_at = max(memory.created_at, earlier.created_at)
    request.add(turn)
    if turn.task and not turn.actor and (unasked := _stored_task(db, turn, "")):
        request.add_work(unasked.files, [])
        table.remove(db, unasked)
    outcome = request.outcome()
    memory.files = request.files
    memory.add_parts({DETAILS: request.details, OUTCOME: outcome.text, CAVEAT: outcome.caveat})
    memory.role = memory.role or roles.from_paths(memory.files)
    return table.add(db, memory)


def _stored_task(db: Database, turn: Turn, task: str) -> Memory | None:
    return table.from_source(db, task_source(turn.agent, turn.session, task))


def _restore(request: Request, stored: Memory) -> None:
    """Copy the files, details and outcome of the task `stored` into `request`."""
    request.files = stored.files
    request.earlier_details = stored.part(DETAILS)
    request.earlier_outcome = Outcome(stored.part(OUTCOME), stored.part(CAVEAT))


def _record_cause(db: Database, turn: Turn, answer: str) -> list[Memory]:
    """Store the cause of a bug that the message `answer` states, as a note. Return [the note], or []."""
    note = memory_of(turn, "note", causes.found_in(answer))
    note.source = _source(turn.agent, turn.session, f"cause {note.text}")
    stored = table.add(db, note) if note.text else None
    return [stored] if stored else []


def _record_decisions(db: Database, turn: Turn, answer: str) -> list[Memory]:
    stored = []
    for text in decisions.found_in(answer)[:_MOST_DECISIONS]:
        found = memory_of(turn, "decision", text)
        found.role = found.role or roles.from_paths(found.files)
        # The time is part of the source, since a session may come back to a decision.
        found.source = _source(turn.agent, turn.session, f"decision {found.created_at} {text}")
        if not (memory := table.add(db, found)):
            continue
        if memory.replaced_by:
            successor = table.get(db, memory.replaced_by)
            if memory.source == found.source or (successor and successor.created_at >= found.created_at):
                continue
            memory = table.insert(db, found)  # the project went back to a decision that had been replaced
        stored.append(memory)
    return stored


def summarise(db: Database, agent: str, session: str) -> Memory | None:
    """Rebuild a session's summary memory and its `accounts` row from its stored tasks. Return the summary, or None."""
    done = [task for task in table.of_session(db, agent, session, "task") if not task.replaced_by]
    row = accounts.get(db, agent, session)
    source = summary_source(agent, session)
    if not done:
        accounts.remove(db, row)
        if stale := table.from_source(db, source):
            table.remove(db, stale)
        return None
    account, task_of = _stored_account(row, done)
    goal = task_of[account.goal]
    latest = task_of[account.latest]
    parts = {
        LATEST: clip(account.latest.title, _TITLE_CHARACTERS) if latest is not goal else "",
        OUTCOME: clip(account.outcome.text, _OUTCOME_CHARACTERS),
        CAVEAT: account.outcome.caveat,
        STOPPED: account.unfinished,
    }
    summary = latest.sibling("summary", clip(account.goal.title, _TITLE_CHARACTERS))
    summary.add_parts(parts)
    summary.created_at = done[-1].created_at
    summary.source = source
    summary.files = account.files[:MAX_FILES]

    row.at = summary.created_at
    row.branch = latest.branch
    row.files = summary.files
    row.role = next((task.role for task in [goal, *done] if task.role), "")
    profiled = dict.fromkeys([goal, *done[-_TASKS_PROFILED:]])
    words = " ".join(f"{task.headline} {task.text}" for task in profiled)
    row.stems, row.weights = topics.profile(words, summary.files)
    accounts.save(db, row)
    return table.add(db, summary)


def _stored_account(row: accounts.AccountRow, done: list[Memory]) -> tuple[WorkAccount, dict[Request, Memory]]:
    """Rebuild a session's `WorkAccount` from its stored tasks `done`, and return it with {request: its task}."""
    own = [task for task in done if task.id in (row.goal, row.latest) or _is_request(task)] or done
    goal = next((task for task in own if task.id == row.goal), own[0])
    requests: dict[str, Request] = {}
    for task in sorted(own, key=lambda task: task.id == row.latest):
        is_unasked = task.source == task_source(row.agent, row.session, "")
        request = Request("" if is_unasked else task.headline)
        requests[task.id] = request
        _restore(request, task)
    request.unfinished = row.stopped
    by_subagents = [path for task in reversed(done) for path in task.files]
    account = WorkAccount(requests[goal.id], list(requests.values()), by_subagents)
    return account, {requests[task.id]: task for task in own}


def _is_request(task: Memory) -> bool:
    """Return True if `task` was asked of the session's main agent, and is no subagent's task or to-do item."""
    return task.source == task_source(task.agent, task.session, task.headline)
