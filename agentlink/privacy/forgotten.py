"""Keeps text that the user removed with `agentlink forget` from being stored or shown again.

Only hashes of the text ("tombstones") are kept, in a file apart from the databases. A text is recognised by its words,
whatever their case, spacing, colours and markup. A short text may recur by chance, so it is erased only from what was
said earlier in the same project. A line of the file is one of:

    text ANCHOR BEFORE LENGTH DIGEST                   erased everywhere, for good
    start ANCHOR BEFORE LENGTH DIGEST WHOLE            the opening of such a text of WHOLE words, where it is cut short
    phrase ANCHOR BEFORE LENGTH DIGEST PROJECT TIME    erased from what was said in one project up to that time
    project PROJECT TIME
    gap PROJECT FROM TO                                when it was forgotten, it had no message between these times
    latest TIME LAST                                   when the clock said TIME, nothing had been said since LAST
    corrected TIME RIGHT                               the clock was ahead when it said TIME

ANCHOR makes the search for a text fast: it is 16 bits of the hash of the text's longest word. The text has LENGTH
words, and BEFORE of them precede that word.
"""

from __future__ import annotations

import os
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
_LEAST_NUMBERED_CHARACTERS = 4  # of a text with a digit in it
_LEAST_CODE_CHARACTERS = 8
_LEAST_PHRASE_CHARACTERS = 9
_LEAST_RARE_CHARACTERS = 16
_LEAST_UNIQUE_CHARACTERS = 24
_START_WORDS = 8
_CUT = "…"
_ASCII_SIGNS = bytes(byte for byte in range(128) if not chr(byte).isalnum())
_ASCII_WORDS = bytes.maketrans(_ASCII_SIGNS, b" " * len(_ASCII_SIGNS)).lower()  # makes signs spaces, and lowers letters
_COLOUR = r"\x1b\[[0-9;]*[mK]"


def _word_pattern(text: str) -> str:
    """Return the regex that matches one word in `text`. In a script without spaces, each character is a word."""
    return r"[A-Za-z0-9]+" if text.isascii() else rf"[^\W_{_UNSPACED}]+|[^\W_]"


def _words(text: str) -> list[str]:
    """Return the words of a text in lower case."""
    pieces = text.encode(errors="replace").translate(_ASCII_WORDS).decode().split()
    if text.isascii():
        return pieces
    find = startup.regex().compile(_word_pattern(text)).findall
    words = []
    for piece in pieces:
        if piece.isascii():
            words.append(piece)
        else:
            words.extend(map(str.lower, find(piece)))
    return words


def _anchor(word: str) -> str:
    return startup.digest(word)[:4]


def _is_unique(words: list[str], least_words: int = _LEAST_WORDS) -> bool:
    """Return True if `words` are too distinctive to recur by chance: they are many or long, or look like a code."""
    joined = "".join(words)
    re = startup.regex()
    is_code = (
        len(joined) >= _LEAST_CODE_CHARACTERS and re.search(r"\d", joined) and not re.fullmatch(r"\D+\d{1,3}", joined)
    )
    if len(words) < _LEAST_WORDS:
        return bool(is_code) or len(joined) >= _LEAST_UNIQUE_CHARACTERS
    return len(words) >= least_words or any(_is_unique([word]) for word in words)


def _is_too_common(text: str) -> bool:
    """Return True if `text` is so short and ordinary, like "test" or "Use pnpm", that others would write it too."""
    words = _words(text)
    joined = "".join(words)
    if len(words) >= _LEAST_WORDS:
        return False
    if startup.regex().search(r"\d", joined):
        return len(joined) < _LEAST_NUMBERED_CHARACTERS
    if len(words) > 1:
        return len(joined) < _LEAST_PHRASE_CHARACTERS
    return len(joined) < _LEAST_RARE_CHARACTERS


