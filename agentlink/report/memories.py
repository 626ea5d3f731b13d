"""The memories, with a filter box."""

from __future__ import annotations

from ..memory.record import Memory
from ..records import iso_time
from .markup import Html, tag

MOST_MEMORIES = 5000
_LONGEST_TEXT = 2000
_MOST_FILES = 8


def section(memories: list[Memory]) -> list[Html]:
    if not memories:
        return [tag("p.quiet", "Nothing is remembered yet.")]
    shown = sorted(memories, key=lambda memory: (memory.kind != "rule", -memory.created_at))[:MOST_MEMORIES]
    kinds = [tag("option", kind) for kind in sorted({memory.kind for memory in shown})]
    controls = tag(
        "div.controls",
        tag("input", type="search", id="filter", placeholder="Filter by word, file or role", aria_label="Filter"),
        tag("select", tag("option", "all kinds", value=""), *kinds, id="kind", aria_label="Kind"),
        tag("output.quiet", id="matches"),
        hidden=True,
    )
    note = tag("p.quiet", f"These are the rules and the newest others: {len(shown):,} of {len(memories):,}.")
    listed = tag("div.card", controls, tag("ul", *map(_row, shown), id="memory-list"))
    return [listed] + [note] * (len(shown) < len(memories))


def _row(memory: Memory) -> Html:
    text = memory.text[:_LONGEST_TEXT] + "… (recall has the rest)" * (len(memory.text) > _LONGEST_TEXT)
    more = len(memory.files) - _MOST_FILES
    files = ", ".join(memory.files[:_MOST_FILES]) + f" and {more} more" * (more > 0)
    about = " · ".join(filter(None, (iso_time(memory.created_at)[:10], memory.author, memory.role)))
    body = tag("div", tag("p.text", text), tag("p.quiet", about, " ", tag("span.files", files)))
    return tag("li", tag("span.kind", memory.kind), " ", body, " ", tag("code.id", memory.id), data_kind=memory.kind)
