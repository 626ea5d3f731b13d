"""Chooses what a new session, a subagent or a prompt is given."""

from __future__ import annotations

from . import ranking, relevance, roles, shelf
from .ranking import Ranked

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..store.database import Database
    from .block import Block

_RULES_SHARE = 0.7  # of the room, so that a long list of rules leaves some for the work
_SUMMARIES = 3
_DECISIONS = (6, 10)  # in full, and as one line
_TASK_ITEMS = (4, 56)
_PROMPT_ITEMS = (2, 3)
_TASK_CANDIDATES = 80
_PROMPT_CANDIDATES = 30
_SHORTEST_LINE = 60


def _add_rules(block: Block, db: Database, role: str, now: float) -> None:
    condition = "kind = 'rule' AND author = 'user' AND replaced_by = '' AND created_at <= ? ORDER BY created_at DESC"
    rules = [rule for rule in shelf.select(db, condition, now) if not role or rule.role.lower() in ("", role.lower())]
    heading, reserve, left_out = "Rules that the user saved:", int(block.room * (1 - _RULES_SHARE)), 0
    block.room -= reserve
    for rule in rules:
        left_out += not (block.has(rule) or block.add_rule(heading, Ranked(rule)))
    block.room += reserve
    if left_out:
        block.add_line(heading, f"- {left_out} more did not fit; `agentlink memories --kind rule` lists them.")


def _add_best(block: Block, ranked: list[Ranked], counts: tuple[int, int], headings: tuple[str, str]) -> None:
    """The first few in full, while that leaves half the room, and the others as one line each."""
    start, half, is_brief = len(block.items), block.room // 2, False
    for item in ranked:
        shown = len(block.items) - start
        if shown == sum(counts) or block.room < _SHORTEST_LINE:
            break
        is_brief = is_brief or shown >= counts[0] or block.room < half
        if is_brief or not block.add_full(headings[0], item):
            is_brief = block.add_brief(headings[bool(shown)], item) or is_brief


def for_session(block: Block, db: Database, session: str, branch: str, now: float) -> None:
    """The rules, where other sessions stopped (on this branch first), and recent decisions."""
    _add_rules(block, db, "", now)
    summaries = [
        summary for summary in shelf.newest(db, "summary", 20, now) if summary.session != session or not session
    ]
    on_branch = [summary for summary in summaries if summary.branch == branch][:1]
    for summary in [*on_branch, *(summary for summary in summaries if summary not in on_branch)][:_SUMMARIES]:
        block.add_full("Where recent sessions stopped:", Ranked(summary))
    decisions = [Ranked(decision) for decision in shelf.newest(db, "decision", sum(_DECISIONS), now)]
    _add_best(block, decisions, _DECISIONS, ("Recent decisions:", "Earlier decisions:"))


def for_task(block: Block, db: Database, role: str, task: str, now: float) -> None:
    _add_rules(block, db, role, now)
    ranked = ranking.rank(db, task, role or roles.from_task(task), now, _TASK_CANDIDATES)
    _add_best(block, ranked, _TASK_ITEMS, ("Most relevant to your task:", "Also related:"))


def for_prompt(block: Block, db: Database, role: str, prompt: str, now: float) -> None:
    """Rules that were saved since the session began, and only what clearly bears on the prompt."""
    _add_rules(block, db, "", now)
    question = relevance.Question(db, prompt)
    if question.is_specific:
        ranked = ranking.rank(db, prompt, role, now, _PROMPT_CANDIDATES, matches_only=True)
        clear = [item for item in ranked if question.is_answered_by(item.memory)]
        _add_best(block, clear, _PROMPT_ITEMS, ("May bear on this prompt:", "Also related:"))
