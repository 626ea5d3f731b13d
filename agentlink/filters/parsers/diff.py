"""Shortens git's unified diffs by trimming headers and context lines, while keeping every file and changed line.

Changed lines are dropped only if the diff is still over the size limit, or from generated files such as lock files.
"""

from __future__ import annotations

from ...startup import lazy
from ..caps import cap_end, omitted
from ..lines import Pinned, Run, cut_middle, plural, size

SHORT_DIFF = 1_000  # characters
CONTEXT = 1
GAP_NOTE_SIZE = 30  # characters of an `[… N lines omitted]` line
GENERATED = (".lock", "-lock.json", "-lock.yaml", "go.sum", ".min.js", ".min.css", ".map")
GENERATED_SHARE = 1_500  # characters
_HUNK = lazy(r"@@ -\d+(?:,(\d+))? \+(\d+)(?:,(\d+))? @@(.*)")
_SIGNATURE = lazy(
    r"\s*(?:[\w()]+ )*(?:def|fn|func|fun|function|class|struct|impl|interface|enum|trait|sub|module)\b"
    r"|\s*(?!(?:if|for|while|switch|catch|else|return)\b)[^\s}/*#][^(]*\(.*(?:\{|=>)\s*$"
)
HEADERS = ("index ", "--- ", "+++ ")
EXTENDED_HEADERS = ("new ", "old mode", "deleted ", "similarity ", "dissimilarity ", "rename ", "copy ", "Binary ")


class File:
    __slots__ = ("name", "notes", "body", "added", "removed")

    def __init__(self, header: str) -> None:
        paths = header[len("diff --git ") :]
        middle = len(paths) // 2
        old = paths[:middle]
        new = paths[middle + 1 :]
        if old == new:
            self.name = new
        elif old[1:] == new[1:]:
            self.name = new[2:]  # without its `b/`
        else:
            self.name = paths
        self.notes: list[str] = []
        self.body: list[str] = []
        self.added = self.removed = 0

    def heading(self) -> str:
        notes = [*self.notes, f"+{self.added} -{self.removed}"] if self.body else self.notes
        return Pinned(f"diff {self.name} ({', '.join(notes)})")


def parse(lines: list[str], run: Run) -> list[str]:
    if size(lines) < SHORT_DIFF:
        return lines
    context = len(lines) if asks_for_context(run.words) else CONTEXT
    parts = _read(lines, context)
    files = [part for part in parts if isinstance(part, File)]
    outline = [part.heading() if isinstance(part, File) else part for part in parts]
    room = run.budget - size(outline) - GAP_NOTE_SIZE * len(files)
    if room < 0 and files:  # there is not even room to mark a gap under each heading
        headings = [[line] for line in outline]
        marker = Pinned(f"[… the changes to {plural(len(files), 'file')} omitted]")
        return [marker, *cap_end(headings, run.budget - len(marker), "line")]
    share = _share([size(file.body) for file in files], room)
    kept = []
    for part in parts:
        if isinstance(part, str):
            kept.append(part)
        else:
            is_generated = part.name.endswith(GENERATED) and len(files) > 1
            limit = min(share, GENERATED_SHARE) if is_generated else share
            kept += [part.heading(), *_cut(part.body, limit)]
    return kept


def asks_for_context(words: list[str]) -> bool:
    return any(word.startswith(("-U", "--unified", "-W", "--function-context")) for word in words)


def spans(lines: list[str], may_be_cut: bool) -> list[tuple[int, int]]:
    """Return the (start, end) line range of each git diff in `lines`.

    `may_be_cut` means that a pipe such as `| head` may have truncated the diff. Each range then excludes the diff's
    last file, because another command's lines could be mistaken for the rest of that file.
    """
    found: list[tuple[int, int]] = []
    at = 0
    while at < len(lines):
        start = last_file = at
        while at < len(lines) and lines[at].startswith("diff --git "):
            last_file = at
            at += 1
            while at < len(lines) and lines[at].startswith(HEADERS + EXTENDED_HEADERS):
                at += 1
            while at < len(lines) and (hunk := _HUNK.match(lines[at])):
                if not (end := _hunk_end(lines, at + 1, hunk[1], hunk[3])):
                    break
                at = end
        if at > start:
            found.append((start, last_file if may_be_cut else at))
        at = max(at, start + 1)
    return found


