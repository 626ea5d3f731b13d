"""Whether a memory clearly bears on a prompt. Ranking always finds a best one; most prompts should get none."""

from __future__ import annotations

from math import log, sqrt

from .. import words
from . import table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..store.database import Database
    from .record import Memory


_READ_CHARACTERS = 2000
_ENOUGH_WORDS = 5  # shared with a memory's first line, however long the prompt is
_LONGEST_WEIGHED = 30
_CLEAR_SHARES = (0.48, 0.4)  # of the prompt's weight, with two words shared and with more
_SMALLEST_STORE = 20  # in a smaller one, how often a word occurs says little


class Question:
    def __init__(self, db: Database, prompt: str) -> None:
        self._db = db
        self._words = {words.stem(word): word for word in words.telling(prompt[:_READ_CHARACTERS])}
        self._weights: dict[str, float] = {}
        self.is_specific = len(self._words) > 1

    def is_answered_by(self, memory: Memory) -> bool:
        shared = self._words.keys() & words.stems(memory.headline[:300])
        if len(shared) >= _ENOUGH_WORDS:
            return True
        if len(shared) < 2 or len(self._words) > _LONGEST_WEIGHED:
            return False
        weights = self._weights or self._weigh()
        covered = self._words.keys() & words.stems(" ".join([memory.text[:1000], *memory.files[:10]]))
        return sum(weights[stem] for stem in covered) >= _CLEAR_SHARES[len(shared) > 2] * sum(weights.values())

    def _weigh(self) -> dict[str, float]:
        """Rare words weigh most: "fix the leak in the gallery" is about a gallery, if this project has none."""
        total = self._db.rows("SELECT count(*) FROM memories")[0][0] + _SMALLEST_STORE
        for stem, word in self._words.items():
            self._weights[stem] = log(total / max(1, table.INDEX.count(self._db, word)))
        return self._weights


# Orders memories by how much they bear on a task. A score is the sum of its signals.

# Fitted to the histories in docs/benchmarks.md, and rounded.
_WEIGHTS: dict[str, float] = {
    "words": 0.23,  # the full-text score
    "age": -0.6,  # ln(1 + days)
    "title": 5,  # how alike the task and its first line are
    "role": 0.7,
    "file named": 1.2,
    "same files": 2.7,  # as the best full-text matches
    "names": 0.3,  # such as `retry_count` or dp-packet, that the task and the text both have
    "breadth": 1.1,
    "stated": 2.5,  # makes up for the shortness of rules, decisions and notes
}
_SIFTING_WORDS = 0.35  # while sifting, the full-text score also stands in for the signals that need the text
_STATED = ("rule", "decision", "note", "fix")
_LEFT_OUT = "('summary', 'document')"  # the first repeats its tasks, and the clients load the second themselves
_TASK_CHARACTERS = 2000
_QUERY_WORDS = 24
_BEST_MATCHES = 10
_NEWEST = 30
_RECENT = 3000  # memories
_RARE = 300  # memories that have a word
_DAY = 86400


class Ranked:
    def __init__(self, memory: Memory, signals: dict[str, float] | None = None) -> None:
        self.memory = memory
        self.signals = signals or {}
        self.score = sum(self.signals.values())


