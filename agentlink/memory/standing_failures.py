"""Finds and stores the sentences in which an agent calls a failing test or an error pre-existing or flaky."""

from __future__ import annotations

from .. import startup
from ..records import FAILED, RAN, seconds_at
from ..startup import lazy
from ..text import clip
from . import capture, lessons, safeguards, symptoms, table
from .lessons import Lesson

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from ..records import Entry
    from ..store.database import Database
    from ..work.steps import Steps
    from ..work.turn import Turn
    from .record import Memory
    from .symptoms import Symptom

_LONGEST_SENTENCE = 300
_CHARACTERS_READ = 20_000
_RUNS_LOOKED_BACK = 20
_SENTENCE_END = lazy(r"(?<=[.!?])\s+|\n")
_NOT_OURS = lazy(
    r"(?i)pre-?existing|(?:unrelated|not related) to (?:my|our|this|the|these)|not (?:caused by|from) (?:my|our|this)"
    r"|\bflak[ey]|(?:also fails?|reproduces?|same failures?) on `?(?:main|master)"
)
_NO_CLAIM = lazy(
    r"(?i)^(?:let me|i.ll)|\b(?:if|whether|fixed|no longer)\b|\?$"
    r"|(?:\bnot|n't|\bnever|\bno) (?:an? |just |really )?(?:pre-?existing|flak|unrelated)"
)
_WORD = lazy(r"[a-z][a-z_]{4,}")
_FOLDERS = lazy(r"(?<![\w.])/(?:[\w.@-]+/)")
_COMMON = frozenset(
    """error errors tests failed failing failure failures existing issue issues change changes unrelated related which
    these there their cannot module missing source index because should would could about internal package packages
    style""".split()
)


def record(db: Database, turns: list[Turn], get_steps: Callable[[], Steps]) -> list[Memory]:
    """Store each sentence in which the agent called a failure pre-existing or flaky, and return those memories.

    `get_steps` returns the filter that removes private text.
    """
    stored = []
    runs: list[Entry] = []
    for turn in turns:
        for entry in turn.steps:
            if entry.action == "ran" and entry.state in (RAN, FAILED):
                runs.append(entry)
            elif entry.role != "user" and not entry.action:
                for sentence in _claims(entry.text):
                    stored.append(_store(db, turn, entry, sentence, _named(sentence, runs), get_steps))
    return [memory for memory in stored if memory]


def _claims(text: str) -> Iterator[str]:
    """Yield the sentences of `text` that say a failure is pre-existing or flaky, and that bypass no safeguard."""
    if _NOT_OURS.search(text[:_CHARACTERS_READ]):
        for part in _SENTENCE_END.split(text[:_CHARACTERS_READ]):
            sentence = part.strip("-* ")
            if _NOT_OURS.search(sentence) and not _NO_CLAIM.search(sentence) and not safeguards.is_evaded_in(sentence):
                yield sentence


def _telling_words(text: str) -> set[str]:
    words = set(_WORD.findall(_NOT_OURS.sub(" ", _FOLDERS.sub(" ", text)).lower()))
    return words - _COMMON


def _named(sentence: str, runs: list[Entry]) -> list[Symptom]:
    """Return the failures of the latest failing command in `runs` that share a distinctive word with `sentence`."""
    said = _telling_words(sentence)
    for run in reversed(runs[-_RUNS_LOOKED_BACK:]):
        if failures := symptoms.failures(run.text, run.result, run.state == FAILED):
            return [failure for failure in failures if said & _telling_words(failure.text)]
    return []


def _store(
    db: Database, turn: Turn, entry: Entry, sentence: str, named: list[Symptom], get_steps: Callable[[], Steps]
) -> Memory | None:
    """Store `sentence` as a memory linked to the failures `named`, and return it; None if nothing was stored."""
    if not named:
        return None
    steps = get_steps()
    if any(steps.is_private(word.strip("`'\"(),.:;")) for word in sentence.split() if "/" in word):
        return None
    memory = capture.memory_of(turn, "standing", clip(steps.clean(sentence, entry.at), _LONGEST_SENTENCE))
    memory.files = []
    memory.created_at = seconds_at(entry.at) or turn.ended
    memory.source = startup.digest(f"standing {turn.agent} {turn.session} {sentence}")
    stored = table.add(db, memory)
    if stored:
        for failure in named:
            lesson = Lesson(failure.signature, turn.agent, turn.session, memory.created_at)
            lesson.memory = stored.id
            lessons.save(db, lesson)
    return stored
