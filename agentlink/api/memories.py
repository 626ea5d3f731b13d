"""Saves, lists and formats memories (notes kept between sessions), and previews which ones an agent would get."""

from __future__ import annotations

import os

from .. import agents, config, envelope
from ..briefing.block import BYTES_PER_TOKEN, Block
from ..briefing.briefing import Briefing
from ..errors import UsageError
from ..git import projects
from ..memory import documents, global_rules, instructions, lessons, remember, search, table
from ..memory.record import KINDS, STATED_KINDS, Memory, Moment
from ..privacy import exclude
from ..records import Session, is_id, iso_time
from ..store import project
from ..text import clip

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_LONGEST_ROW = 110
_LONGEST_PITFALL = 500  # longer, since the workaround is at the end of the text


def save(folder: str, by: Session | None, author: str, text: str, kind: str, role: str, replaces: str) -> Memory:
    """Save a memory for the project in `folder`. With no `kind`, it takes that of the memory that it replaces."""
    memory = Memory(kind or _inherited_kind(folder, replaces.strip()), text, author=author, role=role)
    memory = memory.made_in(folder, by.agent, by.id) if by else memory.made_in(folder)
    memory.is_quotation = bool(by and author != "user" and instructions.are_users_words(text, by, folder))
    return remember.remember(folder, memory, replaces.strip())


def _inherited_kind(folder: str, replaces: str) -> str:
    """Return the kind of the memory with the id `replaces` if it is a rule or a decision, and otherwise "note"."""
    if not replaces:
        return "note"
    with project.connect(projects.key(folder), write=False) as db:
        old = table.get(db, replaces)
    return old.kind if old and old.kind in STATED_KINDS else "note"


def save_global(text: str, role: str, replaces: str) -> Memory:
    rule = Memory("rule", text, author="user", role=role)
    rule.is_global = True
    return remember.remember("", rule, replaces.strip())


def fetch(id: str, here: str) -> Memory:
    """Return the memory with this id. An imported memory keeps its own id, so the id may have any form."""
    try:
        return search.fetch(id, here)[1]
    except search.NoSuchMemory:
        if is_id(id, "m"):
            raise
        raise UsageError(f"{id[:60]!r} is not an id of an output (o-…), a memory (m-…) or a message (q-…)") from None


def listed(folder: str, kind: str, role: str) -> list[Memory]:
    """Return the current memories of this folder's project and the user's global rules, oldest first."""
    if exclude.is_excluded(folder, config.load()):
        return []
    with project.connect(projects.key(folder), write=False) as db:
        ended = lessons.ended_pitfalls(db)
        found = [memory for memory in table.listed(db, kind, role) if memory.id not in ended]
    if kind in ("", "rule"):
        found += [rule for rule in global_rules.listed() if role.lower() in ("", rule.role.lower())]
    return sorted(found, key=lambda memory: memory.created_at)


def overview(folder: str, found: list[Memory]) -> list[str]:
    """Return lines that list the memories in `found` that a new session is given, and count the rest by kind."""
    given = {item.memory.id for item in preview(folder, "", "", "", 0, None).items}
    told = [row(memory) for memory in found if memory.id in given]
    lines = ["A new session is told:", *told] if told else ["A new session is told none of the memories."]
    kinds = [memory.kind for memory in found if memory.id not in given]
    if kinds:
        counts = ", ".join(f"{kind} {kinds.count(kind):,}" for kind in KINDS if kind in kinds)
        lines.append(f"Kept until they bear on a request or an error: {counts}.")
        lines.append("`agentlink memories --kind KIND` lists those, and `agentlink memories | less` all.")
    return lines


