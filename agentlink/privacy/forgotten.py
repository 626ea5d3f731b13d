"""Hashes of what was forgotten, by which it is kept out of index.db. They are apart from it, since it may be deleted.

A text is recognised by its words, whatever their case, spacing, colours and markup. The fewer they are, the likelier it
is that somebody else has said the same, and the less far the text is erased. A line of the file is one of:

    text ANCHOR BEFORE LENGTH DIGEST                   erased everywhere, for good
    phrase ANCHOR BEFORE LENGTH DIGEST PROJECT TIME    erased from what was said in one project up to that time
    project PROJECT TIME

The anchor tells where a match could be: it is 16 bits of the hash of the longest word, which has BEFORE of the LENGTH
words in front of it.
"""

from __future__ import annotations

import os
import re
import time

from .. import files, paths, startup
from ..git import projects
from ..records import iso_time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

FILE_NAME = "forgotten"
GONE = "[forgotten]"
_UNSPACED = "\u0e00-\u0eff\u2e80-\ud7af"
_ANY_PROJECT = "*"
_LEAST_WORDS = 5  # fewer, such as "All tests pass", are said everywhere
_LEAST_SENTENCE_WORDS = 10  # and one sentence of a text may be "Let me know if you need anything else"
_LEAST_PHRASE_CHARACTERS = 9
_LEAST_RARE_CHARACTERS = 16
_LEAST_UNIQUE_CHARACTERS = 24
_COLOUR = r"\x1b\[[0-9;]*[mK]"


def _word_pattern(text: str) -> str:
    """Return the pattern for one word of this text. In a script without spaces, each character is a word."""
    return r"[A-Za-z0-9]+" if text.isascii() else rf"[^\W_{_UNSPACED}]+|[^\W_]"


def _words(text: str) -> list[str]:
    return [word.lower() for word in re.findall(_word_pattern(text), text)]


def _anchor(word: str) -> str:
    return startup.digest(word)[:4]


def _is_unique(words: list[str], least_words: int = _LEAST_WORDS) -> bool:
    """Whether nobody would say this by chance: it is long, or it is a code and no name with a version."""
    joined = "".join(words)
    is_code = len(joined) >= 8 and re.search(r"\d", joined) and not re.fullmatch(r"\D+\d{1,3}", joined)
    if len(words) < _LEAST_WORDS:
        return bool(is_code) or len(joined) >= _LEAST_UNIQUE_CHARACTERS
    return len(words) >= least_words or any(_is_unique([word]) for word in words)


def _is_too_common(text: str) -> bool:
    """Whether a copy of the text cannot be told from other people's words, as with "test" or "Use pnpm"."""
    words = _words(text)
    joined = "".join(words)
    least = _LEAST_PHRASE_CHARACTERS if len(words) > 1 else _LEAST_RARE_CHARACTERS
    return len(words) < _LEAST_WORDS and len(joined) < (4 if re.search(r"\d", joined) else least)


def _exact_time(seconds: float) -> str:
    return f"{iso_time(seconds)[:-1]}.{int(seconds % 1 * 1000):03}Z"


