"""Ranks memories by their relevance to a task, and decides whether a memory is relevant enough to show.

A memory's score is a weighted sum of signals, such as shared words, shared files and age.
"""

from __future__ import annotations

from math import log, sqrt

from .. import prompts, words
from ..memory import table, topics
from ..memory.record import LASTING_KINDS, Moment, Ranked

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..memory.record import Memory
    from ..store.database import Database


_READ_CHARACTERS = 2000
_STRICTER_FOR_ONE_WORD = 1.2  # multiplies the share that is needed when only one word is shared
_ENOUGH_WORDS = 5  # shared with a memory's first line, however long the prompt is
_OPENING_CHARACTERS = 300
# Shares of the weight of the words with which a task opens.
_SAME_MATTER_SHARE = 0.55  # for a memory to be on the same matter as the task
_CLEAR_SHARE = 0.4  # for a note to be given unasked
_FAIR_SHARE = 0.2  # for a note in a subagent's briefing, or a memory whose file the task names
_FEW_FILES = 3  # of a memory; with more, it means little that the task names one
_FEW_WORDS = 5
_SMALLEST_STORE = 20  # in a smaller one, how often a word occurs says little


# Fitted to the histories in docs/benchmarks.md, and rounded.
_WEIGHTS: dict[str, float] = {
    "words": 0.23,  # the full-text score
    "age": -0.6,  # ln(1 + days)
    "title": 5,  # how alike the task and its first line are
    "role": 0.7,  # it was made in the same role
    "file named": 1.2,  # the task mentions one of its files
    "same files": 2.7,  # as the best full-text matches
    "names": 0.3,  # such as `retry_count` or dp-packet, that the task and the text both have
    "breadth": 1.1,  # how many files and how much text it has
    "stated": 2.5,  # makes up for the shortness of rules, decisions and notes
}
_SIFTING_WORDS = 0.35  # while sifting, the full-text score also stands in for the signals that need the text
_TASK_CHARACTERS = 2000
_QUERY_WORDS = 24
_OPENING_WORDS = 12  # of a long task's query; the others are its longest words
_OLDER_SHARE = 0.25  # how many matches come from a long history's older part, for each from its newer part
_BEST_MATCHES = 10  # whose files count for "same files"
_NEWEST = 30  # memories that may take part by their role or files alone
_RECENT = 3000  # memories
_RARE = 300  # memories that have a word
_DAY = 86400


def _matches(db: Database, terms: list[str], role: str, when: Moment, most: int) -> dict[int, float]:
    """Return {row number: full-text score} for the memories that best match the words `terms`.

    To save time, all but the newest few thousand memories are searched only for the rare words.
    """
    if len(terms) > _QUERY_WORDS:  # a task's opening says what it is, and long words are the rare ones
        longest = sorted(terms[_OPENING_WORDS:], key=len, reverse=True)
        terms = (terms[:_OPENING_WORDS] + longest)[:_QUERY_WORDS]
    first = table.first_of_newest(db, _RECENT, when.until)
    weights = {**_WEIGHTS, "words": _SIFTING_WORDS}
    found = table.sift(db, terms, range(first, 2**62), role, when, most, weights)
    if first > 1:
        rare = [word for word in terms if table.count_with_word(db, word, _RARE) < _RARE]
        if rare:
            found.update(table.sift(db, rare, range(first), role, when, int(most * _OLDER_SHARE), weights))
    return found


def _recent(db: Database, role: str, shares: dict[str, float], when: Moment) -> list[Memory]:
    """Return the recent memories that were made in the subagent `role`, or that changed a file listed in `shares`."""
    newest = table.newest_to_rank(db, _NEWEST, when.until)
    found = [memory for memory in newest if not shares.keys().isdisjoint(memory.files)]
    if role:
        found += table.newest_to_rank(db, _NEWEST, when.until, role)
    return list({memory.number: memory for memory in found}.values())


def _file_shares(found: list[Memory], scores: dict[int, float]) -> dict[str, float]:
    """Return {path: weight from 0 to 1} for the files changed by the best-scoring memories in `found`.

    A file weighs more the higher those memories score, and the fewer other files they changed.
    """
    best = sorted(found, key=lambda memory: -scores[memory.number])[:_BEST_MATCHES]
    total = sum(scores[memory.number] for memory in best) or 1
    shares: dict[str, float] = {}
    for memory in best:
        for path in memory.files:
            shares[path] = shares.get(path, 0.0) + scores[memory.number] / len(memory.files) / total
    return shares


def _named_files(paths: set[str], terms: set[str]) -> set[str]:
    """Return the `paths` whose file name consists of words in `terms`, as retry_policy.py does of retry and policy."""
    starts = tuple(terms)
    named = set()
    for path in paths:
        name = path.rpartition("/")[2].lstrip("_")
        if name.lower().startswith(starts) and terms.issuperset(words.words(name.partition(".")[0])):
            named.add(path)
    return named


