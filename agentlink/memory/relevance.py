"""Whether a memory clearly bears on a prompt. Ranking always finds a best one; most prompts should get none."""

from __future__ import annotations

from math import log

from . import shelf, terms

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
        self._words = {terms.stem(word): word for word in terms.telling(prompt[:_READ_CHARACTERS])}
        self._weights: dict[str, float] = {}
        self.is_specific = len(self._words) > 1

    def is_answered_by(self, memory: Memory) -> bool:
        shared = self._words.keys() & terms.stems(memory.headline[:300])
        if len(shared) >= _ENOUGH_WORDS:
            return True
        if len(shared) < 2 or len(self._words) > _LONGEST_WEIGHED:
            return False
        weights = self._weights or self._weigh()
        covered = self._words.keys() & terms.stems(" ".join([memory.text[:1000], *memory.files[:10]]))
        return sum(weights[stem] for stem in covered) >= _CLEAR_SHARES[len(shared) > 2] * sum(weights.values())

    def _weigh(self) -> dict[str, float]:
        """Rare words weigh most: "fix the leak in the gallery" is about a gallery, if this project has none."""
        total = self._db.rows("SELECT count(*) FROM memories")[0][0] + _SMALLEST_STORE
        for stem, word in self._words.items():
            self._weights[stem] = log(total / max(1, shelf.INDEX.count(self._db, word)))
        return self._weights
