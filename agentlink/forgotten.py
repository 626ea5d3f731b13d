"""Hashes of what was forgotten, by which it is kept out of index.db. They are apart from it, since it may be deleted.

A text is recognised by its words, whatever their case, spacing and markup. A line of the file is
`text ANCHOR BEFORE LENGTH DIGEST` or `project DIGEST TIME`. The anchor tells where a match could be: it is 16 bits
of the hash of the longest word, which has BEFORE of the LENGTH words in front of it.
"""

from __future__ import annotations

import os
import re
import time

from . import files, paths, startup
from .records import iso_time

FILE_NAME = "forgotten"
GONE = "[forgotten]"
_UNSPACED = "\u0e00-\u0eff\u2e80-\ud7af"
_LEAST_SENTENCE_WORDS = 5  # shorter ones, such as "All tests pass", are said everywhere


def _word_pattern(text: str) -> str:
    """In a script without spaces, each character is a word."""
    return r"[A-Za-z0-9]+" if text.isascii() else rf"[^\W_{_UNSPACED}]+|[^\W_]"


def _words(text: str) -> list[str]:
    return [word.lower() for word in re.findall(_word_pattern(text), text)]


def _anchor(word: str) -> str:
    return startup.digest(word)[:4]


def _append(lines: list[str]) -> None:
    paths.make_store_folder()
    descriptor = os.open(paths.store(FILE_NAME), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    try:
        files.write_all(descriptor, "\n".join(["", *lines, ""]).encode())  # a half-written line must not spoil ours
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def add_text(text: str) -> set[str]:
    """Its sentences count too, since a memory may be put together from several messages.

    Returns words of which every match holds one.
    """
    sentences = [_words(part) for part in re.split(r"\n|[.!?:]\s|[。！？]", text)]
    lines, anchors = [], set()
    for words in [_words(text), *(words for words in sentences if len(words) >= _LEAST_SENTENCE_WORDS)]:
        if words:
            anchors.add(longest := max(words, key=len))
            lines.append(
                f"text {_anchor(longest)} {words.index(longest)} {len(words)} {startup.digest(' '.join(words))}"
            )
    _append(list(dict.fromkeys(lines)))
    return anchors


def add_project(root: str) -> None:
    _append([f"project {startup.digest(root)} {iso_time(now := time.time())[:-1]}.{int(now % 1 * 1000):03}Z"])


class Tombstones:
    """As they were when it was made."""

    def __init__(self) -> None:
        self._size = files.size_of(paths.store(FILE_NAME))
        self._texts: dict[str, set[tuple[int, int, str]]] = {}
        self._projects: dict[str, str] = {}
        self._plain_words: set[str] = set()  # known to be no anchor
        for kind, *fields in filter(None, map(str.split, files.read_text(paths.store(FILE_NAME)).split("\n"))):
            if kind == "text" and len(fields) == 4 and (fields[1] + fields[2]).isdecimal():
                self._texts.setdefault(fields[0], set()).add((int(fields[1]), int(fields[2]), fields[3]))
            elif kind == "project" and len(fields) == 2:
                self._projects[fields[0]] = fields[1]

    def are_current(self) -> bool:
        """Ask under the index's write lock: `forget` adds its tombstone before it takes that lock."""
        return self._size == files.size_of(paths.store(FILE_NAME))

    @property
    def has_projects(self) -> bool:
        return bool(self._projects)

    def project_time(self, root: str) -> str:
        """When the project was last forgotten, as an ISO time; "" if never."""
        return self._projects.get(startup.digest(root), "") if self._projects else ""

    def scrub(self, text: str) -> str:
        if not self._texts:
            return text
        words = _words(text)
        anchors = {word: self._texts.get(_anchor(word), ()) for word in set(words) - self._plain_words}
        self._plain_words.update(word for word, known in anchors.items() if not known)
        if not any(anchors.values()):
            return text
        matches = sorted(
            (at - before, at - before + length)
            for at, word in enumerate(words)
            for before, length, digest in anchors.get(word, ())
            if at >= before and startup.digest(" ".join(words[at - before : at - before + length])) == digest
        )
        spans = [match.span() for match in re.finditer(_word_pattern(text), text)] if matches else []
        pieces, kept_from = [], 0
        for first, end in matches:
            if spans[first][0] >= kept_from:
                pieces += [text[kept_from : spans[first][0]], GONE]
            kept_from = max(kept_from, spans[end - 1][1])
        return "".join([*pieces, text[kept_from:]])
