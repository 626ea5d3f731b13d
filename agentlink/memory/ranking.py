"""Orders memories by how much they bear on a task. A score is the sum of its signals."""

from __future__ import annotations

from math import log, sqrt

from . import shelf, terms

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..store.database import Database
    from .record import Memory

# Fitted to the histories in docs/benchmarks.md, and rounded.
_WEIGHTS = {
    "words": 0.23,  # the full-text score
    "age": -0.52,  # ln(1 + days)
    "title": 4.3,  # how alike the task and its first line are
    "role": 0.86,
    "file named": 1.4,
    "same files": 2.7,  # as the best full-text matches
    "files": 1.1,  # ln(1 + their number): broad work bears on more
    "length": 0.6,
    "stated": 2.5,  # makes up for the shortness of rules, decisions and notes
}
_STATED = ("rule", "decision", "note", "fix")
_LEFT_OUT = "('summary', 'document')"  # the first repeats its tasks, and the clients load the second themselves
_TASK_CHARACTERS = 2000
_QUERY_WORDS = 24
_BEST_MATCHES = 10
_NEWEST = 30
_DAY = 86400


class Ranked:
    def __init__(self, memory: Memory, signals: dict[str, float] | None = None) -> None:
        self.memory = memory
        self.signals = signals or {}
        self.score = sum(self.signals.values())


def _matches(db: Database, words: list[str], now: float, most: int) -> dict[int, float]:
    if len(words) > _QUERY_WORDS:  # a task's opening says what it is, and long words are the rare ones
        opening = _QUERY_WORDS // 2
        words = words[:opening] + sorted(words[opening:], key=len, reverse=True)[:opening]
    hits, values = shelf.INDEX.hits(db, words, every_word=False)
    # SQLite may lack ln(), but the number of digits in days² is near enough to 0.87 ln(days).
    days = f"(1 + ({now!r} - created_at) / {_DAY})"
    age = f"{_WEIGHTS['age'] / 0.87} * length(CAST({days} * {days} AS INTEGER))"
    best = f"""SELECT number, score FROM ({hits}) CROSS JOIN memories INDEXED BY memories_brief USING (number)
               WHERE created_at <= ? AND replaced_by = '' AND kind NOT IN {_LEFT_OUT}
               ORDER BY {_WEIGHTS["words"]} * score + {age} + 2 * (kind IN {_STATED}) DESC, number DESC LIMIT ?"""
    return dict(db.rows(best, *values, now, most))


def _file_shares(found: list[Memory], scores: dict[int, float]) -> dict[str, float]:
    """How the best matches' scores are spread over their files, from 0 to 1."""
    best = sorted(found, key=lambda memory: -scores[memory.number])[:_BEST_MATCHES]
    total = sum(scores[memory.number] for memory in best) or 1
    shares: dict[str, float] = {}
    for memory in best:
        for path in memory.files:
            shares[path] = shares.get(path, 0.0) + scores[memory.number] / len(memory.files) / total
    return shares


def named_files(paths: set[str], words: set[str]) -> set[str]:
    """Those whose name, without folder and ending, is in `words`."""
    names = ((path, path.rpartition("/")[2].partition(".")[0]) for path in paths)
    return {path for path, name in names if (parts := terms.words(name)) and words.issuperset(parts)}


def rank(db: Database, task: str, role: str, now: float, candidates: int) -> list[Ranked]:
    """Best first. A memory takes part if it shares a word with the task, or is recent and shares its role or files."""
    task, role = task[:_TASK_CHARACTERS], role.encode(errors="replace").decode().lower()
    words, stems = terms.telling(task), terms.stems(task)
    scores = _matches(db, words, now, candidates) if words else {}
    found = shelf.numbered(db, list(scores))
    shares = _file_shares(found, scores)
    recent = f"created_at <= ? AND replaced_by = '' AND +kind NOT IN {_LEFT_OUT}"
    newest = shelf.select(db, f"{recent} ORDER BY created_at DESC LIMIT ?", now, _NEWEST) if shares else []
    others = [memory for memory in newest if not shares.keys().isdisjoint(memory.files)]
    if role:
        others += shelf.select(db, f"role = ? AND {recent} ORDER BY created_at DESC LIMIT ?", role, now, _NEWEST)
    found += {memory.number: memory for memory in others if memory.number not in scores}.values()
    named = named_files({path for memory in found for path in memory.files}, set(words))
    ranked = []
    for memory in found:
        values = {
            "words": scores.get(memory.number, 0),
            "age": log(1 + (now - memory.created_at) / _DAY),
            "title": terms.similarity(stems, terms.stems(memory.headline[:300])) if memory.number in scores else 0,
            "role": bool(role) and memory.role.lower() == role,
            "file named": not named.isdisjoint(memory.files),
            "same files": sqrt(sum([shares.get(path, 0) for path in memory.files])),
            "files": log(1 + len(memory.files)),
            "length": log(1 + len(memory.text)),
            "stated": memory.kind in _STATED and memory.number in scores,
        }
        ranked.append(Ranked(memory, {name: _WEIGHTS[name] * value for name, value in values.items()}))
    return sorted(ranked, key=lambda item: (-item.score, -item.memory.created_at, item.memory.id))