def _append(lines: list[str]) -> None:
    paths.make_store_folder()
    descriptor = os.open(paths.store(FILE_NAME), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    try:
        files.write_all(descriptor, "\n".join(["", *lines, ""]).encode())  # a half-written line must not spoil ours
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def add_text(text: str, roots: Iterable[str] = ()) -> set[str]:
    """Forget a text of these projects, or of any. Returns words of which every match holds one.

    Its sentences count too, since a memory may be put together from several messages.
    """
    text = _blanked(_COLOUR, text)
    sentences = [_words(part) for part in re.split(r"\n|[.!?:]\s|[。！？]", text)]
    parts = [] if _is_too_common(text) else [(_words(text), _LEAST_WORDS)]
    parts += [(words, _LEAST_SENTENCE_WORDS) for words in sentences if len(words) >= _LEAST_WORDS]
    scopes = [f"{project} {_exact_time(time.time())}" for project in [*map(startup.digest, roots)] or [_ANY_PROJECT]]
    lines, anchors = [], set()
    for words, least in parts:
        anchors.add(longest := max(words, key=len))
        hashed = f"{_anchor(longest)} {words.index(longest)} {len(words)} {startup.digest(' '.join(words))}"
        lines += [f"text {hashed}"] if _is_unique(words, least) else [f"phrase {hashed} {scope}" for scope in scopes]
    _append(list(dict.fromkeys(lines)))
    return anchors


def add_project(root: str) -> None:
    _append([f"project {startup.digest(root)} {_exact_time(time.time())}"])


def move_project(former: str, root: str) -> None:
    """Let what was forgotten in a project stay so in its new folder."""
    old, new = (f" {startup.digest(each)} " for each in (former, root))
    lines = files.read_text(paths.store(FILE_NAME)).split("\n")
    if moved := [line.replace(old, new) for line in lines if old in line]:
        _append(moved)


def _blanked(pattern: str, text: str) -> str:
    """The text with spaces for each match, so that all else keeps its place."""
    return re.sub(pattern, lambda match: " " * len(match[0]), text)


class Tombstones:
    """A snapshot of all that has been forgotten, which takes it out of other texts."""

    def __init__(self) -> None:
        self._size = files.size_of(paths.store(FILE_NAME))
        self._texts: dict[str, set[tuple[int, int, str, str, str]]] = {}
        self._projects: dict[str, str] = {}
        self._plain_words: set[str] = set()  # known to be no anchor
        for kind, *fields in filter(None, map(str.split, files.read_text(paths.store(FILE_NAME)).split("\n"))):
            if (kind, len(fields)) in (("text", 4), ("phrase", 6)) and (fields[1] + fields[2]).isdecimal():
                project, until = fields[4:] or ("", "")
                self._texts.setdefault(fields[0], set()).add(
                    (int(fields[1]), int(fields[2]), fields[3], project, until)
                )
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

    def scrub(self, text: str, folder: str = "", at: str | float = "", *, keep_lines: bool = False) -> str:
        """The text without what was forgotten, given where it was said and when, in ISO form or seconds."""
        if not self._texts:
            return text
        plain = _blanked(_COLOUR, text) if "\x1b" in text else text
        # A command line or JSON has \n for the end of a line, where a path on Windows means the letter.
        views = {plain, _blanked(r"\\[nrt]", plain) if "\\" in plain else plain}
        pieces, kept_from = [], 0
        for start, end in sorted(span for view in views for span in self._spans(view, folder, at)):
            if start >= kept_from:
                pieces += [text[kept_from:start], GONE]
            pieces.append("\n" * text.count("\n", max(start, kept_from), end) * keep_lines)
            kept_from = max(kept_from, end)
        return "".join([*pieces, text[kept_from:]])

    def _spans(self, text: str, folder: str, said_at: str | float) -> Iterator[tuple[int, int]]:
        words = _words(text)
        anchors = {word: self._texts.get(_anchor(word), ()) for word in set(words) - self._plain_words}
        self._plain_words.update(word for word, known in anchors.items() if not known)
        spans: list[tuple[int, int]] = []
        for at, word in enumerate(words if any(anchors.values()) else ()):
            for before, length, digest, project, until in anchors.get(word, ()):
                found = words[at - before : at - before + length]
                if at >= before and startup.digest(" ".join(found)) == digest:
                    if _is_within(project, until, folder, said_at) if project else _is_rare(found):
                        spans = spans or [match.span() for match in re.finditer(_word_pattern(text), text)]
                        yield spans[at - before][0], spans[at - before + length - 1][1]


def _is_within(project: str, until: str, folder: str, said_at: str | float) -> bool:
    is_here = project == _ANY_PROJECT or (bool(folder) and project == startup.digest(projects.root(folder)))
    return is_here and (said_at.rstrip("Z") if isinstance(said_at, str) else _exact_time(said_at)) <= until


def _is_rare(words: list[str]) -> bool:
    """Whether a `text` line is obeyed. An older store may have one for a word such as "test"."""
    return _is_unique(words) or len("".join(words)) >= _LEAST_RARE_CHARACTERS