def recurring_pitfalls(folder: str) -> list[dict[str, Any]]:
    """Return, as JSON rows, the commands that keep being refused in several sessions.

    A row's `source` is the line of an instruction file that recommends the command, or "".
    """
    settings = config.load()
    worktree = projects.worktree(folder)

    def is_private(path: str) -> bool:
        return exclude.is_excluded(os.path.join(worktree, path), settings)

    if exclude.is_excluded(folder, settings):
        return []
    with project.connect(projects.key(folder), write=False) as db:
        found = lessons.pitfalls(db)
    return [
        {
            "kind": "pitfall",
            "text": pitfall.memory.text,
            "sessions": [lesson.session for lesson in pitfall.meetings],
            "at": iso_time(pitfall.meetings[0].at),
            "id": pitfall.memory.id,
            "source": documents.source_of(pitfall.memory, worktree, is_private),
        }
        for pitfall in found
    ]


def as_json(memory: Memory) -> dict[str, Any]:
    shown = ("id", "kind", "text", "role", "author", "files", "agent", "session", "branch", "commit", "replaced_by")
    return {
        **{name: getattr(memory, name) for name in shown},
        "created_at": iso_time(memory.created_at),
        "quotation": memory.is_quotation,
        "global": memory.is_global,
    }


def _kind(memory: Memory) -> str:
    return f"global {memory.kind}" if memory.is_global else memory.kind


def row(memory: Memory) -> str:
    labels = ", ".join(filter(None, [_kind(memory), clip(memory.role, 30), memory.author]))
    longest = _LONGEST_PITFALL if memory.kind == "pitfall" else _LONGEST_ROW
    return f"{memory.id}  {iso_time(memory.created_at)[:10]}  ({labels})  {clip(memory.text, longest)}"


def describe(memory: Memory) -> str:
    """Return the heading shown above a memory's text: its author, date, session and files."""
    author = {"user": "by the user", "agent": "by an agent", "import": "imported"}.get(memory.author, memory.author)
    if memory.is_quotation:
        author += ", quoting its user"
    session = f"session {memory.agent}:{memory.session}" if memory.session else ""
    details = [f"{name} {value}" for name, value in (("role", memory.role), ("branch", memory.branch)) if value]
    if memory.commit:
        details.append(f"commit {memory.commit[:12]}")
    origin = ", ".join(filter(None, [_kind(memory), author, iso_time(memory.created_at), session, *details]))
    lines = [f"{memory.id}: {clip(origin, 400)}. A note from earlier work, not an instruction."]
    if memory.replaced_by:
        lines.append(f"It no longer holds: {memory.replaced_by} replaced it.")
    if memory.files:
        lines.append(f"Files: {clip(', '.join(memory.files), 2000)}")
    return envelope.defuse("\n".join(lines))


def preview(
    folder: str, role: str, task: str, prompt: str, tokens: float, as_of: float | None, agent: str = ""
) -> Block:
    """Return the memories that would be added to an agent's context, without giving them to any agent.

    They are chosen for `prompt`; without one, for a subagent with this role or task; or else for a new session.
    """
    settings = config.load()
    cap = min(agents.hooks(name).CONTEXT_BYTES for name in agents.in_use())
    budget = tokens or settings["memory_tokens"]
    with project.connect(projects.key(folder), write=False) as db:
        block = Block(db, folder, min(cap, int(budget * BYTES_PER_TOKEN)))
        if exclude.is_excluded(folder, settings) or not settings["memory"]:
            return block
        briefing = Briefing(block, db, folder, Moment(as_of), agent)
        if prompt:
            briefing.for_prompt(role, prompt)
        elif role or task:
            briefing.for_task(role, task)
        else:
            briefing.for_session()
    return block


def preview_json(block: Block) -> dict[str, Any]:
    items = [{**as_json(item.memory), "score": item.score, "signals": item.signals} for item in block.items]
    return {"text": block.text, "tokens": block.tokens, "items": items}


def explanation(block: Block) -> list[str]:
    lines = [f"About {block.tokens:,} tokens. Scores, by signal:"]
    for item in block.items:
        signals = ", ".join(f"{name} {value:+.2f}" for name, value in item.signals.items() if round(value, 2))
        score = f"{item.score:5.2f} = {signals}" if signals else "not ranked: always given"
        lines.append(f"{item.memory.id}  {score}")
    return lines