def _exact_time(seconds: float) -> str:
    whole, milliseconds = divmod(round(seconds * 10**6) // 1000, 1000)  # a float may be just short of its millisecond
    return f"{iso_time(whole)[:-1]}.{milliseconds:03}Z"


def _append(lines: list[str]) -> None:
    paths.make_store_folder()
    descriptor = os.open(paths.store(FILE_NAME), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    try:
        files.write_all(descriptor, "\n".join(["", *lines, ""]).encode())  # a half-written line must not spoil ours
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _cut_off(last_said: float) -> tuple[str, str]:
    """Return (the ISO time up to which a `forget` issued now applies, a `latest` line for the file of hashes).

    `last_said` is the time of the newest message. The line records it, so that the time can be corrected if the clock
    turns out to be ahead.
    """
    until = _exact_time(max(time.time(), last_said))
    return until, f"latest {until} {_exact_time(last_said)}"


def _hashed(words: list[str]) -> str:
    """Return the fields "ANCHOR BEFORE LENGTH DIGEST" that stand for `words` in the file of hashes."""
    longest = max(words, key=len)
    return f"{_anchor(longest)} {words.index(longest)} {len(words)} {startup.digest(' '.join(words))}"


def add_text(text: str, roots: Iterable[str] = (), last_said: float = 0) -> set[str]:
    """Record hashes of `text` and of its sentences, so that copies of them are erased from now on.

    Return a set of search words: every copy contains at least one of them. A phrase that is not distinctive is erased
    only in the projects `roots`, if any are given. `last_said` is the time of the newest transcript.
    """
    text = _blanked(_COLOUR, text)
    sentences = [_words(part) for part in startup.regex().split(r"\n|[.!?:]\s|[。！？]", text)]
    parts = [] if _is_too_common(text) else [(_words(text), _LEAST_WORDS)]
    parts += [(words, _LEAST_SENTENCE_WORDS) for words in sentences if len(words) >= _LEAST_WORDS]
    until, clock_line = _cut_off(last_said)
    scopes = [*map(startup.digest, roots)] or [_ANY_PROJECT]
    lines = []
    anchors = set()
    for words, least in parts:
        anchors.add(max(words, key=len))
        if not _is_unique(words, least):
            lines += [f"phrase {_hashed(words)} {project} {until}" for project in scopes]
            lines.append(clock_line)
            continue
        lines.append(f"text {_hashed(words)}")
        if len(words) > _START_WORDS:
            anchors.add(max(words[:_START_WORDS], key=len))
            lines.append(f"start {_hashed(words[:_START_WORDS])} {len(words)}")
    _append(list(dict.fromkeys(lines)))
    return anchors


def add_project(root: str, last_said: float, first_ahead: float = 0) -> None:
    """Record that everything said so far in the project at `root` is to be forgotten.

    `last_said` is the time of the project's last message. `first_ahead` is that of its first message dated in the
    future, or 0.
    """
    project = startup.digest(root)
    until, clock_line = _cut_off(last_said)
    gap_end = _exact_time(first_ahead) if first_ahead else until
    _append([f"project {project} {until}", f"gap {project} {_exact_time(time.time())} {gap_end}", clock_line])


def correct_times() -> None:
    """Correct the `forget` records that are dated in the future, because the clock was ahead when they were written."""
    if corrections := current().new_corrections:
        _append([f"corrected {wrong} {right}" for wrong, right in corrections.items()])


def move_project(former: str, root: str) -> None:
    """Copy a project's records of what was forgotten from its `former` folder to its new folder `root`."""
    old, new = (f" {startup.digest(each)} " for each in (former, root))
    lines = files.read_text(paths.store(FILE_NAME)).split("\n")
    if moved := [line.replace(old, new) for line in lines if old in line]:
        _append(moved)


def _blanked(pattern: str, text: str) -> str:
    """Replace each match of `pattern` in `text` with as many spaces, so that all other offsets stay the same."""
    return str(startup.regex().sub(pattern, lambda match: " " * len(match[0]), text))


class _Tombstone:
    """The hash and word counts of one forgotten text, parsed from a `text`, `start` or `phrase` line of the file."""

    def __init__(self, kind: str, fields: list[str]) -> None:
        self.before = int(fields[1])
        self.length = int(fields[2])
        self.digest = fields[3]
        self.whole = int(fields[4]) if kind == "start" else 0
        self.project = fields[4] if kind == "phrase" else ""
        self.until = fields[5] if kind == "phrase" else ""


def _is_tombstone(kind: str, fields: list[str]) -> bool:
    if (kind, len(fields)) not in (("text", 4), ("start", 5), ("phrase", 6)):
        return False
    numbers = [*fields[1:3], fields[4]] if kind == "start" else fields[1:3]
    return all(map(str.isdecimal, numbers))


class Tombstones:
    """A snapshot of the hashes of all text that the user asked to forget. `scrub` erases that text from a string."""

    def __init__(self) -> None:
        self._size = files.size_of(paths.store(FILE_NAME))
        self._texts: dict[str, list[_Tombstone]] = {}  # by anchor
        self._projects: dict[str, str] = {}
        self._gaps: dict[str, tuple[str, str]] = {}  # by project
        self._plain_words: set[str] = set()  # known to be no anchor
        self.new_corrections: dict[str, str] = {}  # of times that are ahead of the clock
        written = dict.fromkeys(files.read_text(paths.store(FILE_NAME)).split("\n"))
        lines = [(kind, fields) for kind, *fields in filter(None, map(str.split, written))]
        self._latest = _pairs(lines, "latest")
        self._corrected = _pairs(lines, "corrected")
        for kind, fields in lines:
            if _is_tombstone(kind, fields):
                tombstone = _Tombstone(kind, fields)
                if tombstone.until:
                    tombstone.until = self._right_time(tombstone.until)
                self._texts.setdefault(fields[0], []).append(tombstone)
            elif kind == "project" and len(fields) == 2:
                self._projects[fields[0]] = max(self._right_time(fields[1]), self._projects.get(fields[0], ""))
            elif kind == "gap" and len(fields) == 3:
                self._gaps[fields[0]] = fields[1], fields[2]

    def _right_time(self, until: str) -> str:
        """Return the ISO time `until` of a `forget` record, corrected if a wrong clock put it in the future.

        The corrected time is that of the last message that existed when the record was written, so that later messages
        are not erased.
        """
        if until in self._corrected:
            return self._corrected[until]
        if until in self._latest and until > _exact_time(time.time()):
            self.new_corrections[until] = self._latest[until]
        return self.new_corrections.get(until, until)

    def are_current(self) -> bool:
        """Return True if nothing more has been forgotten since this snapshot was taken.

        Call this while holding a database's write lock. `forget` records its hashes before it takes that lock, so it
        either shows up here or cleans the database afterwards.
        """
        return self._size == files.size_of(paths.store(FILE_NAME))

    @property
    def has_projects(self) -> bool:
        return bool(self._projects)

    @property
    def has_texts(self) -> bool:
        return bool(self._texts)

    def project_time(self, root: str) -> str:
        """Return the ISO time at which the user last asked to forget the whole project at `root`, or "" if never."""
        return self._projects.get(startup.digest(root), "") if self._projects else ""

    def went_with_project(self, root: str, at: str) -> bool:
        """Return True if a message dated `at` (ISO) existed when the user forgot the whole project at `root`."""
        until = self.project_time(root)
        if not until:
            return False
        at = f"{at[:19]}.{at[20:].rstrip('Z'):0<3.3}Z"  # in our own form, with milliseconds
        gap_start, gap_end = self._gaps.get(startup.digest(root), ("", ""))
        return at <= until and not gap_start < at < gap_end

    def scrub(self, text: str, folder: str = "", at: str | float = "", *, keep_lines: bool = False) -> str:
        """Return `text` with each forgotten passage replaced by "[forgotten]".

        `folder` and `at` (ISO or Unix time) say where and when the text was written, since short phrases are forgotten
        only in one project and up to some time. With `keep_lines`, the number of lines is preserved.
        """
        if not self._texts:
            return text
        plain = _blanked(_COLOUR, text) if "\x1b" in text else text
        # A command line or JSON has \n for the end of a line, where a path on Windows means the letter.
        views = {plain}
        if "\\" in plain:
            views.add(_blanked(r"\\[nrt]", plain))
        pieces = []
        kept_from = 0
        for start, end in sorted(span for view in views for span in self._spans(view, folder, at)):
            if start >= kept_from:
                pieces += [text[kept_from:start], GONE]
            if keep_lines:
                pieces.append("\n" * text.count("\n", max(start, kept_from), end))
            kept_from = max(kept_from, end)
        return "".join([*pieces, text[kept_from:]])

    def _anchors_among(self, words: list[str]) -> dict[str, list[_Tombstone]]:
        """Return {word: records of forgotten texts} for each of `words` that may be the longest word of such a text."""
        unknown = set(words) - self._plain_words
        anchors = {word: self._texts[anchor] for word in unknown if (anchor := _anchor(word)) in self._texts}
        self._plain_words |= unknown.difference(anchors)
        return anchors

    def _spans(self, text: str, folder: str, said_at: str | float) -> Iterator[tuple[int, int]]:
        words = _words(text)
        anchors = self._anchors_among(words)
        if not anchors:
            return
        spans: list[tuple[int, int]] = []
        for at in [at for at, word in enumerate(words) if word in anchors]:
            for tombstone in anchors[words[at]]:
                first = at - tombstone.before
                found = words[first : first + tombstone.length]
                if first < 0 or startup.digest(" ".join(found)) != tombstone.digest:
                    continue
                if not _applies(tombstone, found, folder, said_at):
                    continue
                spans = spans or [match.span() for match in startup.regex().finditer(_word_pattern(text), text)]
                end = spans[first + tombstone.length - 1][1]
                if tombstone.whole:
                    after = first + tombstone.whole
                    limit = spans[after][0] if after < len(spans) else len(text)
                    end = text.find(_CUT, end, limit) + 1  # 0 if it is not cut short before the whole would end
                if end:
                    yield spans[first][0], end


def _pairs(lines: list[tuple[str, list[str]]], wanted: str) -> dict[str, str]:
    return {fields[0]: fields[1] for kind, fields in lines if kind == wanted and len(fields) == 2}


def _applies(tombstone: _Tombstone, words: list[str], folder: str, said_at: str | float) -> bool:
    if tombstone.project:
        return _is_within(tombstone.project, tombstone.until, folder, said_at)
    return _is_rare(words)


def _is_within(project: str, until: str, folder: str, said_at: str | float) -> bool:
    """Return True if `folder` is in the project with the hash `project`, and `said_at` is no later than `until`."""
    is_here = project == _ANY_PROJECT or (bool(folder) and project == startup.digest(projects.root(folder)))
    at = said_at.rstrip("Z") if isinstance(said_at, str) else _exact_time(said_at)
    return is_here and at <= until


def _is_rare(words: list[str]) -> bool:
    """Tell whether these words are distinctive enough to erase wherever they occur, unlike a word such as "test"."""
    return _is_unique(words) or len("".join(words)) >= _LEAST_RARE_CHARACTERS


_snapshots: dict[str, tuple[float, Tombstones]] = {}  # by file, each with the file's time


def current() -> Tombstones:
    """Return an up-to-date snapshot of the hashes of forgotten text. It is cached until their file changes."""
    path = paths.store(FILE_NAME)
    changed_at = files.modified_at(path)
    kept = _snapshots.get(path)
    if not kept or kept[0] != changed_at or not kept[1].are_current():
        kept = _snapshots[path] = changed_at, Tombstones()
    return kept[1]


def without(text: str) -> str:
    """Return `text` with forgotten passages erased. Call it just before storing the text, under the write lock."""
    return text and current().scrub(text, at=time.time())
