"""Fetches a stored command output, a message or a memory by its id, and splits its text into pages."""

from __future__ import annotations

from .. import envelope
from ..outputs import recall
from ..records import Session, is_id, iso_time
from ..text import RESULT_BYTES
from . import memories, messages, outputs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Recalled:
    """Holds a stored output, message or memory that was fetched by id. `body` is UTF-8, except maybe for an output."""

    def __init__(self, id: str, kind: str, heading: str, body: bytes, fields: dict[str, Any], key: str = "") -> None:
        self.id = id
        self.kind = kind  # output, message, memory, or far: another machine's output or memory
        self.heading = heading
        self.body = body
        self.fields = fields  # for --json
        self._key = key  # of an output's project

    def count_shown(self, size: int) -> None:
        """Record that `size` bytes of a stored output were read back, which lowers the filter's reported savings."""
        if self.kind == "output":
            recall.count_recall(self._key, self.id, size)


def fetch(id: str, folder: str, caller: Session | None, how_to_recall: str) -> Recalled:
    """Return the stored output, message or memory that has this id.

    `how_to_recall` is the call that the reader is told to repeat if a message has no answer yet.
    """
    if is_id(id, "o"):
        key, output = recall.fetch(id, folder)
        fields = {name: getattr(output, name) for name in ("id", "command", "exit_code", "cwd", "agent", "session")}
        fields.update(commit=output.git_commit, at=iso_time(output.created_at))
        return Recalled(id, "output", outputs.describe(output), output.body, fields, key)
    if is_id(id, "q"):
        letter = messages.ticket(caller, id)
        heading, body = messages.ticket_parts(letter, caller, how_to_recall)
        return Recalled(id, "message", heading, body.encode(errors="replace"), messages.as_json(letter))
    memory = memories.fetch(id, folder)
    return Recalled(id, "memory", memories.describe(memory), memory.text.encode(), memories.as_json(memory))


def for_model(found: Recalled, grep: str | None, lines: str | None, offset: int) -> str:
    """Return the heading of `found` and one page of its text, for an MCP tool's result.

    `grep` and `lines`, such as "10-20", select the lines. `offset` is how many characters of the first line to skip.
    """
    text = found.body.decode(errors="replace")
    if not text and found.kind != "output":
        return found.heading
    chosen = recall.matching_lines(text, grep, lines)
    page = _page(found.id, chosen, bool(grep), offset)
    found.count_shown(len(page.encode()))
    return f"{found.heading}\n{page}" if found.kind == "output" else f"{found.heading}\n\n{page}"


def _page(id: str, chosen: list[tuple[int, str]], grep: bool, offset: int) -> str:
    """Return as many of the chosen lines as a tool's result can hold, and the call that gives the next ones."""
    room = RESULT_BYTES
    shown: list[str] = []
    for number, line in chosen:
        start = 0 if shown else offset
        line = envelope.defuse(line)  # now, because that can make it longer
        row = (f"{number}: " if grep else "") + line[start:]
        if len(row.encode()) >= room:
            skip = ""
            if not shown:  # one line that is longer than a page
                part = line[start : start + room].encode()[:room].decode(errors="ignore")
                shown = [part]
                skip = f", offset={start + len(part)}"
            again = f'lines="{number}-{chosen[-1][0]}"{skip}' + (", with the same grep" if grep else "")
            return "\n".join([*shown, f'[more: recall(id="{id}", {again})]'])
        shown.append(row)
        room -= len(row.encode()) + 1
    if chosen:
        return "\n".join(shown)
    return "No line matches." if grep else "It is empty."
