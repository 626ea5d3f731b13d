"""Brings what an earlier release stored of a session into today's form, when `learn` first reads that session."""

from __future__ import annotations

from .. import prompts
from ..privacy.redact import mask
from ..text import clip
from . import accounts, capture, decisions, table, tasks
from .record import Memory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..store.database import Database
    from ..work.turns import Turn

_RELEASED_TASK_CHARACTERS = 300


def clear_way(db: Database, origin: Memory, turns: list[Turn]) -> list[Turn]:
    """Move the session's tasks to the wording that they have today, and return the turns that may be learned.

    A task was once stored under the whole of its prompt, and a chore was a task of its own. One that the user forgot
    in that form stays forgotten, and so does the steering that follows it.
    """
    allowed, task, is_forgotten = [], "", False
    for turn in turns:
        released = _as_released(origin, turn.typed)
        if turn.kind == prompts.REQUEST:
            task = tasks.of(turn.prompt)
            forms = [released, _as_released(origin, turn.as_sent or turn.typed)]  # by `learn`, and by a hook
            is_forgotten = any(table.was_forgotten(db, form) for form in forms)
        if task and is_forgotten:
            released.source = capture.task_source(origin, task)
            table.bury(db, released)
        elif released.text != task and (earlier := table.from_source(db, released.source)):
            _merge(db, earlier, task, is_own_turn=turn.kind == prompts.REQUEST)
        allowed += [] if is_forgotten else [turn]
    _drop_found_in_plans(db, origin, turns)
    account = accounts.get(db, origin.agent, origin.session)
    if account.goal:  # hooks may have joined the session late
        account.goal = ""
        accounts.save(db, account)
    return allowed


def _as_released(origin: Memory, prompt: str) -> Memory:
    """Return the task that the first release made of a prompt."""
    task = origin.sibling("task", clip(mask(prompt[: prompts.READ_CHARACTERS]), _RELEASED_TASK_CHARACTERS))
    task.source = capture.task_source(origin, task.text)
    return task


def _merge(db: Database, earlier: Memory, task: str, *, is_own_turn: bool) -> None:
    """Keep what only hooks knew of it, such as the files that a command changed, and its id if that is free."""
    table.remove(db, earlier)
    if task:
        source = capture.task_source(earlier, task)
        kept = table.from_source(db, source)
        merged = kept or earlier.sibling("task", task)
        merged.files, merged.source = list(dict.fromkeys(merged.files + earlier.files)), source
        if kept:
            table.remove(db, kept)
        elif is_own_turn:
            merged.id = earlier.id
        table.insert(db, merged)


def _drop_found_in_plans(db: Database, origin: Memory, turns: list[Turn]) -> None:
    """Remove the decisions that were found in the session's messages, and would not be today."""
    stored = [each for each in table.of_session(db, origin.agent, origin.session, "decision") if each.author == "agent"]
    for turn in turns if stored else ():
        for message, by_user in ((turn.typed, True), (turn.answer, False)):
            plain = " ".join(mask(message[: prompts.READ_CHARACTERS]).replace("**", "").replace("’", "'").split())
            own = tasks.typed(message) if by_user else mask(message[: prompts.READ_CHARACTERS])
            still_found = [] if prompts.is_plan(own) else decisions.found_in(own, by_user)
            for memory in stored:
                # One that an agent saved on purpose has no files, and was not stored at the end of a turn.
                if (
                    memory.files
                    and memory.text in plain
                    and memory.text not in still_found
                    and table.get(db, memory.id)
                ):
                    table.remove(db, memory)


def add_missing_accounts(db: Database) -> None:
    """Give an account to the sessions whose transcript is gone, and to imported ones."""
    for agent, session in table.sessions_with_tasks(db):
        if not accounts.get(db, agent, session).at:
            origin = Memory("task", "")
            origin.agent, origin.session = agent, session
            capture.summarise(db, origin)
