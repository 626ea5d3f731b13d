"""The briefing that an agent would get, for `context`."""

from __future__ import annotations

from .. import agents, config, projects
from ..memory import briefing
from ..memory.block import BYTES_PER_TOKEN, Block
from ..memory.marks import Marks
from ..store import project
from . import memories

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def preview(folder: str, role: str, task: str, prompt: str, tokens: float, now: float) -> Block:
    """For a prompt; else for a subagent with this role or task; else for a new session."""
    settings = config.load()
    cap = min(agents.hooks(agent).CONTEXT_BYTES for agent in agents.NAMES)
    with project.database(projects.key(folder), write=False) as db:
        block = Block(Marks(db, folder), min(cap, int((tokens or settings["memory_tokens"]) * BYTES_PER_TOKEN)), set())
        if config.is_excluded(folder, settings) or not settings["memory"]:
            return block
        if prompt:
            briefing.for_prompt(block, db, role, prompt, now)
        elif role or task:
            briefing.for_task(block, db, role, task, now)
        else:
            briefing.for_session(block, db, "", projects.branch(folder), now)
    return block


def as_json(block: Block) -> dict[str, Any]:
    items = [{**memories.as_json(item.memory), "score": item.score, "signals": item.signals} for item in block.items]
    return {"text": block.text, "tokens": block.tokens, "items": items}


def explanation(block: Block) -> list[str]:
    lines = [f"About {block.tokens:,} tokens. Scores, by signal:"]
    for item in block.items:
        signals = ", ".join(f"{name} {value:+.2f}" for name, value in item.signals.items() if round(value, 2))
        lines.append(
            f"{item.memory.id}  " + (f"{item.score:5.2f} = {signals}" if signals else "not ranked: always given")
        )
    return lines