def _matches(db: Database, words: list[str], role: str, now: float, most: int) -> dict[int, float]:
    """The likeliest memories' full-text scores. Of a long history's older part, only rare words are looked for."""
    if len(words) > _QUERY_WORDS:  # a task's opening says what it is, and long words are the rare ones
        opening = _QUERY_WORDS // 2
        words = words[:opening] + sorted(words[opening:], key=len, reverse=True)[:opening]
    first = 0
    if (db.rows("SELECT max(number) FROM memories")[0][0] or 0) > _RECENT * 1.5:
        newest = "SELECT number FROM memories WHERE created_at <= ? ORDER BY created_at DESC LIMIT ?"
        first = db.rows(f"SELECT min(number) FROM ({newest})", now, _RECENT)[0][0] or 0
    found = _sift(db, words, f"number >= {first}", role, now, most)
    if first > 1 and (rare := [word for word in words if table.INDEX.count(db, word, _RARE) < _RARE]):
        found.update(_sift(db, rare, f"number < {first}", role, now, most // 4))
    return found


def _sift(db: Database, words: list[str], among: str, role: str, now: float, most: int) -> dict[int, float]:
    hits, values = table.INDEX.hits(db, words, every_word=False)
    # SQLite may lack ln(), but the number of digits in days² is near enough to 0.87 ln(days).
    days = f"(1 + ({now!r} - created_at) / {_DAY})"
    age = f"{_WEIGHTS['age'] / 0.87} * length(CAST({days} * {days} AS INTEGER))"
    best = f"""SELECT number, score FROM (SELECT * FROM ({hits}) WHERE {among})
               CROSS JOIN memories INDEXED BY memories_brief USING (number)
               WHERE created_at <= ? AND replaced_by = '' AND kind NOT IN {_LEFT_OUT}
               ORDER BY {_SIFTING_WORDS} * score + {age} + {_WEIGHTS["breadth"]} * breadth
                   + {_WEIGHTS["stated"]} * (kind IN {_STATED}) + {_WEIGHTS["role"]} * (role = ? AND role != '') DESC,
                   number DESC LIMIT ?"""
    return dict(db.rows(best, *values, now, role, most))


def _file_shares(found: list[Memory], scores: dict[int, float]) -> dict[str, float]:
    """How the best matches' scores are spread over their files, from 0 to 1."""
    best = sorted(found, key=lambda memory: -scores[memory.number])[:_BEST_MATCHES]
    total = sum(scores[memory.number] for memory in best) or 1
    shares: dict[str, float] = {}
    for memory in best:
        for path in memory.files:
            shares[path] = shares.get(path, 0.0) + scores[memory.number] / len(memory.files) / total
    return shares


def _recent(db: Database, role: str, shares: dict[str, float], now: float) -> list[Memory]:
    """The newest of the same role, and the newest that changed a file of the best matches."""
    newest = (
        f"created_at <= ? AND replaced_by = '' AND +kind NOT IN {_LEFT_OUT} ORDER BY created_at DESC LIMIT {_NEWEST}"
    )
    found = [memory for memory in table.select(db, newest, now) if not shares.keys().isdisjoint(memory.files)]
    found += table.select(db, f"role = ? AND {newest}", role, now) if role else []
    return list({memory.number: memory for memory in found}.values())


def _named_files(paths: set[str], terms: set[str]) -> set[str]:
    """Those whose name, without folder and ending, is in `words`."""
    starts = tuple(terms)
    names = ((path, name) for path in paths if (name := path.rpartition("/")[2].lstrip("_")).lower().startswith(starts))
    return {path for path, name in names if terms.issuperset(words.words(name.partition(".")[0]))}


def rank(
    db: Database, task: str, role: str, now: float, candidates: int, *, matches_only: bool = False
) -> list[Ranked]:
    """Best first. A memory takes part if it shares a word with the task, or is recent and shares its role or files."""
    task, role = task[:_TASK_CHARACTERS], role.encode(errors="replace").decode().lower()
    terms, stems = words.telling(task), words.stems(task)
    scores = _matches(db, terms, role, now, candidates) if terms else {}
    found = table.by_row_numbers(db, list(scores))
    shares = _file_shares(found, scores)
    if not matches_only:
        found += [memory for memory in _recent(db, role, shares, now) if memory.number not in scores]
    named = _named_files({path for memory in found for path in memory.files}, set(terms))
    names, ranked = words.compounds(task), []
    for memory in found:
        values = {
            "words": scores.get(memory.number, 0),
            "age": log(1 + (now - memory.created_at) / _DAY),
            "title": words.similarity(stems, words.stems(memory.headline[:300])) if memory.number in scores else 0,
            "role": bool(role) and memory.role.lower() == role,
            "file named": not named.isdisjoint(memory.files),
            "same files": sqrt(sum([shares.get(path, 0) for path in memory.files])),
            "names": sum([name in memory.text for name in names]),
            "breadth": memory.breadth,
            "stated": memory.kind in _STATED and memory.number in scores,
        }
        ranked.append(Ranked(memory, {name: _WEIGHTS[name] * value for name, value in values.items()}))
    return sorted(ranked, key=lambda item: (-item.score, -item.memory.created_at, item.memory.id))