def _read(lines: list[str], context: int) -> list[str | File]:
    parts: list[str | File] = []
    file = None
    at = 0
    while at < len(lines):
        line = lines[at]
        at += 1
        if line.startswith("diff --git "):
            parts.append(file := File(line))
        elif file and (hunk := _HUNK.match(line)) and (end := _hunk_end(lines, at, hunk[1], hunk[3])):
            file.added += sum(part.startswith("+") for part in lines[at:end])
            file.removed += sum(part.startswith("-") for part in lines[at:end])
            file.body += _trim(lines[at:end], int(hunk[2]), hunk[4], context)
            at = end
        elif file and not file.body and line.startswith(EXTENDED_HEADERS):
            file.notes.append("binary" if line.startswith("Binary ") else line.removesuffix(" mode 100644"))
        elif not (file and not file.body and line.startswith(HEADERS)):
            file = None
            parts.append(line)
    return parts


def _hunk_end(lines: list[str], at: int, old_count: str | None, new_count: str | None) -> int:
    """Return the index after the last line of the diff hunk whose body starts at `lines[at]`.

    `old_count` and `new_count` are the line counts from the hunk's `@@` header. Return 0 if a line does not look like
    part of a hunk, as happens with `--word-diff`.
    """
    old = int(old_count or 1)
    new = int(new_count or 1)
    while at < len(lines) and (old > 0 or new > 0 or lines[at].startswith("\\")):
        mark = lines[at][:1]
        if mark not in " +-\\":
            return 0
        if mark in " -":
            old -= 1
        if mark in " +":
            new -= 1
        at += 1
    return at


def _trim(hunk: list[str], number: int, title: str, context: int) -> list[str]:
    """Return a diff hunk with only `context` unchanged lines around each change.

    Each remaining piece gets the header `@@ LINE_NUMBER`. `number` is the hunk's first line number in the new file, and
    `title` the text after its original header.
    """
    changes = [at for at, line in enumerate(hunk) if line.startswith(("+", "-", "\\"))]
    if not changes or context >= len(hunk):
        return [f"@@ {number}{title}", *hunk]
    stretches = [[_stretch_start(hunk, 0, changes[0], context), changes[0]]]
    for at in changes:
        if at - stretches[-1][1] > 2 * context + 3:
            stretches.append([_stretch_start(hunk, stretches[-1][1] + context + 1, at, context), at])
        stretches[-1][1] = at
    kept = []
    counted = 0
    for start, last in stretches:
        number += sum(not line.startswith(("-", "\\")) for line in hunk[counted:start])
        kept += [f"@@ {number}{title}", *hunk[start : last + context + 1]]
        counted = start
        title = ""
    return kept


def _stretch_start(hunk: list[str], earliest: int, change: int, context: int) -> int:
    """Return the index in `hunk` of the first line to show for the changed line at index `change`.

    That is `context` lines before the change or, if it comes earlier, the nearest function signature above the change.
    It is never less than `earliest`.
    """
    start = max(change - context, earliest)
    signatures = (at for at in reversed(range(earliest, change)) if _SIGNATURE.match(hunk[at][:300]))
    return min(next(signatures, start), start)


def _share(sizes: list[int], room: int) -> int:
    """Return the size limit for each file's diff, such that diffs of the given `sizes` fit in `room` characters.

    Small diffs stay whole, and the large ones share the remaining room equally.
    """
    for done, length in enumerate(sorted(sizes)):
        if length * (len(sizes) - done) > room:
            return room // (len(sizes) - done)
        room -= length
    return max(sizes, default=0)


def _cut(body: list[str], room: int) -> list[str]:
    if size(body) <= room:
        return body
    kept: list[str] = []
    for line in body:
        line = cut_middle(line, 300)
        room -= len(line) + 1
        if room < 0:
            return [*kept, omitted(len(body) - len(kept))]
        kept.append(line)
    return kept
