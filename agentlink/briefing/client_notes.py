"""Shares the notes that one client saves about a project, such as Claude Code's own memory, with other clients.

The notes are read afresh for each briefing and never stored, so editing or deleting one takes effect at once.
"""

from __future__ import annotations

from .. import agents, config, startup
from ..memory.record import Memory, Moment
from ..privacy import exclude
from ..privacy.redact import mask
from ..records import iso_time
from ..text import clip

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..records import Note
    from .block import Block
    from .ranking import Question

_GENERAL_BYTES = 2000
_MOST_MATCHING = 2
_NOTE_CHARACTERS = 400
_MOST_READ = 200


class ClientNotes:
    def __init__(self, block: Block, folder: str, reader: str, when: Moment) -> None:
        """Prepare to add clients' notes on `folder` to `block`, except those of the client `reader`, which has them."""
        self._block = block
        self._folder = folder
        self._reader = reader
        self._when = when

    def add_general(self) -> None:
        """Add other clients' notes to the block, preferences first and then the newest, up to about _GENERAL_BYTES."""
        floor = self._block.room - _GENERAL_BYTES
        for agent, note in self._notes():
            if self._block.room > floor:
                self._add(agent, note)

    def add_matching(self, question: Question) -> None:
        added = 0
        for agent, note in self._notes():
            if added < _MOST_MATCHING and question.is_touched_by(Memory("note", note.text)):
                is_added = self._add(agent, note)
                if is_added:
                    added += 1

    def _notes(self) -> list[tuple[str, Note]]:
        settings = config.load()
        if not settings["client_notes"]:
            return []
        found = []
        for agent in agents.with_notes():
            notes = agents.notes(agent).notes_on(self._folder) if agent != self._reader else []
            notes = [note for note in _not_private(notes, settings) if note.at <= self._when.until]
            notes.sort(key=lambda note: (not note.is_preference, -note.at))
            found += [(agent, note) for note in notes]
        return found[:_MOST_READ]

    def _add(self, agent: str, note: Note) -> bool:
        key = f"note {startup.digest(note.text)}"
        if self._block.has(key):
            return False
        from ..privacy.forgotten import Tombstones

        text = Tombstones().scrub(mask(note.text))
        rest = f" (more in {clip(note.path, 200)})" if len(text) > _NOTE_CHARACTERS else ""
        line = f"- {iso_time(note.at)[:10]}: {clip(text, _NOTE_CHARACTERS)}{rest}"
        return self._block.add_line(f"Notes that {agents.LABELS[agent]} keeps on this project:", line, key)


def _not_private(notes: list[Note], settings: dict[str, Any]) -> list[Note]:
    """Return the notes that are not stored in an excluded folder and do not apply to one."""
    places = {place for note in notes for place in (*note.folders, note.path)}
    hidden_until = {place: exclude.hidden_until(place, settings) for place in places}
    return [note for note in notes if all(note.at >= hidden_until[place] for place in (*note.folders, note.path))]
