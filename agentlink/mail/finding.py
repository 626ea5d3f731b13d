"""Looks through past messages."""

from __future__ import annotations

from . import mailbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..store.query import Query
    from .mailbox import Letter


def answered(query: Query) -> list[tuple[int, Letter]]:
    """The answered questions that match, best first, each with its tier: 0 has every word, 1 some."""
    with mailbox.opened(write=False) as box:
        test, values = query.scan("(text || ' ' || answer)", every_word=False)
        letters = box.select(f"kind = 'question' AND state = 'answered' AND ({test}) > 0", *values)
    found = [(int(not query.has_every_word(words(letter))), letter) for letter in reversed(letters)]
    return sorted(found, key=lambda hit: (hit[0], -query.closeness(words(hit[1]))))


def words(letter: Letter) -> str:
    return f"{letter.text}\n{letter.answer or ''}"


def folders(letter: Letter) -> list[str]:
    """Of its sender and its target, as their labels name them. Those outlast the transcripts."""
    sides = ((letter.sender_id, letter.sender_label), (letter.target_id, letter.target_label))
    return [folder for id, label in sides if id and (folder := label.partition(f"{id} in ")[2])]
