"""Seeded, made-up text."""

from __future__ import annotations

import itertools
import random
import time
import uuid

MB = 1_000_000
COMMON = "the to a in is of and it test that for file we with fix this error not on run retry bug"
SYLLABLES = [c + v for c in "bcdfghklmnprstv" for v in "aeiou"]


def stamp(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds)) + f".{int(seconds % 1 * 1000):03}Z"


class Words:
    """Random slices of one long text whose words follow Zipf's law."""

    def __init__(self, seed: int) -> None:
        self.random = rng = random.Random(seed)
        words = COMMON.split() + ["".join(rng.choices(SYLLABLES, k=rng.randint(2, 4))) for _ in range(30_000)]
        weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
        self._words = rng.choices(words, cum_weights=weights, k=400_000)
        self._code = "".join(f'{n:6}\t{" ".join(self._words[n * 7 : n * 7 + 6])}("€")\n' for n in range(40_000))

    def speech(self, low: int, high: int) -> str:
        start = self.random.randrange(len(self._words) - high)
        return " ".join(self._words[start : start + self.random.randint(low, high)]).capitalize() + "."

    def bulk(self, size: int) -> str:
        start = self.random.randrange(len(self._code) - size)
        return self._code[start : start + size]

    def output(self) -> str:
        return self.bulk(min(30_000, int(self.random.lognormvariate(7.3, 1.2))))

    def id(self) -> str:
        return str(uuid.UUID(int=self.random.getrandbits(128), version=4))