def rank(
    db: Database, task: str, role: str, when: Moment, candidates: int, *, matches_only: bool = False
) -> list[Ranked]:
    """Return the memories that are relevant to `task`, with their scores, best first.

    About `candidates` full-text matches are scored. Unless `matches_only` is set, so are recent memories that have the
    same `role` or changed the same files as those matches.
    """
    task = task[:_TASK_CHARACTERS]
    role = role.encode(errors="replace").decode().lower()
    terms = words.telling(task)
    stems = words.stems(task)
    scores = _matches(db, terms, role, when, candidates) if terms else {}
    found = table.by_row_numbers(db, list(scores))
    shares = _file_shares(found, scores)
    if not matches_only:
        found += [memory for memory in _recent(db, role, shares, when) if memory.number not in scores]
    named = _named_files({path for memory in found for path in memory.files}, set(terms))
    names = words.compounds(task)
    ranked = []
    for memory in found:
        values = {
            "words": scores.get(memory.number, 0),
            "age": log(1 + when.age(memory.created_at) / _DAY),
            "title": words.similarity(stems, words.stems(memory.headline[:300])) if memory.number in scores else 0,
            "role": bool(role) and memory.role.lower() == role,
            "file named": not named.isdisjoint(memory.files),
            "same files": sqrt(sum([shares.get(path, 0) for path in memory.files])),
            "names": sum([name in memory.text for name in names]),
            "breadth": memory.breadth,
            "stated": memory.kind in LASTING_KINDS and memory.number in scores,
        }
        ranked.append(Ranked(memory, {name: _WEIGHTS[name] * value for name, value in values.items()}))
    return sorted(ranked, key=lambda item: (-item.score, -item.memory.created_at, item.memory.id))


class Question:
    """Decides whether a memory is relevant enough to `prompt` to be shown.

    Ranking always finds some best memory, but most prompts should get none. `is_strict` raises the threshold.
    """

    def __init__(self, db: Database, prompt: str, *, is_strict: bool) -> None:
        self._least_share = _CLEAR_SHARE if is_strict else _FAIR_SHARE
        self._db = db
        self._text = prompt[:_READ_CHARACTERS]
        self._stems = set(topics.stems(self._text))
        self._opening = set(topics.stems(prompts.headline(prompt)[:_OPENING_CHARACTERS]))
        self._words = {words.stem(word): word for word in words.telling(self._text)}
        self._weights: dict[str, float] = {}

    def is_near(self, memory: Memory) -> bool:
        """Return True if `memory` shares at least two words with the prompt, or the prompt's only word."""
        shared = self._stems.intersection(topics.stems(" ".join([memory.text[:1000], *memory.files[:10]])))
        return len(shared) >= min(2, len(self._stems) or 1)

    def is_answered_by(self, memory: Memory) -> bool:
        """Return True if the headline of `memory` is clearly about the same subject as the start of the prompt."""
        shared = self._opening.intersection(topics.stems(memory.headline[:_OPENING_CHARACTERS]))
        return len(shared) >= _ENOUGH_WORDS or (len(shared) > 1 and self._share_in(memory) >= _SAME_MATTER_SHARE)

    def is_touched_by(self, memory: Memory) -> bool:
        """Return True if a short memory, such as a rule or a note, shares enough words or files with the prompt."""
        if memory.kind == "note" and memory.author == "import" and memory.source and memory.files:
            # A list of files has the names of the project's folders, and so has nearly every task.
            is_paired = any(len(topics.named_paths(self._text, list(pair))) == 1 for pair in memory.pairs)
            subject = topics.stems(memory.headline.partition(": ")[0])
            return is_paired or len(self._opening.intersection(subject)) > 1
        own = set(topics.stems(memory.text[:1000]))
        shared = self._stems & own
        is_named = 0 < len(memory.files) <= _FEW_FILES and topics.named_paths(self._text, memory.files)
        if memory.session and memory.source:
            # Nobody chose to save it, so it must be clearly on the matter.
            least = _FAIR_SHARE if is_named else _CLEAR_SHARE
            is_enough = len(shared) > 1 or (bool(shared) and len(own) <= _FEW_WORDS)
            return is_enough and self._share_in(memory, with_files=False) >= least
        if not shared or (is_named and len(shared) > 1):
            return bool(shared)
        is_mostly_shared = len(shared) > 1 and len(shared) >= _CLEAR_SHARE * len(own)
        least = self._least_share if len(shared) > 1 else self._least_share * _STRICTER_FOR_ONE_WORD
        return is_mostly_shared or self._share_in(memory) >= least

    def _share_in(self, memory: Memory, *, with_files: bool = True) -> float:
        """Return the fraction (0 to 1) of the prompt's opening words that occur in `memory`, weighted by rarity."""
        if not self._weights:
            total = table.count(self._db) + _SMALLEST_STORE
            for stem in self._opening:
                having = table.count_with_word(self._db, self._words.get(stem, stem))
                self._weights[stem] = log(total / max(1, having))
        files = memory.files[:10] if with_files else []
        text = " ".join([memory.text[:1000], *files])
        covered = self._opening.intersection(topics.stems(text))
        return sum(self._weights[stem] for stem in covered) / (sum(self._weights.values()) or 1)
