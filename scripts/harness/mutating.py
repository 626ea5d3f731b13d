"""Seeded ways to spoil an input. None makes a path that leads out of the current folder."""

from __future__ import annotations

import copy
import json
import random
from typing import Any

TEXTS = [
    *["", " ", "\n", "\r\n", "\t", "\0", "\x1b[31m", "\x1b", "\x1b]0;", "\b", "\ufeff", "\u2028", "\x85", "\udcff"],
    *["\ud83d", "é", "İ", "ß", "²", "٣", "日本語", "🙂", "\u202e", "\u0301", "a" * 3000, "a b " * 300, "9" * 5000],
    *["'", '"', "`", "\\", "$(", "${", "<<E", "|", "&&", ";", "2>&1", "(", ")", "[", "{", "}", "#", "%s", "{0}", "="],
    *["*", "^", "-", "--", ":", "NEAR(", " OR ", " NOT ", "text:", "(?P<", "0", "-1", "1e999", "nan", "5-2", "1-"],
    *["o-", "m-1", "q-zz", "claude:", "codex:", "all", "2026-02-30", "0001-01-01T00:00:00+14:00", "FAILED", "error:"],
]
_VALUES: list[Any] = [None, True, False, 0, -1, 1.5, 2**53, 10**30, 1e308, float("inf"), float("nan")]
_VALUES += [[], {}, [[]], [None], [{}], {"type": []}, {"": ""}]


class Mutator:
    def __init__(self, seed: str) -> None:
        self.random = random.Random(seed)

    def odd_text(self) -> str:
        return "".join(self.random.choices(TEXTS, k=self.random.choice([1, 1, 2, 5])))

    def text(self, text: str) -> str:
        for _ in range(self.random.randint(1, 3)):
            at = self.random.randint(0, len(text))
            text = text[:at] + self.odd_text() + text[at + self.random.choice([0, 0, 1, 10, len(text)]) :]
        return text

    def argument(self, text: str) -> str:
        """As it would come out of a command line, which can hold no NUL."""
        return as_bytes(self.text(text)).replace(b"\0", b"").decode(errors="surrogateescape")

    def data(self, data: bytes) -> bytes:
        for _ in range(self.random.randint(1, 3)):
            at = self.random.randint(0, len(data))
            piece = self.random.choice([as_bytes(self.odd_text()), bytes([self.random.randrange(128, 256)]), b""])
            data = data[:at] + piece + data[at + self.random.choice([0, 0, 1, 30, len(data)]) :]
        return data

    def lines(self, data: bytes) -> bytes:
        lines = data.split(b"\n")
        for _ in range(self.random.randint(1, 6)):
            at = self.random.randrange(len(lines))
            other = self.random.choice(lines)
            length = self.random.choice([0, 1, 1, 20])
            lines[at : at + length] = self.random.choice([[b""], [other] * 3, [self.data(lines[at])]])
        return b"\n".join(lines)

    def value(self, value: Any) -> Any:
        """A copy with one part, at any depth, dropped, altered or of another type."""
        if value and isinstance(value, (dict, list)) and self.random.random() < 0.9:
            changed: Any = copy.copy(value)
            key = self.random.choice(list(value) if isinstance(value, dict) else range(len(value)))
            changed[key] = self.value(value[key])
            if self.random.random() < 0.1:
                del changed[key]
            return changed
        if isinstance(value, str) and self.random.random() < 0.5:
            return self.text(value)
        return self.random.choice([*_VALUES, *(self.odd_text() for _ in range(6))])

    def json(self, value: Any) -> bytes:
        """Mostly valid JSON of the wrong shape, which gets further than broken JSON does."""
        if self.random.random() < 0.15:
            return self.data(json.dumps(value).encode())
        if self.random.random() < 0.02:
            return b'{"a":' + b"[" * 100_000 + b"]" * 100_000 + b"}"
        for _ in range(self.random.choice([1, 1, 2, 4])):
            value = self.value(value)
        return json.dumps(value).encode()


def as_bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
